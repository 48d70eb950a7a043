"""Line charts as inline SVG. They hold none of the user's text: the page sets captions and legends, in any script."""

import io
import re
import threading
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike

from priorly.evaluation.curves import Calibration, Curve, LossCurve


class Line(NamedTuple):
    colour: str
    dashes: tuple[float, ...] = ()
    width: float = 2


# They differ in their dashes too, for grey print and colour-blind readers.
LINES = (Line("#1f5fa8"), Line("#c2570c", (3, 1.5)), Line("#1a7f5a", (1, 1)), Line("#7a4fa3", (4, 1, 1, 1)))
FAINT = Line("#b9c2cc", width=0.8)
GUIDE = Line("#5b6673", (4, 3), 1)

_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "priorly",
    "font.size": 9.5,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "#e9edf1",
    "axes.edgecolor": "#9aa5b1",
    "axes.labelcolor": "#1c2530",
    "xtick.color": "#5b6673",
    "ytick.color": "#5b6673",
}
_QUARTERS = [0, 0.25, 0.5, 0.75, 1]
_PREAMBLE = re.compile(r"\A.*?<svg[^>]*(viewBox=\"[^\"]*\")[^>]*>", re.DOTALL)
_UNWANTED = re.compile(r"<style.*?</style>|(?<=<g) id=\"[^\"]*\"|font-family:[^;\"]*;?|\n(?= *<)", re.DOTALL)

_lock = threading.Lock()  # Matplotlib's settings are global.


def calibration_chart(calibration: Calibration) -> Markup:
    def plot(axes: Axes) -> None:
        _plot(axes, [0, 1], [0, 1], GUIDE)
        colour, sizes = LINES[0].colour, 14 + 130 * calibration.shares
        axes.vlines(calibration.stated, *calibration.intervals(), colour, linewidth=1, alpha=0.55)
        axes.scatter(calibration.stated, calibration.observed, sizes, colour, zorder=3, clip_on=False)

    return _chart("Calibration", "Stated probability", "How often it came true", plot)


def roc_chart(curves: Mapping[int, Curve], lines: Mapping[int, Line]) -> Markup:
    def plot(axes: Axes) -> None:
        _plot(axes, [0, 1], [0, 1], GUIDE)
        for code, curve in curves.items():
            _plot(axes, curve.false_alarms, curve.recall, lines.get(code, FAINT))

    return _chart("ROC curve", "False alarms among the other rows", "Rows of the class found (recall)", plot)


def precision_chart(curves: Mapping[int, Curve], lines: Mapping[int, Line]) -> Markup:
    def plot(axes: Axes) -> None:
        for code, curve in curves.items():
            _plot(axes, curve.recall, curve.precision, lines.get(code, FAINT), "steps-pre")
            if len(curves) == 1:
                _plot(axes, [0, 1], [curve.share] * 2, GUIDE)

    return _chart(
        "Precision-recall curve", "Rows of the class found (recall)", "Alarms that are right (precision)", plot
    )


def loss_chart(curve: LossCurve, least_risk: float) -> Markup:
    def plot(axes: Axes) -> None:
        best = curve.losses.argmin()
        _plot(axes, curve.thresholds, curve.losses, LINES[0])
        _plot(axes, [0, 1], [least_risk] * 2, LINES[1])
        axes.scatter(curve.thresholds[best], curve.losses[best], 36, LINES[0].colour, zorder=4, clip_on=False)
        axes.set_ylim(bottom=min(0, axes.get_ylim()[0]))
        axes.ticklabel_format(axis="y", scilimits=(-3, 4))

    return _chart("Loss against the threshold", "Threshold", "Mean loss of a row", plot, shares=False)


def _plot(axes: Axes, across: ArrayLike, up: ArrayLike, line: Line, steps: str = "default") -> None:
    look: dict[str, Any] = {"color": line.colour, "linewidth": line.width, "zorder": 3 if line in LINES else 2}
    axes.plot(across, up, linestyle=(0, line.dashes) if line.dashes else "-", drawstyle=steps, clip_on=False, **look)


def _chart(title: str, across: str, up: str, plot: Callable[[Axes], None], shares: bool = True) -> Markup:
    with _lock, style.context(["default", _STYLE]):
        figure = Figure(figsize=(3.5, 3.2))
        axes = figure.add_axes((0.21, 0.15, 0.725, 0.79), xlabel=across, ylabel=up, xlim=(0, 1), xticks=_QUARTERS)
        plot(axes)
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        if shares:
            axes.set(ylim=(0, 1), yticks=_QUARTERS)
            axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        text = io.StringIO()
        figure.savefig(text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    inline = _PREAMBLE.sub(rf'<svg class="chart" role="img" aria-label="{title}" \1>', text.getvalue())
    return Markup(_UNWANTED.sub("", inline))
