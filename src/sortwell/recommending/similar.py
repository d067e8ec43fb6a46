"""An index of a table's rows that finds those most like a row or a text, and names the words that they share."""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from sortwell import progress
from sortwell.errors import SortwellError
from sortwell.features import language as languages
from sortwell.features.columns import fit_columns
from sortwell.features.embeddings import Embedded, open_encoder
from sortwell.features.nearest import Nearest, Sparse
from sortwell.features.part import Cells
from sortwell.features.text import TextEncoder
from sortwell.features.views import Legend
from sortwell.native import Array, Matrix, kernel
from sortwell.native.joining import side_by_side
from sortwell.options import Settings
from sortwell.tables import Kind

_PHRASE, _NUMBER = 0.3, 0.35
"""The weight of a pair of words, and of a column of numbers, where a text has weight 1."""
_REASONS, _PAIRS_AT_ONCE, _COSINES_AT_ONCE = 3, 1_000_000, 1 << 23
_WHOLE = 4_000
"""Embeddings are rounded to whole numbers of this length, so BLAS adds them exactly at any thread count."""


@kernel
def _shared(
    queries: Sparse, rows: Sparse, named: Array, pairs: tuple[Array, Array], gains: Array, found: Array
) -> None:
    """For each pair, the named features with the largest products, then -1."""
    for pair in range(len(found)):
        a, b, gains[:] = queries[0][pairs[0][pair]], rows[0][pairs[1][pair]], 0
        while a < queries[0][pairs[0][pair] + 1] and b < rows[0][pairs[1][pair] + 1]:
            ours, theirs, at = queries[1][a], rows[1][b], len(gains) - 1
            gain = queries[2][a] * rows[2][b]
            if ours == theirs and named[ours] and gain > gains[at]:
                while at and gains[at - 1] < gain:
                    gains[at], found[pair, at] = gains[at - 1], found[pair, at - 1]
                    at -= 1
                gains[at], found[pair, at] = gain, ours
            a, b = a + (ours <= theirs), b + (theirs <= ours)


def _term_weights(encoder: TextEncoder, matrix: Matrix, words: list[str]) -> Array:
    """Signs and the ends of a text say nothing about likeness, and common words say less than they do about a class."""
    worded = np.array([*(any(map(str.isalnum, word)) or not word.isascii() for word in words), True])
    weights = np.sqrt(np.log((matrix.height + 1) / np.maximum(matrix.column_sizes(), 1)) / np.log(matrix.height + 1))
    weights[: len(words)] *= worded[:-1]
    runs = weights[len(words) : len(words) + len(encoder.phrases)]
    runs *= _PHRASE * (worded[encoder.phrases].all(axis=1) & (encoder.phrases[:, -1] >= 0))
    return np.asarray(weights, np.float32)


def _weighted(matrix: Matrix, weights: Array) -> Matrix:
    values = matrix.values * weights[matrix.columns]
    return Matrix(matrix.starts, matrix.columns, values, matrix.width).where(values > 0)


@dataclass(frozen=True)
class Index:
    keys: list[str | None]
    encoder: TextEncoder
    weights: Array
    names: list[str]
    """For each feature by rarity, its word or bucket, if it has one."""
    nearest: Nearest
    embedded: Embedded | None
    vectors: Array | None
    source: str
    """A digest of the table and of how it was read."""
    columns: list[str]

    def __post_init__(self) -> None:
        if len(self.names) != self.nearest.rows.width or len(self.keys) != self.nearest.rows.height:
            raise ValueError("The parts of an index do not fit together.")

    @classmethod
    def build(
        cls,
        keys: pl.Series,
        texts: list[str],
        numbers: Mapping[str, Cells],
        kinds: Mapping[str, Kind],
        settings: Settings,
        source: str,
    ) -> Index:
        with progress.step("Finding features"):
            language = settings.language or languages.detect([texts])
            encoder, part = TextEncoder.fit(texts, language, settings.stop_words, 2, "phrases")
            words = encoder.stem_names()
            weights = _term_weights(encoder, part.matrix, words)
            matrix = _weighted(part.matrix, weights)
            names = words + [""] * (encoder.width - len(words))
            if numbers:
                columns, parts, _ = fit_columns(numbers, kinds, settings)
                known = [each.matrix.where(each.evidence[each.matrix.owners()]) for each in parts]
                usual = np.sqrt((matrix.values**2).sum() / matrix.height) or 1
                matrix = side_by_side([matrix, *known], [1 / usual, *[_NUMBER] * len(known)])
                names += [
                    Legend(columns).titled(at, name) for at, each in enumerate(columns) for name in each.encoder.names()
                ]
            if not matrix.width:
                raise SortwellError(
                    f"There is nothing to compare: every cell of {', '.join(map(repr, kinds))} is empty."
                )
            nearest = Nearest.of(matrix)
        embedded = vectors = None
        if settings.embeddings:
            sentences = open_encoder(settings.embeddings)
            with progress.step("Embedding the texts", 1) as advance:
                vectors = (
                    (_WHOLE * sentences(texts, advance) * [[bool(text)] for text in texts]).round().astype(np.int16)
                )
            embedded = Embedded([], sentences.name, sentences.digest)
        by_rarity = pl.Series(names, dtype=pl.String).gather(np.argsort(nearest.ranks)).to_list()
        return cls(keys.to_list(), encoder, weights, by_rarity, nearest, embedded, vectors, source, list(kinds))

    @cached_property
    def _keys(self) -> pl.Series:
        return pl.Series(self.keys, dtype=pl.String)

    @cached_property
    def _names(self) -> tuple[pl.Series, Array]:
        names = pl.Series([*self.names, None], dtype=pl.String)
        return names, (names != "").fill_null(False).to_numpy()

    def row_of(self, key: str) -> int:
        rows = (self._keys == key.strip()).arg_true()
        if rows.is_empty():
            rows = (self._keys.str.to_lowercase() == key.strip().lower()).arg_true()
        if len(rows) > 1:
            raise SortwellError(
                f"{key!r} is the key of {len(rows):,} rows: {', '.join(map(str, rows[:8]))}, counted from 0. "
                "Pass a --key that tells them apart, or none to go by those numbers."
            )
        if rows.is_empty():
            known = self._keys.drop_nulls()
            if len(known) > 50_000:
                known = known.filter(known.str.to_lowercase().str.starts_with(key[:1].lower())).head(50_000)
            hints = difflib.get_close_matches(key, known.to_list(), 3)
            raise SortwellError(
                f"No row has the key {key!r}." + f" Did you mean {' or '.join(map(repr, hints))}?" * bool(hints)
            )
        return int(rows[0])

    def like_rows(self, rows: Array, top: int) -> pl.DataFrame:
        vectors = None if self.vectors is None else self.vectors[rows]
        return self._search(self.nearest.rows.take(rows), vectors, rows, self._keys.gather(rows), top)

    def like_key(self, key: str, top: int) -> pl.DataFrame:
        return self.like_rows(np.array([self.row_of(key)]), top)

    @staticmethod
    def matches(found: pl.DataFrame) -> list[dict[str, Any]]:
        return found.select(pl.col("match").alias("key"), "score", "shared").to_dicts()

    def like_text(self, text: str, top: int) -> pl.DataFrame:
        words = _weighted(self.encoder.encode([text]).matrix, self.weights)
        query = self.nearest.ranked(Matrix(*words.arrays, self.nearest.rows.width))
        vectors = (_WHOLE * self.embedded.encoder()([text])).round() if self.embedded else None
        return self._search(query, vectors, np.array([-1]), pl.Series([text]), top)

    def _search(self, queries: Matrix, vectors: Array | None, barred: Array, keys: pl.Series, top: int) -> pl.DataFrame:
        top = min(top, len(self.keys))
        with progress.step("Searching", len(barred)) as advance:
            matches, scores = (
                self.nearest(queries, top, barred, advance)
                if vectors is None
                else self._by_meaning(vectors, top, barred, advance)
            )
        (names, named), frames = self._names, []
        for first in range(0, max(len(barred), 1), step := _PAIRS_AT_ONCE // top + 1):
            asked, places = np.nonzero(matches[first : first + step] >= 0)
            asked += first
            _shared(
                queries.arrays,
                self.nearest.rows.arrays,
                named,
                (asked, matches[asked, places]),
                np.empty(_REASONS, np.float32),
                words := np.full((len(asked), _REASONS), len(names) - 1),
            )
            shared = pl.concat_str(
                [names.gather(each).alias(str(at)) for at, each in enumerate(words.T)],
                separator=", ",
                ignore_nulls=True,
            )
            found = {"key": keys.gather(asked), "rank": places + 1, "match": self._keys.gather(matches[asked, places])}
            frames.append(
                pl.DataFrame(found | {"score": scores[asked, places].astype(float).round(6)}).with_columns(
                    shared=shared
                )
            )
        return pl.concat(frames)

    def _by_meaning(self, vectors: Array, top: int, barred: Array, advance: progress.Advance) -> tuple[Array, Array]:
        assert self.vectors is not None
        known, found = self.vectors.astype(np.float32), []
        for some in np.array_split(np.arange(len(vectors)), len(vectors) * len(known) // _COSINES_AT_ONCE + 1):
            dots = vectors[some].astype(np.float32) @ known.T
            dots[np.flatnonzero(barred[some] >= 0), barred[some][barred[some] >= 0]] = 0
            best = np.sort(np.argpartition(-dots, top - 1, axis=1)[:, :top])
            best = np.take_along_axis(best, np.argsort(-np.take_along_axis(dots, best, 1), kind="stable"), 1)
            cosines = np.minimum(np.take_along_axis(dots, best, 1) / _WHOLE**2, 1)
            found.append((np.where(cosines > 0, best, -1).astype(np.int32), cosines))
            advance(len(some))
        matches, scores = map(np.vstack, zip(*found, strict=True))
        return matches, scores
