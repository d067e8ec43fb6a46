"""The promises of a fill, on every format."""

import gzip
from pathlib import Path

import openpyxl
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sortwell
from sortwell import SortwellError
from sortwell.tables import Edit, open_table, save

ADDED = ["sortwell_status", "sortwell_confidence", *(f"sortwell_suggestion_{n}" for n in (1, 2, 3))]


@pytest.fixture(params=["csv", "tsv.gz", "xlsx", "parquet", "jsonl"])
def ending(request):
    return request.param


def write(frame, name):
    save(open_table(frame), name, lambda batch: Edit(pl.DataFrame()))
    return name


def with_rows(frame, *rows):
    return pl.concat([frame, pl.DataFrame(rows, schema=frame.schema, orient="row")])


def test_fills_only_the_empty_cells(expenses, ending):
    frame, truth = expenses()
    frame = frame.with_columns(key=(10**18 + pl.int_range(330) * 7).cast(pl.String), blank=pl.lit(None, pl.String))
    frame[0, "memo"], frame[1, "category"] = "=SUM(A1) bagel", "Office"
    before = Path(write(frame, f"in.{ending}")).read_bytes()
    result = sortwell.fill(f"in.{ending}", "CATEGORY", out=f"out.{ending}")
    table, filled = result.table, result.table["sortwell_status"] == "filled"
    assert Path(f"in.{ending}").read_bytes() == before
    assert table.columns == frame.columns + ADDED
    assert table["memo", "amount", "key"].equals(frame["memo", "amount", "key"])
    assert table["category"][:300].equals(frame["category"][:300])
    assert table["sortwell_status"][:300].unique().to_list() == ["given"]
    assert (result.rows, result.empty, result.filled) == (330, 30, filled.sum())
    assert result.filled >= 28
    assert table["category"].filter(filled).to_list() == pl.Series(truth).filter(filled).to_list()
    assert result.estimated_precision > 0.95


def test_a_person_always_wins_and_a_rejection_lasts(expenses, ending):
    frame = expenses()[0]
    table = sortwell.fill(frame, "category").table
    assert table["sortwell_status"][300:304].to_list() == ["filled"] * 4
    table[300, "category"], table[301, "sortwell_status"], table[302, "category"] = "Office", " Confirmed", None
    write(table, f"edited.{ending}")

    again = sortwell.fill(f"edited.{ending}", "category", out=f"again.{ending}")
    assert again.model.rows == 302
    assert again.table["sortwell_status"][300:304].to_list() == ["given", "confirmed", "unsure", "filled"]
    assert again.table["category"][300:304].to_list() == ["Office", "Travel", None, "Food"]
    assert sortwell.fill(f"again.{ending}", "category").table["category"][302] is None
    assert sortwell.fill(f"again.{ending}", "category", refill=True).table["category"][302] == "Office"

    undone = sortwell.undo(f"edited.{ending}", out=f"undone.{ending}")
    assert (undone.restored, undone.kept) == ((table["sortwell_status"] == "filled").sum() - 2, 3)
    assert undone.table["category"].to_list() == [*frame["category"][:300], "Office", "Travel", *[None] * 28]
    barred = sortwell.fill(f"undone.{ending}", "category")
    assert barred.filled == 0
    assert "--refill" in barred.advice


@pytest.mark.parametrize("placeholder", ["Uncategorised", "TBD", "-", "?", "(blank)", "n/a"])
def test_asks_about_a_placeholder(expenses, placeholder):
    frame = with_rows(expenses(empty=0)[0], ("bus taxi tram", "5", placeholder))
    with pytest.raises(SortwellError, match=r"--empty-as.*--keep-label"):
        sortwell.fill(frame, "category")
    assert sortwell.fill(frame, "category", keep_label=placeholder).empty == 0
    assert sortwell.fill(frame, "category", empty_as=placeholder.lower()).empty == 1


def test_undo_puts_back_a_placeholder_or_spaces(expenses, model, ending):
    frame = expenses(labelled=3, empty=6)[0]
    frame[3, "category"], frame[4, "category"] = "TBD", "  "
    assert sortwell.fill(write(frame, f"in.{ending}"), model=model, empty_as="TBD", out=f"out.{ending}").filled == 6
    assert sortwell.undo(f"out.{ending}", out=f"back.{ending}", clean=True).table.equals(frame)


@pytest.mark.parametrize("labels", [["NA", "None", "0"], ["007", "07", "7"], ["a, b", 'say "hi" 🎉', "=1+1"]])
def test_odd_labels_stay_exact(expenses, ending, labels):
    frame, truth = expenses()
    spelled = dict(zip(truth[:3], labels, strict=True))
    write(frame.with_columns(pl.col("category").replace(spelled)), f"in.{ending}")
    result = sortwell.fill(f"in.{ending}", "category", out=f"out.{ending}")
    assert result.empty == 30
    assert result.table["category"][300:303].to_list() == labels


def test_long_integer_labels_never_pass_through_a_float(expenses):
    codes = {"Food": 2**62 + 1, "Travel": 2**62 + 2, "Office": 2**62 + 3}
    frame = expenses()[0].with_columns(pl.col("category").replace_strict(codes))
    assert sortwell.fill(frame, "category").table["category"][300:303].to_list() == list(codes.values())


def test_no_evidence_no_fill(expenses):
    frame = expenses(labelled=3000, empty=0)[0].filter((pl.col("category") == "Food") | (pl.int_range(3000) < 40))
    result = sortwell.fill(with_rows(frame, (None, "12", None), ("zzqx", "12", None), ("12", None, None)), "category")
    assert result.table["sortwell_status"][-3:].to_list() == ["no_evidence"] * 3
    assert (result.filled, result.no_evidence) == (0, 3)


def test_with_too_few_labels_it_only_suggests(expenses):
    frame, truth = expenses(labelled=15, empty=5)
    result = sortwell.fill(frame, "category")
    assert (result.filled, result.unsure, result.estimated_precision) == (0, 5, None)
    assert result.table["sortwell_suggestion_1"][15:].to_list() == truth[15:]
    assert result.more_labels_needed == 44
    assert "44 more labels" in result.advice
    assert sortwell.fill(expenses(labelled=15 + 44, empty=5)[0], "category").filled > 0


def test_copies_count_once_in_the_bound(expenses):
    frame = expenses(labelled=30, empty=3)[0]
    assert sortwell.fill(pl.concat([frame] * 20), "category").filled == 0


def test_a_table_with_no_empty_cells_comes_out_whole(expenses):
    frame = expenses(empty=0)[0]
    result = sortwell.fill(frame, "category")
    assert (result.empty, result.filled, result.advice) == (0, 0, None)
    assert result.table.drop(ADDED).equals(frame)


def test_a_model_fills_a_table_that_lacks_the_target(expenses, model, ending):
    frame, truth = expenses(labelled=0, empty=3, seed=5)
    result = sortwell.fill(write(frame["amount", "memo"], f"in.{ending}"), model=model, out=f"out.{ending}")
    assert result.table["category"].to_list() == truth


def test_many_batches_give_what_one_does(expenses, model):
    frame = pl.concat([expenses(labelled=300, empty=700)[0]] * 150)
    streamed = sortwell.fill(write(frame, "in.csv"), model=model, out="out.parquet")
    assert len(list(open_table("in.csv").batches())) > 1
    assert streamed.table.equals(sortwell.fill(frame, model=model).table)


def test_a_file_as_people_save_it_gives_the_same_fills(expenses):
    frame = expenses()[0].with_columns(pl.col("memo") + " café")
    lines = frame.with_columns(pl.col("amount").str.replace(".", ",", literal=True) + " €").write_csv(separator=";")
    saved = ("Expenses 2024;;\n;;\n" + lines + ";;\n").replace("\n", "\r\n").encode("utf-16")
    Path("saved.csv.gz").write_bytes(gzip.compress(saved))
    clean = sortwell.fill(write(frame, "clean.csv"), "category", out="a.csv").table
    messy = sortwell.fill("saved.csv.gz", "category", out="b.csv.gz").table
    assert messy.with_columns(pl.col(ADDED[1]).str.replace(",", ".")).drop("amount").equals(clean.drop("amount"))
    sortwell.undo("b.csv.gz", out="c.csv.gz", clean=True)
    assert gzip.decompress(Path("c.csv.gz").read_bytes()) == saved


def test_formulas_in_the_target_are_counted_and_kept(expenses):
    book = openpyxl.Workbook()
    book.active.append(["Notes", "about this"])
    sheet = book.create_sheet("Data")
    for row in [("memo", "amount", "category"), *expenses()[0].rows()]:
        sheet.append(row)
    sheet["C302"], sheet["C303"] = '=IF(B302>0,"","x")', "#N/A"
    book.save("in.xlsx")
    result = sortwell.fill("in.xlsx", "category", out="out.xlsx")
    filled = openpyxl.load_workbook("out.xlsx")["Data"]
    assert (result.locked, result.empty, result.model.classes) == (2, 28, 3)
    assert [filled[f"C{row}"].value for row in (302, 303, 304)] == ['=IF(B302>0,"","x")', "#N/A", "Office"]


def test_a_pandas_frame_is_left_as_it_was(expenses):
    frame = expenses()[0].to_pandas()
    before = frame.copy()
    assert sortwell.fill(frame, target="category").table["category"][300] == "Food"
    pd.testing.assert_frame_equal(frame, before)


def test_never_overwrites_the_source_or_an_earlier_fill(expenses, model):
    write(expenses()[0], "in.csv")
    Path("link.csv").symlink_to("in.csv")
    for same in ("in.csv", "./in.csv", "link.csv"):
        with pytest.raises(SortwellError, match="never overwritten"):
            sortwell.fill("in.csv", model=model, out=same, overwrite=True)
    sortwell.fill("in.csv", model=model, out="out.csv")
    for job in (
        lambda: sortwell.fill("in.csv", model=model, out="out.csv"),
        lambda: sortwell.predict(model, "in.csv", out="out.csv"),
        lambda: sortwell.train("in.csv", "category", out="out.csv"),
        lambda: sortwell.undo("out.csv", out="in.csv"),
    ):
        with pytest.raises(SortwellError, match="--overwrite"):
            job()
    assert sortwell.fill("in.csv", model=model, out="out.csv", overwrite=True).empty == 30


def test_a_second_target_does_not_erase_the_first_record(expenses):
    table = sortwell.fill(expenses()[0].with_columns(shop=pl.Series(["a", "b", None] * 110)), "category").table
    with pytest.raises(SortwellError, match="unconfirmed fills of 'category'"):
        sortwell.fill(table, "shop")


def test_undo_asks_when_another_column_mirrors_the_target(expenses, model):
    frame, truth = expenses(labelled=3, empty=3)
    table = sortwell.fill(frame.with_columns(guess=pl.Series(truth)), model=model).table
    with pytest.raises(SortwellError, match="--target"):
        sortwell.undo(table)
    assert sortwell.undo(table, target="category", clean=True).table.drop("guess").equals(frame)


cells = st.sampled_from([None, "bus taxi ferry for", "soup salad pasta and", 'a "b",\nc', "=x", " "])


@given(st.lists(st.tuples(cells, st.just("1"), st.sampled_from([None, " ", "Food", "NA"])), min_size=1, max_size=8))
def test_only_empty_cells_change_and_undo_is_the_identity(model, rows):
    frame = pl.DataFrame(rows, schema=dict.fromkeys(["memo", "amount", "category"], pl.String), orient="row")
    filled = sortwell.fill(write(frame, "in.csv"), model=model, out="out.csv", overwrite=True).table
    for before, after in zip(rows, filled.rows(), strict=True):
        assert after[:2] == before[:2]
        assert after[2] == before[2] or not (before[2] or "").strip()
    sortwell.undo("out.csv", out="back.csv", clean=True, overwrite=True)
    assert Path("back.csv").read_bytes() == Path("in.csv").read_bytes()


def test_a_status_that_could_mean_yes_or_no_is_refused(expenses):
    table = sortwell.fill(expenses()[0], "category").table
    table[310, "sortwell_status"] = "wrong"
    for job in (sortwell.fill, sortwell.train):
        with pytest.raises(SortwellError, match="'wrong', which is no status"):
            job(table, "category")


def test_the_precision_that_is_offered_fills_something(reviews):
    frame = reviews(1200).with_columns(pl.when(pl.int_range(1200) < 1000).then("verdict"))
    result = sortwell.fill(frame, "verdict", precision=0.999)
    offered = result.advice.partition("--precision ")[2].split()[0]
    assert (result.filled, sortwell.fill(frame, "verdict", precision=offered).filled > 0) == (0, True)
