import math
import re
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sortwell.features import language
from sortwell.features.text import TextEncoder
from sortwell.features.words import cut
from sortwell.native.hashing import KeyTable, keys_of


def words_of(*texts):
    words = cut(texts)
    return [[words.distinct[at] for at in words.tokens[a:b]] for a, b in pairwise(words.starts)]


def rows_of(matrix):
    spans = pairwise(matrix.starts)
    return [dict(zip(matrix.columns[a:b].tolist(), matrix.values[a:b].tolist(), strict=True)) for a, b in spans]


def fit(texts, tongue="en", stop_words=False, ngrams=2):
    return TextEncoder.fit(texts, tongue, stop_words, ngrams)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Gel nails, 40min!", ["gel", "nails", ",", "40", "min", "!"]),
        ("ＣＡＦÉ ﬁne STRASSE Straße", ["café", "fine", "strasse", "strasse"]),
        ("cafe\u0301 हिन्दी", ["café", "हिन्दी"]),
        ("港股iPhone回调", ["港", "股", "iphone", "回", "调"]),
        ("ﾋﾞｰﾙを", ["ビール", "を"]),
        ("tea🍵\x00\n\ud800", ["tea", "🍵"]),
        ("", []),
    ],
)
def test_cuts_words(text, words):
    assert words_of("before", text, "after") == [["before"], words, ["after"]]


@given(st.lists(st.text("abAB 12-,é\n", max_size=12), max_size=6))
def test_cuts_as_a_regular_expression_does(texts):
    assert words_of(*texts) == [re.findall(r"[a-zé]+|\d+|[-,]", text.lower()) for text in texts]


def test_cuts_more_distinct_words_than_its_first_table_holds():
    texts = [str(number) for number in range(40_000)]
    assert words_of(*texts) == [[text] for text in texts]


@given(st.lists(st.integers(0, 50), max_size=80))
def test_key_table_numbers_as_a_dict_does(numbers):
    table, plain = KeyTable(), {}
    assert table.number(np.array(numbers, np.uint64), grow=True).tolist() == [
        plain.setdefault(n, len(plain)) for n in numbers
    ]
    assert table.number(np.arange(60, dtype=np.uint64)).tolist() == [plain.get(n, -1) for n in range(60)]


def test_keys_never_change_because_model_files_hold_them():
    assert keys_of(["haircut", "港"]).tolist() == [12359729136967347508, 6915475814002202421]


def plain_weights(texts):
    """The documented formula, for lower-case words and no stems."""

    def groups(text):
        words = text.split()
        runs = [("pair", *pair) for pair in pairwise(words)]
        edges = [("first", words[0]), ("last", words[-1])] if words else []
        padded = [f" {word} " for word in words]
        grams = [("gram", g) for w in padded for g in [*(w[i : i + 4] for i in range(len(w) - 3)), *{w[:3], w[-3:]}]]
        return Counter([("word", word) for word in words] + runs + edges), Counter(grams)

    counted = [groups(text) for text in texts]
    seen = Counter(term for row in counted for group in row for term in group)

    def weigh(group):
        kept, unknown = [], 0
        for term, count in group.items():
            idf = (math.log((4 + len(texts)) / max(seen[term], 4)) + 1) ** 0.75
            if seen[term] > 1 or term[0] == "word":
                kept.append(idf * (1 + math.log(count)) * (0.8 if term[0] in ("first", "last") else 1))
            else:
                unknown += count * idf**2
        return kept, math.sqrt(sum(value**2 for value in kept) + unknown)

    weighed = [[weigh(group) for group in row] for row in counted]
    typical = [2 * np.mean([row[at][1] for row in weighed if row[at][1]]) for at in (0, 1)]
    return [
        sorted(
            value / math.sqrt(length * usual)
            for (kept, length), usual in zip(row, typical, strict=True)
            for value in kept
        )
        for row in weighed
    ]


@given(
    st.lists(st.lists(st.sampled_from(["a", "bus", "bust", "robust", "tea"]), max_size=5).map(" ".join), max_size=12)
)
def test_weights_match_the_plain_formula(texts):
    texts = ["bus tea", *texts]
    encoder, part = fit(texts, tongue="zh")
    assert rows_of(encoder.encode(texts).matrix) == rows_of(part.matrix)
    for row, expected in zip(rows_of(part.matrix), plain_weights(texts), strict=True):
        assert sorted(row.values()) == pytest.approx(expected, rel=1e-4)


def test_stems_in_the_given_language():
    assert len(set(fit(["Häuser", "Haus"], "de")[1].identity)) == 1
    assert len(set(fit(["Häuser", "Haus"], "en")[1].identity)) == 2


def test_detects_the_language():
    assert language.detect([["Die Lieferung kam leider zu spät", "Wir möchten unsere Bestellung ändern"]]) == "de"


def test_negations_survive_stop_words():
    happy, also_happy, not_happy, is_not = fit(
        ["happy", "I am happy", "I am not happy", "isn't happy"], stop_words=True
    )[1].identity
    assert happy == also_happy
    assert happy not in (not_happy, is_not)


def test_a_number_among_ideographs_weighs_about_as_much_as_one_of_them():
    encoder, part = fit(["上海股市今日大涨 300", "北京球队赢得比赛 300", "新款手机正式上市"], tongue="zh")
    row = rows_of(part.matrix)[0]
    grams = sum(value**2 for feature, value in row.items() if encoder.word_counts()[feature] == 0)
    assert 0 < grams < 0.2 * sum(value**2 for value in row.values())


def test_thai_shares_features_without_spaces():
    first, second, other = rows_of(fit(["ข้าวผัดกุ้ง", "ข้าวผัดหมู", "รถเมล์"], "th")[1].matrix)
    assert first.keys() & second.keys()
    assert not first.keys() & other.keys()


def test_only_known_or_misspelt_words_are_evidence():
    encoder, _ = fit(["haircut 40 min!", "haircut 40 min!", "massage"])
    cells = ["Haircut", "haircuut", "40", "!", "zzqx", ""]
    assert encoder.encode(cells).evidence.tolist() == [True, True, False, False, False, False]


def test_digits_are_evidence_in_a_column_of_codes():
    assert fit(["10 20", "10 30"])[0].encode(["10", "99"]).evidence.tolist() == [True, False]
