import itertools
from collections import Counter

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sortwell


def classes_by(chosen, parents, labels):
    def climb(node):
        return node if node in chosen or parents[node] is None else climb(parents[node])

    return [climb(label) for label in labels]


@settings(max_examples=25)
@given(st.lists(st.tuples(st.floats(0, 1, exclude_max=True), st.integers(0, 30)), min_size=4, max_size=9), st.data())
def test_the_choice_is_the_best_there_is_and_rows_go_to_their_nearest_chosen_ancestor(nodes, data):
    parents = {f"n{at}": f"n{int(pick * at)}" if at else None for at, (pick, _) in enumerate(nodes)}
    labels = ["n1", "n2", *(f"n{at}" for at, (_, rows) in enumerate(nodes) for _ in range(rows))]
    count = data.draw(st.integers(2, len(set(labels))))
    hierarchy = {"node": list(parents), "parent": list(parents.values())}
    found = sortwell.classes.tree({"x": labels}, "x", hierarchy, count)
    assert found.table["class"].to_list() == classes_by(found.sizes, parents, labels)
    every = (Counter(classes_by(each, parents, labels)) for each in itertools.combinations(parents, count))
    least = min(sum(n**2 for n in sizes.values()) for sizes in every if len(sizes) == count)
    assert (found.classes, sum(n**2 for n in found.sizes.values())) == (count, least)


def test_codes_that_pandas_saved_with_a_point_are_the_same_codes():
    nodes = {"node": ["1", "2", "3", "4"], "parent": ["", "1.0", "1.0", "2.0"]}
    found = sortwell.classes.tree({"x": ["2.0", "4.0", "3.0", "3.0", ""]}, "x", nodes, 2)
    assert found.table["class"].is_duplicated().to_list() == [True] * 4 + [False]
    assert sorted(found.sizes.values()) == [2, 2]
    outline = {"node": ["1", "1.0", "1.0.1", "2"], "parent": ["", "1", "1.0", ""]}
    assert sortwell.classes.tree({"x": ["1", "1.0", "2"]}, "x", outline, 3).classes == 3
    with pytest.raises(sortwell.SortwellError, match="no nodes"):
        sortwell.classes.tree({"x": ["1"]}, "x", pl.DataFrame(nodes).clear(), 2)


PATHS = ["Food > Dairy > Milk"] * 10 + ["food>Dairy>Cheese"] * 9 + ["Food > Bread"] * 6 + ["Food > Tea"] * 5
PATHS += ["Home > Lamps"] * 4 + ["Home > Rugs"] * 5 + [None]


def test_paths_need_no_hierarchy_and_a_new_path_joins_its_ancestor():
    found = sortwell.classes.tree({"p": PATHS}, "p", size="8:12", scheme="s.json", report="r.html")
    assert sorted(found.sizes.values()) == [9, 9, 10, 11]
    assert (found.std_before, found.outside_size, found.unclassed) == (10.5, [], 1)
    again = sortwell.classes.tree({"p": ["Home > Beds", "FOOD > Tea > Green"]}, scheme="s.json")
    assert again.table["class"].to_list() == ["Home", "Food"]
    assert sortwell.classes.tree({"p": PATHS}, "p", size=(10, 12)).outside_size


@pytest.mark.parametrize(
    ("nodes", "parents", "words"),
    [
        ("abc", "bca", r"cycle: '\w' → '\w' → '\w' → '\w'"),
        ("abb", "rrq", "line 4: 'b' has two parents, 'r' and 'q'"),
        ("ac", "rr", "line 3: The label 'b' is not in the hierarchy"),
        ("abc", "pqr", "under 3 roots"),
    ],
)
def test_a_bad_hierarchy_is_named(nodes, parents, words):
    with pytest.raises(sortwell.SortwellError, match=words):
        sortwell.classes.tree({"x": list("abc")}, "x", {"node": list(nodes), "parent": list(parents)}, 2)


def test_a_leaf_model_answers_at_a_level(expenses, model):
    pl.DataFrame({"node": ["Food", "Travel", "Office", "Hotel"], "parent": ["Trip", "Trip", None, "Trip"]}).write_csv(
        "h.csv"
    )
    frame = expenses(empty=0)[0]
    frame = frame.with_columns(frame["category"].scatter(1, "Hotel"))
    exam = sortwell.evaluate(model, frame, level=1, hierarchy="h.csv")
    assert (exam.top1, exam.fine["top1"], exam.per_class["Trip"]["support"]) == (1, 299 / 300, 200)
    paths = expenses()[0].with_columns(pl.col("category").replace({"Food": "Trip/Food", "Travel": "Trip/Travel"}))
    assert set(sortwell.fill(paths, "category", level=1, path_mark="/").table["category"][300:]) == {"Trip", "Office"}
