from pathlib import Path

import polars as pl
import pytest

import sortwell


@pytest.fixture(scope="module")
def grouped(branches):
    return sortwell.train(branches(), "buys", by="Branch", select=1)


def test_each_group_picks_its_own_feature_and_beats_the_pool(grouped):
    groups = {each["group"]: each for each in grouped.groups}
    assert [groups[name]["features"] for name in ("north", "south", "east")] == [["x0"], ["x1"], ["x2"]]
    assert (groups["tiny"]["model"], groups["tiny"]["failed"]) == ("pooled", False)
    assert groups["always"]["failed"]
    assert "only one class" in groups["always"]["why"]
    assert grouped.top1 > grouped.pooled_top1 + 0.1
    assert grouped.rows == 1500


def test_a_saved_model_predicts_by_group_and_marks_the_pooled_rows(grouped, branches):
    new = branches(200, 1).with_columns(pl.col("branch").replace({"always": "unseen", "east": " EAST"}))
    grouped.save("m")
    said = sortwell.predict("m", new).table
    assert said.equals(grouped.predict(new))
    assert set(said.filter(sortwell_model="pooled")["branch"]) == {"tiny", "unseen"}
    assert sortwell.evaluate("m", said.filter(sortwell_model="own"), report="r.html").top1 > 0.95
    assert "the pooled model" in Path("r.html").read_text()
    assert grouped.predict(new.clear()).is_empty()


def test_explain_and_fill_follow_the_group(grouped, branches):
    assert sortwell.explain(grouped, group="south").columns[0]["name"] == "x1"
    new = branches(300, 2).filter(pl.col("branch").is_in(["north", "east"]))
    for row in sortwell.explain(grouped, new[:20]).explanations:
        assert {name[:2] for name in row["contributions"]} == {"x0" if row["inputs"]["branch"] == "north" else "x2"}
    done = sortwell.fill(new.drop("buys"), model=grouped)
    assert done.filled > 0.8 * new.height
    assert (done.table["buys"] == new["buys"]).mean() > 0.95
    with pytest.raises(sortwell.SortwellError, match="Did you mean 'south'"):
        sortwell.explain(grouped, group="suoth")


def test_groups_may_have_different_classes(expenses):
    frame = expenses(600, 0)[0].with_columns(team=pl.Series(["a", "b"] * 300))
    frame = frame.filter((pl.col("team") == "a") | (pl.col("category") != "Food"))
    said = sortwell.train(frame, "category", by="team").predict({"memo": "bus taxi", "amount": 1, "team": "b"})
    assert said["prediction_1", "prediction_3", "probability_3"].row(0) == ("Travel", "Food", 0)


def test_the_order_of_rows_changes_nothing(grouped, branches):
    again = sortwell.train(branches().reverse(), "buys", by="branch", select=1)
    assert again.predict(branches(50, 3)).equals(grouped.predict(branches(50, 3)))
