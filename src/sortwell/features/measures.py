"""Numbers that describe a text as a whole: its counts and its sentiment. Each is bucketed like a column."""

import string
from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from sortwell.features.buckets import NumberEncoder
from sortwell.features.categories import plain
from sortwell.features.part import Cells, Part, Reading
from sortwell.features.text import TextEncoder
from sortwell.native import Array
from sortwell.native.hashing import keys_of
from sortwell.native.joining import side_by_side

_BESIDE_WORDS = 0.3
"""The length of all measures together, where the words have length 1."""
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation + "…–—‘’“”¡¿、。！？，")


def _counts(text: str) -> tuple[float, ...]:
    words = text.split()
    marks = len(text) - len(text.translate(_NO_PUNCTUATION))
    capitals = sum(map(str.istitle, words)), sum(map(str.isupper, words))
    return len(words), len(text), round(len(text) / max(len(words), 1), 1), marks, *capitals


def _sentiment(text: str) -> tuple[float, ...]:
    """The analyser behind `TextBlob.sentiment`, which itself makes a new class for every text."""
    from textblob.en import sentiment

    return tuple(round(figure, 2) for figure in sentiment(text))


_MEASURES: dict[str, tuple[Callable[[str], tuple[float, ...]], tuple[str, ...]]] = {
    "counts": (
        _counts,
        ("words", "characters", "characters a word", "punctuation marks", "capitalised words", "words in capitals"),
    ),
    "sentiment": (_sentiment, ("polarity", "subjectivity")),
}


def _measure(texts: Cells, sorts: list[str]) -> Array:
    """`[measure, row]`"""
    known = {text: [figure for sort in sorts for figure in _MEASURES[sort][0](text)] for text in set(texts)}
    count = sum(len(_MEASURES[sort][1]) for sort in sorts)
    return np.array([known[text] for text in texts], float).reshape(-1, count).T


@dataclass(frozen=True)
class MeasuredText:
    """The features of the words, if there are any, and then those of the measures."""

    words: TextEncoder | None
    sorts: list[str]
    buckets: list[NumberEncoder]

    @classmethod
    def fit(
        cls, texts: list[str], wanted: Collection[str], words: tuple[TextEncoder, Part] | None
    ) -> tuple[MeasuredText, Part]:
        sorts = [sort for sort in _MEASURES if sort in wanted]
        figures = _measure(texts, sorts)
        encoder = cls(words[0] if words else None, sorts, [NumberEncoder.fit(each) for each in figures])
        return encoder, encoder._part(texts, figures, words[1] if words else None)

    @property
    def width(self) -> int:
        return (self.words.width if self.words else 0) + sum(each.width for each in self.buckets)

    def encode(self, cells: Cells) -> Part:
        return self._part(cells, _measure(cells, self.sorts), self.words.encode(cells) if self.words else None)

    def _part(self, texts: Cells, figures: Array, words: Part | None) -> Part:
        matrices = [bucket.encode(each).matrix for bucket, each in zip(self.buckets, figures, strict=True)]
        weights = np.full(len(matrices), len(matrices) ** -0.5)
        if words:
            matrix = side_by_side([words.matrix, *matrices], [1, *weights * _BESIDE_WORDS])
            return Part(matrix, words.evidence, words.identity)
        cells = [plain(text) for text in texts]
        return Part(side_by_side(matrices, weights), np.array(list(map(bool, cells)), bool), keys_of(cells))

    def _titled(self) -> list[tuple[str, NumberEncoder]]:
        return list(zip([title for sort in self.sorts for title in _MEASURES[sort][1]], self.buckets, strict=True))

    def names(self) -> list[str]:
        measures = [f"({title}: {name})" for title, bucket in self._titled() for name in bucket.names()]
        return (self.words.names() if self.words else []) + measures

    def read(self, cells: Cells) -> list[Reading]:
        readings = self.words.read(cells) if self.words else [Reading({}, "") for _ in cells]
        first = self.words.width if self.words else 0
        for (title, bucket), figures in zip(self._titled(), _measure(cells, self.sorts), strict=True):
            places = range(first, first := first + bucket.width)
            readings = [
                Reading({**named, **dict.fromkeys(places, (f"({title}: {own.otherwise})",))}, otherwise)
                for (named, otherwise), own in zip(readings, bucket.read(figures), strict=True)
            ]
        return readings
