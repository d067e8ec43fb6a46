"""Opening a table for review."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from sortwell import storage
from sortwell.api.filling import filled_name, target_for
from sortwell.api.outputs import Out, refuse_inputs
from sortwell.errors import ColumnError, SortwellError
from sortwell.filling import history
from sortwell.model.model import Model
from sortwell.options import FillOptions, ReadOptions, Settings, refuse_unknown
from sortwell.reviewing.desk import Desk
from sortwell.reviewing.journal import FileStore, journal_of
from sortwell.reviewing.store import Store
from sortwell.tables import check_output, open_table


@contextmanager
def review(
    source: Any,
    target: str | None,
    model: Model | None,
    out: Out = None,
    overwrite: bool = False,
    add: bool = False,
    **options: Any,
) -> Iterator[Desk]:
    """With `add`, a file may lack the target column."""
    refuse_unknown(options, ReadOptions, Settings, FillOptions)
    reading = ReadOptions.pick(options)
    settings = Settings.pick({**options, "effort": options.get("effort") or "fast", "embeddings": None})
    with ExitStack() as stack:
        if storage.is_database(source):
            from sortwell.reviewing.database import SqlStore
            from sortwell.tables.sql.table import SqlTable

            if out is not None:
                raise SortwellError("A database is reviewed in place, so --out does not go with a URL.")

            def open_store() -> Store:
                table = SqlTable(source, reading)
                return SqlStore(table, target or target_for(table, None, model), settings)
        else:
            name = _claimed(source, out, stack)

            def open_store() -> Store:
                table = open_table(source, reading, target)
                try:
                    column = target_for(table, target, model)
                except ColumnError as error:
                    if not (add and target) or target.casefold() in map(str.casefold, table.columns):
                        raise ColumnError(f"{error} To start a new column, pass --add.") from None
                    column = target
                history.refuse_other_target(table, column)
                return FileStore(table, column, settings, name, overwrite and not opened)

        opened = False
        desk = Desk(open_store, model, settings, FillOptions.pick(options).precision)
        opened = True
        stack.callback(desk.close)
        yield desk


def _claimed(source: Any, out: Out, stack: ExitStack) -> str:
    """The output's name, held against a second process."""
    from filelock import FileLock, Timeout

    name = os.fspath(out or filled_name(source, "reviewed"))
    if "://" in name:
        raise SortwellError("A review keeps its journal on this machine, so --out must be a path.")
    refuse_inputs(name, "--out", [source])
    check_output(name)
    try:
        stack.enter_context(FileLock(f"{journal_of(name)}.lock", timeout=0, thread_local=False))
    except Timeout:
        raise SortwellError(
            f"Another sortwell is writing {name}. Open its page; several people can share one."
        ) from None
    return name
