import polars as pl
import pytest

from priorly import read_table
from tests.shared import shared


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("tables/airline.arff", (144, 2)),
        ("tables/anneal.arff", (898, 39)),
        ("tables/breast-w.arff", (699, 10)),
        ("tables/pendigits.arff.gz", (10992, 17)),
        ("tables/oh0.wc.arff.gz", (1003, 3183)),
        ("tables/connect-4.tsv.gz", (67557, 43)),
        ("tables/watermelon3-bom.csv", (17, 9)),
        ("tables/watermelon3-gbk.csv", (17, 9)),
        ("text/ReutersCorn-test.arff.gz", (604, 2)),
        ("text/SMSSpamCollection.tsv.gz", (5574, 2)),
        ("text/r8-test.tsv.gz", (2189, 2)),
        ("text/waimai_10k.csv.gz", (11987, 2)),
        ("text/email", (50, 2)),
    ],
)
def test_shapes(name, shape):
    assert read_table(shared(name)).shape == shape


def test_two_forms_of_one_table_agree():
    assert read_table(shared("tables/adult.data.gz")).rows() == read_table(shared("tables/adult-train.arff.gz")).rows()
    assert read_table(shared("tables/watermelon3-gbk-lostbom.csv")).equals(read_table(shared("tables/watermelon3.csv")))


def test_titanic_equals_polars():
    path = shared("tables/titanic-train.csv")
    assert read_table(path).equals(pl.read_csv(path).with_columns(pl.col(pl.String).str.strip_chars()))
