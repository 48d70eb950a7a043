import math
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest

import priorly as pr
from priorly.base.archive import write_archive
from priorly.base.em import Trace
from priorly.data.bins import Bins
from priorly.loading import load
from tests.networks.oracle import copy_network, random_network

STATES = {"rain": ["no", "yes"], "wet": ["FALSE", "TRUE"], "heat": ["<= 10", "> 10"], "dice": [1, 2, 3]}
PARENTS = {"wet": ["rain"], "heat": ["rain"]}
TABLES = {
    "rain": [0.8, 0.2],
    "wet": [[0.9, 0.1], [0.1, 0.9]],
    "heat": [[0.3, 0.7], [0.6, 0.4]],
    "dice": [0.2, 0.5, 0.3],
}


@pytest.fixture
def net():
    return pr.BayesianNetwork.from_tables(STATES, PARENTS, TABLES, bins={"heat": Bins([10])})


def test_accessors_give_copies(net):
    assert (net.variables, net.arcs) == (list(STATES), [("rain", "wet"), ("rain", "heat")])
    assert (net.states("dice"), net.parents("wet"), net.parents("rain")) == ([1, 2, 3], ["rain"], [])
    net.cpt("wet")[:] = 0
    assert net.cpt("wet").tolist() == TABLES["wet"]


@pytest.mark.parametrize(
    ("part", "change", "message"),
    [
        (TABLES, {"wet": [0.5, 0.5]}, r"'wet' has the shape \(2,\), but needs the shape \(2, 2\)"),
        (TABLES, {"wet": [[1, 0], [1]]}, "'wet' is not a regular array"),
        (TABLES, {"wet": [[1, 0], [1, 0.5]]}, "'wet' given 'rain' = 'yes' sum to 1.5"),
        (TABLES, {"rain": [1.5, -0.5]}, "'rain' hold a negative"),
        (TABLES, {"rain": [math.nan, 1]}, "'rain' hold a negative value or one that is no number"),
        (TABLES, {"Rain": [1, 0]}, "Did you mean 'rain'"),
        (PARENTS, {"rain": ["wet"]}, "cycle: 'rain' -> 'wet' -> 'rain'"),
        (PARENTS, {"wet": ["rain", "rain"]}, "twice"),
        (STATES, {"rain": ["no", "no"]}, "state 'no' twice"),
        (STATES, {"rain": "ny"}, "Give a list"),
        (STATES, {"rain": []}, "no state"),
        (STATES, {"wind": ["a"]}, "'wind' has no table"),
    ],
)
def test_bad_tables(part, change, message):
    with pytest.raises(pr.InputError, match=message):
        pr.BayesianNetwork.from_tables(*(each | change if each is part else each for each in (STATES, PARENTS, TABLES)))


def test_rounding_is_normalised():
    net = pr.BayesianNetwork.from_tables({"a": ["x", "y", "z"]}, {}, {"a": [0.33] * 3})
    assert net.cpt("a") == pytest.approx([1 / 3] * 3)


@pytest.mark.parametrize("wet", ["TRUE", " true ", True, 1, np.True_, {"true": 3}, [0, 0.5]])
def test_a_state_however_it_is_spelt(net, wet):
    assert net.query("rain", {"wet": wet, "dice": None})["yes"] == pytest.approx(9 / 13)


@pytest.mark.parametrize("heat", [10, -3.5, "7", "<= 10", np.float32(2)])
def test_a_number_is_binned(net, heat):
    assert net.query("rain", {"heat": heat})["yes"] == pytest.approx(1 / 3)


def test_states_that_differ_in_case_stay_apart():
    net = pr.BayesianNetwork.from_tables({"gene": ["AA", "Aa", "aa"]}, {}, {"gene": [0.5, 0.3, 0.2]})
    assert net.log_probability({"gene": "Aa"}) == pytest.approx(math.log(0.3))
    with pytest.raises(pr.InputError, match="no state 'aA'"):
        net.log_probability({"gene": "aA"})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("rian",), "Did you mean 'rain'"),
        (("rain", {"wett": 1}), "Did you mean 'wet'"),
        (("wet", {"rain": "yse"}), "Did you mean 'yes'"),
        (("wet", {"heat": "warm"}), "A number also serves"),
        (("wet", {"rain": {"yes": -1}}), "likelihoods of 'rain'"),
        (("wet", ["rain"]), "Give a dict"),
        ((["wet", "wet"],), "twice"),
        (([],), "at least one"),
        (("wet", None, "gibs"), "Did you mean 'gibbs'"),
        (("wet", None, "gibbs", 0), "samples is 0"),
        (("wet", None, "gibbs", 100, -1), "seed is -1"),
    ],
)
def test_bad_questions(net, arguments, message):
    with pytest.raises(pr.InputError, match=message):
        net.query(*arguments)


def test_a_list_of_names_gives_tuples(net):
    assert net.query(["rain"]) == pytest.approx({("no",): 0.8, ("yes",): 0.2})
    assert net.query(["dice", "rain"], {"rain": "yes"})[2, "yes"] == pytest.approx(0.5)


@pytest.mark.parametrize("rows", [40, 3000])
def test_a_table_equals_its_rows_one_by_one(rows):
    net = random_network(4, size=8)
    hidden = np.random.default_rng(0).random((8, rows)) < 0.5
    frame = net.sample(rows, seed=0).select(
        pl.when(pl.Series(~gaps)).then(name) for name, gaps in zip(net.variables, hidden, strict=True)
    )
    records = frame.to_dicts()
    assert net.log_likelihood(frame) == pytest.approx(sum(map(net.log_probability, records)))
    posteriors, filled = net.predict_proba(frame, "v2"), net.impute(frame)
    assert filled.schema == frame.schema
    for other in (frame.to_pandas(), frame.cast(pl.String), frame.cast(pl.Categorical), records):
        assert np.array_equal(net.predict_proba(other, "v2"), posteriors)
        assert net.impute(other).rows() == filled.rows()
    for row in range(0, rows, rows // 40):
        assert posteriors[row] == pytest.approx(list(net.query("v2", records[row] | {"v2": None}).values()))
        assert filled.row(row, named=True) == records[row] | net.most_probable(records[row])


def test_every_kind_of_table_gives_the_same(net, tmp_path):
    (tmp_path / "days.csv").write_text("id;Wet ;heat;dice;rain\n1;TRUE;3,5;1;no\n2;;25;;\n3;FALSE;;3;NA\n")
    records = [{"wet": True, "heat": 3.5, "dice": 1}, {"heat": "> 10"}, {"wet": "false", "dice": 3.0}]
    array = np.array([[1, 3.5, 1], [np.nan, 25, np.nan], [0, np.nan, 3]])
    expected = np.array([list(net.query("rain", record).values()) for record in records])
    for table in (tmp_path / "days.csv", records, pd.DataFrame(records), array):
        assert net.predict_proba(table, "rain") == pytest.approx(expected)
    assert net.predict_proba(records[1], "rain") == pytest.approx(expected[1:2])
    assert net.predict_proba(pl.DataFrame(schema=["wet"]), "rain").shape == (0, 2)


def test_imputing_keeps_cells_and_types_and_adds_absent_variables(net):
    frame = pl.DataFrame({"note": ["a", None], "wet": [None, True], "dice": [3, None], "heat": [4.5, None]})
    assert net.impute(frame).to_dict(as_series=False) == {
        "note": ["a", None],
        "wet": [False, True],
        "dice": [3, 2],
        "heat": ["4.5", "<= 10"],
        "rain": ["no", "yes"],
    }


def test_row_weights_count_in_the_log_likelihood(net):
    frame = pl.DataFrame({"rain": ["no", "yes", "no"], "__weight__": [2.0, 0.5, 0.0]})
    assert net.log_likelihood(frame) == pytest.approx(2 * math.log(0.8) + 0.5 * math.log(0.2))


def test_an_absent_column_is_told_once(net):
    with warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always")
        for _ in range(2):
            net.predict_proba(pl.DataFrame({"wet": [True], "heat": [1]}), "rain")
    assert [str(each.message)[:36] for each in heard] == ["The table has no column for 'dice', "]


def test_faults_in_a_table_name_the_row(net):
    with pytest.raises(pr.InputError, match=r"row 2, column 'rain' holds 'yse'.*Did you mean 'yes'"):
        net.impute({"rain": ["no", "yse"]})
    with pytest.raises(pr.InputError, match="row 2, column 'heat' holds 'warm'"):
        net.impute({"heat": ["> 10", "warm"]})
    with pytest.raises(pr.InputError, match="None of the table's columns"):
        net.log_likelihood({"x": [1, 2]})
    rows, copy = {"A": [0, 1, 0], "B": [0, 1, 1]}, copy_network()
    for call in (copy.impute, copy.log_likelihood, lambda table: copy.predict_proba(table, "C")):
        with pytest.raises(pr.ImpossibleEvidence, match=r"row 3.*'A' = '0', 'B' = '1'"):
            call(rows)


def test_the_model_file_keeps_everything(net, tmp_path):
    net.trace = Trace((-3.0, -2.0), converged=True)
    net.save(tmp_path / "net.priorly")
    for again in (load(tmp_path / "net.priorly"), pr.read_network(tmp_path / "net.priorly")):
        assert (again.bins, again.trace, again.marginals()) == (net.bins, net.trace, net.marginals())


@pytest.mark.parametrize(
    "damage",
    [
        {"parents": [[], [9], [0], []]},
        {"parents": [[1], [0], [0], []]},
        {"parents": [[], [0]]},
        {"values": np.ones(13)},
        {"values": np.ones(3)},
        {"states": [["a"], ["b"]]},
        {"bins": [["dice", {"edges": np.zeros(1)}]]},
    ],
)
def test_a_damaged_model_file_is_refused(net, tmp_path, damage):
    write_archive(tmp_path / "net.priorly", "network", net.to_state() | damage)
    with pytest.raises(pr.InputError, match="damaged"):
        load(tmp_path / "net.priorly")


def test_likelihoods_may_be_a_pandas_series():
    pd = pytest.importorskip("pandas")
    net = pr.BayesianNetwork.from_tables({"a": ["no", "yes"]}, {}, {"a": [0.5, 0.5]})
    assert net.query("a", {"a": pd.Series({"yes": 3, "no": 1})}) == pytest.approx({"no": 0.25, "yes": 0.75})
