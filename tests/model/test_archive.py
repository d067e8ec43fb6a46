import io
import json
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sortwell
from sortwell.errors import ModelFileError


def rewritten(model, change):
    model.save("good")
    with zipfile.ZipFile("good") as good, zipfile.ZipFile("changed", "w") as changed:
        for name in good.namelist():
            changed.writestr(name, change(name, good.read(name)))
    return "changed"


def test_a_saved_model_predicts_what_the_live_one_did(expenses):
    frame = expenses()[0].with_columns(
        day=pl.date(2024, 1 + pl.int_range(330) % 12, 5), shop=pl.Series(["north", "south"] * 165)
    )
    live = sortwell.train(frame, "category", out="m.sortwell", stop_words=True, bucket_width="amount=10")
    loaded = sortwell.load("m.sortwell")
    assert {column.kind for column in loaded.columns} == {"text", "number", "date", "category"}
    assert loaded.predict(frame).equals(live.predict(frame))
    assert loaded.to_json() == live.to_json()
    assert {Path(name).suffix for name in zipfile.ZipFile("m.sortwell").namelist()} == {".json", ".npy"}


def test_tells_apart_no_model_and_a_newer_one(model):
    Path("table.csv").write_text("a,b\n")
    with pytest.raises(ModelFileError, match="not a sortwell model"):
        sortwell.load("table.csv")
    newer = rewritten(
        model, lambda name, data: json.dumps(json.loads(data) | {"version": 99}) if "json" in name else data
    )
    with pytest.raises(ModelFileError, match="needs a newer sortwell"):
        sortwell.load(newer)


@pytest.mark.parametrize(
    "spoil",
    [lambda a: a.astype(object), lambda a: a[:-1], lambda a: a + 1000 if a.dtype == np.uint32 else a],
    ids=["pickled", "short", "out of range"],
)
def test_refuses_arrays_that_are_pickled_or_do_not_fit(model, spoil):
    def change(name, data):
        if "json" in name:
            return data
        np.save(file := io.BytesIO(), spoil(np.load(io.BytesIO(data))))
        return file.getvalue()

    with pytest.raises(ModelFileError, match="damaged"):
        sortwell.load(rewritten(model, change))


@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_a_damaged_file_is_refused_or_unharmed(model, where, cut_short):
    model.save("m")
    data = bytearray(Path("m").read_bytes())
    at, row = int(where * len(data)), {"memo": "bus", "amount": 3}
    data[at] ^= 0xFF
    Path("m").write_bytes(data[:at] if cut_short else data)
    try:
        loaded = sortwell.load("m")
    except ModelFileError:
        return
    assert loaded.predict(row).equals(model.predict(row))
