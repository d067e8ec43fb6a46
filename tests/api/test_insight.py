from pathlib import Path

import numpy as np
import polars as pl
import pytest
import xlsxwriter

import sortwell


def test_compare_climbs_the_ladder_on_one_split(reviews):
    found = sortwell.compare(reviews(), "verdict", report="r.html")
    steps = {step["name"]: step for step in found.steps}
    ladder = ["commonest class", "counts", "counts + sentiment", "+ bag of words"]
    assert list(steps) == [*ladder, "TF-IDF n-grams", "svm", "logistic", "xgboost"]
    assert len({step["rows"] for step in found.steps}) == 1
    recalls = [steps[name]["per_class"]["bad"]["recall"] for name in ladder]
    assert recalls[0] == 0 <= recalls[1] < recalls[2] < recalls[3]
    assert [steps[name]["more_than_noise"] for name in ("+ bag of words", "svm")] == [True, False]
    assert list(found.skipped) == ["+ embeddings"]
    assert "counts + sentiment" in Path("r.html").read_text()


def test_compare_adds_embeddings_at_best_and_leaves_out_sentiment_for_other_languages(reviews):
    found = sortwell.compare(reviews(300), "verdict", effort="best", language="de")
    assert "+ embeddings" in found.table["name"]
    assert list(found.skipped) == ["counts + sentiment"]


def test_compare_without_text_compares_the_learners(xor):
    found = sortwell.compare(xor(), "kind").table
    assert found["name"].to_list() == ["commonest class", "svm", "logistic", "xgboost"]
    assert found.row(3, named=True).items() >= {"against": "svm", "more_than_noise": True}.items()


def test_counts_and_sentiment_are_named_and_saved(reviews):
    model = sortwell.train(reviews(400), "verdict", features="counts,sentiment", out="m")
    assert sortwell.load("m").predict(reviews(20, 1)).equals(model.predict(reviews(20, 1)))
    named = sortwell.explain(model, {"review": "AWFUL dress, Ann!"}).explanations[0]
    assert named["for"][0]["name"].startswith("(polarity: ")
    assert {name.partition(":")[0] for name in named["contributions"]} >= {"(words", "(characters", "(subjectivity"}


@pytest.fixture(scope="module")
def mixed(expenses):
    at = pl.int_range(330)
    return expenses()[0].with_columns(day=pl.date(2024, 1 + at % 11, 5), shop=pl.format("shop{}", at % 4))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"learner": "logistic", "quadratic": True},
        {"learner": "xgboost"},
        {"features": "ngrams,counts", "ngrams": 3, "stop_words": True},
    ],
)
def test_contributions_add_up_to_the_score(mixed, options):
    model = sortwell.train(mixed, "category", **options)
    found = sortwell.explain(model, mixed, report="r.html").explanations
    assert [row["prediction"] for row in found] == model.predict(mixed)["prediction_1"].to_list()
    for row in found:
        assert row["base"] + sum(row["contributions"].values()) == pytest.approx(row["score"], abs=1e-3)
        assert all(each["value"] > 0 for each in row["for"])
        assert all(each["value"] < 0 for each in row["against"])
    whole = sortwell.explain(model, report="r.html")
    assert whole.columns[0]["name"] == "memo"
    assert sum(each["importance"] for each in whole.columns) == pytest.approx(1)
    assert {each["name"] for each in whole.features["Travel"]} & {"bus", "train", "taxi", "ferry", "flight", "tram"}


def test_a_blend_is_explained_by_named_buckets(xor):
    model = sortwell.train(xor().with_columns(noise=pl.int_range(1500) % 7 / 2), "kind")
    assert len(model.blend.members) > 1
    for row in sortwell.explain(model, xor(30, 1).with_columns(noise=1.0)).explanations:
        assert row["base"] + sum(row["contributions"].values()) == pytest.approx(row["score"], abs=1e-2)
        assert {name.split()[0] for name in row["contributions"]} <= {"age", "hours", "noise"}
    assert sortwell.explain(model).columns[-1]["name"] == "noise"


def test_trees_name_the_side_of_a_split(xor):
    frame = xor().with_columns(kind=pl.when(pl.col("age") >= 30).then(pl.lit("old")).otherwise(pl.lit("young")))
    found = sortwell.explain(sortwell.train(frame, "kind", learner="xgboost", effort="fast")).features
    assert found["old"][0]["name"].endswith("or more")
    assert found["young"][0]["name"].startswith("age under")
    frame = frame.with_columns(age=pl.when(kind="old").then(pl.lit("high")).otherwise(pl.lit("low")))
    found = sortwell.explain(sortwell.train(frame, "kind", learner="xgboost", effort="fast")).features
    assert found["old"][0]["name"] in ("age high", "not age low")


def test_a_row_is_explained_in_its_own_words_with_similar_labelled_rows(expenses, model):
    new = pl.DataFrame({"memo": ["Ferries and taxxi, bagel"], "amount": ["5"], "category": [None]})
    frame = pl.concat([expenses(empty=0)[0], new])
    row, labelled = sortwell.explain(model, frame, rows=[300, 1], out="why.csv").explanations
    assert (row["prediction"], row["for"][0]["name"], row["against"][0]["name"]) == ("Travel", "ferries", "bagel")
    assert [each["label"] for each in labelled["similar"]] == ["Travel"] * 3
    assert 1 not in [each["row"] for each in labelled["similar"]]
    assert pl.read_csv("why.csv")["line"].to_list() == [302, 3]
    with pytest.raises(sortwell.SortwellError, match="no row 301"):
        sortwell.explain(model, frame, rows=[301])


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx", "t.jsonl"])
def test_check_puts_swapped_labels_first_with_their_lines(expenses, name):
    frame = expenses()[0].reverse().rename({"amount": "score"})
    frame = frame.with_columns(frame["category"].scatter([40, 100], "Office"))
    rows = [["Costs of the year"], [], frame.columns, *frame.rows()[:50], [], *frame.rows()[50:]]
    with xlsxwriter.Workbook("t.xlsx") as book:
        sheet = book.add_worksheet()
        for at, row in enumerate(rows):
            sheet.write_row(at, 0, row)
    Path("t.csv").write_text("".join(",".join(cell or "" for cell in row) + "\n" for row in rows))
    Path("t.jsonl").write_text("\n" * 3 + frame[:50].write_ndjson() + "\n" + frame[50:].write_ndjson())
    found = sortwell.check(name, "category", out="suspects.csv", report="r.html")
    written = pl.read_csv("suspects.csv")
    assert (found.rows, found.suspects, written.height) == (300, 2, 300)
    assert written[:2].sort("row")["row", "line", "given", "suggested"].rows() == [
        (40, 44, "Office", "Travel"),
        (100, 105, "Office", "Travel"),
    ]
    assert written.columns[-2:] == ["memo", "score (input)"]
    assert written["score"].is_sorted(descending=True)


def test_check_finds_one_class_under_two_names_and_spares_a_class_of_one_row(expenses):
    frame = expenses(600, 0)[0]
    split = (frame["category"] == "Food") & pl.Series(np.random.default_rng(0).random(600) < 0.4)
    frame = frame.with_columns(frame["category"].set(split, "Meals").scatter(1, "Alone"))
    found = sortwell.check(frame, "category")
    assert [pair["classes"] for pair in found.alike_classes] == [["Food", "Meals"]]
    assert found.table.filter(row=1)["score"][0] == 0
