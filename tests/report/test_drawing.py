from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pygraphviz
import pytest

import priorly as pr
from priorly.networks.inference.exact import TooLarge
from priorly.report import drawing
from priorly.report.diagrams import posteriors, structure
from tests.report.pages import DOLLARS, QUOTES, SCRIPT, Page
from tests.shared import PROJECT, shared

SVG = "{http://www.w3.org/2000/svg}"


def awkward_network():
    return pr.BayesianNetwork.from_tables(
        states={SCRIPT: [QUOTES, "是"], QUOTES: [DOLLARS, SCRIPT[:20]], DOLLARS: ["a\x01", "]]>"]},
        parents={QUOTES: [SCRIPT]},
        tables={SCRIPT: [0.8, 0.2], QUOTES: [[0.9, 0.1], [0.1, 0.9]], DOLLARS: [0.5, 0.5]},
    )


def texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).iter(f"{SVG}text")]


def test_awkward_names_stay_text_in_every_format(tmp_path):
    for suffix in ("svg", "html", "dot"):
        awkward_network().draw(tmp_path / f"net.{suffix}", {QUOTES: SCRIPT[:20]})
    graph = pygraphviz.AGraph(string=(tmp_path / "net.dot").read_text(encoding="utf-8"))
    assert (len(graph.nodes()), len(graph.edges())) == (3, 1)
    for svg in ((tmp_path / "net.svg").read_bytes(), graph.draw(format="svg", prog="dot")):
        assert {SCRIPT, QUOTES, DOLLARS, "是", "]]>", "69.2%", f"given: {SCRIPT[:20]}"} <= set(texts(svg))
    for page in (Page(tmp_path / "net.html"), Page(awkward_network()._repr_html_())):
        assert page.is_inert
        assert SCRIPT in page.text


@pytest.mark.parametrize("name", ["alarm", "andes", "pigs"])
def test_boxes_never_overlap_and_arcs_run_one_way(name):
    diagram = posteriors(pr.read_network(shared(f"networks/{name}.bif")))
    layout = drawing.laid_out(diagram)
    starts = np.array([(box.left, box.top) for box in layout.boxes])
    ends = starts + [(box.width, box.height) for box in layout.boxes]
    first, second = np.array(list(combinations(range(len(starts)), 2))).T
    assert ((ends[first] <= starts[second]) | (ends[second] <= starts[first])).any(axis=1).all()
    assert (starts >= -1).all()
    assert (ends <= [layout.width + 1, layout.height + 1]).all()
    parents, children = np.array(diagram.arcs).T
    assert (ends[parents] < starts[children]).all(axis=0).any()


def test_evidence_of_each_sort_is_marked():
    diagram = posteriors(awkward_network(), {SCRIPT: {QUOTES: 1, "是": 4}, QUOTES: None, DOLLARS: "]]>"})
    assert [node.evidence for node in diagram.nodes] == ["soft evidence", "", "given: ]]>"]
    assert diagram.nodes[0].bars == [(QUOTES, pytest.approx(0.5)), ("是", pytest.approx(0.5))]


def test_of_many_states_the_likeliest_are_shown():
    shares = np.arange(20) / 190
    (node,) = posteriors(pr.BayesianNetwork.from_tables({"a": list(range(20))}, tables={"a": shares})).nodes
    assert [state for state, _ in node.bars] == [*map(str, range(13, 20)), "(13 others)"]
    assert sum(share for _, share in node.bars) == pytest.approx(1)


def test_a_network_past_exact_inference_gets_sampled_bars(monkeypatch):
    def refuse(*arguments):
        raise TooLarge("too large")

    monkeypatch.setattr("priorly.networks.inference.exact.Exact.marginals", refuse)
    diagram = posteriors(awkward_network(), {QUOTES: SCRIPT[:20]})
    assert diagram.sampled
    assert diagram.nodes[0].bars[1][1] == pytest.approx(9 / 13, abs=0.02)


def test_the_structure_of_a_classifier_is_its_own():
    table = pr.read_table(PROJECT / "examples/loans.csv")
    tan, spode = pr.TAN().fit(table, "outcome"), pr.SPODE(parent="job").fit(table, "outcome")
    for model in (tan, spode):
        nodes, arcs, _ = structure(model)
        assert {(nodes[parent].name, nodes[child].name) for parent, child in arcs} == set(model.to_network().arcs)


def test_the_command_draws_networks_and_classifiers(command, scratch):
    command("train examples/weather.csv --model tan -o tan.priorly")
    command("net draw tan.priorly -o tan.svg --given outlook=sunny")
    chances = pr.load("tan.priorly").predict_proba_one({"outlook": "sunny"})
    assert {f"{chances['no']:.1%}", "given: sunny"} <= set(texts((scratch / "tan.svg").read_bytes()))
    command("train examples/loans.csv --model nb -o nb.priorly")
    command("net draw nb.priorly nb.svg")
    assert "gaussian" in texts((scratch / "nb.svg").read_bytes())
    assert '"arcs"' in command("net draw examples/watermelon.bif -o melon.HTML --json").out
    command("train examples/weather.csv --model aode -o aode.priorly")
    for line, message in [
        ("aode.priorly -o a.svg", "no one graph"),
        ("tan.priorly -o a.png", ".svg, .html or .dot"),
        ("tan.priorly", "Name one file"),
        ("absent.bif -o a.svg", "cannot be opened"),
        ("tan.priorly -o a.svg -g outlok=sunny", "Did you mean"),
    ]:
        assert message in command(f"net draw {line}", status=2).err
    assert not list(scratch.glob("a.*"))


def test_a_network_past_the_limit_is_still_written_as_dot(tmp_path):
    names = [f"v{number}" for number in range(drawing.MAX_VARIABLES + 1)]
    network = pr.BayesianNetwork.from_tables(dict.fromkeys(names, (0, 1)), tables=dict.fromkeys(names, (0.5, 0.5)))
    with pytest.raises(pr.InputError, match=r"Write a \.dot file"):
        network.draw(tmp_path / "net.svg")
    network.draw(tmp_path / "net.dot")
    assert [path.name for path in tmp_path.iterdir()] == ["net.dot"]
    assert network._repr_html_() is None
