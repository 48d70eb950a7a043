"""Learning networks: searches, fitting and EM against pyAgrum and bnlearn, and learning from unlabelled rows."""

import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

import priorly as pr
from benchmarks.harness import Figure, Ratio, best_time, data, race
from benchmarks.rscript import rscript

FIVE = ("child", "insurance", "alarm", "hailfinder", "hepar2")
READ_IN_R = """
read <- function(path) read.csv(path, colClasses = "factor", na.strings = "", check.names = FALSE)
show <- function(seconds, graph) cat(seconds, t(arcs(graph)), "\\n")
"""


@cache
def truth(name):
    return pr.read_network(data(f"networks/{name}.bif"))


def sampled(name, rows, seed=0, gaps=0.0, shuffled=False):
    """As text, so that every tool has just the states that occur. A file's order of variables often runs with the arcs,
    which breaks ties in the truth's favour; `shuffled` takes that hint away."""
    random, table = np.random.default_rng(seed), truth(name).sample(rows, seed)
    table = table.select(("s" + pl.all().to_physical().cast(pl.String)).name.keep())
    if gaps:
        table = table.select(pl.when(pl.Series(random.random(rows) >= gaps)).then(each) for each in table.columns)
    return table[random.permutation(table.columns).tolist()] if shuffled else table


@contextmanager
def as_files(*tables, null=""):
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder) / f"{index}.csv" for index in range(len(tables))]
        for table, path in zip(tables, paths, strict=True):
            table.write_csv(path, null_value=null)
        yield paths


def timed_graphs(script, paths):
    lines = [line.split() for line in rscript(READ_IN_R + script, *paths).splitlines()]
    return [(float(seconds), list(zip(names[::2], names[1::2], strict=True))) for seconds, *names in lines]


def peer_climb(source):
    import pyagrum as gum

    learner = gum.BNLearner(source)
    learner.useGreedyHillClimbing().useScoreBIC().useNoPrior()
    learner.setMaxIter(10 * learner.nbCols())  # Rounding can make it turn one arc for ever.
    return [(learner.nameFromId(parent), learner.nameFromId(child)) for parent, child in learner.learnDAG().arcs()]


def climb_race(work, table, ours, theirs, target=10):
    def near(net, arcs):
        gains = [pr.score_network(table, graph) - pr.score_network(table, []) for graph in (net.arcs, arcs)]
        assert gains[0] >= 0.98 * gains[1], gains

    def climb():
        return pr.learn_network(ours, search="hill-climb")

    return race(f"hill climbing, {work}", "pyAgrum", climb, lambda: peer_climb(theirs), near, target)


def scores():
    """Both sides get the same states, so the scores must be equal."""
    table, names = sampled("alarm", 5000), ("loglik", "aic", "bic", "k2", "bde")
    script = """
    rows <- read(arguments[1]); graph <- bn.net(read.bif(arguments[2]))
    for (type in arguments[-(1:2)]) cat(sprintf("%.17g", score(graph, rows, type = type)), "\\n")
    """
    with as_files(table) as (path,):
        theirs = np.array(rscript(READ_IN_R + script, path, data("networks/alarm.bif"), *names).split(), float)
    ours = [pr.score_network(table, truth("alarm").arcs, name.replace("bde", "bdeu")) for name in names]
    gap = np.abs(ours / theirs - 1).max()
    yield Figure("five scores on alarm, against bnlearn's", f"{gap:.1e} apart", "1e-9", gap < 1e-9)


def hill_climbing():
    table = sampled("alarm", 20_000)
    with as_files(table, table.head(200)) as (path, tiny):
        yield climb_race("alarm, 20,000 rows, Polars", table, table, str(path))
        yield climb_race("alarm, 20,000 rows, pandas", table, *[table.to_pandas()] * 2)
        yield climb_race("alarm, 20,000 rows, CSV", table, path, str(path))
        yield climb_race("alarm, 200 rows, CSV", table.head(200), tiny, str(tiny), 2)
    lead = []
    for seed in range(10):
        table = sampled("alarm", 20_000, seed, shuffled=seed % 2)
        with as_files(table) as (path,):
            graphs = pr.learn_network(table, search="hill-climb").arcs, peer_climb(str(path))
        lead.append(pr.score_network(table, graphs[0]) - pr.score_network(table, graphs[1]))
    value = f"{np.mean(lead):+,.0f} ± {np.std(lead, ddof=1) / len(lead) ** 0.5:,.0f}"
    yield Figure("hill climbing's BIC less pyAgrum's, mean of 10 samples of alarm", value, "0", np.mean(lead) >= 0)


def large_tables():
    script = (
        "import resource, sys, priorly as pr; pr.learn_network(sys.argv[1], search='hill-climb');"
        "print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == 'darwin' else 1e3))"
    )
    # A process that is started from a large one inherits its peak, so a small one stands between.
    launch = "import subprocess, sys; subprocess.run(sys.argv[1:], check=True)"
    for name, rows in (("andes", 5000), ("pigs", 5000), ("alarm", 1_000_000)):
        table = sampled(name, rows)
        with as_files(table) as (path,):
            ours, net = best_time(lambda path=path: pr.learn_network(path, search="hill-climb"), 0)
            start = time.perf_counter()
            arcs = peer_climb(str(path))
            theirs = time.perf_counter() - start
            peak = float(subprocess.check_output([sys.executable, "-c", launch, sys.executable, "-c", script, path]))
        assert pr.score_network(table, net.arcs) >= 1.02 * pr.score_network(table, arcs)
        yield Ratio(f"hill climbing, {name}, {rows:,} rows, CSV", "pyAgrum", ours, theirs, 10)
        yield Figure("its peak memory", f"{peak:,.0f} MB", "1,000 MB", peak < 1000)


def default_search():
    script = "for (path in arguments) { rows <- read(path); show(system.time(graph <- hc(rows))[3], graph) }"
    for rows, shuffled in ((20_000, True), (20_000, False), (2000, True)):
        cases = [(name, sampled(name, rows, seed, shuffled=shuffled)) for name in FIVE for seed in range(3)]
        with as_files(*(table for _, table in cases)) as paths:
            peers = timed_graphs(script, paths)
        found = []
        for (name, table), (their_time, arcs) in zip(cases, peers, strict=True):
            our_time, net = best_time(lambda table=table: pr.learn_network(table), 0)
            leads = [pr.score_network(table, g) - pr.score_network(table, truth(name).arcs) for g in (net.arcs, arcs)]
            wrong = [pr.compare_networks(graph, truth(name)).distance for graph in (net, arcs)]
            found.append([our_time, their_time, *leads, *wrong])
        by_network = np.reshape(found, (len(FIVE), -1, 6))
        setting = f"{rows:,} rows, columns {'shuffled' if shuffled else 'in the order of the file'}"
        for name, runs in zip(FIVE, by_network, strict=True):
            our_time, their_time, our_lead, their_lead, our_wrong, their_wrong = runs.mean(axis=0)
            yield Ratio(f"default search, {name}, {setting}", "bnlearn's hc", our_time, their_time, 1)
            value = f"{our_lead:+,.0f} ({their_lead:+,.0f}); {our_wrong:.0f} ({their_wrong:.0f})"
            yield Figure("BIC less the truth's; wrong arcs (bnlearn's)", value, "BIC +0", runs[:, 2].min() > -1e-6)
        ours, theirs = by_network[:, :, 4:].mean(axis=1).sum(axis=0)
        value = f"{ours:.0f}, bnlearn {theirs:.0f}"
        yield Figure(f"wrong arcs over the five, {setting}", value, "half", ours <= theirs / 2)


def peer_fit(path, arcs, steps=0):
    import pyagrum as gum

    learner, graph = gum.BNLearner(str(path), ["?"]), gum.DAG()
    graph.addNodes(learner.nbCols())
    for parent, child in arcs:
        graph.addArc(learner.idFromName(parent), learner.idFromName(child))
    learner.useSmoothingPrior(1)
    if steps:
        learner.useEM(1e-12, 0).EMsetMaxIter(steps)
    return learner.learnParameters(graph)


def same_roots(tolerance):
    def check(ours, theirs):
        for name in (name for name in ours.variables if not ours.parents(name)):
            table = theirs.cpt(name)
            np.testing.assert_allclose(ours.cpt(name), [table[{name: s}] for s in ours.states(name)], atol=tolerance)

    return check


def fitting():
    arcs = truth("alarm").arcs
    for rows in (20_000, 200_000):
        with as_files(sampled("alarm", rows)) as (path,):
            ours, theirs = (lambda path=path: pr.fit_network(path, arcs)), (lambda path=path: peer_fit(path, arcs))
            yield race(f"tables of alarm, {rows:,} rows, CSV", "pyAgrum", ours, theirs, same_roots(1e-9))


def em():
    table, arcs = sampled("alarm", 2000, gaps=0.2), truth("alarm").arcs
    with as_files(table, null="?") as (path,):
        ours, net = best_time(lambda: pr.fit_network(table, arcs, max_steps=1), 0.5)
        start = time.perf_counter()
        peer = peer_fit(path, arcs, steps=1)
        theirs = time.perf_counter() - start
    same_roots(0.01)(net, peer)
    yield Ratio("one EM step, alarm, 2,000 rows, 20% missing", "pyAgrum", ours, theirs, 200)


def structural_em():
    """Both graphs get their tables from `fit_network`, so that the held-out rows judge the graphs alone."""
    script = """
    for (path in arguments) { set.seed(0); rows <- read(path); show(system.time(g <- structural.em(rows))[3], g) }
    """
    tables = [sampled("alarm", 2000, gaps=0.2)]  # The peer takes over a minute for each.
    with as_files(*tables) as paths:
        peers = timed_graphs(script, paths)
    held_out, found = sampled("alarm", 20_000, seed=99), []
    for table, (their_time, arcs) in zip(tables, peers, strict=True):
        our_time, net = best_time(lambda table=table: pr.learn_network(table), 0)
        fits = [each.log_likelihood(held_out) / held_out.height for each in (net, pr.fit_network(table, arcs))]
        found.append([our_time, their_time, *fits])
    our_time, their_time, ours, theirs = np.mean(found, axis=0)
    yield Ratio("structural EM, alarm, 2,000 rows, 20% missing", "bnlearn", our_time, their_time, 10)
    yield Figure("its held-out log-likelihood a row", f"{ours:.3f}, bnlearn {theirs:.3f}", "as high", ours >= theirs)


def mixture():
    from sklearn.metrics import adjusted_rand_score
    from sklearn.mixture import GaussianMixture

    random = np.random.default_rng(0)
    for rows in (1000, 100_000):
        X = random.normal(random.normal(0, 1.5, (5, 10))[random.integers(5, size=rows)])
        peer = GaussianMixture(5, covariance_type="diag", n_init=10, random_state=0)

        def agree(ours, theirs, X=X):
            assert adjusted_rand_score(ours.predict(X), theirs.predict(X)) > 0.98

        work = f"5 Gaussians from 10 starts, {rows:,} x 10"
        yield race(work, "GaussianMixture", lambda X=X: pr.fit_mixture(X, 5), lambda X=X, p=peer: p.fit(X), agree)


def unlabelled_texts():
    from benchmarks.suites.text import NEWSGROUPS, splits

    (texts, labels), test = splits(NEWSGROUPS)[0]
    random = np.random.default_rng(0)
    kept = {row for label in np.unique(labels) for row in random.choice(np.flatnonzero(labels == label), 15, False)}
    partly = [label if row in kept else None for row, label in enumerate(labels.tolist())]
    for name, kind in (("default", pr.Text()), ("multinomial", pr.Text("multinomial"))):
        models = [pr.NaiveBayes(columns=kind, use_unlabelled=use).fit(texts, partly) for use in (False, True)]
        alone, both = (1 - model.score(*test) for model in models)
        work = f"test error, 20 Newsgroups, 15 labels a class and the rest unlabelled, {name}"
        yield Figure(work, f"{both:.3f}; from the labelled alone {alone:.3f}", "clearly lower", both < 0.9 * alone)


CASES = [scores, hill_climbing, large_tables, default_search, fitting, em, structural_em, mixture, unlabelled_texts]
