import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.metrics import mutual_info_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import sortwell


def plain(array, labels, k, method):
    def bits(a, b):
        return mutual_info_score(a, b) / np.log(2)

    picks, relevance = [], [bits(column, labels) for column in array.T]
    for _ in range(k):
        shared = [np.mean([bits(column, array[:, at]) for at in picks] or 0) for column in array.T]
        scores = [a - b if method == "mid" else a / (b + 1e-4) for a, b in zip(relevance, shared, strict=True)]
        picks.append(max((at for at in range(len(scores)) if at not in picks), key=lambda at: round(scores[at], 10)))
    return picks, [relevance[at] for at in picks]


@given(st.integers(0, 7), st.sampled_from(["mid", "miq"]), st.sampled_from([np.asarray, csr_array]))
def test_picks_match_the_plain_definition(seed, method, form):
    random = np.random.default_rng(seed)
    labels = random.integers(0, 3, 90)
    array = np.where(random.random((90, 7)) < random.random(7) / 2, labels[:, None], random.integers(-2, 3, (90, 7)))
    fitted = sortwell.MRMRSelector(k=4, method=method).fit(form(array), labels)
    picks, relevance = plain(array, labels, 4, method)
    assert fitted.selected_.tolist() == picks
    assert np.allclose(fitted.relevance_, relevance)
    assert fitted.transform(form(array)).shape == (90, 4)


@parametrize_with_checks([sortwell.MRMRSelector(k=2)])
def test_behaves_like_any_selector(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    check(estimator)


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    strong, weak, *noise = random.normal(size=(14, 900))
    columns = {"strong": strong, "copy": strong * 2, "weak": weak, "flat": 0 * weak, "void": np.nan * weak}
    word = np.where((weak > 1) & (strong > 0), "rare", "usual")
    columns |= {f"noise{at}": each for at, each in enumerate(noise)} | {
        "note": [f"a {w} note {n}" for n, w in enumerate(word)]
    }
    return pl.DataFrame(columns).with_columns(y=strong + weak / 2 > 0.3)


@pytest.mark.parametrize("method", ["mid", "miq"])
def test_constants_are_never_picked_and_a_copy_comes_last(frame, method):
    names = sortwell.select(frame.drop("note"), "y", 99, method).table["name"].to_list()
    assert (len(names), {names[0], names[-1]}) == (15, {"strong", "copy"})
    numbers = frame.drop("note", "y").to_numpy()
    assert sortwell.MRMRSelector(99, method).fit(numbers, frame["y"]).selected_[[0, -1]].tolist() == [0, 1]


def test_words_and_categories_are_features_too(expenses):
    frame = expenses()[0].with_columns(shop=pl.when(category="Food").then(pl.lit("deli")).otherwise(pl.lit("web")))
    first, *others = sortwell.select(frame, "category", 3).features
    assert (first["name"], first["relevance"]) == ("shop", pytest.approx(0.9183, abs=1e-4))
    assert all(each["column"] == "memo" and each["name"].isalpha() for each in others)


def test_a_mostly_zero_number_keeps_zero_apart():
    values = np.where(np.arange(1000) % 20 == 0, np.arange(1000) + 1.0, 0)[:, None]
    assert sortwell.MRMRSelector(1).fit(values, values[:, 0] > 0).relevance_[0] == pytest.approx(0.2864, abs=1e-4)


@pytest.mark.parametrize("options", [{}, {"learner": "xgboost"}, {"quadratic": True}])
def test_training_learns_from_the_picks_alone(frame, options):
    model = sortwell.train(frame.drop("copy", "note"), "y", select=2, effort="fast", out="m", **options)
    assert ([each["name"] for each in model.selected], model.top1 > 0.85) == (["strong", "weak"], True)
    assert [each["name"] for each in sortwell.explain("m").columns if each["importance"]] == ["strong", "weak"]


def test_selection_does_not_see_held_out_rows():
    random = np.random.default_rng(0)
    noise = pl.DataFrame(random.integers(0, 2, (120, 1000)).astype(float)).with_columns(y=random.random(120) < 0.5)
    assert sortwell.train(noise, "y", select=20).top1 < 0.63
