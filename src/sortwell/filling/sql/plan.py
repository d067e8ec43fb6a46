"""A plan: the cells that a fill would write, and what must still be true of each when it does."""

import io
import json
from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import islice
from typing import Any

import polars as pl

from sortwell import storage
from sortwell.errors import SortwellError
from sortwell.native.hashing import keys_of
from sortwell.tables import as_text
from sortwell.tables.sql.dialects import BATCH_ROWS

_OPENING = b'{"format": "sortwell plan", "version": 1, '
_CHANGES = pl.Schema(
    {
        "row_key": pl.String,
        "old_value": pl.String,
        "new_value": pl.String,
        "confidence": pl.Float64,
        "inputs": pl.UInt64,
    }
)


def fingerprints(frame: pl.DataFrame, columns: Sequence[str]) -> pl.Series:
    """For each row, a number that changes when one of these cells does."""
    cells = pl.DataFrame([as_text(frame[name]).fill_null("\x1e") for name in columns])
    return pl.Series("inputs", keys_of(cells.select(pl.concat_str(pl.all(), separator="\x1f")).to_series().to_list()))


@dataclass(frozen=True)
class Plan:
    database: str
    source: dict[str, Any]
    """The options that open the source again."""
    column: str
    inputs: list[str]
    model: str
    refill: bool
    outcome: dict[str, Any]
    changes: pl.DataFrame

    def save(self, address: storage.Address) -> None:
        """JSON Lines: the plan's facts, then a line for each cell."""
        facts = {each.name: getattr(self, each.name) for each in fields(self)} | {"changes": self.changes.height}
        with storage.writing(address) as file:
            file.write(_OPENING + json.dumps(facts)[1:].encode() + b"\n")
            for some in self.changes.iter_slices(BATCH_ROWS):
                file.write(some.select(_CHANGES.names()).write_ndjson().encode())

    @classmethod
    def load(cls, address: storage.Address) -> Plan:
        if not is_plan(address):
            raise SortwellError(f"{address} is not a plan of this sortwell. Make one with --plan, without --apply.")
        with storage.reading(address) as file:
            try:
                facts = json.loads(file.readline())
                batches = [pl.DataFrame(schema=_CHANGES)]
                while text := b"".join(islice(file, BATCH_ROWS)):
                    batches.append(pl.read_ndjson(io.BytesIO(text), schema=_CHANGES))
                changes = pl.concat(batches)
                if (
                    changes.drop("old_value").drop_nulls()["row_key"].n_unique() != facts["changes"]
                    or len(changes) != facts["changes"]
                ):
                    raise ValueError("it does not have the cells that it counts")
                facts["changes"] = changes
                return cls(**{each.name: facts[each.name] for each in fields(cls)})
            except (ValueError, KeyError, pl.exceptions.PolarsError) as error:
                raise SortwellError(f"{address} is damaged ({error}). Make the plan again.") from error


def is_plan(address: storage.Address) -> bool:
    with storage.reading(address) as file:
        return file.read(len(_OPENING)) == _OPENING
