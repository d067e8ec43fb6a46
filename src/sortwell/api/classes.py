"""Designing balanced classes. With `scheme`, a design is saved to that file, or taken from it if it exists."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import polars as pl

from sortwell.api.designing import CLASS, Designed, Designing
from sortwell.api.outputs import Out
from sortwell.classes import communities, regions
from sortwell.classes.cutting import Tree
from sortwell.classes.edges import edge_list, places_of
from sortwell.classes.hierarchy import Hierarchy
from sortwell.classes.percentiles import Buckets
from sortwell.classes.schemes import Scheme
from sortwell.errors import ColumnError, SortwellError
from sortwell.model.labels import empty_cells
from sortwell.native import Array
from sortwell.options import LabelOptions, Settings
from sortwell.tables import open_table, split_names
from sortwell.tables.strict import Rows


def _labels(design: Scheme, classes: Array) -> pl.Series:
    return pl.Series([*design.labels, None], dtype=pl.String).gather(classes % (len(design.labels) + 1))


def _needed(value: Any, saved: Scheme | None, flag: str) -> list[str]:
    if not (value or saved):
        raise SortwellError(f"Pass {flag}, or a --scheme that exists.")
    return ([value] if isinstance(value, str) else list(value)) if value else saved.columns  # type: ignore[union-attr]


def buckets(
    source: Any,
    column: str | None = None,
    count: int | None = None,
    *,
    out: Out = None,
    scheme: Out = None,
    report: Out = None,
    overwrite: bool = False,
    added: str = CLASS,
    **options: Any,
) -> Designed:
    """The table plus `class`: `count` buckets of a number, ten unless given, with equal counts of rows."""
    job = Designing([source], out, scheme, report, overwrite, added)
    saved = Buckets.saved(scheme, count)
    (column,) = _needed(column, saved, "--column")
    rows = job.read(source, options, column)
    numbers = rows.numbers(column)
    design = saved or Buckets.design(rows.table.column(column), numbers, 10 if count is None else count)
    counts, edges = np.histogram(numbers[~np.isnan(numbers)], len(design.labels))
    before = "buckets of equal width", {f"from {low:.6g}": int(n) for low, n in zip(edges, counts, strict=False)}
    return job.finish(
        rows.table, design, bool(saved), _labels(design, design.assign(numbers)), before, edges=design.edges
    )


def _size_range(size: str | Sequence[int]) -> tuple[int, int]:
    try:
        least, most = map(int, size.split(":") if isinstance(size, str) else size)
    except ValueError:
        least = most = 0
    if not 0 <= least <= most or not most:
        raise SortwellError(f"--size takes the least and the most rows of a class, as in 100:400, not {size!r}.")
    return least, most


def tree(
    source: Any,
    target: str | None = None,
    hierarchy: Any = None,
    count: int | None = None,
    *,
    size: str | Sequence[int] | None = None,
    path_mark: str = ">",
    seed: int = 0,
    out: Out = None,
    scheme: Out = None,
    report: Out = None,
    overwrite: bool = False,
    added: str = CLASS,
    **options: Any,
) -> Designed:
    """The table plus `class`: nodes of a hierarchy that hold equal counts of rows, for a `count` or a range of `size`.

    `hierarchy` is a table with `node`, `parent` and perhaps `name`. Without one, the target holds paths.
    """
    job = Designing([source, hierarchy], out, scheme, report, overwrite, added)
    saved = Tree.saved(scheme, count)
    if not saved and (count is None) == (size is None):
        raise SortwellError("Pass one of --count and --size, or a --scheme that exists.")
    (target,) = _needed(target, saved, "--target")
    limits = None if size is None else _size_range(size)
    rows = job.read(source, options, target, LabelOptions)
    cells = rows.texts(target)
    cells = cells.set(empty_cells(cells, LabelOptions.pick(options), saved.class_of if saved else ()), None)
    given = dict(
        cells.drop_nulls().alias("label").value_counts().sort("count", "label", descending=[True, False]).rows()
    )
    if saved:
        design, before = saved, ("the labels as they were", given)
    else:
        nodes = Hierarchy.of(hierarchy, given, path_mark)
        counts = np.zeros(len(nodes.nodes), np.int64)
        for label, rows_with in given.items():
            try:
                counts[nodes.place(label)] += rows_with
            except SortwellError as error:
                raise rows.fault(cells == label, str(error)) from None
        design = Tree.design(cells.name, nodes, counts, count, limits, Settings(seed=seed).seed)
        tops = np.bincount(nodes.nearest(np.zeros(len(counts), bool)), counts)
        before = "the top level", {nodes.nodes[at]: int(tops[at]) for at in np.flatnonzero(tops)}
    labels = cells.replace_strict({label: design.find(label) for label in given}, default=None, return_dtype=pl.String)
    if (unknown := labels.is_null() & cells.is_not_null()).any():
        raise rows.fault(unknown, f"The label {cells.filter(unknown)[0]!r} is not in the scheme's hierarchy.")
    sizes = Counter(labels.drop_nulls()) if limits else {}
    outside = [label for label, n in sizes.items() if limits and not limits[0] <= n <= limits[1]]
    return job.finish(rows.table, design, bool(saved), labels, before, names=design.names, outside_size=outside)


def points(
    source: Any,
    columns: str | Iterable[str] | None = None,
    count: int | None = None,
    *,
    imbalance: float = 0.05,
    seed: int = 0,
    out: Out = None,
    scheme: Out = None,
    report: Out = None,
    overwrite: bool = False,
    added: str = CLASS,
    **options: Any,
) -> Designed:
    """The table plus `class`: `count` regions of equal size. Columns named like `lat` and `lon` are degrees."""
    job = Designing([source], out, scheme, report, overwrite, added)
    saved = regions.Points.saved(scheme, count)
    asked = _needed(columns, saved, "--columns")
    rows = job.read(source, options, asked[0].partition(",")[0])
    names = [rows.table.column(name) for name in split_names(asked, rows.table.columns)]
    ordered = regions.latitude_first(names)
    names, on_globe = ordered or names, saved.on_globe if saved else bool(ordered)
    if len(set(names)) < 2 or (saved and len(names) != len(saved.columns)):
        raise ColumnError("--columns takes the columns of a point's coordinates, as in lat,lon.")
    places = np.column_stack([rows.numbers(name) for name in names])
    for name, values, limit in zip(names, places.T, (90, 180), strict=True) if on_globe else ():
        if (beyond := np.abs(values) > limit).any():
            raise rows.fault(
                pl.Series(beyond), f"{name!r} is {values[beyond][0]:g}, and must lie from -{limit} to {limit}."
            )
    if not saved and count is None:
        raise SortwellError("Pass --count, or a --scheme that exists.")
    design = saved or regions.Points.design(names, on_globe, places, count or 0, imbalance, Settings(seed=seed).seed)
    known = places[~np.isnan(places).any(axis=1), :2]
    side = round(len(design.labels) ** 0.5 + 0.4)
    cells: Any = (
        np.histogramdd(known.clip(*np.quantile(known, [0.05, 0.95], axis=0)), side)[0].ravel() if len(known) else []
    )
    before = "an even grid", {f"cell {at + 1}": int(n) for at, n in enumerate(cells)}
    centres = dict(zip(design.labels, design.centres, strict=True))
    labels = _labels(design, design.assign(places))
    return job.finish(rows.table, design, bool(saved), labels, before, centres=centres, on_globe=on_globe)


def graph(
    edges: Any,
    count: int | str | None = None,
    *,
    columns: str | Iterable[str] | None = None,
    weight: str | None = None,
    nodes: Any = None,
    method: str = "metis",
    imbalance: float = 0.05,
    top: int = 10,
    seed: int = 0,
    out: Out = None,
    scheme: Out = None,
    report: Out = None,
    overwrite: bool = False,
    added: str = CLASS,
    **options: Any,
) -> Designed:
    """`node` and `class`, or the table of `nodes` plus `class`: `count` communities of equal size, or "auto"."""
    from scipy.sparse.csgraph import connected_components

    if count not in (None, "auto") and not str(count).isdecimal():
        raise SortwellError(f"--count takes a whole number or 'auto', not {count!r}.")
    parts = None if count in (None, "auto") else int(count or 0)
    job = Designing([edges, nodes], out, scheme, report, overwrite, added)
    saved = communities.Graph.saved(scheme, parts)
    ends, weights = edge_list(job.read(edges, options, None), columns, weight)
    listed = None if nodes is None else Rows(open_table(nodes))
    own = [] if listed is None else [listed.keys(listed.named("node", "id", "key") or listed.table.columns[0])]
    names = pl.concat([*own, *ends]).drop_nulls().unique(maintain_order=True)
    sources, targets = (places_of(each, names) for each in (ends[0].fill_null(ends[1]), ends[1].fill_null(ends[0])))
    links = communities.adjacency(sources, targets, weights, len(names))
    if saved:
        design, classes = saved, saved.assign(names.to_list(), links)
    else:
        classes = communities.partition(links, parts, method, imbalance, Settings(seed=seed).seed)
        design = communities.Graph.of([each.name for each in own], names.to_list(), classes)
    pieces = np.sort(np.bincount(connected_components(links.scipy(), directed=False)[1]))[::-1][:1000]
    liked = communities.favourites(links, classes, len(design.labels), top)
    return job.finish(
        listed.table if listed else open_table(names.alias("node").to_frame()),
        design,
        bool(saved),
        _labels(design, classes[: len(own[0])] if own else classes),
        ("connected parts", {f"part {at + 1}": int(n) for at, n in enumerate(pieces)}),
        cut=communities.cut_share(links, classes),
        modularity=communities.modularity(links, classes),
        unlisted=len(names) - len(own[0]) if own else 0,
        favourites={
            label: [{"node": names[node], "share": share} for node, share in best]
            for label, best in zip(design.labels, liked, strict=True)
        },
    )
