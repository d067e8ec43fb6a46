import sys
import time

import numpy as np
import polars as pl
import pytest

import sortwell
from sortwell.model import clock


def test_standard_blends_what_a_linear_learner_lacks_and_saves_it(xor):
    model = sortwell.train(xor(), "kind", out="m")
    assert {"kernel", "xgboost"} & set(model.learner.split("+"))
    assert sortwell.evaluate(model, xor(seed=1)).top1 > 0.95
    assert sortwell.load("m").predict(xor(seed=1)).equals(model.predict(xor(seed=1)))
    assert sum(member.share for member in model.blend.members) == pytest.approx(1)


def test_trees_are_blended_for_categories(xor):
    frame = xor().with_columns(pl.when(pl.col("age") > 40).then(pl.lit("old")).otherwise(pl.lit("young")).alias("age"))
    model = sortwell.train(frame, "kind")
    assert (model.learner, model.top1 > 0.97) == ("svm+xgboost", True)


def test_text_alone_spends_nothing_on_trees_or_downloads(reviews, monkeypatch):
    for name in ("xgboost", "huggingface_hub", "onnxruntime"):
        monkeypatch.setitem(sys.modules, name, None)
    names = " ".join(trial["name"] for trial in sortwell.train(reviews(), "verdict").trials)
    assert all(word in names for word in ("cost", "phrases", "character n-grams", "passes", "Bayes"))


@pytest.mark.parametrize("effort", ["fast", "standard"])
def test_xgboost_learns_from_any_features(expenses, effort):
    frame = expenses(empty=0)[0].with_columns(day=pl.date(2024, 1 + pl.int_range(300) % 7, 5))
    model = sortwell.train(frame, "category", learner="xgboost", effort=effort)
    assert (model.learner, model.top1 > 0.95) == ("xgboost", True)
    assert model.predict({"memo": "taxi tram", "amount": None, "day": None})["prediction_1"][0] == "Travel"


def test_a_blend_is_the_same_at_any_thread_count(xor, monkeypatch):
    found = []
    for threads in "13":
        monkeypatch.setenv("SORTWELL_THREADS", threads)
        found.append(sortwell.train(xor(), "kind").predict(xor(seed=1)))
    assert found[0].equals(found[1])


@pytest.mark.parametrize("learner", ["svm", "logistic"])
def test_quadratic_solves_what_the_plain_learner_cannot(xor, learner):
    assert sortwell.train(xor(), "kind", learner=learner).top1 < 0.62
    model = sortwell.train(xor(), "kind", learner=learner, quadratic=True)
    assert model.top1 > 0.93
    assert sortwell.explain(model).features["even"][0]["name"] == "age × hours"


def test_quadratic_is_bounded():
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(100, 200))).with_columns(y=pl.int_range(100) % 2)
    plain, squared = (sortwell.train(frame, "y", effort="fast", quadratic=on).blend.members[0] for on in (False, True))
    assert squared.scorer.shape[0] - plain.scorer.shape[0] == 24 * 25 / 2


def test_good_enough_stops_early_or_says_that_it_was_missed(reviews):
    easy, hard = (sortwell.train(reviews(), "verdict", good_enough=f"top1={goal}") for goal in (0.7, 0.99))
    assert (len(easy.trials), easy.goals[0]["met"]) == (1, True)
    assert len(hard.trials) > 5
    assert hard.goals == [{"metric": "top1", "wanted": 0.99, "reached": hard.top1, "met": False}]


def test_a_time_limit_cuts_the_search_short(xor, monkeypatch):
    ticks = iter(range(10**9))
    monkeypatch.setattr(clock, "time", type("Slow", (), {"monotonic": lambda: next(ticks)}))
    model = sortwell.train(xor(), "kind", time_limit=8)
    assert ([trial["name"] for trial in model.trials], model.quality.rows) == (["svm as it comes"], 300)


def test_work_that_cannot_end_in_time_is_stopped(monkeypatch):
    now = time.monotonic()
    monkeypatch.setattr(clock, "time", type("Set", (), {"monotonic": lambda: now}))
    watch = clock.within(10, lambda amount: None)
    now += 3
    watch(0.4)
    now += 3
    with pytest.raises(clock.OutOfTime):
        watch(0.1)


def test_a_repeat_gets_its_twins_label_only_where_twins_agree():
    random = np.random.default_rng(0)
    once = pl.DataFrame({"a": random.random(400), "b": random.random(400), "y": random.choice(list("xyz"), 400)})
    model = sortwell.train(pl.concat([once, once[:300]]), "y", effort="fast")
    assert model.predict(once)["prediction_1"].equals(once["y"], check_names=False)
    noisy = pl.concat([once, once.with_columns(pl.col("y").shuffle(1))])
    assert sortwell.train(noisy, "y", effort="fast").choice.trust < 0.2


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"good_enough": "accuracy=0.9"}, "top1, top3"),
        ({"good_enough": "auc=0.9"}, "two classes"),
        ({"min_recall": 0.9}, "two classes"),
        ({"class_weight": {"Fod": 2}}, "Did you mean 'Food'"),
        ({"embeddings": "x", "effort": "fast"}, "goes with --effort best"),
        ({"features": "colour"}, "'counts' or"),
    ],
)
def test_bad_settings_are_named(expenses, options, words):
    with pytest.raises(sortwell.SortwellError, match=words):
        sortwell.train(expenses()[0], "category", **options)


def test_many_weak_numbers_are_added_up_as_they_are():
    random = np.random.default_rng(0)
    numbers = random.normal(size=(2400, 60)).round(3)
    frame = pl.DataFrame(numbers).with_columns(kind=np.where(numbers.sum(axis=1) > 0, "up", "down"))
    model = sortwell.train(frame[:1200], "kind", out="m")
    assert sortwell.evaluate("m", frame[1200:]).top1 > 0.93
    assert "logistic" in model.learner


def test_trees_find_the_few_columns_that_matter_among_many(xor):
    random, frame = np.random.default_rng(0), xor(2000)
    frame = frame.with_columns(
        *(pl.Series(f"noise{at}", random.choice(list("abc"), 2000)) for at in range(45)),
        age=pl.when(pl.col("age") > 30).then(pl.lit("old")).otherwise(pl.lit("young")),
        kind=pl.when((pl.col("age") > 30) ^ (pl.col("hours") > 20)).then(pl.lit("odd")).otherwise(pl.lit("even")),
    )
    model = sortwell.train(frame[:1500], "kind", out="m")
    assert ("xgboost" in model.learner, sortwell.evaluate("m", frame[1500:]).top1 > 0.97) == (True, True)
