from itertools import product

import numpy as np
import polars as pl
import pytest

import priorly as pr
from priorly.networks.graph import Graph
from priorly.networks.learning.estimation import Estimator, Rows, flat
from tests.networks.learning.samples import arcs_of, draw, frame_of, random_tables, with_gaps


def enumerated_step(sizes, graph, tables, codes, weights, alpha):
    """The tables after one step, and the log-likelihood before it."""
    worlds = np.array(list(product(*map(range, sizes)))).T
    cells = [tuple(worlds[[*parents, child]]) for child, parents in enumerate(graph)]
    joint = np.prod([table[cell] for table, cell in zip(tables, cells, strict=True)], axis=0)
    agreeing = ((codes[:, :, None] == worlds[:, None]) | (codes[:, :, None] < 0)).all(axis=0) * joint
    mass = weights @ (agreeing / agreeing.sum(axis=1, keepdims=True))
    counts = [np.full(table.shape, float(alpha)) for table in tables]
    for count, cell in zip(counts, cells, strict=True):
        np.add.at(count, cell, mass)
    return [count / count.sum(axis=-1, keepdims=True) for count in counts], weights @ np.log(agreeing.sum(axis=1))


@pytest.mark.parametrize("seed", range(6))
def test_the_first_step_equals_enumeration(seed):
    random = np.random.default_rng(seed)
    sizes, graph, tables = random_tables(random)
    codes, weights = with_gaps(random, draw(random, graph, tables, 300), 0.3), random.random(300)
    complete, gapped = Rows(codes, weights).split()
    estimator = Estimator.of(Graph("abcdef", graph), sizes, complete, gapped.collapsed(), 0.5)
    values, trace = estimator.run(flat(tables), 1, 0)
    expected, likelihood = enumerated_step(sizes, graph, tables, codes, weights, 0.5)
    np.testing.assert_allclose(values, flat(expected), rtol=1e-9)
    assert trace.objective[0] == pytest.approx(likelihood + 0.5 * np.log(flat(tables)).sum(), rel=1e-12)


@pytest.mark.parametrize("alpha", [0, 1])
@pytest.mark.parametrize("seed", range(6))
def test_the_objective_never_falls(seed, alpha):
    random = np.random.default_rng(seed)
    _, graph, tables = random_tables(random)
    table = frame_of(with_gaps(random, draw(random, graph, tables, 150), 0.3))
    latent = {"v0": 2} if seed % 2 else {}
    net = pr.fit_network(table.drop(*latent), arcs_of(graph), alpha, latent=latent, restarts=2, max_steps=80)
    assert len(net.trace.objective) > 3
    assert (np.diff(net.trace.objective) >= -1e-9).all()
    prior = alpha and sum(np.log(net.cpt(name)).sum() for name in net.variables)
    assert net.trace.objective[-1] == pytest.approx(net.log_likelihood(table.drop(*latent)) + prior)


def test_rows_with_gaps_count():
    table = pl.DataFrame({"A": list("nnyyyy"), "B": ["n", "y", "y", "n", None, None]})
    net = pr.fit_network(table, [("A", "B")], alpha=0)
    assert net.query("A")["y"] == pytest.approx(2 / 3)
    assert pr.score_network(table, [("A", "B")], "aic") == pytest.approx(net.log_likelihood(table) - 3)


def test_the_generating_tables_are_recovered_where_gaps_depend_on_what_is_seen():
    random = np.random.default_rng(0)
    graph, tables = [(), (0,), (1,)], [np.array([0.3, 0.7]), *[np.array([[0.9, 0.1], [0.2, 0.8]])] * 2]
    codes = draw(random, graph, tables, 40_000)
    codes[1, (codes[2] == 1) & (random.random(40_000) < 0.8)] = -1
    table = frame_of(codes)
    net = pr.fit_network(table, arcs_of(graph))
    assert net.trace.converged
    np.testing.assert_allclose(net.values, flat(tables), atol=0.015)
    assert np.abs(pr.fit_network(table.drop_nulls(), arcs_of(graph)).values - flat(tables)).max() > 0.2


def test_a_latent_parent_clusters_a_table():
    random = np.random.default_rng(0)
    graph = [(), *[(0,)] * 8]
    tables = [np.array([0.2, 0.3, 0.5]), *(0.8 * np.eye(3)[random.permutation(3)] + 0.2 / 3 for _ in range(8))]
    codes = draw(random, graph, tables, 3000)
    table = frame_of(codes).drop("v0")
    net = pr.fit_network(table, arcs_of(graph), latent={"v0": ["a", "b", "c"]}, seed=3)
    by_size = np.argsort(net.cpt("v0"))
    np.testing.assert_allclose(net.cpt("v0")[by_size], tables[0], atol=0.03)
    assert (net.predict_proba(table, "v0")[:, by_size].argmax(axis=1) == codes[0]).mean() > 0.99
    assert pr.fit_network(table, arcs_of(graph), latent={"v0": 3}, seed=3).trace == net.trace


def test_the_user_hears_when_em_is_cut_short():
    random = np.random.default_rng(0)
    _, graph, tables = random_tables(random)
    table = frame_of(with_gaps(random, draw(random, graph, tables, 200), 0.5))
    with pytest.warns(pr.Notice, match="EM stopped after 2 steps"):
        assert not pr.fit_network(table, arcs_of(graph), max_steps=2).trace.converged


def test_identical_rows_collapse():
    rows = Rows(np.array([[0, -1, 0, 1], [-1, 0, -1, -1]], np.int32), np.array([1.0, 2, 4, 8])).collapsed()
    assert (rows.codes.T.tolist(), rows.weights.tolist()) == ([[0, -1], [-1, 0], [1, -1]], [5, 2, 8])
