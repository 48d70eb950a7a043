import numpy as np
import pytest

from priorly.networks.learning.counting import Counter, padded


def plain_counts(codes, sizes, weights, members):
    counts = np.zeros(sizes[members])
    np.add.at(counts, tuple(codes[members]), weights)
    return counts


@pytest.mark.parametrize("rows", [1, 63, 64, 2049, 70_001])
@pytest.mark.parametrize("weighting", ["bit sets", "rows", "weighted"])
def test_every_neighbour_of_a_family_is_counted_rightly(rows, weighting):
    random = np.random.default_rng(rows)
    sizes = np.array([3, 1, 2, 5, 4, 2])
    codes = random.integers(0, sizes[:, None], (6, rows)).astype(np.int32)
    weights = random.random(rows) if weighting == "weighted" else 0.5
    counter = Counter(codes, sizes, weights)
    if weighting == "bit sets":
        counter.index()
    families = [(3, []), (0, [4]), (2, [0, 1, 3]), (1, [5])]
    expected = []
    for child, parents in families:
        for other in range(6):
            kept = [parent for parent in parents if parent != other]
            members = [*kept, child] if other in (*parents, child) else [other, *parents, child]
            expected.extend(plain_counts(codes, sizes, weights, members).ravel())
    counts = counter.toggled(padded(families), *np.divmod(np.arange(24), 6), lambda tables: tables.counts)
    np.testing.assert_allclose(counts, expected)


def test_a_family_has_an_axis_for_each_parent_in_the_given_order():
    sizes = np.array([2, 3, 4])
    codes = np.random.default_rng(0).integers(0, sizes[:, None], (3, 200)).astype(np.int32)
    assert np.array_equal(
        Counter(codes, sizes).families([(1, [2, 0])]), plain_counts(codes, sizes, 1, [2, 0, 1]).ravel()
    )
