"""The grammar of delimited text: where records and cells end, and how a cell is quoted."""

import re
from collections import Counter

import polars as pl

from sortwell.errors import TableError

SEPARATORS = (",", ";", "\t", "|")

_QUOTED = r'"[^"]*(?:""[^"]*)*"'
_RECORDS_TO_SEE = 40


class Dialect:
    """Patterns for one separator. Each means the same to Python and to Polars.

    A quote counts only at the start of a cell, so `12" pizza` and `"Big" pizza` are plain text.
    """

    def __init__(self, separator: str) -> None:
        self.separator = separator
        mark = rf"\x{ord(separator):02x}"
        pad = "" if separator == " " else " *"
        rest, plain = rf"[^{mark}\r\n]*", rf'[^"{mark}\r\n]'
        cell = rf"(?:{pad}{_QUOTED}{pad}|{rest})"
        closed = rf'{pad}(?:{_QUOTED}{pad}|"(?:{plain}|"")*"{plain}{rest}|[^ "{mark}\r\n]{rest})?'

        def whole(each: str, end: str = r"[\r\n]*") -> str:
            return rf"^(?:{each})(?:{mark}(?:{each}))*{end}$"

        self._record = rf"{cell}(?:{mark}{cell})*(?:\r\n|\n|\r|$)"
        self._cell = re.compile(f"({cell}){mark}")
        self._quoted = re.compile(f"{pad}({_QUOTED}){pad}")
        self.special = rf'["{mark}\r\n]'
        """A character that cannot stand in a cell without quotes."""
        self.closed = whole(closed)
        """A record in which every opening quote is closed."""
        self.standard = whole(f"{_QUOTED}|{plain}*", r"\r?\n")
        """A record as RFC 4180 has it, which is all that Polars parses reliably."""
        self.blank = whole(r'[\s\x1a]*|"\s*"')
        """A record with nothing in it. DOS programs end a file with Ctrl-Z."""

    def records(self, text: str) -> pl.Series:
        """The records, each with its line end. Joined, they are the text again."""
        records = pl.Series([text]).str.extract_all(self._record)[0]
        assert isinstance(records, pl.Series)
        return records.head(-1) if len(records) and not records[-1] else records

    def standard_records(self, text: str) -> pl.Series | None:
        """As `records`, but far quicker, if each line is a `standard` record."""
        lines: pl.Series = pl.Series([text]).str.split("\n", inclusive=True)[0]
        plain = '"' not in text and text.endswith("\n") and ("\r" not in text or text.count("\r") == text.count("\r\n"))
        return lines if plain or (text and lines.str.contains(self.standard).all()) else None

    def split(self, record: str) -> list[str]:
        """One record's cells as they are written, quotes and all."""
        return self._cell.findall(record.rstrip("\r\n") + self.separator)

    def split_all(self, records: pl.Expr) -> pl.Expr:
        """As `split`, but with a separator after each cell."""
        ended = records.str.strip_chars_end("\r\n") + self.separator
        quotes = records.str.contains('"', literal=True)
        # The pattern costs several times as much as a plain split, so it sees only the records that need it.
        return pl.coalesce(
            pl.when(quotes).then(ended).str.extract_all(self._cell.pattern),
            pl.when(~quotes).then(ended).str.split(self.separator, inclusive=True),
        )

    def cells(self, record: str) -> list[str]:
        """What one record's cells hold."""
        return [
            match[1][1:-1].replace('""', '"') if '"' in cell and (match := self._quoted.fullmatch(cell)) else cell
            for cell in self.split(record)
        ]

    def standardise(self, record: str) -> str:
        return self.separator.join('"' + cell.replace('"', '""') + '"' for cell in self.cells(record)) + "\n"

    def quote(self, texts: pl.Expr, always: pl.Expr | bool) -> pl.Expr:
        quoted = '"' + texts.str.replace_all('"', '""', literal=True) + '"'
        return pl.when(texts.str.contains(self.special) | always).then(quoted).otherwise(texts)


def parse_separator(given: str) -> str:
    separator = "\t" if given.lower() in ("tab", r"\t") else given
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
        raise TableError(f"{given!r} cannot be the separator. Pass one character to --separator, or the word tab.")
    return separator


def detect_separator(start: str, expected: str) -> str:
    """The separator of a file that starts with these whole lines. `expected` is the one that its extension suggests."""
    marks = sorted(SEPARATORS, key=lambda mark: mark != expected)
    samples, widths = {}, {}
    for mark in marks:
        if mark in start:
            dialect = Dialect(mark)
            records = dialect.records(start)
            samples[mark] = records.filter(~records.str.contains(dialect.blank)).head(_RECORDS_TO_SEE).to_list()
            widths[mark] = [len(dialect.split(record)) for record in samples[mark]] or [1]
    usual = {mark: Counter(each).most_common(1)[0][0] for mark, each in widths.items()}
    splitting = [mark for mark, each in widths.items() if each[0] > 1 or usual[mark] > 1]
    if not splitting:
        # A single column, whose commas are part of its text.
        return next((mark for mark in marks if max(widths.get(mark, [1])) == 1), expected)
    even = [mark for mark in splitting if len(set(widths[mark])) == 1]
    if len(even) == 1 or len(splitting) == 1:
        return (even or splitting)[0]

    # CleverCSV takes longer to import than a clean file takes to read, so it only settles real doubts.
    import clevercsv

    found = clevercsv.Detector().detect("".join(samples[splitting[0]]), delimiters=even or splitting)
    return str(found.delimiter) if found and found.delimiter in splitting else (even or splitting)[0]
