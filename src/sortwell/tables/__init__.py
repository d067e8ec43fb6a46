"""A source becomes a Polars frame, and back."""

from sortwell.options import ReadOptions
from sortwell.tables.edits import apply_edit
from sortwell.tables.kinds import infer_kinds
from sortwell.tables.opening import is_spark, open_table
from sortwell.tables.saving import check_output, save
from sortwell.tables.table import Edit, Editor, Table, split_names
from sortwell.tables.values import Converter, Kind, as_text

__all__ = [
    "Converter",
    "Edit",
    "Editor",
    "Kind",
    "ReadOptions",
    "Table",
    "apply_edit",
    "as_text",
    "check_output",
    "infer_kinds",
    "is_spark",
    "open_table",
    "save",
    "split_names",
]
