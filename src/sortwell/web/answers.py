"""Rows from a request's body, and predictions as JSON."""

import json
from typing import Any

import polars as pl
from starlette.exceptions import HTTPException

from sortwell.model.model import Inputs, Model
from sortwell.tables import Table, open_table

MOST_ROWS, MOST_TOP, _FEW = 10_000, 100, 20


def parsed(body: bytes) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError) as error:
        why = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise HTTPException(400, f"The body is not valid JSON: {why}.") from None


def asked(body: Any, top: int = 3, most: int = MOST_ROWS) -> tuple[list[dict[str, Any]], int]:
    rows, top = (body.get("rows"), body.get("top", top)) if isinstance(body, dict) else (None, top)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise HTTPException(422, 'The body needs "rows": a list of objects, each from column names to values.')
    if type(top) is not int or not 1 <= top <= MOST_TOP:
        raise HTTPException(422, f'"top" takes a whole number from 1 to {MOST_TOP}.')
    if len(rows) > most:
        raise HTTPException(413, f"A request may hold at most {most:,} rows, and this has {len(rows):,}.")
    return rows, top


def table_of(model: Model, rows: list[dict[str, Any]]) -> Table:
    """Only the model's columns, in any letter case. Each must be in every row, and holds a single value."""
    try:
        columns = {name: [row[name] for row in rows] for name in model.kinds}
    except KeyError:
        plain = [{name.strip().casefold(): cell for name, cell in row.items()} for row in rows]
        for at, name in (
            (at, name) for at, row in enumerate(plain) for name in model.kinds if name.casefold() not in row
        ):
            raise HTTPException(422, f"Row {at} lacks the column {name!r}. Send null for an unknown value.") from None
        columns = {
            name: [row.get(name, own[name.casefold()]) for row, own in zip(rows, plain, strict=True)]
            for name in model.kinds
        }
    for name, cells in columns.items():
        if not {dict, list}.isdisjoint(map(type, cells)):
            raise HTTPException(422, f"The column {name!r} holds a list or an object, where a single value belongs.")
    try:
        return open_table(columns)
    except UnicodeError:
        raise HTTPException(422, "A value is not valid Unicode.") from None


def predictions(model: Model, rows: list[dict[str, Any]], top: int) -> list[str]:
    """For each row, a JSON list of its labels and probabilities."""
    if not rows:
        return []
    table = table_of(model, rows)
    found = model.suggest(Inputs(model, table)(table.read()), top).first(min(top, model.classes))
    if len(rows) <= _FEW:
        pairs = zip(found.classes.T.tolist(), found.probabilities.T.tolist(), strict=True)
        return [
            json.dumps([{"label": model.labels[at], "probability": p} for at, p in zip(*row, strict=True)])
            for row in pairs
        ]
    places = [
        pl.DataFrame({"label": model.label_column("label", classes), "probability": chances})
        .to_struct(str(at))
        .struct.json_encode()
        for at, (classes, chances) in enumerate(zip(found.classes, found.probabilities, strict=True))
    ]
    return pl.select("[" + pl.concat_str(places, separator=",") + "]").to_series().to_list()


def as_document(lists: list[str]) -> str:
    return f'{{"predictions":[{",".join(lists)}]}}'
