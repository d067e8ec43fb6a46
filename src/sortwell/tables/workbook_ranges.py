"""What has to follow when a table gains or loses columns: widths, the used range, filters and Excel Tables."""

import re
from collections.abc import Mapping, Sequence

from sortwell.tables.workbook_xml import Area, attribute, element, escaped, letters, with_attribute


def with_widths(head: str, prefix: str, widths: Mapping[int, int | None]) -> str:
    """The top of a sheet with these columns shown at these widths. None gives a column the default width again."""
    entries = [found[0] for found in element("col").finditer(head)]
    for column, width in widths.items():
        number = column + 1
        own = f'<{prefix}col min="{number}" max="{number}"/>'
        for entry in list(entries):
            first, last = int(attribute(entry, "min")), int(attribute(entry, "max"))
            if first <= number <= last:
                entries.remove(entry)
                entries += [
                    _spanning(entry, *span) for span in [(first, column), (number + 1, last)] if span[0] <= span[1]
                ]
                own = _spanning(entry, number, number)
        if width is not None:
            for name, value in [("width", width), ("customWidth", 1), ("hidden", None)]:
                own = with_attribute(own, name, value)
        if width is not None or attribute(own, "style").lstrip("0"):
            entries.append(own)
    entries.sort(key=lambda entry: int(attribute(entry, "min")))
    before, opening, rest = element("cols").sub("", head).rpartition(f"<{prefix}sheetData")
    return before + (f"<{prefix}cols>{''.join(entries)}</{prefix}cols>" if entries else "") + opening + rest


def _spanning(entry: str, first: int, last: int) -> str:
    return with_attribute(with_attribute(entry, "min", first), "max", last)


def with_dimension(head: str, written: Area, gone: Sequence[int]) -> str:
    """The top of a sheet with its used range covering what was written, and not ending in columns that are gone."""

    def covering(found: re.Match[str]) -> str:
        old = Area.parse(attribute(found[0], "ref"))
        right = max(old.right, written.right)
        while right in gone and right > old.left:
            right -= 1
        new = Area(min(old.left, written.left), min(old.top, written.top), right, max(old.bottom, written.bottom))
        return with_attribute(found[0], "ref", new)

    return element("dimension").sub(covering, head)


def filtered(tail: str) -> Area | None:
    """The range of a sheet's filter."""
    found = element("autoFilter").search(tail)
    return Area.parse(reference) if found and (reference := attribute(found[0], "ref")) else None


def resized(xml: str, old: Area, right: int) -> str:
    """A sheet's tail or an Excel Table, with the filter and sort that covered `old` now ending at column `right`."""

    def moved(found: re.Match[str]) -> str:
        area = Area.parse(attribute(found[0], "ref") or "A1")
        within = area.right == old.right and old.top <= area.top <= old.bottom
        return with_attribute(found[0], "ref", area._replace(right=right)) if within else found[0]

    def sort(found: re.Match[str]) -> str:
        keys = [Area.parse(attribute(key[0], "ref")) for key in element("sortCondition").finditer(found[0])]
        return "" if any(right < key.left <= old.right for key in keys) else moved(found)

    def criterion(found: re.Match[str]) -> str:
        return "" if old.left + int(attribute(found[0], "colId")) > right else found[0]

    for name, change in [("table", moved), ("autoFilter", moved), ("sortState", sort), ("filterColumn", criterion)]:
        xml = element(name).sub(change, xml)
    return xml


def with_table_columns(table: str, kept: int, added: Sequence[str]) -> str:
    """An Excel Table with its first `kept` columns and then these. Excel wants each name to equal its heading."""
    listed = next(element("tableColumns").finditer(table))
    prefix = listed["prefix"]
    entries = [found[0] for found in element("tableColumn").finditer(listed[0])]
    free = max(int(attribute(entry, "id")) for entry in entries) + 1
    names = [escaped(name).replace("\n", "_x000a_") for name in added]
    entries[kept:] = [f'<{prefix}tableColumn id="{free + at}" name="{name}"/>' for at, name in enumerate(names)]
    return table.replace(
        listed[0], f'<{prefix}tableColumns count="{len(entries)}">{"".join(entries)}</{prefix}tableColumns>'
    )


def with_filter_name(book: str, sheet: int, right: int) -> str:
    """The workbook part with a sheet's filter ending at this column. LibreOffice takes the range from here."""

    def moved(found: re.Match[str]) -> str:
        if attribute(found[0], "name") == "_xlnm._FilterDatabase" and attribute(found[0], "localSheetId") == str(sheet):
            return re.sub(r"(?<=:\$)[A-Z]+(?=(\$\d+)?<)", letters(right), found[0])
        return found[0]

    return element("definedName").sub(moved, book)
