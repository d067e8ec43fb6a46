import gzip
from datetime import date

import openpyxl
import pandas as pd
import polars as pl
import pytest

from sortwell.errors import ColumnError, SortwellError, TableError
from sortwell.tables import Edit, apply_edit, as_text, check_output, open_table, parquet, save

FORMATS = ["csv", "tsv", "csv.gz", "jsonl", "ndjson.gz", "parquet", "xlsx"]


def filling(value):
    def editor(frame):
        texts = pl.Series([value] * frame.height, dtype=pl.String)
        return Edit(texts.to_frame("note"), "kind", frame["kind"].is_null(), texts)

    return editor


def unchanged(frame):
    return Edit(pl.DataFrame())


@pytest.mark.parametrize("out", FORMATS)
@pytest.mark.parametrize("source", FORMATS)
def test_any_format_is_saved_as_any_other(tmp_path, source, out):
    frame = pl.DataFrame({"key": [2**63 - 1, 2], "memo": ['=1, "é"', "tea"], "kind": ["007", None]})
    source, out = tmp_path / f"in.{source}", tmp_path / f"out.{out}"
    save(open_table(frame), source, unchanged)
    save(open_table(source), out, filling("NA"), drop=["note"])
    saved = pl.DataFrame([as_text(column) for column in open_table(out).read()])
    assert saved.rows() == [("9223372036854775807", '=1, "é"', "007"), ("2", "tea", "NA")]
    assert out.read_bytes().startswith(b"\x1f\x8b") == (out.suffix == ".gz")


def test_compressing_keeps_the_dialect(tmp_path):
    (tmp_path / "in.csv").write_bytes(b"memo;kind\r\ntea;\r\n")
    save(open_table(tmp_path / "in.csv"), tmp_path / "out.csv.gz", filling("x"))
    assert gzip.decompress((tmp_path / "out.csv.gz").read_bytes()) == b"memo;kind;note\r\ntea;x;x\r\n"


def test_a_workbook_saved_as_a_workbook_keeps_its_other_sheets(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["notes"])
    sheet = book.create_sheet("Costs")
    sheet.append(["memo", "kind"])
    sheet.append(["tea"])
    book.save(tmp_path / "in.xlsx")
    save(open_table(tmp_path / "in.xlsx", wanted="kind"), tmp_path / "out.xlsx", filling("Food"))
    saved = openpyxl.load_workbook(tmp_path / "out.xlsx")
    assert (saved["Sheet"]["A1"].value, saved["Costs"]["B2"].value) == ("notes", "Food")


def test_pandas_gets_its_index_and_types_back_from_parquet(tmp_path):
    months = pd.period_range("2024-01", periods=2, freq="M")
    frame = pd.DataFrame({"kind": ["a", None], "month": months}, index=pd.Index([5, 9], name="key"))
    frame.to_parquet(tmp_path / "in.parquet")
    save(open_table(tmp_path / "in.parquet"), tmp_path / "out.parquet", filling("b"))
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), frame.assign(kind=["a", "b"], note="b"))


def test_a_failure_leaves_no_file(tmp_path):
    with pytest.raises(ColumnError, match="Int64, which cannot hold 'Food'"):
        save(open_table(pl.DataFrame({"kind": [1, None]})), tmp_path / "out.csv", filling("Food"))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("name", "message"), [("a.xls", r"\.xlsx"), ("a.doc", "extension"), ("no/a.csv", "folder")])
def test_an_impossible_output_is_refused_early(tmp_path, name, message):
    with pytest.raises(SortwellError, match=message):
        check_output(tmp_path / name)


@pytest.mark.parametrize(
    ("dtype", "old", "text", "new"),
    [
        (pl.Int64, 1, "9223372036854775807", 2**63 - 1),
        (pl.Float32, 1.5, "7", 7.0),
        (pl.Boolean, True, "false", False),
        (pl.Date, date(2024, 1, 1), "2024-02-03", date(2024, 2, 3)),
        (pl.Enum(["a", "b"]), "a", "b", "b"),
        (pl.Categorical, "a", "new", "new"),
    ],
)
def test_parquet_keeps_types_names_and_metadata(tmp_path, dtype, old, text, new):
    frame = pl.DataFrame({" tags ": [[1], [2, 3]], "kind": pl.Series([old, None], dtype=dtype)})
    frame.write_parquet(tmp_path / "in.parquet", metadata={"owner": "Ann"})
    save(open_table(tmp_path / "in.parquet"), tmp_path / "out.parquet", filling(text))
    saved = pl.read_parquet(tmp_path / "out.parquet")
    assert saved.drop("note").schema == frame.schema
    assert saved.rows() == [([1], old, text), ([2, 3], new, text)]
    assert pl.read_parquet_metadata(tmp_path / "out.parquet")["owner"] == "Ann"


@pytest.mark.parametrize("dtype", [pl.Null, pl.Float64])
def test_a_wholly_empty_target_becomes_text(dtype):
    frame = pl.DataFrame({"kind": pl.Series([None, None], dtype=dtype)})
    assert apply_edit(frame, filling("Food")(frame))["kind"].to_list() == ["Food", "Food"]


def test_a_target_that_is_empty_in_one_batch_only_keeps_its_type(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "BATCH_ROWS", 1)
    pl.DataFrame({"kind": [None, 1]}).write_parquet(tmp_path / "in.parquet")
    with pytest.raises(ColumnError, match="cannot hold 'Food'"):
        save(open_table(tmp_path / "in.parquet"), tmp_path / "out.parquet", filling("Food"))


def test_json_lines_keep_every_untouched_value_as_it_was_written(tmp_path):
    source, filled, undone = (tmp_path / f"{name}.jsonl" for name in ("in", "filled", "undone"))
    lines = '{"key": 123456789012345678901, "kind": %s, "more": {"kind": [1.50]}%s}\r\n\r\n{"kind":3,"é":"\\u00e9"%s}'
    source.write_bytes((lines % ("null", "", "")).encode())
    assert open_table(source).read().row(0) == ("123456789012345678901", None, '{"kind": [1.5]}', None)
    save(open_table(source), filled, filling("7"))
    assert filled.read_bytes().decode() == lines % ("7", ', "note": "7"', ',"note":"7"')
    emptied = Edit(pl.DataFrame(), "kind", pl.Series([True, False]), pl.Series([None, None], dtype=pl.String))
    save(open_table(filled), undone, lambda _: emptied, drop=["note"])
    assert undone.read_bytes() == source.read_bytes()


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.jsonl", b'{"a": 1}\n\n{"a": \n', "line 3"),
        ("a.jsonl", b"[1]\n", "line 1"),
        ("a.jsonl", b"", "is empty"),
        ("a.parquet", b"memo,kind\nbus,Travel\n", "damaged"),
        ("a.parquet", b"", "damaged"),
        ("a.ods", b"", "not supported"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(TableError, match=message):
        open_table(tmp_path / name).read()


def test_a_pandas_frame_may_mix_types_and_have_any_names():
    frame = pd.DataFrame(
        {
            0: pd.Series([2**63 + 1, "a", None], dtype=object),
            "b": pd.array([2**62 + 1, None, 3], dtype="Int64"),
            "b ": pd.Categorical([7, 7, None]),
            "c": ["x", None, "z"],
        }
    )
    assert open_table(frame).read().to_dict(as_series=False) == {
        "0": ["9223372036854775809", "a", None],
        "b": [2**62 + 1, None, 3],
        "b_2": ["7", "7", None],
        "c": ["x", None, "z"],
    }
