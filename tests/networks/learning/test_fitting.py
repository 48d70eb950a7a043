import numpy as np
import polars as pl
import pytest

import priorly as pr
from priorly.data.files import TableStream
from priorly.data.streams import sampling
from priorly.data.streams.local import LazyStream
from tests.networks.learning.samples import NAIVE, WEATHER, arcs_of, draw, frame_of, random_tables, with_gaps


def assert_same(first, second):
    assert first.variables == second.variables
    for name in first.variables:
        assert first.states(name) == second.states(name)
        np.testing.assert_allclose(first.cpt(name), second.cpt(name), atol=1e-9)


@pytest.mark.parametrize(
    ("score", "expected"),
    [
        ("loglik", -54.184002),
        ("aic", -67.184002),
        ("bic", -71.337874),
        ("MDL", -71.337874),
        ("k2", -65.357526),
        ("bdeu", -75.611522),
    ],
)
def test_the_worked_scores(score, expected):
    assert pr.score_network(WEATHER, NAIVE, score) == pytest.approx(expected, abs=1e-6)


def test_the_cost_of_a_parameter_and_the_prior_can_be_set():
    assert pr.score_network(WEATHER, NAIVE, "mdl", penalty=2) == pytest.approx(-54.184002 - 26, abs=1e-6)
    alone = WEATHER.select("play")
    assert pr.score_network(alone, [], "bdeu", prior_rows=2) == pytest.approx(pr.score_network(alone, [], "k2"))


def test_the_worked_tables():
    net = pr.fit_network(WEATHER, NAIVE)
    np.testing.assert_allclose(net.cpt("play"), [6 / 16, 10 / 16])
    day = {"outlook": "sunny", "temperature": "cool", "humidity": "high", "windy": "TRUE"}
    assert net.query("play", day)["no"] == pytest.approx(0.735314, abs=1e-6)
    assert net.trace is None
    np.testing.assert_allclose(pr.fit_network(WEATHER, NAIVE, alpha=0).cpt("outlook")[0], [0, 0.4, 0.6])


def test_a_weight_counts_as_so_many_rows():
    times = np.arange(14) % 3
    repeated = WEATHER[np.repeat(np.arange(14), times)]
    weighted = WEATHER.with_columns(n=times)
    expected = pr.fit_network(repeated, NAIVE)
    assert_same(pr.fit_network(WEATHER, NAIVE, sample_weight=times), expected)
    assert_same(pr.fit_network(weighted, NAIVE, sample_weight="n"), expected)
    assert_same(pr.fit_network(weighted.rename({"n": "__weight__"}), NAIVE), expected)
    assert pr.score_network(weighted, NAIVE, sample_weight="n") == pytest.approx(pr.score_network(repeated, NAIVE))


def test_declared_states_are_all_kept_in_order():
    level = pl.Series(["hi", "lo", "hi"], dtype=pl.Enum(["lo", "mid", "hi"]))
    net = pr.fit_network(pl.DataFrame({"level": level}), [])
    assert net.states("level") == ["lo", "mid", "hi"]
    np.testing.assert_allclose(net.cpt("level"), [2 / 6, 1 / 6, 3 / 6])


def test_numbers_are_binned_and_codes_are_states(tmp_path):
    random = np.random.default_rng(0)
    age = random.uniform(20, 80, 400)
    table = pl.DataFrame({"age": age, "grade": np.where(age > 50, 7, 3), "year": random.choice([1999, 2020], 400)})
    with pytest.warns(pr.Notice, match="'age' are cut into up to 4 bins"):
        net = pr.fit_network(table, [("age", "grade")], alpha=0)
    assert (net.states("grade"), net.states("year")) == ([3, 7], [1999, 2020])
    np.testing.assert_allclose(net.cpt("age"), 0.25)
    net.save(tmp_path / "net.priorly")
    assert pr.load(tmp_path / "net.priorly").query("grade", {"age": 79.5})[7] == 1
    assert net.predict_proba(pl.DataFrame({"age": [21.0, 79.0]}), "grade").tolist() == [[1, 0], [0, 1]]
    assert pr.fit_network(table, [], bins={"age": [50]}).states("age") == ["<= 50", "> 50"]
    assert len(pr.fit_network(table, [], bins=7).states("age")) == 7


def test_identifiers_and_free_text_are_left_out_unless_an_arc_names_them():
    answers = ["I would say that I agree with it", "I would say that I disagree with it"]
    table = WEATHER.with_columns(
        id=np.arange(14),
        note=pl.Series([f"the weather on day {day} was noted here" for day in range(14)]),
        answer=pl.Series(answers * 7),
    )
    with pytest.warns(pr.Notice) as notices:
        assert pr.fit_network(table, NAIVE).variables == [*WEATHER.columns, "answer"]
    assert sorted(str(notice.message).split("'")[1] for notice in notices) == ["id", "note"]
    assert "note" in pr.fit_network(table, [("play", "note")]).variables
    assert "windy" not in pr.fit_network(table, [], columns={"windy": "ignore"}).variables


def test_a_network_lends_its_graph_and_states():
    net = pr.fit_network(WEATHER, NAIVE)
    again = pr.fit_network(WEATHER.head(2).with_columns(other=1), net, alpha=0)
    assert (again.arcs, again.states("outlook")) == (net.arcs, net.states("outlook"))
    assert again.cpt("play").tolist() == [1, 0]


@pytest.mark.parametrize("gaps", [0, 0.01])
def test_batches_give_the_same_network_as_the_whole_table(tmp_path, monkeypatch, gaps):
    random = np.random.default_rng(0)
    _, graph, tables = random_tables(random)
    table = frame_of(with_gaps(random, draw(random, graph, tables, 6000), gaps))
    table = table.with_columns(late=pl.Series(["7"] * 3000 + ["5"] * 2999 + ["a word"]))
    arcs = [*arcs_of(graph), ("late", "v2")]
    table.write_csv(tmp_path / "rows.csv")
    expected = pr.fit_network(table, arcs)
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 100)
    assert_same(pr.fit_network(TableStream(tmp_path / "rows.csv", batch_bytes=8000), arcs), expected)
    assert_same(pr.fit_network(LazyStream(table.lazy()), arcs), expected)
    assert_same(pr.fit_network(tmp_path / "rows.csv", arcs), expected)


WIDE = pl.DataFrame({f"c{column}": np.arange(20) % 10 for column in range(9)})


@pytest.mark.parametrize(
    ("table", "arcs", "options", "message"),
    [
        (WEATHER, [("play", "outlok")], {}, "Did you mean 'outlook'"),
        (WEATHER, [("play", "windy"), ("windy", "play")], {}, "cycle"),
        (WEATHER, ("play", "windy"), {}, "is not an arc"),
        (WEATHER.with_columns(blank=None), [], {}, "'blank' has no value at all"),
        (WEATHER.with_columns(blank=np.nan), [], {}, "'blank' has no value at all"),
        (WEATHER.head(0), [], {}, "no rows"),
        (WEATHER, [("play", "cause")], {"latent": {"cause": 2}}, "'cause' has no children"),
        (WEATHER, [("cause", "play")], {"latent": {"cause": 1}}, "from 2"),
        (WEATHER, NAIVE, {"latent": {"play": 2}}, "has values for it"),
        (WEATHER, NAIVE, {"columns": {"windy": "ignore"}}, "both ignored and in an arc"),
        (WEATHER, NAIVE, {"columns": {"windy": "gaussian"}}, "categorical, binned or ignore"),
        (WEATHER, NAIVE, {"alpha": -1}, "alpha is -1"),
        (WEATHER, NAIVE, {"sample_weight": [1, 2]}, "each of the 14 rows"),
        (WEATHER, NAIVE, {"sample_weight": [1] * 13 + [-1]}, "row 14"),
        (WIDE, [], {"bins": {"c0": [3, 1]}}, "rising edges"),
        (WIDE, [(name, "c0") for name in WIDE.columns[1:]], {}, "table of 'c0' would have 1,000,000,000 cells"),
    ],
)
def test_bad_input_is_named(table, arcs, options, message):
    with pytest.raises(pr.InputError, match=message):
        pr.fit_network(table, arcs, **options)
