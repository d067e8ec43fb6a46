import pytest

from sortwell.errors import TableError
from sortwell.tables.header import find_header, name_columns


def grid(text):
    return [line.split(",") for line in text.split("/")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("memo,kind/bus,Travel/tea,Food", 0),
        ("memo,kind/bus,/tea,/jam,", 0),
        ("memo,kind/,/bus,Travel/tea,Food", 0),
        ("memo,cost,kind/bus,n.a./tea,2/jam,3", 0),
        ("memo,,kind/bus,red,Travel/tea,green,Food/jam,red,Food", 0),
        (",memo/0,bus/1,tea", 0),
        ("name,2023,2024/bus,1,2/tea,3,4", 0),
        ("memo/bus/tea", 0),
        ("memo,kind", 0),
        ("Expenses/memo,kind/bus,Travel/tea,Food", 1),
        ("Expenses,/memo,kind/bus,/tea,", 1),
        (",/Expenses,/,/memo,kind/bus,Travel/tea,Food", 3),
        ("Owner:,Ann,/memo,shop,kind/bus,TfL,Travel/tea,Pret,Food/jam,Aldi,Food", 1),
        ("Sample 12,Wednesday,January/length,light/4,0.1/3,0.2", 1),
    ],
)
def test_finds_the_header_below_titles_and_above_sparse_rows(text, expected):
    assert find_header(grid(text), None) == expected


def test_the_users_header_row_wins_but_must_hold_names():
    rows = grid("a,b/c,d/,/e,f")
    assert find_header(rows, 2) == 1
    for given in (0, 3, 9):
        with pytest.raises(TableError, match="--header-row"):
            find_header(rows, given)


def test_a_made_up_name_never_takes_one_that_the_user_wrote():
    names = name_columns(["a", "a ", "a_2", None, "", "column_4"], [True, True, True, True, False, False, True])
    assert names == {0: "a", 1: "a_3", 2: "a_2", 3: "column_4_2", 5: "column_4", 6: "column_7"}
