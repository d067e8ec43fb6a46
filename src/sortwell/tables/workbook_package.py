"""A workbook as a zip of XML parts: which part holds what, and a copy with some parts replaced."""

import copy
import io
import posixpath
import re
import zipfile
from collections.abc import Mapping
from typing import BinaryIO, NamedTuple
from urllib.parse import unquote
from xml.etree import ElementTree

from sortwell.tables.workbook_xml import Area, attribute, element, with_attribute


class SheetEntry(NamedTuple):
    name: str
    part: str
    visible: bool
    position: int
    """Among all the workbook's sheets, chart sheets included."""


class ExcelTable(NamedTuple):
    """A range that was formatted as a table, which has a part of its own."""

    xml: str
    area: Area
    has_totals: bool


class Package:
    """The parts of an .xlsx or .xlsm file."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self._zip = zipfile.ZipFile(io.BytesIO(data))
        # Part names ignore letter case, and some Windows programs write them with backslashes.
        self._members = {_key(member.filename): member for member in self._zip.infolist()}
        (self.book,) = self._related("", "officeDocument").values()
        parts = self._related(self.book, "worksheet")
        self.sheets = [
            SheetEntry(sheet.attrib["name"], parts[value], sheet.get("state", "visible") == "visible", position)
            for position, sheet in enumerate(self._tree(self.book).iterfind("{*}sheets/{*}sheet"))
            for key, value in sheet.items()
            if key.endswith("}id") and value in parts
        ]

    def text(self, part: str) -> str:
        return self._bytes(part).decode()

    def _related(self, part: str, kind: str) -> dict[str, str]:
        """The parts of one kind that this part refers to, by the id that it knows them by."""
        folder, name = posixpath.split(part)
        links = posixpath.join(folder, "_rels", f"{name}.rels")
        return {
            link.attrib["Id"]: _key(posixpath.normpath(posixpath.join("/", folder, unquote(link.attrib["Target"]))))
            for link in (self._tree(links) if links in self._members else [])
            if link.attrib["Type"].endswith(f"/{kind}")
        }

    def opening(self, part: str) -> str:
        """The first few elements of a part, without unpacking the rest."""
        with self._zip.open(self._members[part]) as file:
            return file.read(4096).decode(errors="ignore")

    def tables(self, sheet: SheetEntry) -> dict[str, ExcelTable]:
        """The Excel Tables on a sheet, by part."""
        return {
            part: ExcelTable(
                root.string, Area.parse(attribute(root[0], "ref")), attribute(root[0], "totalsRowCount") == "1"
            )
            for part in self._related(sheet.part, "table").values()
            for root in element("table").finditer(self.text(part))
        }

    def has_formulas(self) -> bool:
        return any(re.search(rb"</(?:[\w.-]+:)?f>", self._bytes(sheet.part)) for sheet in self.sheets)

    def copy(self, file: BinaryIO, replaced: Mapping[str, str]) -> None:
        """Write every member again, in order and with the same bytes, except for the parts given."""
        with zipfile.ZipFile(file, "w") as out:
            out.comment = self._zip.comment
            for member in self._zip.infolist():
                text = replaced.get(_key(member.filename))
                content = self._zip.read(member) if text is None else text.encode()
                out.writestr(copy.copy(member), content, compresslevel=3)

    def _bytes(self, part: str) -> bytes:
        return self._zip.read(self._members[part])

    def _tree(self, part: str) -> ElementTree.Element:
        return ElementTree.fromstring(self._bytes(part))


def recalculating(book: str) -> str:
    """The workbook part, asking for formulas to be worked out again on opening. Their stored results stay."""
    if found := element("calcPr").search(book):
        return book.replace(found[0], with_attribute(found[0], "fullCalcOnLoad", 1), 1)
    # The schema fixes the order of elements, and these are the last ones that come before calcPr.
    *_, last = element("(?:sheets|functionGroups|externalReferences|definedNames)").finditer(book)
    return f'{book[: last.end()]}<{last["prefix"]}calcPr fullCalcOnLoad="1"/>{book[last.end() :]}'


def _key(name: str) -> str:
    return name.replace("\\", "/").lstrip("/").lower()
