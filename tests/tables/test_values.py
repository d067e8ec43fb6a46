from datetime import UTC, date, datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sortwell.errors import TableError
from sortwell.tables import Converter, ReadOptions, as_text


def convert(kind, cells, **options):
    return Converter({"x": kind}, ReadOptions(**options))(pl.DataFrame({"x": cells}))["x"].to_list()


@pytest.mark.parametrize(
    ("text", "number"),
    [
        *[(text, 1234.5) for text in ("1,234.50", "1.234,5", "1 234,5", "1\u00a0234.5", "1'234.5", " 1234,5 ")],
        *[(text, 12.5) for text in ("$12.50", "12,50 €", "EUR 12.5", "12,5 kr", "R$ 12,50", "12.5%", "1.25e1")],
        ("１２．５", 12.5),
        *[(text, -7) for text in ("(7)", "($7.00)", "$(7.00)", "−7", "-£7", "£-7", "7-")],
        ("12,34,567.5", 1234567.5),
        *[(text, None) for text in ("n/a", "", "inf", "NaN", "1e999", "1,2,3", "ABC12", "(7", None)],
    ],
)
def test_reads_a_number_however_it_is_spelled(text, number):
    assert convert("number", pl.Series([text], dtype=pl.String)) == [number]


@given(st.lists(st.integers(-(10**12), 10**12), min_size=1), st.sampled_from([",.", ".,", " ,", "'."]))
def test_amounts_survive_any_countrys_marks(cents, marks):
    spelled = [f"{each / 100:,.2f}".translate(str.maketrans(",.", marks)) for each in cents]
    assert convert("number", spelled) == [each / 100 for each in cents]


def test_a_doubtful_number_follows_its_column_then_the_table_then_the_separator():
    assert convert("number", ["1.234", "2,5"], separator=",") == [1234, 2.5]
    frame = pl.DataFrame({"a": ["1.234"], "b": ["2,5"]})
    assert Converter({"a": "number", "b": "number"}, ReadOptions())(frame)["a"].item() == 1234
    assert convert("number", ["1.234"], separator=",") == [1.234]
    assert convert("number", ["1,234"], separator=",") == [1234]
    assert convert("number", ["1.234"], separator=";", decimal=",") == [1234]


def test_a_spelling_holds_for_later_batches():
    converter = Converter({"a": "number", "b": "date"}, ReadOptions(separator=";"))
    converter(pl.DataFrame({"a": ["2,5"], "b": ["12/25/2024"]}))
    later = converter(pl.DataFrame({"a": ["1.234"], "b": ["01/02/2024"]}))
    assert (later["a"].item(), later["b"].item()) == (1234, datetime(2024, 1, 2))


@pytest.mark.parametrize(
    ("kind", "cell", "flag"), [("number", "1.234", "--decimal"), ("date", "01/02/2024", "--date-")]
)
def test_an_ambiguous_column_is_refused_with_its_fix(kind, cell, flag):
    with pytest.raises(TableError, match=f"'x'.*{cell}.*{flag}.*--ignore"):
        convert(kind, [cell], separator=";")


@pytest.mark.parametrize(
    "text",
    [
        *("2024-03-25", "2024/3/25", "20240325", "25/03/2024", "3/25/24", "25.03.24", "25-Mar-24", "2024年3月25日"),
        *("March 25th, 2024", "Mon, 25 Mar 2024", "25. März 2024", "25 de marzo de 2024"),
    ],
)
def test_reads_a_date_however_it_is_spelled(text):
    assert convert("date", [text, "soon", None]) == [datetime(2024, 3, 25), None, None]


def test_a_time_keeps_its_clock_reading():
    when = datetime(2024, 3, 25, 14, 30)
    assert convert("date", ["2024-03-25T14:30:00+02:00", "2024-03-25 14:30:00 UTC", "3/25/2024 2:30 PM"]) == [when] * 3
    assert convert("date", [when.replace(tzinfo=UTC)]) == [when]


def test_a_doubtful_date_follows_the_evidence():
    february = datetime(2024, 2, 1)
    assert convert("date", ["01/02/2024", "13/02/2024"])[0] == february
    assert convert("date", ["02/01/2024"], date_order="mdy") == [february]
    assert convert("date", ["01.02.2024"]) == [february]
    assert convert("date", ["24-02-01", "24-02-28"])[0] == february
    for other, kind in (("2,5", "number"), ("31/01/2024", "date")):
        frame = pl.DataFrame({"a": ["01/02/24"], "b": [other]})
        assert Converter({"a": "date", "b": kind}, ReadOptions())(frame)["a"].item() == february


@pytest.mark.parametrize(
    ("cells", "texts"),
    [
        ([7.0, 0.5, float("nan")], ["7", "0.5", None]),
        ([2**63 - 1, None], ["9223372036854775807", None]),
        ([True], ["true"]),
        ([date(2024, 3, 25)], ["2024-03-25"]),
        ([datetime(2024, 3, 25), datetime(2024, 3, 25, 1, 2)], ["2024-03-25", "2024-03-25 01:02:00"]),
        ([["é", "b"], None], ['["é", "b"]', None]),
    ],
)
def test_typed_cells_become_the_text_of_a_csv(cells, texts):
    assert as_text(pl.Series(cells)).to_list() == texts


@given(
    st.lists(st.datetimes(datetime(1990, 1, 1), datetime(2040, 1, 1)), min_size=1, max_size=5),
    st.sampled_from(["%Y-%m-%d", "%d.%m.%Y", "%d/%m/%y", "%d %b %Y"]),
    st.sampled_from(["", " %H:%M", "T%H:%M:%SZ", " %H:%M:%S.%f+02:00", " %I:%M %p", " 24:%M", " %H:%M:%S-05"]),
)
def test_a_long_column_of_dates_reads_as_a_short_one_does(moments, day, time):
    texts = [*(moment.strftime(day + time) for moment in moments), None, "n/a"]
    short, long = (
        Converter({"at": "date"}, ReadOptions(date_order="dmy"))(pl.DataFrame({"at": texts * times}))["at"]
        for times in (1, 40)
    )
    assert (long.dtype, long.name, long.to_list()) == (short.dtype, short.name, short.to_list() * 40)
