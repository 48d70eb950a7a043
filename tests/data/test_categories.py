import numpy as np
import polars as pl
import pytest

from priorly.data.categories import Categories
from priorly.data.levels import Levels
from priorly.data.tables import as_table


@pytest.mark.parametrize("declared", ["abc", "cab", "abcz"])
@pytest.mark.parametrize("cells", [["a", "c", "b"], ["a", None, "c"]])
@pytest.mark.filterwarnings("error")
def test_a_long_enum_is_coded_by_its_values(declared, cells):
    frame = pl.DataFrame({"x": cells * 200}, {"x": pl.Enum(list(declared))})
    expected = [-1 if cell is None else "abc".index(cell) for cell in cells] * 200
    for table in map(as_table, (frame, frame.to_pandas())):
        categories = Categories(("x",), [Levels.declaring("abc")])
        assert categories.codes(table).tolist() == [expected]
        assert categories.codes(table.part(slice(1, 500))).tolist() == [expected[1:500]]


def test_enums_may_have_names_that_polars_reads_as_patterns():
    frame = pl.DataFrame({name: pl.Series(["b", None] * 200, dtype=pl.Enum(["a", "b"])) for name in ("*", "^x.*$", "")})
    table = as_table(frame)
    assert Categories.chosen(table, table.names).codes(table).tolist() == [[1, -1] * 200] * 3


def test_a_matrix_may_hold_known_new_and_odd_numbers():
    categories = Categories(("column_1",), [Levels([3, 0.5, 0])])
    table = as_table(np.array([[0, 3, 0.5, np.nan, 7, -2, 7, 1e12]]).T)
    assert categories.codes(table).tolist() == [[2, 0, 1, -1, -1, -1, -1, -1]]
    for _ in range(2):
        assert categories.codes(table, learning=True).tolist() == [[2, 0, 1, -1, 3, 4, 3, 5]]


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float32])
def test_a_matrix_is_read_in_either_order(order, dtype):
    matrix = np.array(np.random.default_rng(0).integers(0, 2, (300, 3)), dtype, order=order)
    table = as_table(matrix)
    np.testing.assert_array_equal(Categories(table.names, [Levels([1, 0])] * 3).codes(table), matrix.T == 0)
