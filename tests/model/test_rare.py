import numpy as np
import polars as pl
import pytest

import sortwell
from sortwell.model.choice import Curve
from sortwell.model.weighting import undersampled


def rare(rows, seed):
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, rows))
    return pl.DataFrame({"a": a, "b": b, "y": np.where(random.logistic(size=rows) + 1.5 * a + b > 6, "yes", "no")})


@pytest.mark.parametrize(("effort", "learner"), [("fast", "logistic"), ("standard", "logistic"), ("fast", "xgboost")])
@pytest.mark.parametrize("options", [{"undersample": 3}, {"class_weight": "balanced"}, {"weight": "w"}])
def test_probabilities_keep_the_real_rate(effort, learner, options):
    frame = rare(40_000, 0).with_columns(w=pl.when(y="yes").then(30).otherwise(1))
    model = sortwell.train(frame, "y", effort=effort, learner=learner, columns="a,b", **options)
    said = model.predict(rare(40_000, 1))
    chance = np.where(said["prediction_1"] == "yes", said["probability_1"], said["probability_2"])
    assert chance.mean() == pytest.approx((frame["y"] == "yes").mean(), rel=0.15)


def test_balanced_class_weights_find_more_of_the_rare_class():
    plain, balanced = (sortwell.train(rare(9000, 0), "y", effort="fast", class_weight=w) for w in (None, "balanced"))
    recalls = [sortwell.evaluate(each, rare(9000, 1)).per_class["yes"]["recall"] for each in (plain, balanced)]
    assert recalls[0] < 0.3 < 0.65 < recalls[1]


@pytest.mark.parametrize("learner", ["svm", "xgboost"])
def test_heavier_rows_win(expenses, learner):
    frame = expenses(empty=0)[0].with_columns(w=pl.lit(0.1))
    odd = {"memo": ["zebra"] * 30, "amount": list(map(str, range(30))), "category": ["Food", "Food", "Travel"] * 10}
    frame = pl.concat([frame, pl.DataFrame(odd).with_columns(w=pl.when(category="Food").then(0.001).otherwise(0.2))])
    model = sortwell.train(frame, "category", weight="W", learner=learner, effort="fast")
    assert model.left_out == {"w": "it holds the weights"}
    assert model.predict({"memo": "zebra", "amount": 50})["prediction_1"][0] == "Travel"


@pytest.mark.parametrize("cell", ["-1", "", "heavy"])
def test_a_bad_weight_is_named_with_its_line(expenses, cell):
    expenses()[0].with_columns(w=pl.Series(["1"] * 7 + [cell] + ["1"] * 322)).write_csv("t.csv")
    with pytest.raises(sortwell.SortwellError, match=f"line 9: '{cell}'"):
        sortwell.train("t.csv", "category", weight="w")


def test_undersampling_keeps_every_rare_row():
    labels = np.repeat([0, 1], [1000, 20])
    for ratio in (5, 0.2):
        assert np.bincount(labels[undersampled(labels, ratio, 0)]).tolist() == [100, 20]


def test_the_cutoff_follows_recall_or_precision_in_training_and_after():
    known, new = rare(40_000, 0), rare(40_000, 1)
    model = sortwell.train(known, "y", learner="svm", min_recall=0.8, out="m")
    assert model.cutoff < 0.1
    assert sortwell.evaluate("m", new).per_class["yes"]["recall"] == pytest.approx(0.8, abs=0.06)
    assert sortwell.evaluate("m", new, min_precision=0.3).per_class["yes"]["precision"] == pytest.approx(0.3, abs=0.06)
    with pytest.raises(sortwell.SortwellError, match="No cut-off gives"):
        sortwell.predict("m", new, min_precision=0.9, min_recall=0.9)


def test_the_curve_matches_scikit_learn():
    from sklearn.metrics import precision_recall_curve

    random = np.random.default_rng(0)
    chance, positive = random.random(300).round(1), random.random(300) < 0.3
    precision, recall, _ = precision_recall_curve(positive, chance)
    curve = Curve.of(chance, positive)
    assert np.allclose([curve.precision, curve.recall], [precision[-2::-1], recall[-2::-1]])
