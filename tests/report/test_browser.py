"""The pages in headless Chromium, at a phone's width."""

import json
import shutil

import pytest

from tests.report.pages import DOLLARS, awkward_table
from tests.shared import PROJECT

QUIET = ["gpu", "quic", "background-networking", "component-update", "sync"]
WIDTH = 360

TEXT_OUTSIDE_ITS_FRAME = """() => [...document.querySelectorAll('.chart text, .node text')].filter(text => {
    const frame = (text.closest('.node')?.querySelector('.frame') ?? text.closest('svg')).getBoundingClientRect();
    const own = text.getBoundingClientRect();
    return own.left < frame.left - 1 || own.right > frame.right + 1 || own.bottom > frame.bottom + 1;
}).map(text => text.textContent)"""


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{feature}" for feature in QUIET)]
        yield playwright.chromium.launch(executable_path=program, args=flags)


@pytest.fixture
def opened(browser):
    """Opens a file, and checks what must hold of every page."""

    def open_file(path, scripts=True):
        page, complaints, requests = (
            browser.new_page(viewport={"width": WIDTH, "height": 700}, java_script_enabled=scripts),
            [],
            [],
        )
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda complaint: complaints.append(complaint))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        assert (complaints, requests) == ([], [path.as_uri()])
        assert page.evaluate("document.documentElement.scrollWidth") == WIDTH
        assert page.evaluate(TEXT_OUTSIDE_ITS_FRAME) == []
        return page

    return open_file


def test_the_figures_are_those_of_json_and_need_no_script(command, scratch, opened):
    line = "evaluate examples/loans.csv --model nb --loss examples/loan-loss.csv --report page.html --json"
    figures, page = json.loads(command(line).out), opened(scratch / "page.html", scripts=False)
    styles = {"rows": ",", "accuracy": ".2%", "baseline": ".2%", "log_loss": ".4f", "auc": ".4f", "mean_loss": ".4f"}
    for name, style in styles.items():
        assert page.inner_text(f"[data-figure={name}]") == format(figures[name], style)
    for table, name in ((".confusion", "confusion"), (".actions", "action_counts")):
        cells = [cell.split()[0] for cell in page.locator(f"{table} tbody td").all_inner_texts()]
        assert cells == [f"{count:,}" for row in figures[name] for count in row]
    shares = [f"{figures[name][label]:.1%}" for label in figures["classes"] for name in ("precision", "recall")]
    assert page.locator(".classes td:nth-child(n+3)").all_inner_texts() == shares
    assert [chart.bounding_box()["height"] > 200 for chart in page.locator("svg.chart").all()] == [True] * 4


def test_awkward_pages_are_quiet_and_fit_a_phone(command, scratch, opened):
    awkward_table(9).rename({DOLLARS: "W" * 90}).write_csv("awkward.csv")
    command("evaluate awkward.csv --model nb --folds 2 --report 1.html")
    command("train awkward.csv --model tan -o m.priorly")
    command("show m.priorly --report 2.html")
    command("explain m.priorly awkward.csv --report 3.html")
    command(f"net draw {PROJECT}/examples/watermelon.bif -o 4.html")
    for number in range(1, 5):
        assert opened(scratch / f"{number}.html").locator("svg").count() > 3
