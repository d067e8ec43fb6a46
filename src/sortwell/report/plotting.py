"""Matplotlib figures as inline SVG, in the pages' own look."""

import io
import re
import threading
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAIN, ACCENT, QUIET = "#1f6f78", "#b45f1b", "#5d6970"
_INCHES = 4.2, 3.1
"""About a phone's width, so that the lettering need not shrink there."""
_STYLE = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 11,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#c3cacd",
    "grid.color": "#e9edee",
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.major.pad": 8,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), QUIET),
}
_drawing = threading.Lock()
"""Matplotlib's settings belong to the whole process."""


def plot(description: str, draw: Callable[[Axes], None]) -> Markup:
    """What `draw` puts on a pair of axes. `description` is for screen readers, and is unique on its page."""
    import matplotlib
    from matplotlib.figure import Figure

    # The user's own matplotlibrc must not change the page, and without a salt the SVG's ids are random.
    style: Any = {**matplotlib.rcParamsDefault, **_STYLE, "svg.hashsalt": description}
    del style["backend"]
    written = io.StringIO()
    with _drawing, matplotlib.rc_context(style), warnings.catch_warnings():
        # The browser draws the text, with fonts that Matplotlib does not have.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        figure = Figure(figsize=_INCHES)
        draw(figure.add_axes((0.19, 0.18, 0.74, 0.78)))
        unsigned = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(written, format="svg", transparent=True, metadata=unsigned)
    inside = written.getvalue().partition("<svg")[2].partition(">")[2]
    # Every figure numbers its groups from 1, and ids must not repeat on a page.
    inside = re.sub(r'<g id="[^"]*"', "<g", inside)
    opening = Markup('<svg class="plot" role="img" aria-label="{}" viewBox="0 0 {:g} {:g}">')
    return opening.format(description, *(72 * side for side in _INCHES)) + Markup(inside)


def share_axes(axes: Axes, across: str, up: str, lowest: float = 0.0) -> None:
    """Label both axes in percent. The upright one starts at `lowest`."""
    from matplotlib.ticker import MaxNLocator, PercentFormatter

    axes.set(xlabel=across, ylabel=up, xlim=(0, 1), ylim=(lowest, 1 + (1 - lowest) / 25))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
