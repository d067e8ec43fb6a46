from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from sortwell.model.inspection import inspect
from sortwell.options import Settings
from sortwell.report.inspection import inspection_page
from sortwell.tables import open_table


def page_of(frame, target=None):
    return inspection_page(inspect(open_table(frame), target, Settings()))


@pytest.fixture
def spending():
    return pl.DataFrame(
        {
            "memo": [f"the {('apple', 'train')[row % 2]} on day {row}" for row in range(20)],
            "price": [2.5, 40.5] * 10,
            "day": ["2024-01-15", "2024-06-01"] * 10,
            "card": ["visa"] * 12 + ["cash"] * 8,
            "kind": ["Food", "Travel"] * 10,
        }
    )


def test_each_column_is_shown_against_the_target(spending, words):
    shown = words(page_of(spending, "kind"), "profiles")
    for said in ("Food apple Travel train", "Food 2.5 Travel 40.5", "Food 2024-01-15 Travel 2024-06-01", "visa 12"):
        assert said in shown


def test_without_a_target_each_column_is_shown_alone(spending, words):
    page = page_of(spending)
    assert "visa 60.0% cash 40.0%" in words(page, "profiles")
    assert page.count('class="histogram"') == 2
    assert "Class sizes" not in page


def test_leaks_duplicates_and_doubts_are_named(spending, words):
    frame = pl.concat([spending] * 10).with_columns(code=pl.col("kind").str.head(1))
    frame[0, "kind"] = "TBD"
    page = page_of(frame, "kind")
    assert "code its value nearly always settles the class" in words(page, "leaks")
    assert "180 rows repeat" in words(page, "duplicates")
    assert "1 set of equal rows has more than one label" in words(page, "duplicates")
    assert "--empty-as" in words(page, "summary")


def test_a_target_with_no_labels_is_explained(spending, words):
    assert "not enough" in words(page_of(spending.with_columns(kind=pl.lit("")), "kind"), "summary")


def test_chinese_gets_telling_words(words):
    texts = [f"{('足球', '股票')[row % 2]} news of day {row}" for row in range(40)]
    page = page_of(pl.DataFrame({"title": texts, "kind": ["体育", "财经"] * 20}), "kind")
    assert "体育 足球 财经 股票" in words(page, "profiles")


def test_many_columns_make_a_bounded_page(words):
    frame = pl.DataFrame(np.random.default_rng(0).random((40, 500))).with_columns(kind=pl.Series(list("abcd") * 10))
    page = page_of(frame, "kind")
    assert "470 more columns" in words(page, "profiles")
    assert len(page) < 200_000


def test_many_classes_make_a_bounded_page(words):
    labels = [f"class {number}" for number in range(4000)] + ["class 7"] * 100
    page = page_of(pl.DataFrame({"shop": ["north", "south"] * 2050, "kind": labels}), "kind")
    assert "3,999 classes have fewer than 5 rows" in words(page, "sizes")
    assert "north → class 7" in words(page, "profiles")
    assert len(page) < 50_000


@pytest.mark.parametrize("target", ["<u>kind", None])
def test_the_users_markup_shows_as_text(awkward, words, target):
    page = inspection_page(replace(inspect(open_table(awkward), target, Settings()), source="<u>in.csv"))
    assert not any(tag in page.lower() for tag in ("<script", "<img", "<u>"))
    for said in ("<u>in.csv", "<u>memo", "<img src=x>", "<SCRIPT>ALERT(1)</SCRIPT>"):
        assert said in words(page)
