"""JSON Lines: one object on each line. Python parses them, since it keeps whole numbers of any size exact."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from sortwell.errors import TableError
from sortwell.limits import MOST_LEVELS, too_deep
from sortwell.options import ReadOptions
from sortwell.storage import Address
from sortwell.tables.header import name_columns
from sortwell.tables.table import Edit, Editor
from sortwell.tables.text_file import TextFile
from sortwell.tables.values import cell_text

BLOCK = 1 << 21
"""Characters read at a time."""

_DECODER = json.JSONDecoder()
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_KEY = re.compile(r'\s*,?\s*("(?:[^"\\]|\\.)*")\s*:\s*')
_LEADING_COMMA = re.compile(r"^\s*,\s*")

_Object = dict[str, Any]


class JsonLines(TextFile):
    """The columns are all keys that occur, in the order in which they first do."""

    def __init__(self, address: Address, options: ReadOptions) -> None:
        super().__init__(address, options)
        self._sorts: dict[str, set[str]] = defaultdict(set)
        """The sorts of value under each key. Any line may bring a new one, so finding them takes a whole pass."""
        for _, objects in self._blocks():
            for each in objects:
                for key, value in each.items():
                    self._sorts[key].add(_sort(value))
        if not self._sorts:
            raise TableError(f"{self.name} is empty. It needs one JSON object on each line.")
        keys = list(self._sorts)
        self.columns = list(name_columns(keys, [True] * len(keys)).values())
        self._keys = dict(zip(self.columns, keys, strict=True))
        self.facts = {"format": "JSON Lines", **self.facts}

    def batches(self) -> Iterator[pl.DataFrame]:
        return (self._frame(objects) for _, objects in self._blocks())

    def _blocks(self) -> Iterator[tuple[list[str], list[_Object]]]:
        """Lines as they are written, and the objects on those that are not blank."""
        with self._text() as file:
            done = 0
            while lines := file.readlines(BLOCK):
                yield lines, [self._parse(line, at) for at, line in enumerate(lines, done + 1) if not line.isspace()]
                done += len(lines)

    def lines(self, rows: int) -> pl.Series:
        filled = [not line.isspace() for lines, _ in self._blocks() for line in lines]
        return pl.Series(filled, dtype=pl.Boolean).arg_true().cast(pl.Int64) + 1

    def _parse(self, line: str, number: int) -> _Object:
        try:
            value = _DECODER.decode(line)
            if len(line) > 2 * MOST_LEVELS and too_deep(value):
                raise RecursionError
        except RecursionError:
            raise TableError(f"{self.name}, line {number}: it is nested over {MOST_LEVELS:,} levels deep.") from None
        except ValueError:
            value = None
        if not isinstance(value, dict):
            raise TableError(
                f"{self.name}, line {number}: {line.strip()[:80]!r} is not a JSON object. "
                "Each line must hold exactly one, with no comma after it."
            )
        return value

    def _frame(self, objects: list[_Object]) -> pl.DataFrame:
        columns = []
        for name, key in self._keys.items():
            dtype = _dtype(self._sorts[key])
            values = [each.get(key) for each in objects]
            try:
                columns.append(pl.Series(name, list(map(cell_text, values)) if dtype == pl.String else values, dtype))
            except UnicodeEncodeError as error:
                raise TableError(f"{self.name} has half a character in {error.object[:80]!r}. Remove it.") from error
        return pl.DataFrame(columns)

    def _rewritten(self, editor: Editor, drop: Sequence[str]) -> Iterator[str]:
        dropped = {self._keys.get(name, name) for name in drop}
        for lines, objects in self._blocks():
            changes = zip(objects, self._changes(editor(self._frame(objects)), len(objects)), strict=True)
            yield "".join(line if line.isspace() else _edit_line(line, *next(changes), dropped) for line in lines)

    def _changes(self, edit: Edit, height: int) -> list[dict[str, str]]:
        """For each row, the JSON text to write under each key."""
        changes: list[dict[str, str]] = [{} for _ in range(height)]
        if edit.target is not None:
            key = self._keys.get(edit.target, edit.target)
            for row, change, value in zip(changes, edit.change, edit.values, strict=True):
                if change or edit.target not in self._keys:
                    row[key] = self._spell(value if change else None, self._sorts.get(key, set()))
        for column in edit.added.fill_nan(None):
            key = self._keys.get(column.name, column.name)
            spelled = {value: self._spell(value, set()) for value in column.unique()}
            for row, value in zip(changes, column.to_list(), strict=True):
                row[key] = spelled[value]
        return changes

    def _spell(self, value: str | float | None, sorts: set[str]) -> str:
        """JSON for a value, of the sort that its neighbours have."""
        if value is None:
            return '""' if "blank" in sorts and "null" not in sorts else "null"
        if isinstance(value, str) and "str" not in sorts:
            numeric = sorts & {"int", "long", "huge", "float"} and _NUMBER.fullmatch(value)
            if numeric or ("bool" in sorts and value in ("true", "false")):
                return value
        return json.dumps(value, ensure_ascii=not self.encoding.startswith("utf"))


def _sort(value: object) -> str:
    if type(value) is int:
        return "int" if abs(value) <= 2**53 else "long" if abs(value) < 2**63 else "huge"
    return "null" if value is None else "blank" if value == "" else type(value).__name__


def _dtype(sorts: set[str]) -> pl.DataType:
    """The type that holds every value exactly."""
    sorts = sorts - {"null"}
    exact = ((pl.Boolean(), {"bool"}), (pl.Int64(), {"int", "long"}), (pl.Float64(), {"int", "float"}))
    return next((dtype for dtype, held in exact if sorts and sorts <= held), pl.String())


def _edit_line(line: str, old: _Object, changes: dict[str, str], dropped: set[str]) -> str:
    """The line with some values replaced, added or left out, and all else spelled as before."""
    comma, colon = (", ", ": ") if '": ' in line else (",", ":")
    start, end = line.index("{") + 1, len(line[: line.rindex("}")].rstrip())
    members = line[start:end]
    if not (dropped.isdisjoint(old) and changes.keys().isdisjoint(old)):
        members, at = "", start
        while match := _KEY.match(line, at, end):
            key, at = json.loads(match[1]), _DECODER.raw_decode(line, match.end())[1]
            if key not in dropped:
                members += match[0] + changes.get(key, line[match.end() : at])
        members = _LEADING_COMMA.sub("", members)
    new = [f"{json.dumps(key)}{colon}{text}" for key, text in changes.items() if key not in old and key not in dropped]
    return line[:start] + comma.join([members, *new] if members else new) + line[end:]
