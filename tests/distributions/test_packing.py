import numpy as np
import pytest

from priorly.distributions.families import Families
from priorly.distributions.packing import PackedScorer, count_pairs

SIZES = [2, 3, 1, 30, 4, 2, 0, 2, 3]
ROWS = 20_000


@pytest.fixture(scope="module")
def codes():
    random = np.random.default_rng(0)
    lowest = [-1, 0, 0, -1, 0, -1, -1, 0, 0]
    return np.array([random.integers(low, size, ROWS) for low, size in zip(lowest, SIZES, strict=True)], np.int32)


def test_packed_counts_are_the_plain_ones(codes):
    random = np.random.default_rng(1)
    labels, weights = random.integers(0, 2, ROWS).astype(np.int32), random.random(ROWS)
    pairs = Families([[i, j] if i < j else [i] for j in range(len(SIZES)) for i in range(j + 1)], SIZES)
    packed = count_pairs(pairs, codes, labels, weights, np.zeros((pairs.cells, 2)))
    np.testing.assert_allclose(packed, pairs.count(codes, labels, weights, np.zeros((pairs.cells, 2))))


def test_packed_scores_are_the_plain_ones(codes):
    columns = len(SIZES)
    pairs = Families([[i, j] if i != j else [i] for i in range(columns) for j in range(columns)], SIZES)
    groups, tables = np.arange(columns + 1) * columns, np.random.default_rng(1).normal(size=(pairs.cells, 2))
    np.testing.assert_allclose(
        PackedScorer(pairs, groups, tables).score(codes, np.zeros((columns, ROWS, 2))),
        pairs.score(codes, tables, np.zeros((columns, ROWS, 2)), groups),
        atol=1e-12,
    )
