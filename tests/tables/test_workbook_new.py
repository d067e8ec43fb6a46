import datetime as dt
import io
from decimal import Decimal

import openpyxl
import polars as pl
import pytest

from sortwell.errors import TableError
from sortwell.tables import workbook_new
from sortwell.tables.workbook_new import write_new_workbook


def written(*batches):
    file = io.BytesIO()
    write_new_workbook(file, map(pl.DataFrame, batches))
    return openpyxl.load_workbook(file).active


def test_batches_follow_one_bold_frozen_header():
    sheet = written({"item": ["bus"], "price": [2.5]}, {"item": ["tea"], "price": [None]})
    assert list(sheet.values) == [("item", "price"), ("bus", 2.5), ("tea", None)]
    assert (sheet["A1"].font.bold, sheet.freeze_panes) == (True, "A2")


def test_text_stays_text():
    texts = ["=1+1", "{=A1}", "https://example.com", "007", "1e5", "<r>a & b</r>"]
    cells = written({"text": texts})["A"][1:]
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in cells] == [(text, "s", None) for text in texts]


@pytest.mark.parametrize(
    ("value", "stored"),
    [
        (10**15 - 1, 10**15 - 1),
        (10**18 + 1, "1000000000000000001"),
        (Decimal("1.25"), 1.25),
        (True, True),
        (float("nan"), None),
        (float("inf"), "inf"),
        (dt.date(2024, 2, 1), dt.datetime(2024, 2, 1)),
        (dt.date(1850, 2, 1), "1850-02-01"),
        (dt.datetime(2024, 2, 1, 9, tzinfo=dt.UTC), "2024-02-01 09:00:00+00:00"),
        (["a", "b"], '["a", "b"]'),
    ],
)
def test_a_value_that_excel_would_spoil_is_written_as_text(value, stored):
    assert written({"value": [value]})["A2"].value == stored


def test_too_much_for_a_sheet_is_an_error(monkeypatch):
    with pytest.raises(TableError, match="cell A2 is longer"):
        written({"text": ["😀" * 20_000]})
    monkeypatch.setattr(workbook_new, "MAX_ROWS", 3)
    assert written({"n": [1]}, {"n": [2]}).max_row == 3
    with pytest.raises(TableError, match="at most 3 rows"):
        written({"n": [1]}, {"n": [2, 3]})
