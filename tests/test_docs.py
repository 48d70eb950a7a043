"""The examples in the docs run, in order, and print what the pages say."""

import doctest
import re
from pathlib import Path

import pytest

from tests.shared import PROJECT

PAGES = sorted([*PROJECT.glob("*.md"), *PROJECT.glob("docs/*.md")])
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def run_console(block, command):
    for line, expected in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block.replace("\\\n", ""), re.MULTILINE):
        line, _, redirected = line.partition(" < ")
        if line.startswith("cat "):
            printed = [Path(line.removeprefix("cat ")).read_text("utf-8")]
        else:
            assert line.startswith("priorly "), line
            stdin = Path(redirected).read_bytes() if redirected else b""
            outcome = command(line.removeprefix("priorly "), stdin, status=2 if "Error: " in expected else 0)
            printed = [outcome.out, outcome.err + outcome.out]
        assert any(doctest.OutputChecker().check_output(expected, text, FLAGS) for text in printed), (line, printed[-1])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, command):
    names, text = {}, page.read_text("utf-8")
    for found in re.finditer(r"^```(pycon|console)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        if found[1] == "console":
            run_console(found[2], command)
            continue
        test = doctest.DocTestParser().get_doctest(
            found[2], names, page.name, str(page), text.count("\n", 0, found.start(2))
        )
        report = []
        assert not doctest.DocTestRunner(optionflags=FLAGS).run(test, out=report.append, clear_globs=False).failed, (
            "".join(report)
        )
        names = test.globs


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
