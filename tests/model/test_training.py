import random

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import sortwell
from sortwell import SortwellError
from sortwell.demo import catalogue
from sortwell.model.examples import gather
from sortwell.model.splits import make_folds
from sortwell.options import Settings
from sortwell.tables import open_table


def gibberish(count, seed=0):
    chance = random.Random(seed)
    return [" ".join("".join(chance.choices("abcdefghij", k=6)) for _ in range(3)) for _ in range(count)]


def coin(count, seed=0):
    return random.Random(seed).choices(["heads", "tails"], k=count)


@pytest.fixture(scope="module")
def bookings():
    rows = catalogue(9000, seed=3).drop_nulls("service_type")
    return rows[:3000], rows[3000:]


@pytest.mark.parametrize("effort", ["fast", "standard"])
@pytest.mark.parametrize("learner", ["svm", "logistic"])
def test_held_out_quality_comes_true_and_is_calibrated(bookings, effort, learner):
    model = sortwell.train(bookings[0], "service_type", effort=effort, learner=learner)
    exam = sortwell.evaluate(model, bookings[1])
    assert model.learner == learner
    assert exam.top1 > 0.8
    assert model.top1 == pytest.approx(exam.top1, abs=0.04)
    assert exam.calibration_error < 0.03


def test_copies_of_a_row_do_not_flatter_the_model():
    texts = gibberish(400)
    frame = pl.DataFrame({"id": range(1200), "text": texts + texts + [t.upper() for t in texts], "y": coin(400) * 3})
    model = sortwell.train(frame, "y")
    assert model.top1 < 0.6
    assert np.count_nonzero(~model.record.repeat) == 400
    assert model.left_out == {"id": "it is a key or a row number"}


def test_inputs_listed_under_several_labels_do_not_make_new_rows_look_doubtful():
    random = np.random.default_rng(0)

    def rows(count):
        labels = random.integers(0, 4, count)
        hints = np.where(random.random(count) < 0.9, labels, random.integers(0, 4, count))
        return pl.DataFrame({"hint": [f"h{n}" for n in hints], "size": random.random(count), "kind": labels})

    several = rows(1_500).drop("kind").join(pl.DataFrame({"kind": range(4)}), how="cross")
    model = sortwell.train(pl.concat([rows(4_000), several]), "kind", effort="fast")
    assert sortwell.evaluate(model, rows(4_000)).calibration_error < 0.04


def test_a_repeat_is_trusted_only_as_far_as_repeats_agree():
    texts, labels = gibberish(600), [f"c{n % 20}" for n in range(600)]
    agree, differ = (
        sortwell.train(pl.DataFrame({"text": texts * 2, "y": labels + labels[shift:] + labels[:shift]}), "y")
        for shift in (0, 1)
    )
    assert agree.predict({"text": texts})["probability_1"].mean() > 0.9
    assert differ.predict({"text": texts})["probability_1"].mean() < 0.2


def test_split_by_keeps_a_group_on_one_side():
    shops = gibberish(100)
    frame = pl.DataFrame({"shop": shops * 8, "item": gibberish(800, 1), "y": coin(100) * 8})
    apart = sortwell.train(frame, "y", split_by="SHOP")
    assert sortwell.train(frame, "y").top1 > 0.95
    assert apart.top1 < 0.7
    assert np.count_nonzero(~apart.record.repeat) == 100


def test_split_time_holds_out_the_latest_rows():
    days = [f"{day:02}.{month:02}.2024" for day in range(1, 21) for month in range(1, 11)]
    frame = pl.DataFrame({"day": days, "text": gibberish(200), "y": coin(200)})
    examples = gather(open_table(frame), "y", Settings(split_time="day"))
    split = make_folds(examples, np.arange(200)).split(0)
    assert {days[row][3:5] for row in split.held} == {"09", "10"}
    assert len(split.train) == 160
    assert sortwell.train(frame, "y", split_time="day").quality.rows == 40


@pytest.mark.parametrize("holdout", [0.1, 0.3, 0.5])
def test_holds_out_the_share_asked(expenses, holdout):
    assert sortwell.train(expenses()[0], "category", effort="fast", holdout=holdout).quality.rows == 300 * holdout


def test_the_tuning_fold_is_not_reported_on(bookings):
    assert sortwell.train(bookings[0], "service_type").quality.rows == pytest.approx(2400, abs=30)


def test_threads_and_column_order_change_nothing(bookings, monkeypatch, tmp_path):
    answers = []
    for threads, columns in ((1, bookings[0].columns), (3, bookings[0].columns[::-1])):
        monkeypatch.setenv("SORTWELL_THREADS", str(threads))
        answers.append(
            sortwell.train(bookings[0][columns], "service_type", out=f"{threads}.model").predict(bookings[1])
        )
    assert answers[0].equals(answers[1])
    assert (tmp_path / "1.model").read_bytes() == (tmp_path / "3.model").read_bytes()


def test_a_class_with_one_row_is_kept(expenses):
    frame = pl.concat(
        [expenses()[0], pl.DataFrame({"memo": "birthday flowers", "amount": "9", "category": "Gift 🎁, small"})]
    )
    assert (
        sortwell.train(frame, "category").predict({"memo": "birthday flowers", "amount": 9})["prediction_1"][0]
        == "Gift 🎁, small"
    )


def test_spellings_of_a_label_are_one_class(expenses):
    frame = expenses(empty=0)[0]
    frame[0, "category"], frame[3, "category"] = "FOOD", " food "
    model = sortwell.train(frame, "category")
    assert model.labels == ["Food", "Office", "Travel"]
    assert model.to_json()["spellings"] == {"Food": ["FOOD", " food "]}
    assert sortwell.train(frame, "category", exact_labels=True).classes == 5
    assert sortwell.train(frame.cast({"category": pl.Enum(frame["category"].unique())}), "category").classes == 5


@pytest.mark.parametrize("empty", [2, 60])
def test_a_column_that_the_rows_to_fill_lack_is_left_out(expenses, empty):
    frame = expenses(empty=empty)[0].with_columns(ledger="L-" + pl.col("category"))
    assert list(sortwell.train(frame, "category").left_out) == ["ledger"]
    assert list(sortwell.inspect(frame, "category").leaks) == ["ledger"]


def test_columns_can_be_chosen_and_their_kinds_overridden(expenses):
    frame = expenses()[0].with_columns(blank=None, same=pl.lit("x"), **{"a,b": pl.int_range(330) % 7})

    def kinds(**options):
        return {column.name: column.kind for column in sortwell.train(frame, "category", **options).columns}

    assert kinds() == {"a,b": "number", "amount": "number", "memo": "text"}
    assert kinds(ignore="a,b") == kinds(columns="MEMO,amount") == {"amount": "number", "memo": "text"}
    assert kinds(ignore=["amount"], kind={"a,b": "category"}) == {"a,b": "category", "memo": "text"}


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([None] * 200, "no labelled rows"),
        (["a", " A"] * 100, "only one class"),
        ([n * 1.37 for n in range(200)], "classes buckets"),
        ([f"£{n * 37:,}" for n in range(100)] * 2, "classes buckets"),
        ([n * n for n in range(100)] * 2, "classes buckets"),
    ],
)
def test_refuses_a_target_that_cannot_be_learnt(labels, message):
    with pytest.raises(SortwellError, match=message):
        sortwell.train(pl.DataFrame({"text": gibberish(200), "y": labels}), "y")


@pytest.mark.parametrize(("name", "labels"), [("y", range(111000, 111100)), ("shelf_id", range(100))])
def test_numeric_codes_are_classes(name, labels):
    assert sortwell.train(pl.DataFrame({"text": gibberish(200), name: [*labels] * 2}), name).classes == 100


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"efort": "fast"}, "Did you mean 'effort'"),
        ({"effort": "huge"}, "--effort takes 'fast' or 'standard'"),
        ({"holdout": 20}, "--holdout takes a share"),
        ({"kind": "amount"}, "COLUMN=VALUE"),
        ({"ignore": "amuont"}, "Did you mean 'amount'"),
        ({"ignore": "memo,amount"}, "no column to learn"),
        ({"language": "klingon"}, "two-letter code"),
        ({"split_time": "memo"}, "dates or numbers"),
    ],
)
def test_refuses_bad_options(expenses, options, message):
    with pytest.raises(SortwellError, match=message):
        sortwell.train(expenses()[0], "category", **options)


def test_figures_agree_with_scikit_learn(bookings):
    model = sortwell.train(bookings[0][:400], "service_type")
    exam, said = sortwell.evaluate(model, bookings[1]), model.predict(bookings[1])
    truth, first = said["service_type"].to_list(), said["prediction_1"].to_list()
    assert set(truth) - set(model.labels)
    assert exam.top1 == pytest.approx(metrics.accuracy_score(truth, first))
    assert exam.top3 == pytest.approx(
        np.mean([row[0] in row[1:] for row in said.select("service_type", "^prediction_.$").rows()])
    )
    report = metrics.classification_report(truth, first, output_dict=True, zero_division=0)
    assert (exam.macro_f1, exam.weighted_f1) == pytest.approx(
        [report[f"{w} avg"]["f1-score"] for w in ("macro", "weighted")]
    )
    for label, figures in exam.per_class.items():
        assert figures == pytest.approx({key: report[label][key] for key in ("precision", "recall", "support")})


def test_two_classes_get_an_auc_and_their_true_rate():
    chance = np.random.default_rng(0)
    x = chance.normal(size=8000).round(3)
    frame = pl.DataFrame({"x": x, "y": chance.random(8000) < 1 / (1 + np.exp(3 - 1.5 * x))})
    model = sortwell.train(frame[:4000], "y")
    said = model.predict(frame[4000:])
    positive = np.where(said["prediction_1"] == "true", said["probability_1"], said["probability_2"])
    assert positive.mean() == pytest.approx(frame["y"].mean(), rel=0.15)
    assert sortwell.evaluate(model, frame[4000:]).auc == pytest.approx(metrics.roc_auc_score(said["y"], positive))


def test_probabilities_fall_and_sum_to_one(bookings):
    model = sortwell.train(bookings[0], "service_type", effort="fast")
    said = model.predict(bookings[1][:300], top=1000)
    probabilities = said.select("^probability_.*$").to_numpy()
    assert probabilities.shape[1] == model.classes
    assert (np.diff(probabilities, axis=1) <= 0).all()
    assert probabilities.sum(axis=1) == pytest.approx(1, abs=0.02)
