"""Coarser classes for a trained model: bands over its buckets, or a level of its hierarchy."""

import math

import numpy as np

from sortwell.classes.hierarchy import Hierarchy, spellings
from sortwell.errors import SortwellError
from sortwell.model.labels import fold
from sortwell.model.model import Model
from sortwell.model.ranges import bounds_of
from sortwell.model.rollup import Grouping
from sortwell.native import Array, Matrix


def parse_bands(text: str) -> tuple[list[str], Array]:
    """The names, and the lowest value of every band but the first."""
    *limited, last = (piece.strip() for piece in text.split(","))
    names = [piece.rpartition(":")[0].strip() for piece in limited] + [last]
    try:
        limits = [float(piece.rpartition(":")[2]) for piece in limited]
    except ValueError:
        limits = []
    rising = bool(limits) and all(map(math.isfinite, limits)) and sorted(set(limits)) == limits
    if not rising or not all(names) or ":" in last or len(set(map(fold, names))) < len(names):
        raise SortwellError(
            f"--bands takes different names with rising limits, and a last name with none, as in "
            f"low:233,medium:685,high; not {text!r}."
        )
    return names, np.array(limits)


def bands(model: Model, text: str) -> Grouping:
    names, limits = parse_bands(text)
    if (bounds := bounds_of(model.labels)) is None:
        raise SortwellError(
            f"--bands needs classes that are numbers or come from `sortwell classes buckets`, and this model has "
            f"{model.labels[0]!r}, {model.labels[-1]!r} and the like."
        )
    cuts = np.concatenate([[-np.inf], limits, [np.inf]]).clip(bounds[:, :1], bounds[:, 1:])
    inside = (cuts[:, 1:] > cuts[:, :-1]).astype(float)
    # The labelled rows' own values say how a bucket divides. Failing those, its width does.
    with np.errstate(invalid="ignore"):
        parts = np.diff(model.quantity.rows_below(cuts) if model.quantity else cuts, axis=1).astype(float)
        shares = parts / parts.sum(axis=1, keepdims=True)
    unknown = ~np.isfinite(shares).all(axis=1)
    shares[unknown] = (inside / inside.sum(axis=1, keepdims=True))[unknown]
    straddled = []
    for at in np.flatnonzero((shares > 0).sum(axis=1) > 1):
        rows = {names[band]: round(shares[at, band] * model.sizes[at]) for band in np.flatnonzero(shares[at])}
        edges = [limit for limit in limits.tolist() if bounds[at, 0] < limit < bounds[at, 1]]
        straddled.append({"bucket": model.labels[at], "edges": edges, "rows": rows, "counted": bool(model.quantity)})
    every = Matrix.of_dense(shares)
    return Grouping(
        names, every.where(every.values > 0), lambda label: None, limits, straddled, np.argsort(bounds[:, 0])
    )


def level(model: Model, hierarchy: Hierarchy, depth: int) -> Grouping:
    """A class that is not as deep as the level stays as it is."""
    above = hierarchy.nearest(hierarchy.depths <= depth)
    used, groups = np.unique(above[[hierarchy.place(label) for label in model.labels]], return_inverse=True)
    if len(used) < 2:
        raise SortwellError(f"At --level {depth} all classes fall under {hierarchy.nodes[used[0]]!r}. Go deeper.")
    shares = Matrix(np.arange(len(groups) + 1), groups.astype(np.uint32), np.ones(len(groups), np.float32), len(used))

    def group_of(label: str) -> str | None:
        known = (hierarchy.places[key] for key in spellings(label, hierarchy.mark) if key in hierarchy.places)
        return next((hierarchy.nodes[above[at]] for at in known), None)

    return Grouping([hierarchy.nodes[at] for at in used], shares, group_of)
