"""Which empty rows to ask about first."""

import numpy as np
import polars as pl

from sortwell.model.suggestions import Suggestions
from sortwell.native import Array
from sortwell.tables import ReadOptions, as_text, infer_kinds

_CROWDING = 0.9
"""What a row is worth beside a better one that is torn between the same two classes."""


def twin_groups(inputs: pl.DataFrame) -> Array:
    """A number that near-identical rows share: those whose words are equal but for case, digits and signs."""
    kinds = infer_kinds(inputs, ReadOptions())
    worded = [name for name, kind in kinds.items() if kind in ("text", "category")] if "text" in kinds.values() else []
    cells = pl.DataFrame(
        [as_text(inputs[name]) for name in worded or [name for name in kinds if kinds[name] != "key"] or kinds]
    )
    whole = pl.all().fill_null("").str.to_lowercase()
    words = whole.str.replace_all(r"[^\p{L}\p{M}]+", " ").str.strip_chars()
    texts = [name for name in worded if kinds[name] == "text"]
    plain = cells.select(whole).with_columns(
        cells.select(texts).select(pl.when(words == "").then(whole).otherwise(words)) if texts else []
    )
    return plain.select(pl.concat_str(pl.all(), separator="\x1f").rank("dense")).to_series().to_numpy().astype(np.int64)


def most_settling(groups: Array, found: Suggestions | None, seed: int = 0) -> Array:
    """An order of the rows. An answer settles a row's twins, and teaches most where the model is torn."""
    worth = np.sqrt(np.bincount(groups)[groups]) * np.random.default_rng(seed).uniform(0.999, 1, len(groups))
    if found is not None:
        worth *= 1.01 - (found.probabilities[0] - found.probabilities[1]) * found.evidence
        pairs = found.classes[:2].min(axis=0) * (found.classes.max(initial=0) + 1) + found.classes[:2].max(axis=0)
        order = np.lexsort((-worth, pairs))
        behind = np.arange(len(order)) - pairs[order].searchsorted(pairs[order])
        worth[order] *= _CROWDING ** np.minimum(behind, 10)
    return np.argsort(-worth, kind="stable")
