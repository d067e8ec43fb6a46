"""A file under review. Each decision goes to a journal at once, and the filled file is written from that."""

import hashlib
import json
import os
import threading
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from sortwell.errors import SortwellError
from sortwell.model import marks
from sortwell.options import LabelOptions
from sortwell.reviewing.store import EMPTY, GIVEN, OWN, Fills, Store
from sortwell.storage.disk import stamp
from sortwell.tables import Edit, Table, save

_FORMAT, _VERSION = "sortwell journal", 1


def journal_of(out: str) -> Path:
    return Path(f"{out}.journal")


def _digest(path: str) -> str | None:
    if not Path(path).is_file():
        return None
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class FileStore(Store):
    """The journal is JSON Lines: a head, then decisions, and a note before and after each writing of the file."""

    def __init__(self, table: Table, target: str, options: LabelOptions, out: str, overwrite: bool) -> None:
        self._stamp, self.out = stamp(table.name), out
        super().__init__(table, target, options)
        self._given = self.cells.copy(), self.states.copy()
        self._decided: dict[int, str | None] = {}
        self._appending, self._dirty = threading.Lock(), False
        self._written: str | None = None
        """The digest of the file as sortwell left it."""
        if not self._replay() or overwrite:
            self._written = _digest(out)
        self._refuse_edited()

    def _replay(self) -> bool:
        """False if the process died while it wrote the file, which may then be the old one or the new."""
        path = journal_of(self.out)
        head = {"format": _FORMAT, "version": _VERSION, "target": self.target}
        text = path.read_bytes() if path.exists() else b""
        whole, finished = text[: text.rfind(b"\n") + 1], True
        try:
            entries = [json.loads(line) for line in whole.splitlines()]
            if (entries or text) and entries[:1] != [head]:
                raise ValueError
            for entry in entries[1:]:
                finished = entry.get("finished", finished)
                self._written = entry.get("digest", self._written)
                for change in entry.get("changes", ()):
                    if (row := self._find(change)) is not None:
                        self._set(row, change)
        except ValueError, LookupError, TypeError, AttributeError:
            raise SortwellError(
                f"{path} is damaged, or is not this sortwell's journal of {self.target!r}. Choose another --out."
            ) from None
        if not entries:
            self._append(head)
        elif whole != text:  # A line that was cut short was never acknowledged.
            os.truncate(path, len(whole))
        return finished

    def _find(self, change: dict[str, Any]) -> int | None:
        """The row with the same inputs and cell, wherever it has moved. One that has changed is asked about again."""
        inputs, row = np.uint64(int(change["inputs"], 16)), change["row"]
        alike = (
            [row]
            if row < len(self.prints) and self.prints[row] == inputs
            else np.flatnonzero(self.prints == inputs).tolist()
        )
        alike = [each for each in alike if self._given[0][each] == change["was"]]
        return next((each for each in alike if (each in self._decided) == change["again"]), None)

    def _set(self, row: int, change: dict[str, Any]) -> None:
        if "label" in change:
            self._decided[row] = self.cells[row] = change["label"]
            self.states[row] = EMPTY if change["label"] is None else GIVEN
            self.settled.add(row)
        else:
            self.cells[row], self.states[row] = (each[row] for each in self._given)
            self._decided.pop(row, None)
            self.settled.discard(row)
        self._dirty = True

    def _append(self, entry: dict[str, Any]) -> None:
        with self._appending, journal_of(self.out).open("ab") as file:
            end = file.tell()
            try:
                file.write(json.dumps(entry).encode() + b"\n")
                file.flush()
                os.fsync(file.fileno())
            except OSError:
                os.truncate(file.name, end)
                raise

    def _record(self, labels: dict[int, dict[str, Any]], by: str) -> None:
        changes = [
            {
                "row": row,
                "inputs": f"{self.prints[row]:x}",
                "was": self._given[0][row],
                "again": row in self._decided,
                **label,
            }
            for row, label in labels.items()
        ]
        self._append({"by": by, "time": datetime.now(UTC).isoformat(timespec="seconds"), "changes": changes})
        for change in changes:
            self._set(change["row"], change)

    def write(self, rows: list[int], label: str | None, by: str) -> Any:
        before = {row: {"label": self._decided[row]} if row in self._decided else {} for row in rows}
        self._record({row: {"label": label} for row in rows}, by)
        return before, label

    def take_back(self, receipt: Any, by: str) -> None:
        before, label = receipt
        self._record({row: old for row, old in before.items() if self._decided.get(row, ...) == label}, by)

    def fills(self) -> list[Fills]:
        rows = np.flatnonzero(self._given[1] == OWN)
        return [Fills("the fills in this file", rows, [self._given[0][row] or "" for row in rows])] if len(rows) else []

    def undo(self, fills: Fills, by: str) -> int:
        self.write(rows := self.still_own(fills), None, by)
        return len(rows)

    def is_stale(self) -> bool:
        return stamp(self.table.name) != self._stamp

    def _refuse_edited(self) -> None:
        if _digest(self.out) not in (None, self._written):
            raise SortwellError(
                f"{self.out} is not as sortwell left it, and may hold someone's work. Decisions are safe in its "
                "journal. Move it away, or start again with --overwrite."
            )

    def flush(self) -> None:
        if not self._dirty or self.is_stale():
            return
        self._refuse_edited()
        self._dirty, done = False, 0
        decided = pl.DataFrame(list(self._decided.copy().items()), {"row": pl.Int64, "label": pl.String}, orient="row")

        def edit(batch: pl.DataFrame) -> Edit:
            nonlocal done
            if self.is_stale():
                raise SortwellError(f"{self.table.name} changed while it was being read.")
            rows, labels = decided.filter(pl.col("row").is_between(done, done + batch.height - 1)).sort("row")
            rows, done = rows - done, done + batch.height
            change = pl.repeat(False, batch.height, eager=True).scatter(rows, True)
            values = pl.Series(dtype=pl.String).clear(batch.height).scatter(rows, labels)
            # A cleared fill keeps its status, which is how a later fill knows not to write it again.
            status = marks.text_of(batch, marks.STATUS).set(values.is_not_null(), "confirmed")
            added = [status] * (marks.STATUS in batch.columns)
            return Edit(pl.DataFrame(added), self.target, change, values.fill_null(marks.text_of(batch, marks.WAS)))

        self._append({"finished": False})
        try:
            save(self.table, self.out, edit)
            self._written = _digest(self.out)
        except BaseException:
            self._dirty = True
            raise
        finally:
            self._append({"finished": True, "digest": self._written})
