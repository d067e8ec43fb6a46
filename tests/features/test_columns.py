from datetime import datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import sortwell
from sortwell.features.buckets import DateEncoder, NumberEncoder
from sortwell.features.categories import CategoryEncoder
from sortwell.features.columns import cells_of, fit_columns, identities, stack, weigh_columns
from sortwell.options import Settings


def dense(matrix):
    return sparse.csr_array((matrix.values, matrix.columns, matrix.starts), (matrix.height, matrix.width)).toarray()


def named(encoder, number):
    return [encoder.names()[at] for at in encoder.encode(np.array([number])).matrix.columns]


def test_buckets_of_a_given_width_are_named():
    encoder = NumberEncoder.fit(np.array([10.0, 15, 27, 42]), width=10)
    assert [named(encoder, n) for n in (10, 19, 20, 3, 99, np.nan)] == [
        ["10–19"], ["10–19"], ["20–29"], ["under 10"], ["50 or more"], ["missing"],
    ]  # fmt: skip


def test_a_fractional_width_keeps_edges_exact():
    assert named(NumberEncoder.fit(np.array([0.1, 0.3, 0.7]), width=0.1), 0.3) == ["0.3 to under 0.4"]


def test_percentile_buckets_are_even_on_a_long_tail():
    numbers = np.random.default_rng(0).lognormal(size=1600)
    assert dense(NumberEncoder.fit(numbers).encode(numbers).matrix).astype(bool).sum(axis=0)[:4].tolist() == [400] * 4


def test_rare_values_beside_a_tie_get_buckets():
    encoder = NumberEncoder.fit(np.array([0.0] * 997 + [5, 50, 500]))
    assert [named(encoder, n)[-1] for n in (0, 5, 500)] == ["under 5", "5–49", "500 or more"]


@given(st.lists(st.floats(-1e9, 1e9) | st.just(np.nan), min_size=1, max_size=30))
def test_every_number_is_in_one_bucket_of_each_size(numbers):
    encoder = NumberEncoder.fit(np.array(numbers))
    part = encoder.encode(np.array(numbers))
    assert len(encoder.names()) == encoder.width
    assert (dense(part.matrix) ** 2).sum(axis=1) == pytest.approx(1)
    assert part.evidence.tolist() == [n == n for n in numbers]


def test_dates_share_their_weekday_and_month():
    days = [datetime(2024, 3, 4, 9), datetime(2025, 3, 3, 10), datetime(1969, 7, 20, 11), None]
    cells = cells_of(pl.Series(days))
    encoder = DateEncoder.fit(cells)
    monday, other_monday, sunday, missing = dense(encoder.encode(cells).matrix)[:, encoder.line.width :] > 0
    assert [(monday & other).sum() for other in (other_monday, sunday, missing)] == [2, 0, 0]


def test_categories_ignore_case_and_spaces():
    part = CategoryEncoder.fit(["Red", "blue", ""]).encode([" RED ", "red", "green", ""])
    assert part.identity[0] == part.identity[1]
    assert part.evidence.tolist() == [True, True, False, False]


def test_each_column_keeps_its_own_features():
    cells = {"price": np.array([40.0, 10]), "duration": np.array([10.0, 40]), "note": ["40", "10"]}
    columns, parts, _ = fit_columns(
        cells, {"price": "number", "duration": "number", "note": "text"}, Settings(language="en")
    )
    weights = np.array([1, 2, 3], np.float32)
    expected = np.hstack(
        [np.full((2, 1), 0.2), *(w * dense(part.matrix) for w, part in zip(weights, parts, strict=True))]
    )
    assert [column.name for column in columns] == ["duration", "note", "price"]
    assert dense(stack(parts, weights)) == pytest.approx(expected)
    assert len(set(identities(parts))) == 2


def test_column_weights_match_the_plain_votes():
    labels = np.arange(60) % 6
    cells = {"a": [f"v{n}" for n in labels], "b": [f"v{n % 3}" for n in range(60)]}
    _, parts, _ = fit_columns(cells, dict.fromkeys(cells, "category"), Settings())

    def votes(column, classes):
        pairs = list(zip(column, classes, strict=True))
        return np.mean([(pairs.count(row) - 1) / column.count(row[0]) for row in pairs])

    shuffled = np.empty(60, int)
    shuffled[np.random.default_rng(0).permutation(np.argsort(labels, kind="stable"))] = np.sort(labels)
    real, chance = (np.array([votes(column, each) for column in cells.values()]) for each in (labels, shuffled))
    useful = ((real - chance) / (1 - chance)) ** (1 + 300 / 360)
    assert weigh_columns(parts, labels, np.arange(60)) == pytest.approx(np.sqrt(useful / useful.sum()))


def test_columns_of_noise_do_not_drown_a_small_tables_text(expenses):
    frame = expenses()[0].drop_nulls("category")[:120]
    noise = pl.DataFrame(np.random.default_rng(0).random((len(frame), 8)))
    model = sortwell.train(frame.hstack(noise), "category")
    assert model.top1 >= sortwell.train(frame, "category").top1 - 0.02
    assert sortwell.explain(model).columns[0]["importance"] > 0.9


def test_beside_a_text_a_number_weighs_less_on_few_rows(expenses):
    frame = expenses()[0].drop_nulls("category")
    model = sortwell.train(frame[:250], "category", effort="fast")
    assert list(model.kinds.values()) == ["number", "text"]
    assert np.divide(*model.blend.members[0].view.weights) == pytest.approx(np.divide(*model.column_weights) / 3)


NUMBERS = st.lists(st.floats(-50, 50).map(round) | st.floats(-1e9, 1e9) | st.just(np.nan), min_size=1, max_size=200)


@given(NUMBERS, NUMBERS)
def test_buckets_are_those_of_a_plain_search(known, new):
    encoder, numbers = NumberEncoder.fit(np.array(known, float)), np.array([*known, *new], float)
    first = 0
    for places, edges in zip(encoder.places(numbers).T, encoder.edges, strict=True):
        plain = np.where(np.isnan(numbers), len(edges) + 1, edges.searchsorted(numbers, "right"))
        assert (places - first).tolist() == plain.tolist()
        first += len(edges) + 2
