"""What a file's extension says of its format."""

import os
from pathlib import PurePath

from sortwell.errors import TableError
from sortwell.storage import Address

_TEXT = {".csv": "csv", ".tsv": "tsv", ".tab": "tsv", ".txt": "txt", ".jsonl": "jsonl", ".ndjson": "jsonl"}
_BINARY = {".parquet": "parquet", ".pq": "parquet", ".xlsx": "xlsx", ".xlsm": "xlsm"}


def is_gzipped(address: Address) -> bool:
    return os.fspath(address).lower().endswith(".gz")


def format_of(address: Address) -> str:
    """One of csv, tsv, txt, jsonl, parquet, xlsx and xlsm."""
    extension = PurePath(os.fspath(address).lower().removesuffix(".gz")).suffix
    known = _TEXT if is_gzipped(address) else _TEXT | _BINARY
    if extension in known:
        return known[extension]
    if extension in (".xls", ".xlsb", ".ods", ".numbers"):
        raise TableError(f"{address}: {extension} workbooks are not supported. Use the format .xlsx or .csv instead.")
    raise TableError(
        f"{address}: the extension does not name a format that sortwell knows. "
        "Use .csv, .tsv, .txt or .jsonl (each also with .gz), .xlsx or .parquet."
    )
