import datetime as dt
import re
import zipfile

import openpyxl
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.utils.escape import unescape

from sortwell.errors import TableError
from sortwell.options import ReadOptions
from sortwell.tables import workbook
from sortwell.tables.table import Edit
from sortwell.tables.values import Converter
from sortwell.tables.workbook import Workbook

ROWS = [["item", "kind", "price"], ["bus", "Travel", 2], ["bagel", None, 3.5], ["train", None, 20]]
SHEET = "xl/worksheets/sheet1.xml"


@pytest.fixture(scope="module")
def make(tmp_path_factory):
    """Saves rows as the sheet "Data", after `more(book, sheet)` has added what it likes."""

    def make(rows=ROWS, more=None, at=(0, 0), before=None):
        path = tmp_path_factory.mktemp("book") / "book.xlsx"
        options = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
        with xlsxwriter.Workbook(path, options) as book:
            for name, other in (before or {}).items():
                put(book.add_worksheet(name), other)
            sheet = book.add_worksheet("Data")
            put(sheet, rows, at)
            if more:
                more(book, sheet)
        return path

    return make


def put(sheet, rows, at=(0, 0)):
    for line, row in enumerate(rows):
        sheet.write_row(at[0] + line, at[1], row)


def opened(path, wanted=None, **options):
    return Workbook(path, ReadOptions(**options), wanted)


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def with_xml(path, change, part=SHEET):
    parts = members(path)
    parts[part] = change(parts[part].decode()).encode()
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return path


def rewritten(path, labels=None, added=None, drop=(), target="kind"):
    """The workbook with the target cells of the rows in `labels` set, and the `added` columns."""
    labels, done = labels or {}, 0

    def editor(batch):
        nonlocal done
        rows = range(done, done := done + batch.height)
        return Edit(
            pl.DataFrame(added)[rows.start : rows.stop],
            target,
            pl.Series([row in labels for row in rows], dtype=pl.Boolean),
            pl.Series([labels.get(row) for row in rows], dtype=pl.String),
        )

    out = path.with_stem(f"{path.stem}.out")
    with out.open("wb") as file:
        opened(path).rewrite(file, editor, drop)
    return out


def sheet_of(path):
    return openpyxl.load_workbook(path)["Data"]


def values(path):
    return [list(row) for row in sheet_of(path).values]


STATUS = {"status": ["given", "filled", "unsure"], "confidence": [None, 0.97, 0.25]}


class TestReading:
    def test_text_stays_as_it_was_typed(self, make):
        texts = ["NA", "null", "None", "007", " padded ", "#N/A", "=1+1", "1.50", "a\r\nb", "_x000D_", "1" * 19]
        table = opened(make([["n", "text"], *enumerate(texts)])).read()
        assert table["text"].to_list() == texts

    def test_numbers_dates_and_booleans_become_canonical_text(self, make):
        def more(book, sheet):
            style = book.add_format({"num_format": "dd/mm/yyyy hh:mm"})
            for line, when in enumerate([dt.date(2024, 2, 1), dt.datetime(2024, 2, 1, 9, 30), dt.time(9, 30)], 1):
                sheet.write_datetime(line, 1, when, style)

        cells = [7.0, 0.123456789012345, 1e-12, True, False, "seven"]
        table = opened(make([["mixed", "when"], *([cell] for cell in cells)], more)).read()
        assert table["mixed"].to_list() == ["7", "0.123456789012345", "1e-12", "true", "false", "seven"]
        assert table["when"].to_list()[:4] == ["2024-02-01", "2024-02-01 09:30:00", "09:30:00", None]

    @pytest.mark.parametrize("decimal", [None, ","])
    def test_numeric_cells_keep_their_value_beside_numbers_typed_with_a_decimal_comma(self, make, decimal):
        rows = [["real", "mixed"], [1.234, "1.234,50"], [2.125, 1.234], [3, "2.000"], [4, "7,5"]]
        table = opened(make(rows), decimal=decimal)
        numbers = Converter({"real": "number", "mixed": "number"}, table.options)(table.read())
        assert numbers["real"].to_list() == [1.234, 2.125, 3, 4]
        assert numbers["mixed"].to_list() == [1234.5, 1.234, 2000, 7.5]

    def test_titles_blank_rows_and_empty_columns_do_not_count(self, make):
        rows = [["Spending in May"], [], ["item", None, "price"], ["bus", None, 2], [" "], ["tea", None, 3]]
        table = opened(make(rows, at=(2, 1)))
        assert table.read().to_dict(as_series=False) == {"item": ["bus", "tea"], "price": ["2", "3"]}
        assert table.facts == {"format": "workbook", "sheet": "Data", "header row": "5"}

    def test_header_row_counts_lines_as_the_sheet_does(self, make):
        assert opened(make(at=(3, 0)), header_row=5).columns == ["bus", "Travel", "2"]

    def test_a_header_alone_is_a_table_without_rows(self, make):
        table = opened(make(ROWS[:1])).read()
        assert (table.height, dict(table.schema)) == (0, dict.fromkeys(ROWS[0], pl.String))

    def test_the_totals_row_of_an_excel_table_is_not_data(self, make):
        columns = [{"header": "item", "total_string": "Total"}, {"header": "kind"}, {"header": "price"}]
        path = make(more=lambda _, sheet: sheet.add_table("A1:C5", {"columns": columns, "total_row": True}))
        assert opened(path).read()["item"].to_list() == ["bus", "bagel", "train"]

    def test_rows_of_units_and_totals_are_left_out_and_named(self, make):
        path = make([ROWS[0], [None, None, "(€)"], *ROWS[1:], ["Total", None, 25.5]])
        assert opened(path).read().equals(opened(make()).read())
        assert opened(path).facts["left out"] == "row 2 (units), row 6 (totals)"
        assert [row[3] for row in values(rewritten(path, added=STATUS))] == ["status", None, *STATUS["status"], None]

    def test_rows_that_only_look_like_units_or_totals_are_data(self, make):
        assert opened(make([ROWS[0], ["tea", None, "free"], *ROWS[1:], ["Total", None, 61.2]])).read().height == 5

    def test_a_stray_cell_in_the_far_corner_is_named_but_a_stray_style_is_harmless(self, make):
        with pytest.raises(TableError, match="column XFD and row 20,000"):
            opened(make(more=lambda _, sheet: sheet.write("XFD20000", "x")))
        path = make(more=lambda book, sheet: sheet.write_blank("XFD20000", None, book.add_format({"bold": True})))
        assert opened(path).columns == ROWS[0]

    @pytest.mark.parametrize("error", ["#DIV/0!", "#SPILL!"])
    def test_an_error_is_locked_and_is_no_label(self, make, error):
        path = with_xml(make(), lambda xml: xml.replace('<c r="C3"', f'<c r="B3" t="e"><v>{error}</v></c><c r="C3"'))
        assert opened(path).read()["kind"].to_list() == ["Travel", None, None]
        assert opened(path).locked("kind") == {1: "error"}

    @pytest.mark.parametrize(
        ("spoil", "message"),
        [
            (lambda data: b"", "not an Excel workbook"),
            (lambda data: b"item,kind\n", "not an Excel workbook"),
            (lambda data: data[: len(data) // 2], "damaged"),
            (lambda data: data.replace(b"sheet1.xml", b"sheet9.xml"), "damaged"),
            (lambda data: b"\xd0\xcf\x11\xe0" + bytes(600), "password"),
        ],
    )
    def test_a_file_that_is_no_workbook_gets_one_message(self, make, spoil, message):
        path = make()
        path.write_bytes(spoil(path.read_bytes()))
        with pytest.raises(TableError, match=message):
            opened(path)

    def test_a_sheet_that_is_cut_short_is_damage(self, make):
        with pytest.raises(TableError, match="damaged"):
            opened(with_xml(make(), lambda xml: xml[: xml.index('<row r="3"')]))


class TestChoosingASheet:
    RATES = (("currency", "rate"), ("EUR", 1.1))

    def test_cover_empty_and_hidden_sheets_are_passed_over(self, make):
        def hide(book, sheet):
            sheet.activate()
            book.get_worksheet_by_name("Old").hide()

        table = opened(make(before={"Cover": [["Read me"], ["Prices in euros"]], "Empty": [], "Old": ROWS}, more=hide))
        assert (table.facts["sheet"], table.facts["other sheets"]) == ("Data", "Cover, Empty, Old")

    def test_the_first_table_is_read_unless_another_has_the_wanted_column(self, make):
        path = make(before={"Rates": self.RATES})
        assert [opened(path, wanted).facts["sheet"] for wanted in (None, "KIND", "absent")] == [
            "Rates",
            "Data",
            "Rates",
        ]

    def test_a_column_on_several_sheets_needs_a_choice(self, make):
        path = make(before={"April": ROWS})
        with pytest.raises(TableError, match="--sheet: April, Data"):
            opened(path, "kind")
        assert opened(path, "kind", sheet="data").facts["sheet"] == "Data"

    def test_an_unknown_sheet_suggests_the_nearest(self, make):
        with pytest.raises(TableError, match="Did you mean 'Data'"):
            opened(make(), sheet="dta")

    def test_an_empty_workbook_says_so(self, make):
        with pytest.raises(TableError, match="no table"):
            opened(make([]))
        with pytest.raises(TableError, match="is empty"):
            opened(make([]), sheet="Data")


class TestRewriting:
    def test_only_the_sheet_changes_in_a_workbook_without_formulas(self, make):
        def more(book, sheet):
            chart = book.add_chart({"type": "bar"})
            chart.add_series({"values": "=Data!$C$2:$C$4"})
            sheet.insert_chart("H2", chart)
            sheet.write_comment("A2", "monthly")
            sheet.data_validation("B2:B4", {"validate": "list", "source": ["Travel", "Food"]})
            put(book.add_worksheet("Other"), ROWS)

        path = make(more=more)
        out = rewritten(path, {1: "Food"}, STATUS)
        before, after = members(path), members(out)
        assert list(before) == list(after)
        assert [name for name in before if before[name] != after[name]] == [SHEET]
        assert before[SHEET].partition(b"</sheetData>")[2] == after[SHEET].partition(b"</sheetData>")[2]
        assert values(out) == [
            ["item", "kind", "price", "status", "confidence"],
            ["bus", "Travel", 2, "given", None],
            ["bagel", "Food", 3.5, "filled", 0.97],
            ["train", None, 20, "unsure", 0.25],
        ]
        assert b'<dimension ref="A1:E4"/>' in after[SHEET]
        assert b'spans="1:3"' not in after[SHEET]

    def test_no_change_is_a_plain_copy(self, make):
        path = make(more=lambda _, sheet: sheet.write_formula("C2", "=1+1", None, 2))
        assert members(rewritten(path)) == members(path)

    def test_macros_are_kept(self, make, tmp_path):
        (tmp_path / "vbaProject.bin").write_bytes(b"macro")
        path = make(more=lambda book, _: book.add_vba_project(str(tmp_path / "vbaProject.bin")))
        out = rewritten(path.rename(path.with_suffix(".xlsm")), {1: "Food"})
        assert members(out)["xl/vbaProject.bin"] == b"macro"
        assert opened(out).read()["kind"][1] == "Food"

    @pytest.mark.parametrize("calculation", ['<calcPr calcId="1"/>', ""])
    def test_formulas_keep_their_results_and_recalculate_on_opening(self, make, calculation):
        path = make(more=lambda book, _: book.add_worksheet("Sums").write_formula("A1", "=COUNTA(Data!B:B)", None, 2))
        with_xml(path, lambda xml: re.sub("<calcPr.*?>", calculation, xml), "xl/workbook.xml")
        out = rewritten(path, {1: "Food"})
        assert openpyxl.load_workbook(out, data_only=True)["Sums"]["A1"].value == 2
        assert re.search(rb'</sheets><calcPr[^>]* fullCalcOnLoad="1"/>', members(out)["xl/workbook.xml"])

    def test_formula_and_merged_cells_are_locked_and_never_written(self, make):
        def more(book, sheet):
            sheet.write_formula("B3", '=""', None, "")
            sheet.write_array_formula("B4:B5", "{=A4:A5}", None, "")
            sheet.merge_range("B6:B7", "Food", book.add_format())

        path = make([["item", "kind"], [], *([f"item {n}"] for n in range(6))], more)
        assert opened(path).locked("kind") == {0: "formula", 1: "formula", 2: "formula", 3: "merged", 4: "merged"}
        assert opened(path).locked("item") == {}
        assert members(rewritten(path, dict.fromkeys(range(5), "x"))) == members(path)

    def test_every_cell_of_a_shared_formula_is_locked(self, make):
        def share(xml):
            xml = xml.replace('<c r="C3"', '<c r="B3" t="str"><f t="shared" ref="B3:B4" si="0">""</f><v/></c><c r="C3"')
            return xml.replace('<c r="C4"', '<c r="B4" t="str"><f t="shared" si="0"/><v/></c><c r="C4"')

        assert opened(with_xml(make(), share)).locked("kind") == {1: "formula", 2: "formula"}

    def test_cells_keep_their_style_or_take_that_of_their_column(self, make):
        def more(book, sheet):
            sheet.set_column("B:Z", 9, book.add_format({"italic": True}))
            sheet.write("B2", "Travel", book.add_format({"underline": True}))
            sheet.write_blank("B3", None, book.add_format({"font_strikeout": True}))
            sheet.write("C1", "price", book.add_format({"bold": True}))

        sheet = sheet_of(rewritten(make(more=more), {0: None, 1: "Food", 2: "Travel"}, STATUS))
        assert (sheet["B2"].value, sheet["B2"].font.underline) == (None, "single")
        assert sheet["B3"].font.strike
        assert sheet["B4"].font.italic
        assert sheet["E1"].font.bold
        spans = [(column.min, column.max, int(column.width)) for column in sheet.column_dimensions.values()]
        assert spans == [(2, 3, 9), (4, 4, 10), (5, 5, 14), (6, 26, 9)]

    @pytest.mark.parametrize(
        ("existing", "labels", "stored"),
        [
            ([10, 2.5], ["10", "2.5", "30", "007", "1" * 19], [10, 2.5, 30, "007", "1" * 19]),
            (["10", "20"], ["10", "30"], ["10", "30"]),
            ([10, "20"], ["10", "20", "30"], [10, "20", "30"]),
            ([True], ["true", "false"], [True, False]),
            (["a"], ["=1+1"], ["=1+1"]),
        ],
    )
    def test_a_label_is_stored_as_the_column_stores_it(self, make, existing, labels, stored):
        path = make([["item", "kind"], *(["x", cell] for cell in existing + [None] * len(labels))])
        cells = sheet_of(rewritten(path, dict(enumerate(labels, len(existing)))))["B"][1 + len(existing) :]
        assert [(cell.value, type(cell.value)) for cell in cells] == [(cell, type(cell)) for cell in stored]
        assert "f" not in {cell.data_type for cell in cells}

    def test_a_label_too_long_for_a_cell_is_refused(self, make):
        with pytest.raises(TableError, match="cell B3 is longer"):
            rewritten(make(), {1: "x" * 40_000})

    @pytest.mark.parametrize("note", [("write", "F1", "Checked in May"), ("write_formula", "F3", '=""', None, "")])
    def test_added_columns_go_after_notes_at_the_side(self, make, note):
        path = make([["Spending"], [], *ROWS], lambda _, sheet: getattr(sheet, note[0])(*note[1:]))
        assert values(rewritten(path, added=STATUS))[2][6:] == ["status", "confidence"]

    def test_a_missing_target_is_added_first(self, make):
        out = rewritten(make(), {1: "b"}, STATUS, target="class")
        assert [row[3:5] for row in values(out)[:3]] == [["class", "status"], [None, "given"], ["b", "filled"]]

    def test_a_second_fill_replaces_its_columns_after_another_program_saved_the_file(self, make):
        first = rewritten(make(), {1: "Food"}, STATUS)
        openpyxl.load_workbook(first).save(first)
        second = rewritten(
            first, {2: "Travel"}, {"status": ["given", "given", "filled"], "confidence": [None, None, 0.99]}
        )
        assert [row[3:] for row in values(second)] == [list(STATUS), ["given", None], ["given", None], ["filled", 0.99]]

    def test_undoing_gives_the_first_sheet_back(self, make):
        path = make(more=lambda _, sheet: sheet.autofilter("A1:C4"))
        back = members(rewritten(rewritten(path, {1: "Food"}, STATUS), {1: None}, drop=list(STATUS)))
        assert back == {name: content.replace(b' spans="1:3"', b"") for name, content in members(path).items()}

    def test_a_filter_grows_over_the_added_columns(self, make):
        out = rewritten(make(more=lambda _, sheet: sheet.autofilter("A1:C4")), added=STATUS)
        assert sheet_of(out).auto_filter.ref == "A1:E4"
        assert b"Data!$A$1:$E$4" in members(out)["xl/workbook.xml"]

    def test_criteria_and_sorts_on_a_dropped_column_go_with_it(self, make):
        out = rewritten(make(more=lambda _, sheet: sheet.autofilter("A1:C4")), added=STATUS)
        book = openpyxl.load_workbook(out)
        book["Data"].auto_filter.add_filter_column(0, ["bus"])
        book["Data"].auto_filter.add_filter_column(3, ["given"])
        book["Data"].auto_filter.add_sort_condition("E2:E4")
        book.save(out)
        left = sheet_of(rewritten(out, drop=list(STATUS))).auto_filter
        assert (left.ref, [column.colId for column in left.filterColumn], left.sortState) == ("A1:C4", [0], None)

    def test_an_excel_table_grows_and_shrinks(self, make):
        path = make(more=lambda _, sheet: sheet.add_table("A1:C4", {"columns": [{"header": name} for name in ROWS[0]]}))
        out = rewritten(path, added=STATUS)
        table = sheet_of(out).tables["Table1"]
        assert (table.ref, table.autoFilter.ref, table.column_names) == ("A1:E4", "A1:E4", [*ROWS[0], *STATUS])
        assert (
            members(rewritten(out, drop=list(STATUS)))["xl/tables/table1.xml"] == members(path)["xl/tables/table1.xml"]
        )
        assert [row[3] for row in values(rewritten(out, drop=["status"]))] == ["status", None, None, None]

    @pytest.mark.parametrize(
        "respell",
        [
            lambda xml: re.sub(r"<(/?)(?=\w)", r"<\1x:", xml).replace("xmlns=", "xmlns:x="),
            lambda xml: re.sub(r' r="\w+"', "", re.sub(r'(<c r="C[34]")', r"<c/>\1", xml)),
            lambda xml: re.sub(r'<c (r="\w+")([^>]*)>', r"\n  <c\2 \1>", xml).replace('"', "'"),
            lambda xml: xml.replace("</sheetData>", '<row r="9" ht="30" customHeight="1"/></sheetData>'),
        ],
        ids=["prefixes", "no references", "indented and reordered", "self-closing row"],
    )
    def test_other_spellings_of_the_xml_give_the_same_result(self, make, respell):
        expected = values(rewritten(make(), {1: "Food"}, STATUS))
        assert values(rewritten(with_xml(make(), respell), {1: "Food"}, STATUS)) == expected

    def test_batches_land_on_their_own_rows(self, make, monkeypatch):
        expected = values(rewritten(make(), {2: "Travel"}, STATUS))
        monkeypatch.setattr(workbook, "_BATCH_ROWS", 2)
        assert values(rewritten(make(), {2: "Travel"}, STATUS)) == expected

    @given(st.data())
    def test_only_edited_cells_change(self, make, data):
        cell = st.none() | st.integers(-99, 99) | st.text("ab <&", min_size=1, max_size=4)
        label = st.lists(st.sampled_from([*"a <&\"'=\r\n\t\x01é😀", "_x0041_", "_x0041"]), min_size=1, max_size=5)
        body = data.draw(st.lists(st.tuples(cell, st.none() | st.just("Food"), cell), min_size=1, max_size=6))
        labels = data.draw(st.dictionaries(st.integers(0, len(body) - 1), st.none() | label.map("".join)))
        top, left = data.draw(st.tuples(st.integers(0, 3), st.sampled_from([0, 1, 24])))
        path = make([["a", "kind", "b", "id"], *([*row, n] for n, row in enumerate(body))], at=(top, left))
        out = rewritten(path, labels)

        expected, found = values(path), values(out)
        for row, text in labels.items():
            expected[top + 1 + row][left + 1] = text
            cell = found[top + 1 + row][left + 1]
            found[top + 1 + row][left + 1] = cell and unescape(cell)
        assert found == expected
        assert opened(out).read()["kind"].to_list() == [labels.get(n, row[1]) for n, row in enumerate(body)]
