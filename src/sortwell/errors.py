"""The errors that mean the user's input is at fault. Each message says what happened and what to do next."""

import difflib
from collections.abc import Sequence


class SortwellError(ValueError):
    """The input cannot be used as it is. Nothing was changed."""


class TableError(SortwellError):
    """A table cannot be read or written, or can be read in more than one way."""


class ColumnError(SortwellError):
    """A column is missing, or is not fit for the part it was given."""


class ModelFileError(SortwellError):
    """A file is not a model, is damaged, or comes from a newer sortwell."""


def choices(wanted: str, known: Sequence[str], most: int = 12) -> str:
    """The end of a "no such name" message: the nearest known name, then the others."""
    folded = {name.casefold(): name for name in known}
    nearest = difflib.get_close_matches(wanted.casefold(), folded, n=1)
    hint = f"Did you mean {folded[nearest[0]]!r}? " if nearest else ""
    more = f" and {len(known) - most} more" if len(known) > most else ""
    return f"{hint}The choices are: {', '.join(known[:most])}{more}."
