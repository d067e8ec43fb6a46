"""How figures and cells are written on a page. Templates have each function here as a filter."""

from datetime import datetime, timedelta

_LONGEST_CELL = 90
_EPOCH = datetime(1970, 1, 1)


def percent(share: float, digits: int = 1) -> str:
    """Rounding never turns nearly all into all, or a few into none."""
    step = 10.0**-digits
    if 0 < share * 100 < step:
        return f"<{step:g}%"
    if 100 - step < share * 100 < 100:
        return f">{100 - step:g}%"
    return f"{share:.{0 if share in (0, 1) else digits}%}"


def as_asked(share: float) -> str:
    """A share that someone chose, with the digits that they gave."""
    return f"{share * 100:g}%"


def counted(number: float, one: str = "", many: str = "") -> str:
    """A whole number, and the words that agree with it."""
    return f"{number:,.0f} {one if number == 1 else many or (one and one + 's')}".rstrip()


def shorten(cell: object, most: int = _LONGEST_CELL) -> str:
    text = "" if cell is None else " ".join(str(cell).split())
    return text if len(text) <= most else text[: most - 1].rstrip() + "…"


def amount(value: float, kind: str) -> str:
    """A value of a number column, or of a date column, which holds seconds."""
    if kind == "date":
        return (_EPOCH + timedelta(seconds=value)).date().isoformat()
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def extent(share: float) -> str:
    """A share as a CSS length."""
    return f"{min(max(share, 0), 1):.1%}"
