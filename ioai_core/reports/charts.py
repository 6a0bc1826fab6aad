"""Draws a chart as inline SVG that takes its ink from the page, and so suits dark mode too."""

import io
import re
import threading
import warnings

import matplotlib as mpl
import numpy as np
from markupsafe import Markup, escape
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from ioai_core.types.charts import Chart

MAX_BARS, MAX_LABEL = 12, 22
_INK, _ACCENT = "#010203", "#3987d6"
_STYLE = {
    "svg.fonttype": "none",
    "text.parse_math": False,  # A column may have $ in its name.
    "axes.formatter.use_mathtext": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
} | dict.fromkeys(
    ["text.color", "axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color"], _INK
)
_style_lock = threading.Lock()


def svg(chart: Chart) -> Markup:
    bars = min(len(chart.labels), MAX_BARS)
    with _style_lock, mpl.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.simplefilter("ignore")  # The browser supplies any letters that our font lacks.
        figure = Figure((4, 0.45 + 0.24 * bars if bars else 2.9), layout="tight")
        axes = figure.add_subplot(xlabel=_short(chart.x_label, 50), ylabel=chart.y_label)
        _DRAW[chart.kind](axes, chart)
        text = io.StringIO()
        FigureCanvasSVG(figure)
        figure.savefig(text, format="svg", transparent=True)
    drawing = re.sub(r"<metadata>.*?</metadata>|<style.*?</style>", "", text.getvalue(), flags=re.S)
    drawing = drawing[drawing.index("<svg") + len("<svg") :].replace(_INK, "currentColor")
    return Markup(f'<svg role="img" aria-label="{escape(chart.title)}"{drawing}')


def _short(label: str, most: int = MAX_LABEL) -> str:
    label = "".join(filter(str.isprintable, label))
    return label if len(label) <= most else f"{label[: most - 1]}…"


def _rows(axes: Axes, chart: Chart) -> range:
    rows = range(min(len(chart.labels), MAX_BARS))
    axes.set_yticks(rows, [_short(label) for label in chart.labels[:MAX_BARS]])
    axes.tick_params(axis="y", length=0)
    axes.invert_yaxis()
    return rows


def _bars(axes: Axes, chart: Chart) -> None:
    lengths = chart.x[:MAX_BARS]
    bars = axes.barh(_rows(axes, chart), lengths, color=_ACCENT, log=chart.log and min(lengths) > 0)
    axes.bar_label(
        bars, [f"{x:,.0f}" if abs(x) >= 1000 else f"{x:.3g}" for x in lengths], padding=3
    )
    axes.margins(x=0.2)
    axes.xaxis.set_visible(False)
    axes.spines["bottom"].set_visible(False)


def _ranges(axes: Axes, chart: Chart) -> None:
    axes.hlines(_rows(axes, chart), chart.x, chart.y, color=_ACCENT, linewidth=8)
    axes.margins(y=0.15)
    axes.locator_params(axis="x", nbins=5)


def _scatter(axes: Axes, chart: Chart) -> None:
    axes.plot(chart.x, chart.y, ".", color=_ACCENT, markersize=4, alpha=0.5, markeredgewidth=0)
    axes.locator_params(nbins=5)


def _map(axes: Axes, chart: Chart) -> None:
    grid = np.array(chart.grid)
    palette = mpl.colormaps["tab10" if grid.max() < 10 else "tab20"]
    colours = palette(grid % palette.N)
    colours[grid < 0] = (0.5, 0.5, 0.5, 0.15)
    axes.imshow(colours, interpolation="none")
    axes.set_axis_off()


_DRAW = {"bars": _bars, "ranges": _ranges, "scatter": _scatter, "map": _map}
