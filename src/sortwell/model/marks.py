"""The columns in which a filled file records what the model did, so that it never learns from its own fills."""

import polars as pl

from sortwell.errors import ColumnError
from sortwell.tables import as_text

PREFIX = "sortwell_"
STATUS = "sortwell_status"
CONFIDENCE = "sortwell_confidence"
SUGGESTIONS = ("sortwell_suggestion_1", "sortwell_suggestion_2", "sortwell_suggestion_3")
WAS = "sortwell_was"
"""What a filled cell held, where that was a placeholder or spaces. Only files that need it have this column."""
REJECTED = "sortwell_rejected"
"""The fills of a cell that were undone or cleared. Only files that need it have this column."""
ALL = STATUS, CONFIDENCE, *SUGGESTIONS, WAS, REJECTED
_STATUSES = ["given", "filled", "confirmed", "unsure", "no_evidence", ""]


def is_mark(name: str) -> bool:
    return name.lower().startswith(PREFIX)


def text_of(frame: pl.DataFrame, name: str) -> pl.Series:
    """A column as text, all null if the frame lacks it."""
    if name in frame.columns:
        return as_text(frame.get_column(name))
    return pl.Series(name, dtype=pl.String).clear(frame.height)


def status_of(frame: pl.DataFrame) -> pl.Series:
    """The status as a person may have typed it, made plain. Any other word could mean yes or no, and is refused."""
    status = text_of(frame, STATUS).fill_null("").str.strip_chars().str.to_lowercase()
    if len(others := status.filter(~status.is_in(_STATUSES))):
        raise ColumnError(
            f"Column {STATUS!r} holds {others[0]!r}, which is no status. To accept a filled value, type 'confirmed'. "
            "To reject one, leave the status at 'filled', and clear or change the value itself."
        )
    return status


def own_fills(frame: pl.DataFrame, target: str) -> pl.Series:
    """The rows whose label the model wrote, and no person has confirmed or changed."""
    if STATUS not in frame.columns:
        return pl.repeat(False, frame.height, eager=True)
    unchanged = text_of(frame, target).str.strip_chars() == text_of(frame, SUGGESTIONS[0]).str.strip_chars()
    return (status_of(frame) == "filled") & unchanged.fill_null(False)
