import csv
import gzip
import io

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sortwell.errors import SortwellError, TableError
from sortwell.tables import Edit, ReadOptions, delimited, open_table

ROWS = [("café au lait", "NA"), ("thé, crème brûlée", "007"), ("bus", None)]
SAME_TABLE = {
    "plain": 'memo,kind\ncafé au lait,NA\n"thé, crème brûlée",007\nbus,\n'.encode(),
    "excel": "\ufeffsep=;\r\nmemo;kind\r\ncafé au lait;NA\r\nthé, crème brûlée;007\r\nbus;\r\n".encode(),
    "windows": "memo;kind\r\ncafé au lait;NA\r\nthé, crème brûlée;007\r\nbus;".encode("cp1252"),
    "utf-16": "\ufeffmemo\tkind\r\ncafé au lait\tNA\r\nthé, crème brûlée\t007\r\nbus\t\r\n".encode("utf-16-be"),
    "old mac": "memo|kind\rcafé au lait|NA\rthé, crème brûlée|007\rbus|\r".encode(),
    "all quoted": '"memo","kind"\n"café au lait","NA"\n"thé, crème brûlée","007"\n"bus",""\n'.encode(),
    "titled": 'Costs,,,\n\n, memo ,kind,\n,café au lait,NA,\n,,,\n,"thé, crème brûlée",007,\n,bus,,\n\n'.encode(),
    "trailing commas": 'memo,kind\ncafé au lait,NA,\n"thé, crème brûlée",007,\nbus,,\n'.encode(),
}


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    path = tmp_path_factory.mktemp("delimited") / "table.csv"

    def open_bytes(data, **options):
        path.write_bytes(data)
        return open_table(path, ReadOptions(**options))

    return open_bytes


def rewritten(table, editor, drop=()):
    file = io.BytesIO()
    table.rewrite(file, editor, drop)
    return file.getvalue()


def filling(value, target="kind"):
    def editor(frame):
        empty = frame.get_column(target, default=pl.Series([None] * frame.height)).is_null()
        added = pl.select(score=pl.when(empty).then(0.5))
        return Edit(added, target, empty, pl.Series([value] * frame.height, dtype=pl.String))

    return editor


def emptying(frame):
    return Edit(pl.DataFrame(), "kind", frame["score"].is_not_null(), pl.Series([None] * frame.height, dtype=pl.String))


@pytest.mark.parametrize("value", ["Travel", 'a,b;c|d\t"e"\n'])
@pytest.mark.parametrize("case", SAME_TABLE)
def test_every_dialect_reads_alike_and_an_undone_edit_leaves_no_trace(opened, case, value):
    table = opened(SAME_TABLE[case])
    assert (table.columns, table.read().rows()) == (["memo", "kind"], ROWS)
    filled = opened(rewritten(table, filling(value)))
    assert filled.read()["kind"].to_list() == ["NA", "007", value]
    assert rewritten(filled, emptying, drop=["score"]) == SAME_TABLE[case]


@pytest.mark.parametrize(
    ("data", "rows"),
    [
        (b'a,b\n12" pizza,x\n9" pie,y\n"Big" bun,z\n', [('12" pizza', "x"), ('9" pie', "y"), ('"Big" bun', "z")]),
        (b"a,b\np\nq,x\nr,x,,\ns,\n", [("p", None), ("q", "x"), ("r", "x"), ("s", None)]),
        (b'a, b\np, "x, y"\n', [("p", "x, y")]),
        (b"a\nhello\nyes, please\n\nbye\n", [("hello",), ("yes, please",), ("bye",)]),
        (b"a;b\n1,5;2,5\n3,5;4,5\n", [("1,5", "2,5"), ("3,5", "4,5")]),
        (b"a, kg;b\n1,5;x\n3,5;y\n", [("1,5", "x"), ("3,5", "y")]),
        (b"a,b\n", []),
    ],
)
def test_rows_that_can_be_read_one_way_only_are_accepted(opened, data, rows):
    assert opened(data).read().rows() == rows


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b'a,b\n"p\nq",x\nbus, red,y\nr,z\n', "line 4: 3 cells under 2"),
        (b"a,b\np,x\nq,\nbus,red,\nr,y\n", "line 4: 3 cells under 2"),
        (b'a,b\np,x\n"q,y\nr,z\n', "line 3: a quote"),
        (b'a,b\n"p,x\n"q",y\n', "line 2: a quote"),
        (b"", "is empty"),
        (b"\n,,\n", "is empty"),
        (bytes(range(256)), "does not hold text"),
        (gzip.compress(b"a,b\n" * 99)[:-9], "damaged"),
    ],
)
def test_a_file_that_cannot_be_read_safely_is_refused(opened, data, message):
    with pytest.raises(TableError, match=message):
        opened(data).read()


def test_a_missing_file_and_a_wrong_option_are_named(opened, tmp_path):
    with pytest.raises(SortwellError, match=r"nothing\.csv"):
        open_table(tmp_path / "nothing.csv")
    for options in ({"encoding": "klingon"}, {"encoding": "utf-8"}, {"separator": "ab"}):
        with pytest.raises(TableError, match=f"--{next(iter(options))}"):
            opened(SAME_TABLE["windows"], **options).read()


def test_the_first_accent_and_the_first_unnamed_cell_may_come_late(opened):
    table = opened(("a,b,\n" + "tea,x,\n" * 40_000 + "crème brûlée,y,note\n").encode("cp1252"))
    assert table.read().row(-1, named=True) == {"a": "crème brûlée", "b": "y", "column_3": "note"}


def test_a_new_target_comes_before_the_added_numbers_which_follow_the_decimal_mark(opened):
    assert (
        rewritten(opened(b"memo;cost\nbus;2,5\n"), filling("Travel")) == b"memo;cost;kind;score\nbus;2,5;Travel;0,5\n"
    )


def test_an_added_column_replaces_its_namesake(opened):
    assert rewritten(opened(b"score,kind\n9,\n"), filling("x")) == b"score,kind\n0.5,x\n"


def test_a_value_that_the_encoding_cannot_hold_is_an_error(opened):
    with pytest.raises(TableError, match="cp1252, which cannot hold '🚌'"):
        rewritten(opened(SAME_TABLE["windows"]), filling("🚌"))


@given(
    rows=st.lists(st.tuples(*[st.text('ab é",;\r\n', max_size=6)] * 2), max_size=12),
    separator=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    block=st.integers(1, 60),
)
def test_only_edited_cells_change_wherever_the_blocks_end(opened, rows, separator, quoting, block):
    rows = [(f"x{memo}", kind) for memo, kind in rows]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([("memo", "kind"), *rows])
    data, options = text.getvalue().encode(), {"encoding": "utf-8", "separator": separator}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK", block)
        table = opened(data, **options)
        assert table.read().rows() == [(memo, kind or None) for memo, kind in rows]
        filled = opened(rewritten(table, filling("new")), **options)
        assert filled.read().drop("score").rows() == [(memo, kind or "new") for memo, kind in rows]
        assert rewritten(filled, emptying, drop=["score"]) == data


@pytest.mark.parametrize("block", [10, delimited.BLOCK])
def test_a_row_of_totals_is_not_data_and_is_written_back_as_it_was(opened, monkeypatch, block):
    monkeypatch.setattr(delimited, "BLOCK", block)
    table = opened(b"memo;cost\nTotal;1.000,50\nbus;2,25\ntea;3\nSumme;1.005,75\n" + b"\n" * 30)
    assert table.read()["memo"].to_list() == ["Total", "bus", "tea"]
    assert table.facts["left out"] == "the last row (totals)"
    written = rewritten(table, lambda batch: Edit(pl.DataFrame({"new": ["x"] * batch.height}, {"new": pl.String})))
    assert written.rstrip().endswith(b"tea;3;x\nSumme;1.005,75")


def test_a_last_row_that_adds_nothing_up_is_data(opened):
    assert opened(b"firm,cost\nShell,40\nEsso,30\nTotal,55\n").read().height == 3
