"""Blank the test rows' labels, fill at the default precision, and compare with the truth."""

import numpy as np
import polars as pl
from measuring import read, table

import sortwell

_SEEDS = range(3)


def _fill(labelled, hidden, effort):
    """Precision and share filled, in percent."""
    target = labelled.columns[-1]
    blanked = hidden.with_columns(pl.lit(None, pl.String).alias(target))
    rows = sortwell.fill(pl.concat([labelled, blanked]), target, effort=effort).table[len(labelled) :]
    filled = rows["sortwell_status"] == "filled"
    right = (rows[target] == hidden[target]).fill_null(False).filter(filled)
    return 100 * right.mean() if len(right) else np.nan, 100 * filled.mean()


def _some(values, share, seed):
    distinct = values.unique().drop_nulls().sort()
    return values.is_in(distinct.sample(round(share * len(distinct)), seed=seed).to_list()).fill_null(False)


def _cases(data, sets):
    for name in sets:
        yield name, [(read(data, name, "train"), read(data, name, "test"))]
    for name in sorted({"banking77", "clinc150", "bigbasket"} & set(sets)):
        train, test = read(data, name, "train"), read(data, name, "test")
        yield (
            f"{name}, a tenth of the classes unlabelled",
            [(train.filter(~_some(train[:, -1], 0.1, s)), test) for s in _SEEDS],
        )
        if name == "clinc150":
            strays = pl.concat([test, read(data, name, "out_of_scope")], how="diagonal")
            yield "clinc150 with out-of-scope rows", [(train, strays)]
        if name == "bigbasket":
            whole = pl.concat([train, test])
            brands = [_some(whole["brand"], 0.2, seed) for seed in _SEEDS]
            yield (
                "bigbasket, a fifth of the brands blanked",
                [(whole.filter(~new), whole.filter(new)) for new in brands],
            )


def run(data, sets, _peers):
    def rows():
        for name, draws in _cases(data, sets):
            found = [np.mean([_fill(*draw, effort) for draw in draws], axis=0) for effort in ("standard", "fast")]
            yield [name, *("–" if np.isnan(figure) else f"{figure:.1f}" for pair in found for figure in pair)]

    table(
        "Filling at `--precision 0.95`", ["Case", "Right %", "Filled %", "`fast`: right %", "`fast`: filled %"], rows()
    )
