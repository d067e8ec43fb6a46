import random
import uuid
from datetime import date

import polars as pl
import pytest

from sortwell.tables import ReadOptions, infer_kinds

COLUMNS = {
    "row numbers": ("x", lambda row, _: row + 1, "key"),
    "named ids": ("customerId", lambda row, rng: row * 1000 + rng.randrange(999), "key"),
    "ids through pandas": ("id", lambda row, _: f"{row + 100}.0", "key"),
    "19 digits": ("x", lambda _, rng: rng.randrange(10**18, 9 * 10**18), "key"),
    "uuids": ("x", lambda _, rng: str(uuid.UUID(int=rng.getrandbits(128))), "key"),
    "skus": ("x", lambda row, _: f"AB-{row * 7}", "key"),
    "leading zeros": ("x", lambda row, _: f"{row % 4 * 5:03}", "category"),
    "repeated ids": ("shop_id", lambda row, _: 500 + row // 5, "category"),
    "distinct whole prices": ("price", lambda row, _: 100 + row, "number"),
    "distinct measurements": ("x", lambda _, rng: rng.randrange(10**6), "number"),
    "floats": ("x", lambda row, _: row + 0.5, "number"),
    "money": ("x", lambda row, _: f"€ {row},50", "number"),
    "numbers with gaps": ("x", lambda row, _: ["missing", "?", "3", "4.5", "7"][row % 5], "number"),
    "native dates": ("x", lambda row, _: date(2024, 1, row % 28 + 1), "date"),
    "spelled dates": ("x", lambda row, _: f"{row % 28 + 1}/03/2024", "date"),
    "few values": ("x", lambda row, _: ["red", "dark green"][row % 2], "category"),
    "switches": ("x", lambda row, _: row % 2 == 0, "category"),
    "one-word names": ("x", lambda _, rng: "".join(rng.choices("abcdefgh", k=8)), "text"),
    "chinese titles": ("x", lambda row, _: f"体验{row}巅峰创新概览", "text"),
    "repeated sentences": ("x", lambda row, _: f"please send me my new card {row % 2}", "text"),
    "blanks": ("x", lambda row, _: [None, " "][row % 2], "empty"),
}


@pytest.mark.parametrize("rows", [20, 3000])
@pytest.mark.parametrize("case", COLUMNS)
def test_a_column_has_the_same_kind_typed_or_as_text(case, rows):
    name, cell, kind = COLUMNS[case]
    rng = random.Random(0)
    frame = pl.DataFrame({name: [cell(row, rng) for row in range(rows)]})
    assert infer_kinds(frame, ReadOptions()) == {name: kind}
    assert infer_kinds(frame.cast(pl.String), ReadOptions()) == {name: kind}


def test_a_float_column_is_never_a_key():
    assert infer_kinds(pl.DataFrame({"id": [float(row) for row in range(30)]}), ReadOptions()) == {"id": "number"}


def test_one_cell_among_thousands_of_blanks_is_seen():
    assert infer_kinds(pl.DataFrame({"x": [""] * 4001 + ["2.5"] + [""] * 999}), ReadOptions()) == {"x": "number"}
