import itertools
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sortwell
from sortwell.model.ranges import bounds_of


@given(st.lists(st.integers(1, 40), min_size=3, max_size=9), st.integers(2, 5), st.sampled_from([1, -0.37, 1e-7, 1e12]))
def test_sizes_are_the_evenest_that_ties_allow_and_labels_hold_their_rows(ties, count, unit):
    count, numbers = min(count, len(ties)), np.repeat(np.arange(len(ties)) * unit, ties)
    found = sortwell.classes.buckets(pl.DataFrame({"x": numbers}), "x", count)
    below = np.cumsum([0, *ties])
    every = itertools.combinations(below[1:-1], count - 1)
    assert sum(n**2 for n in found.sizes.values()) == min((np.diff([0, *cuts, below[-1]]) ** 2).sum() for cuts in every)
    low, high = bounds_of(found.table["class"]).T
    assert np.all((low <= numbers) & (numbers < high))


def test_gaps_stay_empty_and_a_scheme_gives_new_rows_the_same_classes():
    Path("old.csv").write_text(
        "Prices\n\nitem;Price\n" + "".join(f"i{n};{n},50 €\n" for n in range(90)) + "x;\ny;n/a\n"
    )
    first = sortwell.classes.buckets("old.csv", "price", 3, scheme="s.json", out="old2.csv", report="r.html")
    assert (first.sizes, first.unclassed) == ({"under 30": 30, "30 to under 60": 30, "60 or more": 30}, 2)
    assert "i89;89,50 €;60 or more\n" in Path("old2.csv").read_text()
    again = sortwell.classes.buckets({"price": [-5, 30, 1e9]}, scheme="s.json")
    assert (again.table["class"].to_list(), again.edges, again.reused) == (list(first.sizes), [30, 60], True)
    with pytest.raises(sortwell.SortwellError, match="holds 3 classes, not 4"):
        sortwell.classes.buckets("old.csv", "price", 4, scheme="s.json", overwrite=True)
    with pytest.raises(sortwell.SortwellError, match="no scheme of `classes points`"):
        sortwell.classes.points("old.csv", scheme="s.json")


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({"x": [1, 1, 2]}, "3 classes cannot be made from 2"),
        ({"x": ["1", "2", "dear", "3"]}, "line 4: 'dear'"),
        ({"x": [1, 2, 3], "Class": [1, 2, 3]}, "--added"),
    ],
)
def test_bad_input_is_named(table, words):
    with pytest.raises(sortwell.SortwellError, match=words):
        sortwell.classes.buckets(table, "x", 3)


@pytest.fixture(scope="module")
def priced():
    random = np.random.default_rng(0)
    size = random.random(3000)
    frame = pl.DataFrame({"size": size, "price": (1000 * size + random.normal(0, 20, 3000)).round()})
    frame = sortwell.classes.buckets(frame, "price").table
    return frame, sortwell.train(frame[:2000], "class", effort="fast")


def test_bands_add_up_the_buckets_probabilities(priced):
    frame, model = priced
    assert model.left_out == {"price": "the classes were cut from it"}
    edge = sorted(bounds_of(model.labels)[:, 0])[3]
    cheap = [label for label, (low, _) in zip(model.labels, bounds_of(model.labels), strict=True) if low < edge]
    fine, banded = model.predict(frame, top=10), sortwell.predict(model, frame, bands=f"low:{edge},high")
    expected = sum(fine[f"probability_{n}"] * fine[f"prediction_{n}"].is_in(cheap) for n in range(1, 11))
    found = sum(banded.table[f"probability_{n}"] * (banded.table[f"prediction_{n}"] == "low") for n in (1, 2))
    assert np.allclose(found, expected, atol=1e-6)
    assert banded.straddled == []


def test_an_edge_inside_a_bucket_is_counted_and_judged_by_the_real_numbers(priced):
    frame, model = priced
    exam = sortwell.evaluate(model, frame[2000:], bands="low:250,medium:650,high", report="r.html")
    assert exam.fine["top1"] < 0.9 < exam.top1
    assert exam.per_class["low"]["support"] == (frame[2000:]["price"] < 250).sum()
    inside = frame[:2000].filter(pl.col("class") == exam.straddled[0]["bucket"])["price"]
    assert exam.straddled[0]["rows"] == {"low": (inside < 250).sum(), "medium": (inside >= 250).sum()}


def test_a_fill_in_bands_keeps_its_precision(priced):
    frame, model = priced
    done = sortwell.fill(frame[2000:].drop("class"), model=model, bands="low:500,high", report="r.html")
    rows = done.table.filter(sortwell_status="filled")
    assert done.filled > 850
    assert ((rows["class"] == "low") == (rows["price"] < 500)).mean() > 0.95


def test_a_model_in_bands_is_explained_by_its_buckets(priced):
    frame, model = priced
    banded = sortwell.load(model, bands="low:500,high")
    assert list(sortwell.explain(banded).features) == model.labels
    assert sortwell.explain(banded, frame[:1]).explanations[0]["prediction"] in model.labels


@pytest.mark.parametrize("bands", ["low", "low:5", "a:5,b:3,c", "a:x,b", "a:5,A", ":5,b", "a:nan,b", "a:1,b:2"])
def test_bad_bands_are_refused(priced, bands):
    with pytest.raises(sortwell.SortwellError, match="--bands takes"):
        sortwell.load(priced[1], bands=bands)


def test_bands_need_buckets(model):
    with pytest.raises(sortwell.SortwellError, match="classes buckets"):
        sortwell.load(model, bands="a:1,b")
