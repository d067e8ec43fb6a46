"""Finding similar rows."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from sortwell import storage
from sortwell.api.outputs import Out, check_out, check_table_out, refuse_twins, write_table
from sortwell.errors import ColumnError, SortwellError
from sortwell.features import language
from sortwell.features.columns import cells_of
from sortwell.features.embeddings import DEFAULT_ENCODER, Embedded
from sortwell.features.nearest import Nearest
from sortwell.features.terms import Lexicon
from sortwell.features.text import TextEncoder
from sortwell.model import archive, marks
from sortwell.model.examples import kinds_of, resolve
from sortwell.native import Matrix
from sortwell.options import ReadOptions, Settings, refuse_unknown
from sortwell.recommending.similar import Index
from sortwell.result import Result, hidden
from sortwell.tables import Converter, open_table
from sortwell.tables.strict import Rows

_KIND = "index"
_STORED = {each.__name__: each for each in (Embedded, Index, Lexicon, Matrix, Nearest, TextEncoder)}


@dataclass
class Similar(Result):
    rows: int
    columns: list[str]
    matches: list[dict[str, Any]]
    """Of `to` or `text`."""
    out: str | None
    table: pl.DataFrame = hidden()
    index: Index = hidden()
    """Pass it as `index`, with no source, to look up more."""


def similar(
    source: Any = None,
    columns: str | Iterable[str] = (),
    key: str | None = None,
    *,
    to: object = None,
    text: str | None = None,
    top: int = 5,
    index: Index | storage.Address | None = None,
    embeddings: Any = None,
    out: Out = None,
    overwrite: bool = False,
    kind: Any = None,
    language: str | None = None,
    stop_words: bool = False,
    **options: Any,
) -> Similar:
    """The rows most like the one whose key is `to`, or like a `text`; without either, those of every row.

    `embeddings` is True or names an encoder. An `index` file is made when it is missing or its table has changed.
    """
    refuse_unknown(options, ReadOptions)
    if top < 1 or (to is not None and text is not None):
        raise SortwellError("Pass one of --to and --text, and a --top from 1 up.")
    refuse_twins({"--out": out, "--index": index})
    check_table_out(out, [source, index], overwrite)
    encoder = DEFAULT_ENCODER if embeddings in (True, "default") else embeddings or None
    asked = columns if isinstance(columns, str) else tuple(columns)
    settings = Settings(columns=asked, kind=kind, language=language, stop_words=stop_words, embeddings=encoder)  # type: ignore[arg-type]
    found = index if isinstance(index, Index) else _index(source, key, settings, ReadOptions(**options), index, out)
    if text is not None:
        table = found.like_text(text, top)
    elif to is not None:
        table = found.like_key(str(to), top)
    else:
        only_index = out is None and isinstance(index, str | os.PathLike) and source is not None
        table = found.like_rows(np.arange(0 if only_index else len(found.keys)), top)
    matches = [] if to is None and text is None else Index.matches(table)
    return Similar(len(found.keys), found.columns, matches, write_table(table, out), table, found)


def _index(source: Any, key: str | None, settings: Settings, reading: ReadOptions, saved: Out, out: Out) -> Index:
    if source is None:
        if saved is None:
            raise SortwellError("Name a table, or an --index that exists.")
        return archive.load(saved, _STORED, _KIND)  # type: ignore[no-any-return]
    rows, digest = None, hashlib.sha256(repr((key, settings, reading)).encode())
    if saved is not None:
        check_out(saved, "--index", [source, out], False, lambda old: archive.holds(old, _KIND))
        if isinstance(source, str | os.PathLike) and not storage.is_database(source):
            with storage.reading(source) as file:
                hashlib.file_digest(file, lambda: digest)  # type: ignore[call-overload]
        else:
            rows = Rows(open_table(source, reading))
            digest.update(pl.DataFrame([rows.texts(name) for name in rows.table.columns]).write_csv().encode())
        if storage.has_content(saved) and (old := archive.load(saved, _STORED, _KIND)).source == digest.hexdigest():
            return old  # type: ignore[no-any-return]
    made = _build(rows or Rows(open_table(source, reading, key)), key, settings, digest.hexdigest())
    if saved is not None:
        archive.save(made, saved, _KIND)
    return made


def _build(rows: Rows, key: str | None, settings: Settings, digest: str) -> Index:
    table, settings = rows.table, resolve(rows.table, settings)
    if settings.language:
        language.check(settings.language)
    kinds = kinds_of(table, rows.frame.select(*dict.fromkeys(settings.columns or table.columns)), settings)
    if not settings.columns:
        kinds = {name: kind for name, kind in kinds.items() if kind == "text" and not marks.is_mark(name)}
    if not kinds or rows.frame.is_empty():
        raise ColumnError(f"{table.name} has no text to compare. Name the columns with --columns.")
    measured = {name: kind for name, kind in kinds.items() if kind in ("number", "date")}
    numbers = {name: cells_of(cells) for name, cells in Converter(measured, table.options)(rows.frame).items()}
    worded = [rows.texts(name) for name in sorted(kinds) if name not in measured]
    texts = (
        pl.select(pl.concat_str(worded, separator=" . ", ignore_nulls=True)).to_series().to_list()
        if worded
        else [""] * rows.frame.height
    )
    keys = rows.texts(key) if key else pl.int_range(rows.frame.height, eager=True).cast(pl.String)
    return Index.build(keys, texts, numbers, kinds, settings, digest)
