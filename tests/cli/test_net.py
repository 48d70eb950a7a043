import json

import pytest

import priorly as pr
from priorly.cli.main import run
from priorly.data.bins import Bins
from tests.shared import PROJECT

MELON = PROJECT / "examples" / "watermelon.bif"


@pytest.fixture
def net(capsys):
    def call(*arguments, status=0):
        assert run(["net", *map(str, arguments)]) == status
        printed = capsys.readouterr()
        return printed.err if status else json.loads(printed.out) if "--json" in arguments else printed.out

    return call


@pytest.fixture
def odd(tmp_path):
    states, tables = {"a=b": ["=1", "-x", "\x1b[2J"], "heat": Bins([0, 5]).names}, {"a=b": [0.5, 0.3, 0.2]}
    tables["heat"] = [[0.8, 0.1, 0.1], [0.1, 0.8, 0.1], [0.1, 0.1, 0.8]]
    pr.BayesianNetwork.from_tables(states, {"heat": "a=b"}, tables, {"heat": Bins([0, 5])}).save(tmp_path / "odd.net")
    return tmp_path / "odd.net"


@pytest.mark.parametrize(
    "given",
    [
        ["--given", "sound=muffled", "-g", "colour = DARK"],
        ["--evidence", "sound=muffled,colour=dark"],
        ["sound=muffled", "colour=dark:2,pale:0"],
    ],
)
def test_query(net, given):
    assert net("query", MELON, "good", *given, "--json")["posteriors"]["good"]["yes"] == pytest.approx(0.273 / 0.307)


def test_query_all_joint_best_and_sampled(net):
    assert list(net("query", MELON, "good=yes", "--json")["posteriors"]) == ["sweetness", "sound", "colour", "stem"]
    joint = net("query", MELON, "good", "stem", "--joint", "--json")
    assert (joint["states"][1], joint["posteriors"][1]) == (["yes", "straight"], pytest.approx(0.17))
    best = net("query", MELON, "--most-probable", "--json")
    assert best["most_probable"]["sound"] == "muffled" and best["probability"] == pytest.approx(0.3 * 0.7 * 0.81)
    sampled = net("query", MELON, "good", "--method", "gibbs", "-g", "colour=dark", "--json")
    assert abs(sampled["posteriors"]["good"]["yes"] - 39 / 56) < 5 * sampled["standard_errors"]["good"]["yes"] < 0.02
    assert "standard error" in net("query", MELON, "good", "stem", "--joint", "--method", "weighting")


@pytest.mark.parametrize("heat", ["heat=3", "heat=(0, 5]", "heat=(0, 5]:1,> 5:0"])
def test_odd_names_and_numbers_as_evidence(net, odd, heat):
    assert net("query", odd, "a=b", "-g", heat, "--json")["posteriors"]["a=b"]["-x"] == pytest.approx(24 / 31)
    assert "0.800000" in net("query", odd, "-g", "a=b==1") and "\x1b" not in net("query", odd)


def test_separated(net):
    assert net("separated", MELON, "good", "sweetness").startswith("Yes")
    assert "sound <- good -> colour <- sweetness -> stem" in net("separated", MELON, "sound", "stem", "-g", "colour")
    assert net("separated", MELON, "sound", "stem", "-g", "colour,good", "--json") == {"separated": True, "path": None}


def test_sample_is_seeded_and_takes_evidence(net):
    rows = net("sample", MELON, "-n", 50, "-g", "good=no")
    assert rows == net("sample", MELON, "-n", 50, "-g", "good=no") != net("sample", MELON, "-n", 50, "--seed", 1)
    assert [line.split(",")[0] for line in rows.splitlines()] == ["good"] + ["no"] * 50


def test_states_that_look_like_formulas_are_inert_and_read_back(net, odd, tmp_path):
    lines = net("sample", odd, "-n", 20, "-g", "a=b==1")
    (tmp_path / "rows.csv").write_text(lines)
    assert lines.count("\n'=1,") == 20
    assert pr.read_network(odd).predict_proba(tmp_path / "rows.csv", "heat")[:, 0] == pytest.approx([0.8] * 20)


def test_impute(net, tmp_path):
    (tmp_path / "rows.csv").write_text("id,sound,good,colour,stem\n007,Crisp,,pale,\n008,?,yes,,curled\n")
    assert net("impute", MELON, tmp_path / "rows.csv").splitlines() == [
        "id,sound,good,colour,stem,sweetness",
        "007,Crisp,no,pale,curled,high",
        "008,muffled,yes,dark,curled,high",
    ]
    (tmp_path / "rows.csv").write_text("sound,good\ndull,yes\nlound,no\n")
    assert "line 3" in net("impute", MELON, tmp_path / "rows.csv", "-o", tmp_path / "out.csv", status=2)
    assert not (tmp_path / "out.csv").exists()


def test_convert(net, tmp_path):
    net("convert", MELON, tmp_path / "melon.xdsl")
    net("convert", tmp_path / "melon.xdsl", "-o", tmp_path / "melon.priorly")
    assert net("query", tmp_path / "melon.priorly") == net("query", MELON)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["query", MELON, "god"], "Did you mean 'good'"),
        (["query", MELON, "-g", "good"], "NAME=STATE"),
        (["query", MELON, "-g", "good=yse"], "Did you mean 'yes'"),
        (["query", MELON, "-g", "good=yes", "-g", "good=no"], "twice"),
        (["query", MELON, "good", "--most-probable"], "evidence only"),
        (["query", "absent.bif"], "absent.bif cannot be opened"),
        (["convert", MELON], "Name one file"),
        (["convert", MELON, MELON], "also an input"),
    ],
)
def test_bad_input(net, arguments, message):
    assert message in net(*arguments, status=2)
