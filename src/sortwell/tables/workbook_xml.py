"""The small pieces of spreadsheet XML: cell references, attributes, text, and Excel's limits.

The XML is edited as text, because a parser that writes it again renames prefixes and drops unused namespace
declarations, and Excel refuses the result.
"""

import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple, Self

from sortwell.errors import TableError

MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384
MAX_CHARACTERS = 32_767
EXACT_DIGITS = 15

# Characters that XML cannot hold (it turns a carriage return into a line feed) are spelled _xHHHH_, and so is the
# underscore of text that already looks like that.
_SPECIAL = re.compile(r'[&<>"\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})')
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"}


@cache
def letters(column: int) -> str:
    """A for 0, AA for 26."""
    return letters(column // 26 - 1) + chr(65 + column % 26) if column >= 0 else ""


@cache
def column_number(name: str) -> int:
    """0 for A, 26 for AA."""
    return (column_number(name[:-1]) + 1) * 26 + ord(name[-1]) - 65 if name else -1


class Area(NamedTuple):
    """A rectangle of cells, edges included. Columns count from 0, and lines from 1 as the sheet shows them."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def parse(cls, reference: str) -> Self:
        """From `B2`, `B2:D9`, `$B$2:$D$9`, `B:D` or `2:9`."""
        corners = [re.findall(r"([A-Z]*)\$?(\d*)", part.lstrip("$"))[0] for part in reference.upper().split(":")]
        (left, top), (right, bottom) = corners[0], corners[-1]
        return cls(column_number(left or "A"), int(top or 1), column_number(right or "XFD"), int(bottom or MAX_ROWS))

    def __str__(self) -> str:
        return f"{letters(self.left)}{self.top}:{letters(self.right)}{self.bottom}"


@cache
def element(name: str) -> re.Pattern[str]:
    """Matches a whole element of this name, with any prefix, whether it closes itself or not."""
    return re.compile(rf"<(?P<prefix>(?:[\w.-]+:)?){name}(?=[\s/>])[^>]*?(?:/>|>.*?</(?P=prefix){name}\s*>)", re.S)


@cache
def _attribute(name: str) -> re.Pattern[str]:
    return re.compile(rf"""[^>]*?(\s{name}\s*=\s*(?:"([^"]*)"|'([^']*)'))""")


def attribute(xml: str, name: str) -> str:
    """An attribute of the tag that opens this XML, or "" if it has none of that name."""
    found = _attribute(name).match(xml)
    return (found[2] or found[3] or "") if found else ""


def with_attribute(xml: str, name: str, value: object) -> str:
    """The XML with an attribute of its opening tag set, or removed by None."""
    spelled = "" if value is None else f' {name}="{value}"'
    if found := _attribute(name).match(xml):
        return xml[: found.start(1)] + spelled + xml[found.end(1) :]
    end = xml.index(">")
    end -= xml[end - 1] == "/"
    return xml[:end] + spelled + xml[end:]


def escaped(text: str) -> str:
    return _SPECIAL.sub(lambda found: _ENTITIES.get(found[0]) or f"_x{ord(found[0]):04X}_", text)


def check_length(text: str, line: int, column: int) -> None:
    # Excel counts UTF-16 units, of which an emoji takes two.
    if len(text) > MAX_CHARACTERS // 2 and len(text.encode("utf-16-le")) > 2 * MAX_CHARACTERS:
        raise TableError(
            f"The text for cell {letters(column)}{line} is longer than the {MAX_CHARACTERS:,} characters that a "
            "workbook's cell holds. Save the table as .csv or .parquet."
        )


def column_width(name: str, sample: Iterable[object]) -> int:
    """Room for the heading with a filter button, and for the cells within reason."""
    return min(max([10, len(name) + 4, *(len(str(cell)) + 2 for cell in sample)]), 40)
