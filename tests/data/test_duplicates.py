import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_matrix

from priorly.data.duplicates import find_copies
from priorly.data.tables import as_table


def copies_of(cells, labels, kind="gaussian", weights=None):
    table = as_table(cells)
    weights = np.ones(table.rows) if weights is None else np.asarray(weights, float)
    return find_copies(table, {kind: table.names}, np.asarray(labels, np.int32), weights)


def same_partition(first, second):
    return len(set(first)) == len(set(second)) == len(set(zip(first, second, strict=True)))


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_distinct_rows_stand_alone(random):
    copies = copies_of(random.normal(size=(100, 3)), random.integers(2, size=100))
    assert copies.unit == 1 and (copies.single == 1).all() and len(set(copies.groups())) == 100


@pytest.mark.parametrize("kind", ["gaussian", "categorical", "multinomial"])
def test_copies_of_improbable_rows_stay_together(random, kind):
    cells, labels = random.integers(5, size=(150, 12)), random.integers(2, size=150)
    origin = random.permutation(np.repeat(np.arange(150), random.integers(1, 5, 150)))
    copies = copies_of(csr_matrix(cells[origin]) if kind == "multinomial" else cells[origin], labels[origin], kind)
    assert same_partition(copies.groups(), origin)
    assert (copies.single == copies.weights).all()


def test_few_categories_repeat_honestly(random):
    cells = random.integers(3, size=(1000, 2))
    copies = copies_of(cells, cells.sum(axis=1) % 2, "categorical")
    assert len(copies.first) == 9 and (copies.single == 1).all() and len(set(copies.groups())) == 1000


def test_a_tripled_table_of_few_categories_loses_three_at_a_time(random):
    cells, labels = random.integers(2, size=(200, 5)), random.integers(2, size=200)
    copies = copies_of(np.tile(cells, (3, 1)), np.tile(labels, 3), "categorical")
    assert copies.unit == 3 and (copies.single == 3).all()
    assert (np.unique(copies.groups(), return_counts=True)[1] == 3).all()
    assert (copies.of_row[copies.groups()] == copies.of_row).all()


def test_rows_whose_labels_disagree_are_no_copies(random):
    cells = np.tile(random.normal(size=(100, 4)), (3, 1))
    assert len(set(copies_of(cells, random.integers(2, size=300)).groups())) == 300


def test_a_lookup_table_with_redundant_columns_is_no_pile_of_copies(random):
    product = random.integers(100, size=5000)
    copies = copies_of(np.c_[product, product, product, product // 5], product % 2, "categorical")
    assert not copies.copied.any()


def test_neither_order_nor_weighting_matters(random):
    cells, labels, times = random.normal(size=(50, 3)), random.integers(3, size=50), random.integers(1, 4, 50)
    origin = random.permutation(np.repeat(np.arange(50), times))
    weighted, repeated = copies_of(cells, labels, weights=times), copies_of(cells[origin], labels[origin])
    assert (weighted.first == origin[repeated.first]).all()
    assert (weighted.single == repeated.single).all() and weighted.unit == repeated.unit


@pytest.mark.parametrize("scale", [0.001, 2500])
def test_the_scale_of_weights_becomes_the_unit(random, scale):
    copies = copies_of(random.normal(size=(80, 3)), random.integers(2, size=80), weights=np.full(80, scale))
    assert copies.unit == pytest.approx(scale)


def test_gaps_signs_and_spellings_do_not_hide_a_copy():
    table = as_table(pl.DataFrame({"x": [0.0, -0.0, None, float("nan")], "c": ["Red", "red ", None, None]}))
    copies = find_copies(table, {"gaussian": ("x",), "categorical": ("c",)}, np.zeros(4, np.int32), np.ones(4))
    assert same_partition(copies.of_row, [0, 0, 1, 1])


def test_some_twins_with_other_labels_do_not_excuse_the_copies(random):
    cells, labels = random.normal(size=(100, 4)), np.arange(100) % 2
    origin = np.r_[np.arange(100), np.arange(20), np.arange(20, 30)]
    groups = copies_of(cells[origin], np.r_[labels, labels[:20], 1 - labels[20:30]]).groups()
    assert (groups[100:120] == groups[:20]).all() and len(set(groups)) == 110
