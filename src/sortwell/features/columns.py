"""The columns of a table become one matrix, each weighted by how much it says about the class."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from sortwell.features import language as languages
from sortwell.features.buckets import DateEncoder, NumberEncoder
from sortwell.features.categories import CategoryEncoder
from sortwell.features.measures import MeasuredText
from sortwell.features.noise import noise_among
from sortwell.features.part import Cells, Encoder, Part
from sortwell.features.text import TextEncoder
from sortwell.native import Array, Matrix, in_parallel, kernel
from sortwell.native.joining import side_by_side
from sortwell.options import Settings
from sortwell.tables import Kind

_CONSTANT = 0.2
"""Feature 0 of every row, through which a class learns how common it is. A small value keeps that from dominating."""
_MOST_ROWS_TO_JUDGE = 50_000
_LEAST_USEFULNESS = 0.002
_FEW_ROWS = 300
"""With about this many, a learner cannot yet tell a weak column's signal from its noise, so weak ones weigh less."""


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    encoder: Encoder


def cells_of(column: pl.Series) -> Cells:
    """A column that `Converter` made, in the form that encoders take."""
    if column.dtype == pl.String:
        return (column.fill_null("") if column.null_count() else column).to_list()
    if column.dtype == pl.Float64:
        return column.to_numpy()
    return np.asarray((column.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s"))


def _fit_text(texts: list[str], language: str, options: Settings) -> tuple[Encoder, Part]:
    words = None
    if {"words", "ngrams"} & set(options.features):
        style = "ngrams" if "ngrams" in options.features else "bag"
        words = TextEncoder.fit(texts, language, options.stop_words, options.ngrams, style)
        if not {"counts", "sentiment"} & set(options.features):
            return words
    return MeasuredText.fit(texts, options.features, words)


def fit_columns(
    cells: Mapping[str, Cells], kinds: Mapping[str, Kind], options: Settings
) -> tuple[list[Column], list[Part], str | None]:
    """Each column's encoder and features, by name so that the table's own order changes nothing; and the language."""
    texts = [column for name, column in cells.items() if kinds[name] == "text" and isinstance(column, list)]
    language = options.language or (languages.detect(texts) if texts else None)

    def fit(name: str) -> tuple[Column, Part]:
        column, kind = cells[name], kinds[name]
        encoder: Encoder
        if isinstance(column, list) and kind == "text":
            encoder, part = _fit_text(column, language or "", options)
            return Column(name, kind, encoder), part
        if isinstance(column, list):
            encoder = CategoryEncoder.fit(column)
        elif kind == "date":
            encoder = DateEncoder.fit(column)
        else:
            encoder = NumberEncoder.fit(column, options.bucket_width.get(name))
        return Column(name, kind, encoder), encoder.encode(column)

    fitted = in_parallel(fit, sorted(cells))
    return [column for column, _ in fitted], [part for _, part in fitted], language


@kernel
def _best_votes(
    starts: Array, columns: Array, rows: Array, class_starts: Array, everywhere: Array, own: Array
) -> float:
    """Sum over the rows, which are sorted by class, of the largest share that the other rows of its class have among
    the rows with one of its features."""
    for row in rows:
        for at in range(starts[row], starts[row + 1]):
            everywhere[columns[at]] += 1
    total = 0.0
    for label in range(len(class_starts) - 1):
        members = rows[class_starts[label] : class_starts[label + 1]]
        for row in members:
            for at in range(starts[row], starts[row + 1]):
                own[columns[at]] += 1
        for row in members:
            best = 0.0
            for at in range(starts[row], starts[row + 1]):
                best = max(best, (own[columns[at]] - 1) / everywhere[columns[at]])
            total += best
        for row in members:
            for at in range(starts[row], starts[row + 1]):
                own[columns[at]] = 0
    return total


def weigh_columns(parts: Sequence[Part], labels: Array, rows: Array, drop_noise: bool = False) -> Array:
    """A weight for each column, judged on these rows alone. The weights have unit length."""
    if len(parts) == 1:
        return np.ones(1, np.float32)
    rows = rows[:: len(rows) // _MOST_ROWS_TO_JUDGE + 1]
    rows = rows[np.argsort(labels[rows], kind="stable")]
    class_starts = np.searchsorted(labels[rows], np.arange(labels.max() + 2))

    shuffled = np.random.default_rng(0).permutation(rows)

    def votes(part: Part, order: Array) -> float:
        counts = np.zeros((2, part.matrix.width), np.float32)
        return float(_best_votes(part.matrix.starts, part.matrix.columns, order, class_starts, *counts)) / len(rows)

    def beyond_chance(part: Part) -> float:
        chance = votes(part, shuffled)
        return max(votes(part, rows) - chance, 0) / (1 - chance)

    kept = np.flatnonzero(~noise_among(parts, labels, rows)) if drop_noise else np.arange(len(parts))
    gains = np.array(in_parallel(beyond_chance, [parts[at] for at in kept.tolist()]))
    useful = np.zeros(len(parts))
    useful[kept] = np.maximum(gains ** (1 + _FEW_ROWS / (_FEW_ROWS + len(rows))), _LEAST_USEFULNESS)
    return np.sqrt(useful / useful.sum()).astype(np.float32)


def stack(parts: Sequence[Part], weights: Array) -> Matrix:
    """The constant feature, then the columns' features side by side."""
    return side_by_side([part.matrix for part in parts], weights, _CONSTANT)


def identities(parts: Sequence[Part]) -> Array:
    """For each row, a key that rows with equal inputs share."""
    keys = np.zeros(parts[0].matrix.height, np.uint64)
    for part in parts:
        keys = (keys ^ part.identity) * np.uint64(0x9E3779B97F4A7C15)
        keys ^= keys >> np.uint64(32)
    return keys
