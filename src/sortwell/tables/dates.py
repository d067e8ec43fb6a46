"""Dates as people write them. A time keeps its clock reading and loses its zone, so that no date changes its day."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime

import polars as pl

ORDERS = ("dmy", "mdy", "ymd")

# English, German, French, Spanish, Italian, Portuguese, Dutch and the Nordic languages.
_MONTH_NAMES = (
    "january januar jänner janvier enero gennaio janeiro januari",
    "february februar février fevrier febrero febbraio fevereiro februari",
    "march märz mrz mars marzo março maart mrt marts",
    "april avril abril aprile",
    "may mai mayo maggio maio mei maj",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août aout agosto augustus augusti",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre decembre diciembre dicembre dezembro desember",
)
_MONTHS = {
    name[:length]: number
    for number, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in (3, 4, len(name))
}
_TIME = re.compile(
    r"(?:t|,?\s+(?:at\s+)?)(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?\s*(?:([ap])\.?m\.?)?"
    r"\s*(?:z|[a-z]{2,4}t|utc)?\s*(?:[-+]\d\d?:?(?:\d\d)?)?$"
)
_PLAIN_TIME = (
    r"^(?P<day>[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4})[ T](?P<hour>[01]?[0-9]|2[0-3]):(?P<minute>[0-5][0-9])"
    r"(?::(?P<second>[0-5][0-9])(?:\.(?P<fraction>[0-9]{1,6}))?)?(?:Z|[-+][01][0-9](?::?[0-5][0-9])?)?$"
)
_FILLER = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+|(?<=\d)(?:st|nd|rd|th|er)\b|\b(?:of|de)\b")
_PART = r"([0-9]{1,4}|[^\W\d_]{3,10})"
_DATE = re.compile(rf"{_PART}([-/.,\s年]+){_PART}(?:[-/.,\s月]+{_PART})?[.日]?")


def readings(text: str) -> dict[str, datetime]:
    """What a trimmed text means under each order of day, month and year that can read it.

    >>> {order: f"{when:%d %b %Y}" for order, when in readings("01/02/2024").items()}
    {'dmy': '01 Feb 2024', 'mdy': '02 Jan 2024'}
    """
    if text[:4].isdigit():
        with suppress(ValueError):
            return dict.fromkeys(ORDERS, datetime.fromisoformat(text).replace(tzinfo=None))
    if len(text) > 60:
        return {}
    text, clock = _split_time(text.lower())
    match = _DATE.fullmatch(_FILLER.sub("", text))
    if not match:
        return {}
    first, mark, second, third = match.groups()
    if third is None:
        # A month alone: "March 2024", "2024-03" or "03/2024", but not the number 2024.03.
        year, month = sorted((first, second), key=lambda part: not (part.isdigit() and len(part) == 4))
        plausible = len(year) == 4 and (month.isalpha() or (len(month) == 2 and mark in "-/"))
        when = _moment(year, month, "1", clock) if plausible else None
        return dict.fromkeys(ORDERS, when) if when else {}
    found = {
        "dmy": _moment(third, second, first, clock),
        # Nobody who puts the month first writes it with points.
        "mdy": _moment(third, first, second, clock) if first.isalpha() or mark != "." else None,
        "ymd": _moment(first, second, third, clock) if len(first) == 4 or second.isdigit() else None,
    }
    valid = {order: when for order, when in found.items() if when}
    if valid and (len(first) == 4 or not (first + second).isdigit()):
        # Such a date is plain in any column, and says nothing of how the other dates are written.
        return dict.fromkeys(ORDERS, next(iter(valid.values())))
    return valid


def without_clock(texts: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Each text less any plainly written time of day at its end, and that time as a duration."""
    parts = texts.str.extract_groups(_PLAIN_TIME).struct.unnest()
    hours, minutes, seconds = (pl.col(name).cast(pl.Int64).fill_null(0) for name in ("hour", "minute", "second"))
    fraction = pl.col("fraction").str.pad_end(6, "0").cast(pl.Int64).fill_null(0)
    clock = (((hours * 60 + minutes) * 60 + seconds) * 1_000_000 + fraction).cast(pl.Duration("us"))
    return parts["day"].fill_null(texts).rename(texts.name), parts.select(clock).to_series()


def likely(orders: list[str], found: Iterable[Mapping[str, datetime]], decimal_comma: bool) -> list[str]:
    """Of the orders that all fit a column's dates, those that people would really have meant."""
    if "ymd" in orders:
        # A year of two digits rarely comes first. Where it does, days taken for years scatter over decades.
        dates = [each for each in found if len(set(each.values())) > 1 and all(order in each for order in orders)]
        years = {order: [each[order].year for each in dates] for order in orders}
        span = {order: max(each, default=0) - min(each, default=0) for order, each in years.items()}
        orders = [order for order in orders if order != "ymd"]
        if all(span[order] > 15 + span["ymd"] for order in orders):
            return ["ymd"]
    return ["dmy"] if decimal_comma and "dmy" in orders else orders


def _split_time(text: str) -> tuple[str, tuple[int, int, int, int]]:
    match = _TIME.search(text)
    if not match:
        return text, (0, 0, 0, 0)
    hour, minute, second, fraction, half = match.groups("")
    hours = int(hour) % 12 + 12 * (half == "p") if half else int(hour)
    return text[: match.start()], (hours, int(minute), int(second or 0), int(fraction[:6].ljust(6, "0")))


def _moment(year: str, month: str, day: str, clock: tuple[int, int, int, int]) -> datetime | None:
    if len(year) not in (2, 4) or len(day) > 2:
        return None
    try:
        number = int(year) if len(year) == 4 else int(year) + (2000 if int(year) < 69 else 1900)
        when = datetime(number, _MONTHS.get(month) or int(month), int(day), *clock)
    except ValueError:
        return None
    return when if 1600 <= number <= 2400 else None
