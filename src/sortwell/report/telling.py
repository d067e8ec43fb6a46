"""The words that set some texts apart from others."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise

from sortwell.features.words import IDEOGRAPH, LETTER, cut

_LONGEST_TEXT = 300
_LEAST_LIFT = 1.5


def word_counts(texts: Sequence[str]) -> Counter[str]:
    """In how many texts each word stands. Two neighbouring ideographs stand in for a word."""
    words = cut([text[:_LONGEST_TEXT] for text in texts])
    tokens, sorts = words.tokens.tolist(), words.sorts.tolist()
    counts: Counter[str] = Counter()
    for first, end in pairwise(words.starts.tolist()):
        found: set[str] = set()
        for sort, run in groupby(tokens[first:end], sorts.__getitem__):
            spelled = [words.distinct[token] for token in run]
            if sort == LETTER:
                found.update(word for word in spelled if len(word) > 1)
            elif sort == IDEOGRAPH:
                found.update([a + b for a, b in pairwise(spelled)] or spelled)
        counts.update(sorted(found))
    return counts


def telling_words(groups: Sequence[Sequence[str]], most: int) -> list[list[str]]:
    """For each group of texts, the words that are common in it and rare in the other groups, most telling first."""
    counted = [word_counts(texts) for texts in groups]
    everywhere, total = sum(counted, Counter[str]()), sum(map(len, groups))
    found = []
    for texts, counts in zip(groups, counted, strict=True):
        scores = {}
        for word, here in counts.items():
            lift = here / len(texts) / ((everywhere[word] - here + 1) / (total - len(texts) + 1))
            if here > 1 and lift >= _LEAST_LIFT:
                scores[word] = here * math.log(lift)
        found.append(sorted(scores, key=lambda word: -scores[word])[:most])
    return found
