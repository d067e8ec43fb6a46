"""Cutting texts into words.

A word is a run of letters and combining marks, a run of digits, one ideograph or emoji, or one sign such as `?`.
Only the distinct words of a batch are normalised, which costs far less than normalising the texts.
"""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from sortwell.native import Array, kernel
from sortwell.native.compiling import helper
from sortwell.native.hashing import free_slots, mix, number_of, spell

_UNSORTED, _SPACE, LETTER, DIGIT, IDEOGRAPH, SIGN, _MARK = range(7)
_PAGE = 256
BREAK, _A, _Z = map(ord, "\nAZ")
_SEED, _ONE, _PRIME = np.uint64(0xCBF29CE484222325), np.uint64(1), np.uint64(0x9E3779B97F4A7C15)
# Han and hiragana. Katakana and Thai stay whole runs, which their character n-grams then cut up.
_IDEOGRAPHIC = ("CJK UNIFIED", "CJK COMPATIBILITY IDEOGRAPH", "HIRAGANA LETTER")
_sorts = np.zeros(0x110000, np.uint8)
"""The sort of every code point, looked up a page at a time as texts need it."""


@dataclass(frozen=True)
class Words:
    starts: Array
    """Text `i` is `tokens[starts[i]:starts[i + 1]]`."""
    tokens: Array
    """Places in `distinct`."""
    spelled: str
    """The distinct words, NFKC and case-folded, each ended by a line break. Two spellings of a word stand twice."""
    sorts: Array
    """For each distinct word: LETTER, DIGIT, IDEOGRAPH or SIGN."""

    @cached_property
    def distinct(self) -> list[str]:
        return self.spelled.split("\n")[:-1]


def normalise(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def phrase(words: Sequence[str]) -> str:
    """The words with spaces between, where their script has those. An apostrophe or hyphen joins its neighbours."""
    joined = words[0]
    for word in words[1:]:
        tight = word in "'’-" or joined[-1:] in "'’-" or _sort_of(word or " ") == _sort_of(joined[-1:]) == IDEOGRAPH
        joined += word if tight else f" {word}"
    return joined


@lru_cache(maxsize=1 << 14)
def _sort_of(character: str) -> int:
    plain = unicodedata.normalize("NFKC", character)[0]
    category = unicodedata.category(plain)
    if category[0] == "L":
        return IDEOGRAPH if unicodedata.name(plain, "").startswith(_IDEOGRAPHIC) else LETTER
    if category == "So":
        return IDEOGRAPH
    return {"M": _MARK, "N": DIGIT, "P": SIGN, "S": SIGN}.get(category[0], _SPACE)


@helper
def _next_key(key: np.uint64, code: np.uint32) -> np.uint64:
    """ASCII capitals count as small letters, which leaves fewer distinct words to stem."""
    return (key ^ np.uint64(code + 32 * ((code >= _A) & (code <= _Z)))) * _PRIME


@kernel
def _cut(
    codes: Array,
    bounds: Array,
    sorts: Array,
    slots: Array,
    keys: Array,
    starts: Array,
    tokens: Array,
    spellings: Array,
    word_sorts: Array,
) -> tuple[int, int]:
    """Fill the last four arrays. Gives the count of distinct words and of their code points, each word ended by a
    line break. The first count is -1 if a character is unsorted, and -2 if `keys` is too short."""
    n_tokens = n_words = n_spelled = np.int64(0)
    for row in range(len(bounds) - 1):
        at, end = np.uint64(bounds[row]), np.uint64(bounds[row + 1])
        while at < end:
            first, sort = at, sorts[codes[at]]
            at += _ONE
            if sort == _UNSORTED:
                return -1, 0
            if sort == _SPACE or sort == _MARK:  # noqa: SIM109
                continue
            runs_on, key = sort if sort <= DIGIT else _MARK, _next_key(_SEED, codes[first])
            while at < end and (sorts[codes[at]] == runs_on or sorts[codes[at]] == _MARK):
                key = _next_key(key, codes[at])
                at += _ONE
            if n_words == len(keys):
                return -2, 0
            word = number_of(mix(key, _SEED), slots, keys, n_words, True)
            tokens[n_tokens] = word
            n_tokens += 1
            if word == n_words:
                word_sorts[word] = sort
                n_words += 1
                for letter in range(first, at):
                    spellings[n_spelled] = codes[letter]
                    n_spelled += 1
                spellings[n_spelled] = BREAK
                n_spelled += 1
        starts[row + 1] = n_tokens
    return int(n_words), int(n_spelled)


def cut(texts: Sequence[str]) -> Words:
    codes, bounds = spell(texts)
    starts, tokens = np.zeros(len(texts) + 1, np.int64), np.empty(len(codes), np.uint32)
    spellings = np.empty(2 * len(codes), np.uint32)
    capacity = min(len(codes) + 1, 2**15 - 1)
    while True:
        keys, sorts = np.empty(capacity, np.uint64), np.empty(capacity, np.uint8)
        n_words, n_spelled = _cut(codes, bounds, _sorts, free_slots(capacity), keys, starts, tokens, spellings, sorts)
        if n_words >= 0:
            break
        if n_words == -2:
            capacity *= 8
            continue
        for page in np.unique(codes[_sorts[codes] == _UNSORTED] // _PAGE * _PAGE).tolist():
            _sorts[page : page + _PAGE] = [_sort_of(chr(code)) for code in range(page, page + _PAGE)]
    spelled = normalise(spellings[:n_spelled].tobytes().decode("utf-32-le"))
    return Words(starts, tokens[: starts[-1]], spelled, sorts[:n_words])
