"""Each text's terms, counted and then weighed. A row has two groups: its stems and runs, then its character n-grams."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sortwell.features.terms import Terms
from sortwell.native import Array, Matrix, kernel
from sortwell.native.compiling import helper


class Numbered(NamedTuple):
    """Terms as places in a vocabulary, or -1."""

    stems: Array
    runs: Array
    grams: Array


@helper
def _count(term: int, first: int, end: int, where: Array, columns: Array, values: Array) -> int:
    """Count a term in the group that spans `first` to `end`, and give its new end. `where` may hold anything.

    Whether a term is known cannot be foretold, so an unknown one is written too, beyond the end.
    """
    slot, last = np.uint32(term + 1), np.uint64(end)
    at = min(np.uint64(first + where[slot]), last)
    if (at < last) & (columns[at] == np.uint32(term)):
        values[at] += 1
        return end
    where[slot], columns[last], values[last] = end - first, term, 1
    return end + (term >= 0)


@kernel
def _count_all(
    text: tuple[Array, Array, Array, Array],
    numbered: tuple[Array, Array, Array],
    where: Array,
    groups: tuple[Array, Array, Array],
    unknown: Array,
) -> None:
    token_starts, tokens, run_starts, gram_starts = text
    stems, runs, grams = numbered
    starts, columns, values = groups
    for row in range(len(token_starts) - 1):
        first = end = starts[2 * row]
        own, missing = tokens[token_starts[row] : token_starts[row + 1]], 0
        for word in own:
            end, missing = _count(stems[word], first, end, where, columns, values), missing + (stems[word] < 0)
        for run in runs[run_starts[row] : run_starts[row + 1]]:
            end, missing = _count(run, first, end, where, columns, values), missing + (run < 0)
        starts[2 * row + 1], unknown[2 * row] = end, missing

        first, missing = end, 0
        for word in own:
            for at in range(np.uint64(gram_starts[word]), np.uint64(gram_starts[word + 1])):
                end, missing = _count(grams[at], first, end, where, columns, values), missing + (grams[at] < 0)
        starts[2 * row + 2], unknown[2 * row + 1] = end, missing


@kernel
def _renumber(groups: tuple[Array, Array, Array], places: Array, unknown: Array) -> None:
    starts, columns, values = groups
    first = end = np.uint64(0)
    for group in range(len(unknown)):
        last, dropped = np.uint64(starts[group + 1]), np.float32(0)
        for at in range(first, last):
            place, count = places[columns[at]], values[at]
            columns[end], values[end] = place, count
            end += np.uint64(place >= 0)
            dropped += count * np.float32(place < 0)
        first, starts[group + 1], unknown[group] = last, end, unknown[group] + dropped


@kernel
def _weigh(groups: tuple[Array, Array, Array], idf: Array, squares: Array) -> None:
    starts, columns, values = groups
    for group in range(len(squares)):
        total = squares[group]
        for at in range(np.uint64(starts[group]), np.uint64(starts[group + 1])):
            weight = idf[columns[at]] * (np.float32(1) + np.log(values[at]) if values[at] > 1 else np.float32(1))
            values[at], total = weight, total + weight * weight
        squares[group] = total


@kernel
def _scale(starts: Array, values: Array, scales: Array) -> None:
    for group in range(len(scales)):
        scale = scales[group]
        for at in range(np.uint64(starts[group]), np.uint64(starts[group + 1])):
            values[at] *= scale


@dataclass
class Counts:
    """The steps change it in place, in the order in which they stand here."""

    groups: Matrix
    """Two for each row."""
    unknown: Array
    """For each group, the count of its terms that the vocabulary lacks."""

    @classmethod
    def of(cls, terms: Terms, numbered: Numbered, width: int) -> Counts:
        words = terms.words
        most = len(words.tokens) + len(terms.runs) + int(np.diff(terms.gram_starts).take(words.tokens).sum())
        starts = np.zeros(2 * len(words.starts) - 1, np.int64)
        columns, values = np.empty(most, np.uint32), np.empty(most, np.float32)
        unknown = np.empty(len(starts) - 1, np.int64)
        text = words.starts, words.tokens, terms.run_starts, terms.gram_starts
        _count_all(text, tuple(numbered), np.empty(width + 1, np.uint32), (starts, columns, values), unknown)
        return cls(Matrix(starts, columns[: starts[-1]], values[: starts[-1]], width), unknown)

    def renumber(self, places: Array, width: int) -> None:
        """Terms whose place is -1 become unknown."""
        starts, columns, values = self.groups.arrays
        _renumber(self.groups.arrays, places, self.unknown)
        self.groups = Matrix(starts, columns[: starts[-1]], values[: starts[-1]], width)

    def weigh(self, idf: Array, unknown_idf: float) -> Array:
        """Gives the lengths, `[row, group]`. Unknown terms count toward them, so a mostly new text scores low."""
        squares = (self.unknown * unknown_idf * unknown_idf).astype(np.float32)
        _weigh(self.groups.arrays, idf, squares)
        return np.sqrt(squares).reshape(-1, 2)

    def scaled(self, lengths: Array, typical: Array) -> Matrix:
        """Only half way to unit length, so that a text that says more has more evidence."""
        starts, columns, values = self.groups.arrays
        _scale(starts, values, 1 / np.sqrt(np.maximum(lengths * typical, np.float32(1e-9)).ravel()))
        return Matrix(starts[::2].copy(), columns, values, self.groups.width)
