import pytest

from sortwell.report.wording import counted, percent, shorten


@pytest.mark.parametrize(
    ("share", "written"), [(0, "0%"), (0.0001, "<0.1%"), (0.5, "50.0%"), (0.9999, ">99.9%"), (1, "100%")]
)
def test_only_all_is_written_as_all_and_only_none_as_none(share, written):
    assert percent(share) == written


def test_words_agree_with_their_count():
    assert [counted(1, "row"), counted(2000, "row"), counted(0, "class", "classes"), counted(7)] == [
        "1 row",
        "2,000 rows",
        "0 classes",
        "7",
    ]


def test_a_long_cell_is_cut_to_one_line():
    assert shorten("one\ntwo three", 8) == "one two…"
