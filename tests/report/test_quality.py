from dataclasses import replace

import polars as pl
import pytest

from sortwell import load
from sortwell.filling.cutoff import Threshold
from sortwell.filling.outcome import Outcome
from sortwell.model.evaluation import examine
from sortwell.model.quality import Quality
from sortwell.options import LabelOptions
from sortwell.report.quality import quality_page
from sortwell.report.wording import percent, shorten
from sortwell.tables import open_table


def fruit(rows):
    memos = [f"{('red apple', 'bus ticket')[row % 2]} number {row}" for row in range(rows)]
    return pl.DataFrame({"memo": memos, "kind": ["Food", "Travel"] * (rows // 2)})


@pytest.fixture(scope="module")
def page(filled):
    return quality_page(filled)


def test_a_fill_comes_first_with_its_counts_and_how_to_take_it_back(filled, words):
    fill = Outcome(0.95, 1500, 1200, 290, 10, locked=4, estimated_precision=0.9612, advice="Label more.")
    page = quality_page(replace(filled, fill=fill, out="my shop.csv"))
    assert words(page).index("Filled 1,200 of 1,500 empty cells") < words(page).index("top-1")
    for said in ("An estimated 96.1%", "290 left unsure", "10 without evidence", "4 locked", "Label more."):
        assert said in words(page, "fill")
    for said in ("sortwell_status", "type confirmed", "sortwell undo 'my shop.csv' --out"):
        assert said in words(page, "fill")


@pytest.mark.parametrize(
    ("fill", "said"), [(Outcome(0.95), "no empty cells"), (Outcome(0.95, 1, unsure=1), "1 empty cell needs a person")]
)
def test_a_fill_of_nothing_offers_no_undo(filled, words, fill, said):
    shown = words(quality_page(replace(filled, fill=fill)), "fill")
    assert said in shown
    assert "undo" not in shown


def test_scores_stand_beside_guessing(filled, page, words):
    quality, shown = filled.quality, words(page, "verdict")
    assert f"{quality.top1:.1%} Always guessing the commonest class {quality.baseline_top1:.1%}" in shown
    assert f"{quality.top3:.1%} Always guessing the three commonest {quality.baseline_top3:.1%}" in shown


def test_a_high_score_that_guessing_also_gets_is_not_praised(filled, words):
    quality = replace(filled.quality, top1=0.97, baseline_top1=0.97)
    assert "no better than guessing" in words(quality_page(replace(filled, quality=quality)), "verdict")


@pytest.mark.parametrize("precision", [0.9, 0.95, 0.98, 0.99])
def test_the_precision_table_agrees_with_the_fills_cut_off(filled, page, words, precision):
    record = filled.model.record
    found = Threshold.find(record, ~record.repeat, precision, filled.fill.mistake_factor)
    share = ((record.confidence >= found.confidence) & (record.strength >= found.strength))[~record.repeat].mean()
    row = f"{percent(share)} {percent(found.precision)}" if share else "none"
    assert f"{precision:.0%} {row}" in words(page, "trade-off")
    assert "90% asked" in words(page, "trade-off")


def test_an_example_is_a_row_that_was_confused_that_way(filled, page, words):
    answers, pair = filled.answers, filled.quality.confused[0]
    mistaken = [
        shorten(filled.rows["service"][int(row)])
        for row, truth, guess in zip(answers.rows, answers.truth, answers.suggested[0], strict=True)
        if (answers.labels[truth], answers.labels[guess]) == (pair["given"], pair["suggested"])
    ]
    first = words(page, "confused").split("Labelled ")[1]
    assert first.startswith(f"{pair['given']}, taken for {pair['suggested']} {pair['rows']} rows")
    assert any(f"service {cell}" in first for cell in mistaken)


def test_a_class_tested_on_few_rows_is_not_called_weak(filled, words):
    rare, fair, poor, perfect = filled.model.labels[:4]
    figures = {rare: (0.0, 2), fair: (0.8, 50), poor: (0.25, 20), perfect: (1.0, 30)}
    per_class = {label: {"precision": 0.5, "recall": r, "support": n} for label, (r, n) in figures.items()}
    shown = words(quality_page(replace(filled, quality=replace(filled.quality, per_class=per_class))), "weakest")
    assert f"suggested {poor} 20 25% 50% {fair} 50 80% 50% What to do" in shown


def test_only_generated_data_gets_the_banner(filled, page, words):
    assert words(quality_page(replace(filled, synthetic=True))).startswith("Synthetic data.")
    assert "Synthetic" not in page


def test_the_same_findings_give_the_same_page(filled, page):
    assert quality_page(filled) == page


def test_twenty_rows_are_too_few_to_judge(find, words):
    page = quality_page(find(fruit(20), "kind"))
    assert "too few labelled rows" in words(page, "verdict")
    assert "95% none needs 59 tested rows" in words(page, "trade-off")


def test_two_classes_and_no_mistakes(find, words):
    page = quality_page(find(fruit(200), "kind"))
    assert "no mistakes" in words(page, "confused")
    assert "top-3" not in words(page)


def test_a_model_from_a_file_has_pairs_but_no_examples(filled, page, words, tmp_path):
    filled.model.save(tmp_path / "model")
    model = load(tmp_path / "model")
    loaded = quality_page(replace(filled, model=model, quality=model.quality, answers=None, rows=None))
    assert words(loaded, "trade-off") == words(page, "trade-off")
    assert "taken for" in words(loaded, "confused")
    assert 'class="example"' not in loaded


def test_an_evaluation_reports_on_its_own_rows(find, words):
    trained = find(fruit(200), "kind")
    other = fruit(80).with_columns(pl.col("kind").replace("Travel", "Transport")).rename({"memo": "MEMO"})
    exam = examine(trained.model, open_table(other), "kind", LabelOptions())
    quality = Quality.of(exam.answers, trained.model.sizes)
    page = quality_page(replace(trained, quality=quality, held_out=False, answers=exam.answers, rows=exam.rows))
    assert "Measured on 80 tested rows" in words(page, "trade-off")
    assert "Transport (new to the model) 40 0%" in words(page, "weakest")
    assert "MEMO bus ticket" in words(page, "confused")


def test_the_users_markup_shows_as_text(find, awkward, words):
    page = quality_page(replace(find(awkward, "<u>kind", 0.6), source="<u>in.csv", out="<u>out.csv"))
    assert not any(tag in page.lower() for tag in ("<script", "<img", "<u>"))
    assert "<u>in.csv" in words(page, "reading")
    assert "<img src=x>" in words(page, "confused")
    assert "<SCRIPT>ALERT(1)</SCRIPT>" in words(page, "spellings")
    assert "<u>memo text" in words(page, "columns")
    assert "<u>blank it is empty" in words(page, "columns")
