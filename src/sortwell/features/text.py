"""A column of text becomes TF-IDF weights of its terms."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sortwell.features import language as languages
from sortwell.features.part import Cells, Part, Reading
from sortwell.features.terms import COMPOUND, Lexicon, Terms, find_terms
from sortwell.features.tf_idf import Counts, Numbered
from sortwell.features.words import DIGIT, IDEOGRAPH, SIGN, phrase
from sortwell.native import Array, Matrix
from sortwell.native.hashing import KeyTable

_LONG_TEXT = 200
"""Above this mean length, character n-grams cost much and add nothing."""
_IDF_POWER, _IDEOGRAPH_IDF_POWER = 0.75, 1.25
"""A common ideograph is part of many words, so it says less than a common word does."""
_RARE = 4
"""Terms in up to this many rows weigh the same, so a held-out row's own count hardly changes its weights."""
_RUN_WEIGHTS = np.array([1.0, 0.8, 1.4], np.float32)
"""For PHRASE, EDGE and COMPOUND."""


def _sums(values: Array, starts: Array) -> Array:
    totals = np.zeros(len(values) + 1, np.int32)
    np.add.accumulate(values, dtype=np.int32, out=totals[1:])
    ends = totals.take(starts)
    return ends[1:] - ends[:-1]


@dataclass(frozen=True)
class TextEncoder:
    lexicon: Lexicon
    stop_words: list[str]
    longest_run: int
    grams: bool
    digits_tell: bool
    """Whether a known number is evidence, as it is where the texts are mostly codes."""
    keys: Array
    idf: Array
    unknown_idf: float
    typical: Array
    """The usual length of a row's two groups of terms, times the count of groups that are in use."""
    phrases: Array
    """For each run, the features of its stems, then -1. Features are in the order stems, runs, character n-grams."""

    def __post_init__(self) -> None:
        if self.idf.shape != self.keys.shape or self.typical.shape != (2,) or self.longest_run < 1:
            raise ValueError("The parts of a vocabulary do not fit together.")
        _ = self._table  # Made now, so that threads do not each make it.

    @classmethod
    def fit(
        cls, texts: list[str], language: str, stop_words: bool, longest_run: int, style: str = "ngrams"
    ) -> tuple[TextEncoder, Part]:
        """The style "phrases" has character n-grams only where a script needs them. A "bag" also lacks runs and IDF."""
        stemmer = language if languages.has_stemmer(language) else None
        stops = languages.stop_words(language) if stop_words else []
        grams = style == "ngrams" and sum(map(len, texts)) < _LONG_TEXT * (len(texts) - texts.count(""))
        longest_run = 1 if style == "bag" else longest_run
        terms = find_terms(texts, Lexicon(stemmer), frozenset(stops), longest_run, grams)
        table = KeyTable()
        found = Numbered(*(table.number(keys, grow=True) for keys in (terms.stems, terms.runs, terms.grams)))
        counts = Counts.of(terms, found, table.count)
        rows_with = counts.groups.column_sizes()

        # A word that was seen once may come again. A phrase or an n-gram that was seen once adds nothing to it.
        least, weight = np.full(table.count, 2), np.ones(table.count, np.float32)
        least[found.stems] = least[found.runs[terms.run_sorts == COMPOUND]] = 1
        weight[found.runs] = _RUN_WEIGHTS[terms.run_sorts]
        keep = rows_with >= least
        ideographic = np.count_nonzero(terms.run_sorts == COMPOUND) > len(terms.words.tokens) / 2
        power = 0 if style == "bag" else _IDEOGRAPH_IDF_POWER if ideographic else _IDF_POWER
        idf = (weight * _idf(rows_with, len(texts)) ** power)[keep].astype(np.float32)
        renumber = np.where(keep, np.cumsum(keep) - 1, -1).astype(np.int32)
        kept = Numbered(*(renumber.take(places) for places in found))

        unknown = float(_idf(np.array(1), len(texts)) ** power)
        counts.renumber(renumber, len(idf))
        lengths = counts.weigh(idf, unknown)
        used = (lengths > 0).sum(axis=0)
        typical = np.maximum(lengths.sum(axis=0, dtype=float) / np.maximum(used, 1), 1) * max(used.sum(), 1)
        typical = (typical / max(used[0], 1) / [1, _share_with_grams(terms)]).astype(np.float32)
        worded = _sums(np.isin(terms.words.sorts, (DIGIT, SIGN), invert=True)[terms.words.tokens], terms.words.starts)
        digits_tell = bool(np.count_nonzero(worded) < used[0] / 2)
        vocabulary = table.keys[keep], idf, unknown, typical, _phrases(terms, kept, len(idf), longest_run)
        encoder = cls(Lexicon.of(stemmer, terms), stops, longest_run, grams, digits_tell, *vocabulary)
        return encoder, encoder._part(terms, kept, counts.scaled(lengths, typical))

    @property
    def width(self) -> int:
        return len(self.keys)

    @cached_property
    def _table(self) -> KeyTable:
        return KeyTable(self.keys)

    @cached_property
    def _stops(self) -> frozenset[str]:
        return frozenset(self.stop_words)

    def encode(self, cells: Cells) -> Part:
        terms, numbered = self._terms(cells)
        counts = Counts.of(terms, numbered, self.width)
        return self._part(terms, numbered, counts.scaled(counts.weigh(self.idf, self.unknown_idf), self.typical))

    def _terms(self, cells: Cells) -> tuple[Terms, Numbered]:
        assert isinstance(cells, list)
        terms = find_terms(cells, self.lexicon, self._stops, self.longest_run, self.grams)
        return terms, Numbered(*map(self._table.number, (terms.stems, terms.runs, terms.grams)))

    def _part(self, terms: Terms, numbered: Numbered, matrix: Matrix) -> Part:
        words = terms.words
        # A misspelt word is known if most of its n-grams are.
        known = (numbered.stems >= 0) | (2 * _sums(numbered.grams >= 0, terms.gram_starts) > np.diff(terms.gram_starts))
        tells = known & (words.sorts != SIGN) & ((words.sorts != DIGIT) | self.digits_tell)
        evidence = _sums(tells.take(words.tokens), words.starts) > 0
        return Part(matrix, evidence, terms.identity)

    def word_counts(self) -> Array:
        """How many words each feature has: 0 for a character n-gram."""
        counts = np.zeros(self.width, np.int64)
        stems = self._table.number(self.lexicon.stems).max(initial=-1) + 1
        counts[:stems] = 1
        counts[stems : stems + len(self.phrases)] = (self.phrases >= 0).sum(axis=1)
        return counts

    def stem_names(self) -> list[str]:
        """A stem goes by the first word that had it."""
        stems = self._table.number(self.lexicon.stems).tolist()
        first = dict(reversed(list(zip(stems, self.lexicon.words.split("\n"), strict=False))))
        return [first[stem] for stem in range(max(stems, default=-1) + 1)]

    def names(self) -> list[str]:
        """A word as the first or last of a text has no name of its own."""
        words = self.stem_names()
        runs = [[words[stem] for stem in run if stem >= 0] for run in self.phrases.tolist()]
        named = words + [phrase(run) if len(run) > 1 else "" for run in runs]
        return named + [""] * (self.width - len(named))

    def read(self, cells: Cells) -> list[Reading]:
        terms, numbered = self._terms(cells)
        words = terms.words.distinct
        tokens = terms.words.tokens.tolist()
        spans = terms.run_spans.tolist()
        stems, runs, grams = (each.tolist() for each in numbered)
        gram_starts, readings = terms.gram_starts.tolist(), []
        for row in range(len(cells)):
            named = defaultdict(list)
            for word in tokens[terms.words.starts[row] : terms.words.starts[row + 1]]:
                for feature in (stems[word], *grams[gram_starts[word] : gram_starts[word + 1]]):
                    named[feature].append(words[word])
            for at in range(terms.run_starts[row], terms.run_starts[row + 1]):
                named[runs[at]].append(phrase([words[word] for word in tokens[spans[at][0] : sum(spans[at])]]))
            readings.append(Reading(dict(named), "(words that it lacks)"))
        return readings


def _share_with_grams(terms: Terms) -> float:
    """Of the words in the texts that have any. The n-grams of a number among ideographs must not outweigh them."""
    words = terms.words
    if IDEOGRAPH not in words.sorts:
        return 1.0
    spelt = _sums((np.diff(terms.gram_starts) > 0).take(words.tokens), words.starts)
    ideographs = _sums((words.sorts == IDEOGRAPH).take(words.tokens), words.starts)
    return float(spelt.sum() / (spelt + ideographs)[spelt > 0].sum()) if spelt.any() else 1.0


def _phrases(terms: Terms, kept: Numbered, width: int, longest_run: int) -> Array:
    example = np.full(width + 1, -1)
    example[kept.runs] = np.arange(len(kept.runs))
    first, count = terms.run_spans[example[:-1][example[:-1] >= 0]].T
    steps = np.arange(longest_run)
    stems = kept.stems.take(terms.words.tokens.take(first[:, None] + steps, mode="clip"))
    return np.where(steps < count[:, None], stems, np.int32(-1))


def _idf(rows_with: Array, rows: int) -> Array:
    return np.log((_RARE + rows) / np.maximum(rows_with, _RARE)) + 1
