import os
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import priorly as pr
from priorly.data.files import TableStream
from tests.networks.learning.samples import WEATHER, draw, frame_of, random_tables, with_gaps
from tests.shared import shared

NOISY_COPY = np.array([[0.9, 0.1], [0.15, 0.85]])
# v0 -> v2 <- v1, v2 -> v3, and apart from them v4 -> v5.
GRAPH = [(), (), (0, 1), (2,), (), (4,)]
HALF = np.array([0.5, 0.5])
TABLES = [HALF, HALF, np.array([[[0.95, 0.05], [0.4, 0.6]], [[0.4, 0.6], [0.05, 0.95]]]), NOISY_COPY, HALF, NOISY_COPY]
ARCS = [("v0", "v2"), ("v1", "v2"), ("v2", "v3"), ("v4", "v5")]


def sample(rows, gaps=0.0, seed=0):
    random = np.random.default_rng(seed)
    return frame_of(with_gaps(random, draw(random, GRAPH, TABLES, rows), gaps))


@pytest.mark.parametrize("score", ["bic", "k2", "bdeu"])
@pytest.mark.parametrize("gaps", [0, 0.3])
def test_the_generating_graph_is_found(gaps, score):
    table = sample(3000, gaps)
    net = pr.learn_network(table, score)
    assert pr.compare_networks(net, ARCS).distance == 0
    assert (net.trace is None) == (gaps == 0)
    np.testing.assert_allclose(net.values, pr.fit_network(table, net.arcs).values)


def test_a_table_without_a_complete_row_is_learned_from():
    table = sample(4000)
    place = pl.int_range(pl.len()) % 6
    table = table.select(pl.when(place != index).then(name).alias(name) for index, name in enumerate(table.columns))
    assert table.drop_nulls().is_empty()
    assert pr.compare_networks(pr.learn_network(table, search="hill-climb"), ARCS).distance <= 3


@pytest.mark.parametrize("gaps", [0, 0.2])
def test_weighted_distinct_rows_give_the_same_graph(gaps):
    table = sample(3000, gaps)
    counted = table.group_by(table.columns, maintain_order=True).len()
    assert pr.compare_networks(pr.learn_network(counted, sample_weight="len"), ARCS).distance == 0


def test_the_user_hears_of_weights_that_are_shares():
    with pytest.warns(pr.Notice, match="weights sum to under 2"):
        pr.learn_network(WEATHER, sample_weight=np.full(14, 1 / 14))


def test_a_stream_gives_the_same_network(tmp_path):
    table = sample(6000)
    table.write_csv(tmp_path / "rows.csv")
    streamed, whole = pr.learn_network(TableStream(tmp_path / "rows.csv", batch_bytes=8000)), pr.learn_network(table)
    assert (streamed.arcs, streamed.values.tolist()) == (whole.arcs, whole.values.tolist())


def test_constraints_hold_under_structural_em():
    net = pr.learn_network(sample(1000, 0.2), required=[("v3", "v4")], forbidden=[("v4", "v5")], max_parents=1)
    assert ("v3", "v4") in net.arcs
    assert ("v4", "v5") not in net.arcs
    assert max(len(net.parents(name)) for name in net.variables) == 1


@pytest.mark.parametrize("name", ["child", "insurance", "alarm"])
def test_the_default_search_scores_as_well_as_the_true_graph(name):
    truth = pr.read_network(shared(f"networks/{name}.bif"))
    table = truth.sample(10_000, seed=1)
    net, climbed = pr.learn_network(table), pr.learn_network(table, search="hill-climb")
    assert pr.score_network(table, net) >= max(pr.score_network(table, truth), pr.score_network(table, climbed)) - 1e-6
    assert pr.compare_networks(net, truth).distance <= pr.compare_networks(climbed, truth).distance


def test_confidence_tells_supported_directions_from_open_ones():
    found = {(parent, child): rest for parent, child, *rest in pr.arc_confidence(sample(3000), 20).rows()}
    found.setdefault(("v4", "v5"), found.get(("v5", "v4")))
    assert [found[arc][0] for arc in ARCS] == [1, 1, 1, 1]
    assert min(found[arc][1] for arc in ARCS[:3]) > 0.9
    assert found["v4", "v5"][1] == pytest.approx(0.5, abs=0.15)
    assert all(strength < 0.5 for arc, (strength, _) in found.items() if arc not in [*ARCS, ("v5", "v4")])


def test_odd_tables():
    assert pr.learn_network(WEATHER.select("play")).arcs == []
    assert pr.learn_network(WEATHER.head(1)).arcs == []
    assert not any("same" in arc for arc in pr.learn_network(WEATHER.with_columns(same=1), "loglik").arcs)
    assert pr.learn_network(sample(2000).to_numpy()[:, 4:]).arcs == [("column_1", "column_2")]
    assert "id" not in pr.learn_network(WEATHER.with_row_index("id"), forbidden=[("id", "play")]).variables
    assert pr.arc_confidence(WEATHER.select("play"), 2).is_empty()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"score": "bci"}, "no score 'bci'"),
        ({"search": "hillclimb"}, "Did you mean 'hill-climb'"),
        ({"score": "k2", "penalty": 1}, "has no penalty"),
        ({"forbidden": [("play", "wndy")]}, "Did you mean 'windy'"),
        ({"forbidden": ("play", "windy")}, "is not an arc"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(pr.InputError, match=message):
        pr.learn_network(WEATHER, **options)


def test_the_result_depends_on_neither_threads_nor_string_hashes(tmp_path):
    random = np.random.default_rng(0)
    _, graph, tables = random_tables(random, 12)
    frame_of(with_gaps(random, draw(random, graph, tables, 1500), 0.05)).write_csv(tmp_path / "rows.csv")
    script = (
        "import priorly as pr; net = pr.learn_network('rows.csv'); print(net.arcs, net.values.tolist());"
        "print(pr.arc_confidence('rows.csv', 3, search='hill-climb').rows())"
    )
    settings = [os.environ | {"PYTHONHASHSEED": count, "PRIORLY_THREADS": count} for count in "13"]
    first, second = (subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=env) for env in settings)
    assert first == second
    assert b"'v11'" in first
