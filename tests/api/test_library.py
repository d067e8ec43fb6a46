from datetime import datetime
from pathlib import Path

import polars as pl
import pytest

import sortwell
from sortwell import SortwellError


def test_read_gives_text_or_typed_columns():
    Path("t.csv").write_text("Sales\n\ncode;price;day\n007;1.234,50 €;31.01.2024\n008;9,00 €;01.02.2024\n")
    assert sortwell.read("t.csv").row(0) == ("007", "1.234,50 €", "31.01.2024")
    assert sortwell.read("t.csv", typed=True).row(0) == ("007", 1234.5, datetime(2024, 1, 31))


def test_predict_matches_columns_by_name_and_passes_others_through(model):
    said = model.predict([{"note": 1, "AMOUNT": "3", "memo": "taxi"}, {"memo": "soup", "AMOUNT": None}], top=2)
    assert said.columns == ["note", "AMOUNT", "memo", "prediction_1", "probability_1", "prediction_2", "probability_2"]
    assert said["prediction_1"].to_list() == ["Travel", "Food"]


def test_one_row_gets_what_it_gets_in_a_batch(expenses, model):
    frame = expenses(labelled=1500, seed=4)[0]
    assert model.predict(frame.row(1200, named=True)).equals(model.predict(frame)[1200])


def test_predict_takes_no_rows(expenses, model):
    assert model.predict(expenses()[0].clear()).shape == (0, 9)


@pytest.mark.parametrize(
    ("row", "top", "message"),
    [
        ({"memo": "bus"}, 3, "no column 'amount'"),
        ({"memo": "bus", "amount": 1, "prediction_1": "mine"}, 3, "already has a column 'prediction_1'"),
        ({"memo": "bus", "amount": 1}, 0, "--top"),
    ],
)
def test_predict_refuses(model, row, top, message):
    with pytest.raises(SortwellError, match=message):
        model.predict(row, top)


def test_predict_replaces_only_its_own_earlier_output(expenses, model):
    expenses()[0].write_csv("in.csv")
    for _ in range(2):
        result = sortwell.predict(model, "in.csv", out="said.csv")
    assert result.rows == 330
    assert result.table["memo"].equals(expenses()[0]["memo"])


def test_evaluate_leaves_out_the_models_own_fills(expenses, model):
    assert sortwell.evaluate(model, sortwell.fill(expenses()[0], model=model).table).rows == 300


def test_a_given_model_takes_no_training_options(expenses, model):
    with pytest.raises(SortwellError, match="--ignore is for training"):
        sortwell.fill(expenses()[0], model=model, ignore="memo")


def test_inspect_counts_what_matters():
    frame = pl.DataFrame(
        {
            "id": [1, 2, 3, 4, 5, 6],
            "item": ["green tea", "green tea", "rye bread", "oat milk", "dark roast", None],
            "price": ["1", "1", "2", "n/a", "4", "5"],
            "kind": ["Drink", "Food", "food", "Food", "TBD", None],
        }
    )
    found = sortwell.inspect(frame, "kind")
    assert [(each["kind"], each["missing"]) for each in found.columns] == [
        ("key", 0),
        ("text", 1),
        ("number", 1),
        ("category", 1),
    ]
    assert (found.rows, found.empty, found.duplicates, found.conflicts) == (6, 1, 1, 1)
    assert found.class_sizes == {"Food": 3, "Drink": 1, "TBD": 1}
    assert "--empty-as" in found.notes[0]
