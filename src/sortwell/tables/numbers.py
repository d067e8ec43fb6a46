"""Numbers as people write them."""

import re
import unicodedata

_PLACEHOLDERS = frozenset(
    {"", "na", "n/a", "n.a", "#n/a", "nan", "null", "none", "nil", "missing", "unknown", "tbd", "tbc", "\\n", "nat"}
)
_CODES = (
    "USD|EUR|GBP|JPY|CNY|RMB|CHF|CAD|AUD|NZD|SEK|NOK|DKK|ISK|PLN|CZK|HUF|RON|RUB|UAH|TRY|INR|BRL|MXN|ARS|CLP|COP|ZAR"
    "|NGN|KES|AED|SAR|ILS|SGD|HKD|TWD|KRW|THB|IDR|MYR|PHP|VND|[Kk]r|Rs|Rp|S?Fr|Ft|zł|Kč|lei|руб|元|円|원"
)
_CURRENCY = rf"(?:[A-Z]{{0,2}}\$|[£¥¢฿\u20a0-\u20c0]|(?:{_CODES})\.?)"
_MINUS = "-−–"
_NUMBER = re.compile(
    rf"""(?P<open>\()? \s* (?P<sign>[{_MINUS}+])? \s* (?:{_CURRENCY} \s* (?P<inner>[{_MINUS}(])? \s*)?
    (?P<digits>[.,]?[0-9](?:[0-9.,'’\s]*[0-9])?) (?P<power>[eE][-+]?[0-9]+)? (?:[.,:]-|\.)?
    \s* (?:%|{_CURRENCY})? (?P<after>[{_MINUS}])? \s* (?P<close>\))? (?:\s*{_CURRENCY})?""",
    re.VERBOSE,
)
_DIGITS = {
    # Groups of two come before the last group of three in India.
    mark: re.compile(
        rf"([0-9]*|[1-9][0-9]{{0,2}}(?:(?:[{group}'’\s][0-9]{{3}})+|(?:[{group}][0-9]{{2}})+[{group}][0-9]{{3}}))"
        rf"(?:[{mark}]([0-9]+))?"
    )
    for mark, group in (".,", ",.")
}
_NOT_A_DIGIT = re.compile(r"\D")


def is_placeholder(text: str) -> bool:
    """Whether this stands for a missing value in a column of numbers or dates."""
    return text.strip(" -–—?.*_").lower() in _PLACEHOLDERS


def readings(text: str) -> dict[str, float]:
    """What a trimmed text means under each decimal mark that can read it. A percent sign is a unit: "12%" is 12.

    >>> readings("(€1.234,50)"), readings("1,234")
    ({',': -1234.5}, {'.': 1234.0, ',': 1.234})
    """
    match = _NUMBER.fullmatch(text if text.isascii() else unicodedata.normalize("NFKC", text))
    if not match:
        return {}
    opened, sign, inner, digits, power, after, closed = match.groups()
    if bool(opened or inner == "(") != bool(closed):
        return {}
    minus = "-" if closed or inner or after or (sign and sign != "+") else ""
    found = {}
    for mark, pattern in _DIGITS.items():
        if parts := pattern.fullmatch(digits):
            whole = parts[1] if parts[1].isdigit() else _NOT_A_DIGIT.sub("", parts[1])
            found[mark] = float(f"{minus}{whole}.{parts[2] or 0}{power or ''}")
    return found
