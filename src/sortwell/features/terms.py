"""The terms of a batch of texts, as 64-bit keys: stems, runs of stems, and character n-grams."""

from collections.abc import Set
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sortwell.features.language import stems
from sortwell.features.words import BREAK, IDEOGRAPH, LETTER, SIGN, Words, cut
from sortwell.native import Array, kernel
from sortwell.native.hashing import KeyTable, code_points, hash_span, keys_between, keys_of, mix
from sortwell.native.matrix import starts_of

PHRASE, EDGE, COMPOUND = range(3)
"""Sorts of runs: words in a row, a text's first or last word, and two ideographs, which often make one word."""

_EDGE_KEY, _GRAM_SEED = np.uint64(2), np.uint64(3)


@dataclass(frozen=True)
class Terms:
    words: Words
    stems: Array
    """A key for each distinct word."""
    gram_starts: Array
    grams: Array
    """The character n-grams of distinct word `w` are `grams[gram_starts[w]:gram_starts[w + 1]]`."""
    run_starts: Array
    runs: Array
    """The runs of text `i` are `runs[run_starts[i]:run_starts[i + 1]]`."""
    run_sorts: Array
    run_spans: Array
    """For each run, its first token and its count of tokens."""
    identity: Array
    """For each text, a key that only texts with the same stems in the same order share, signs aside."""


@kernel
def _character_grams(
    codes: Array, bounds: Array, sorts: Array, every_script: bool, starts: Array, grams: Array
) -> None:
    """Each word, with the line break on both sides of it, gives its 4-grams and its first and last 3-gram."""
    count = 0
    for word in range(len(sorts)):
        first, end = bounds[word], bounds[word + 1] + 1
        letter = codes[first + 1]
        # Thai, Hangul, katakana and their like pack words tightly or leave out spaces, so they need shorter grams.
        packed = sorts[word] == LETTER and letter >= 0x0E00 and not 0x1E00 <= letter < 0x2000
        if sorts[word] < IDEOGRAPH and (packed or every_script):
            size = 3 if packed else 4
            for at in range(first, end - size + 1):
                grams[count] = hash_span(_GRAM_SEED, codes, at, at + size)
                count += 1
            last = end - size + 1
            for at in range(first, last + 1, 1 if packed else max(last - first, 1)):
                grams[count] = hash_span(_GRAM_SEED, codes, at, at + size - 1)
                count += 1
        starts[word + 1] = count


@kernel
def _runs(
    starts: Array,
    tokens: Array,
    keys: Array,
    sorts: Array,
    longest: int,
    run_starts: Array,
    runs: Array,
    run_sorts: Array,
    spans: Array,
    identity: Array,
) -> None:
    count = 0
    for row in range(len(identity)):
        first, end = starts[row], starts[row + 1]
        whole = _EDGE_KEY
        for at in range(first, end):
            word = tokens[at]
            key = keys[word]
            if sorts[word] != SIGN:
                whole = mix(whole, key)
            for later in range(at + 1, min(at + longest, end)):
                key = mix(key, keys[tokens[later]])
                compound = later == at + 1 and sorts[word] == IDEOGRAPH and sorts[tokens[later]] == IDEOGRAPH
                runs[count], run_sorts[count] = key, COMPOUND if compound else PHRASE
                spans[count, 0], spans[count, 1] = at, later + 1 - at
                count += 1
        if longest > 1 and end > first:
            runs[count], runs[count + 1] = mix(_EDGE_KEY, keys[tokens[first]]), mix(keys[tokens[end - 1]], _EDGE_KEY)
            run_sorts[count] = run_sorts[count + 1] = EDGE
            spans[count, 0], spans[count, 1], spans[count + 1, 0], spans[count + 1, 1] = first, 1, end - 1, 1
            count += 2
        run_starts[row + 1], identity[row] = count, whole


def _without(words: Words, unwanted: Set[str]) -> Words:
    keep = np.array([word not in unwanted for word in words.distinct], bool)[words.tokens]
    return Words(starts_of(keep)[words.starts], words.tokens[keep], words.spelled, words.sorts)


def _lines(spelled: str) -> tuple[Array, Array]:
    """Code points with a line break on both sides of every word, and where the breaks are."""
    codes = code_points("\n" + spelled)
    return codes, np.flatnonzero(codes == BREAK)


@dataclass(frozen=True)
class Lexicon:
    """The labelled rows' words with their stems. It spares the stemmer most of its work, and keeps a model's stems
    the same when the stemmer changes."""

    language: str | None
    words: str = ""
    """Each is ended by a line break."""
    stems: Array = field(default_factory=lambda: np.empty(0, np.uint64))

    def __post_init__(self) -> None:
        if self._table.count != len(self.stems):
            raise ValueError("A lexicon's words and stems do not fit together.")

    @classmethod
    def of(cls, language: str | None, terms: Terms) -> Lexicon:
        stem_of = dict(zip(terms.words.distinct, terms.stems.tolist(), strict=True))
        return cls(language, "\n".join([*stem_of, ""]), np.array(list(stem_of.values()), np.uint64))

    @cached_property
    def _table(self) -> KeyTable:
        return KeyTable(keys_between(*_lines(self.words)))

    def stem_keys(self, spelled: str, codes: Array, bounds: Array) -> Array:
        places = self._table.number(keys_between(codes, bounds))
        keys = self.stems.take(places) if len(self.stems) else np.empty(len(places), np.uint64)
        if len(new := np.flatnonzero(places < 0)):
            spans = zip(bounds[new].tolist(), (bounds[new + 1] - 1).tolist(), strict=True)
            keys[new] = keys_of(stems([spelled[start:end] for start, end in spans], self.language))
        return keys


def find_terms(texts: list[str], lexicon: Lexicon, stop_words: Set[str], longest_run: int, grams: bool) -> Terms:
    words = _without(cut(texts), stop_words) if stop_words else cut(texts)
    codes, bounds = _lines(words.spelled)
    stem_keys = lexicon.stem_keys(words.spelled, codes, bounds)
    gram_starts = np.zeros(len(bounds), np.int64)
    gram_keys = np.empty(3 * len(codes), np.uint64)
    _character_grams(codes, bounds, words.sorts, grams, gram_starts, gram_keys)

    most = (longest_run - 1) * len(words.tokens) + 2 * len(texts)
    run_starts = np.zeros(len(texts) + 1, np.int64)
    runs = np.empty(most, np.uint64)
    sorts = np.empty(most, np.uint8)
    spans, identity = np.empty((most, 2), np.uint32), np.empty(len(texts), np.uint64)
    _runs(words.starts, words.tokens, stem_keys, words.sorts, longest_run, run_starts, runs, sorts, spans, identity)
    gram_keys, runs, sorts = gram_keys[: gram_starts[-1]], runs[: run_starts[-1]], sorts[: run_starts[-1]]
    return Terms(words, stem_keys, gram_starts, gram_keys, run_starts, runs, sorts, spans[: len(runs)], identity)
