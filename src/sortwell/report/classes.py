"""The page about a design of classes."""

from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from markupsafe import Markup

from sortwell.options import ReadOptions
from sortwell.report.page import render
from sortwell.report.plotting import plot
from sortwell.tables import Converter

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_DOTS = 3_000


def classes_page(source: str, design: dict[str, Any], table: pl.DataFrame) -> str:
    return render(
        "classes.html", source=source, design=design, map=_map(design, table) if "centres" in design else None
    )


def _map(design: dict[str, Any], table: pl.DataFrame) -> Markup | None:
    rows = table.filter(pl.col(design["added"]).is_not_null()).gather_every(table.height // _MOST_DOTS + 1)
    if rows.is_empty() or not set(design["columns"]) <= set(rows.columns):
        return None
    order = [1, 0] if design["on_globe"] else [0, 1]
    names = [design["columns"][at] for at in order]
    places = pl.DataFrame(Converter(dict.fromkeys(names, "number"), ReadOptions())(rows)).to_numpy()
    centres = np.array(list(design["centres"].values()))[:, order]
    colours = rows[design["added"]].rank("dense").to_numpy() * 7 % 20

    def draw(axes: Axes) -> None:
        low, high = np.nanquantile(places, [0.04, 0.96], axis=0)
        margin = (high - low) / 10 + 1e-9
        axes.scatter(places[:, 0], places[:, 1], 3, colours, cmap="tab20", linewidths=0)
        axes.plot(centres[:, 0], centres[:, 1], "k+")
        axes.set(
            xlim=(low[0] - margin[0], high[0] + margin[0]),
            ylim=(low[1] - margin[1], high[1] + margin[1]),
            xlabel=names[0],
        )
        axes.locator_params(nbins=4)

    return plot("The regions and their centres", draw)
