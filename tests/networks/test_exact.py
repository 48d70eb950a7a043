import math
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from priorly import ImpossibleEvidence, InputError
from priorly.networks.formats import read_network
from priorly.networks.inference import elimination
from priorly.networks.inference.exact import Exact
from tests.networks.oracle import binary, copy_network, grid, joint, posterior, random_evidence, random_network
from tests.shared import shared


def shares(answer):
    return list(answer.values())


@pytest.mark.parametrize("seed", range(120))
def test_every_answer_equals_enumeration(seed):
    net = random_network(seed, size=1 + seed % 9)
    evidence, names = random_evidence(net, seed), net.variables
    whole, asked = joint(net, evidence), names[::-2][:3]
    if seed % 2:  # Every question then gets a plan of its own, as a costly one does.
        net._questions._engine._usual_cells = 1
    if not whole.any():
        for call in (net.marginals, net.log_probability, net.most_probable):
            with pytest.raises(ImpossibleEvidence):
                call(evidence)
        for question in (*names, asked):
            with pytest.raises(ImpossibleEvidence):
                net.query(question, evidence)
        return
    marginals = net.marginals(evidence)
    for name in names:
        assert shares(marginals[name]) == pytest.approx(posterior(net, [name], evidence))
        assert net.query(name, evidence) == pytest.approx(marginals[name])
    assert shares(net.query(asked, evidence)) == pytest.approx(posterior(net, asked, evidence).ravel())
    assert net.log_probability(evidence) == pytest.approx(math.log(whole.sum()), abs=1e-12)
    best = net.most_probable(evidence)
    assert set(best) == {name for name in names if not isinstance(evidence.get(name), str)}
    assert whole[tuple(net.states(name).index((evidence | best)[name]) for name in names)] == pytest.approx(whole.max())


@pytest.mark.parametrize("in_logs", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_expected_counts_equal_enumeration(seed, in_logs):
    net, generator = random_network(seed), np.random.default_rng(seed)
    engine, names = Exact(net.graph, net.layout), net.variables
    rows = engine.complete(net.values, np.full((20, len(names)), -1, np.int32), seed)
    rows[generator.random(rows.shape) < 0.5] = -1
    weights, expected, likelihood = generator.random(20), [0] * len(names), 0
    for row, weight in zip(rows, weights, strict=True):
        evidence = {name: f"s{code}" for name, code in zip(names, row, strict=True) if code >= 0}
        likelihood += weight * math.log(joint(net, evidence).sum())
        for place, name in enumerate(names):
            expected[place] += weight * posterior(net, [*net.parents(name), name], evidence).ravel()
    numbers = engine.numbers(net.values)
    if seed % 2:
        engine._usual_cells = 1
    if in_logs:
        numbers = numbers._replace(floors=numbers.floors * 1e-300)
    counts, found = engine.expect(numbers, rows, weights)
    assert counts == pytest.approx(np.concatenate(expected)) and found == pytest.approx(likelihood)


def test_expected_counts_are_the_same_on_any_number_of_threads(monkeypatch):
    net, generator = random_network(3, zeros=0), np.random.default_rng(0)
    rows = generator.integers(-1, net.layout.cards, (9000, 7), dtype=np.int32)
    answers = []
    for threads in "13":
        monkeypatch.setenv("PRIORLY_THREADS", threads)
        counts, likelihood = Exact(net.graph, net.layout).expect(net.values, rows, np.ones(9000))
        answers.append([*counts, likelihood])
    assert answers[0] == answers[1] and sum(answers[0][:-1]) == pytest.approx(9000 * 7)


@pytest.mark.parametrize("code", [2, elimination.SOFT, -3])
def test_a_code_that_is_no_state_never_reaches_a_table(code):
    net = copy_network()
    with pytest.raises(ValueError, match="state codes"):
        Exact(net.graph, net.layout).expect(net.values, np.array([[0, 0, code]], np.int32), np.ones(1))


def test_asia():
    net, evidence = read_network(shared("networks/asia.bif")), {"smoke": "yes", "xray": "yes", "dysp": "yes"}
    assert math.exp(net.log_probability(evidence)) == pytest.approx(0.0555192, rel=1e-5)
    found = [net.query(name, evidence)["yes"] for name in ("lung", "tub", "bronc")]
    assert found == pytest.approx([0.723714, 0.0752663, 0.713706], rel=1e-5)


@pytest.mark.parametrize(
    "name",
    [
        "cancer",
        "earthquake",
        "sachs",
        "survey",
        "alarm",
        "insurance",
        "hailfinder",
        "hepar2",
        "win95pts",
        "andes",
        "pigs",
        "munin1",
    ],
)
def test_marginals_equal_pyagrum(name):
    gum = pytest.importorskip("pyagrum")
    path = shared(f"networks/{name}.bif")
    net, peer = read_network(path), gum.loadBN(str(path))
    row = net.sample(1, seed=1).row(0, named=True)
    evidence = {name: row[name] for name in net.variables[::5]}
    engine = gum.LazyPropagation(peer)
    engine.setEvidence(evidence)
    for variable, found in net.marginals(evidence).items():
        assert shares(found) == pytest.approx(engine.posterior(variable).tolist(), abs=1e-6)


def test_impossible_evidence_is_named_where_pruning_would_hide_it():
    with pytest.raises(ImpossibleEvidence, match="'A' = '0', 'B' = '1' together"):
        copy_network().query("C", {"A": 0, "B": 1})
    with pytest.raises(ImpossibleEvidence, match="allow 'A' = '0', 'B' = '1' together"):
        copy_network().marginals({"A": 0, "B": 1, "C": 1})


def star(likelihoods):
    tables = {f"x{place}": [[1 - no, no], [1 - yes, yes]] for place, (no, yes) in enumerate(likelihoods)}
    return binary(dict.fromkeys(tables, "Y"), {"Y": [0.3, 0.7], **tables}), dict.fromkeys(tables, "1")


@pytest.mark.parametrize("method", ["exact", "gibbs", "weighting"])
@pytest.mark.parametrize("likelihoods", [[(1e-9, 1e-9)] * 400, [(1e-9, 0.5)] * 200 + [(0.5, 1e-9)] * 200])
def test_nothing_underflows(likelihoods, method):
    net, evidence = star(likelihoods)
    found = net.query("Y", evidence, method=method, samples=10_000)
    assert shares(found) == pytest.approx([0.3, 0.7], abs=1e-9 if method == "exact" else 0.02)
    assert net.log_probability(evidence) == pytest.approx(sum(math.log(no) for no, _ in likelihoods))


def test_a_state_that_is_nearly_ruled_out_survives_until_it_is_the_only_one():
    net, evidence = star([(1e-9, 0.5)] * 100 + [(0.5, 0.0)] + [(1e-9, 0.5)] * 100)
    assert net.query("Y", evidence) == {"0": 1, "1": 0} and net.most_probable(evidence) == {"Y": "0"}


def test_a_long_chain():
    names = [f"c{place}" for place in range(5000)]
    tables = dict.fromkeys(names, ((0.9, 0.1), (0.2, 0.8))) | {"c0": [0.5, 0.5]}
    net = binary(dict(zip(names[1:], names, strict=False)), tables)
    marginals = net.marginals({"c4999": "1"})
    assert marginals["c2500"]["1"] == pytest.approx(1 / 3) and marginals["c4998"]["1"] == pytest.approx(0.8)
    assert not net.d_separated("c0", "c4999")


def test_too_large_a_question_is_refused_before_allocating():
    net = grid(30)
    assert sum(shares(net.query("g3_3"))) == pytest.approx(1)
    tracemalloc.start()
    with pytest.raises(InputError, match=r"needs [\d,.e+]+ GB of memory.*method='gibbs'"):
        net.query("g0_0", {"g29_29": "1"})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6


def test_marginals_are_split_where_one_pass_would_be_too_large():
    generator, causes = np.random.default_rng(0), [f"cause{place}" for place in range(70)]
    parents = {f"sign{place}": generator.choice(causes, 3, replace=False).tolist() for place in range(300)}
    tables = {name: generator.dirichlet([1, 1], [2] * len(parents.get(name, ()))) for name in (*causes, *parents)}
    net, evidence = binary(parents, tables), {"sign0": "1", "sign1": "0", "cause5": {"0": 0.2, "1": 0.5}}
    for name, found in net.marginals(evidence).items():
        assert found == pytest.approx(net.query(name, evidence))


def test_the_memory_limit_can_be_set(monkeypatch):
    net, rows = grid(12), [{"g0_1": "1"}] * 70 + [{"g11_11": "1"}]
    monkeypatch.setenv("PRIORLY_MEMORY_GB", "0.0001")
    with pytest.raises(InputError, match=r"row 71.*limit of 0\.0001 GB"):
        net.predict_proba(rows, "g0_0")
    monkeypatch.setenv("PRIORLY_MEMORY_GB", "much")
    with pytest.raises(InputError, match="PRIORLY_MEMORY_GB is 'much'"):
        net.predict_proba(rows, "g0_0")
    monkeypatch.setenv("PRIORLY_MEMORY_GB", "1")
    assert net.predict_proba(rows, "g0_0")[-1] == pytest.approx(shares(net.query("g0_0", rows[-1])))


def test_a_network_serves_several_threads_and_pickles_after_use():
    net = random_network(5, size=9, zeros=0)
    cases = [random_evidence(net, seed) for seed in range(200)]
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(net.marginals, cases))
    assert answers == list(map(pickle.loads(pickle.dumps(net)).marginals, cases))
