import numpy as np
import polars as pl
import pytest
from scipy.stats import chi2_contingency

import sortwell
from sortwell.features.categories import CategoryEncoder
from sortwell.features.noise import dependence

ROWS = 3_000


@pytest.fixture
def numbers():
    return np.random.default_rng(0).normal(size=(ROWS, 60))


def table(numbers, labels):
    frame = pl.DataFrame(numbers, [f"n{at:02}" for at in range(numbers.shape[1])], orient="row")
    return frame.with_columns(kind=pl.Series(np.where(labels, "yes", "no")))


def weighed(frame, **options):
    model = sortwell.train(frame, "kind", effort="fast", **options)
    return {column["name"] for column in model.to_json()["columns"] if column["weight"]}


def test_dependence_is_pearsons_statistic():
    random = np.random.default_rng(0)
    labels = random.integers(0, 3, 500)
    values = labels // 2 + random.integers(0, 4, 500)
    cells, rows = list(map(str, values)), np.arange(400)
    plain = chi2_contingency(np.histogram2d(labels[rows], values[rows], (3, 5))[0])
    found = dependence(CategoryEncoder.fit(cells).encode(cells), labels, rows)
    assert found == pytest.approx((plain.statistic - plain.dof) / (2 * plain.dof) ** 0.5)


def test_noise_gets_no_weight(numbers):
    kept = weighed(table(numbers, numbers[:, 10] + numbers[:, 50] > 0))
    assert {"n10", "n50"} <= kept
    assert len(kept) < 8


def test_many_weak_hints_all_count(numbers):
    labels = np.arange(ROWS) % 2
    numbers += 0.1 * labels[:, None]
    numbers[:, 0] += labels
    assert len(weighed(table(numbers, labels))) == 60


def test_a_column_counts_if_it_explains_a_telling_one(numbers):
    margin, cost = numbers[:, 0].copy(), numbers[:, 1]
    numbers[:, 0] = margin + 2 * cost
    assert {"n00", "n01"} <= weighed(table(numbers, margin > 0))


def test_two_columns_that_tell_only_together_are_found_among_noise(numbers, tmp_path):
    frame = table(numbers, numbers[:, 45] * numbers[:, 58] > 0)
    live = sortwell.train(frame[:2_000], "kind", out=tmp_path / "model")
    assert sortwell.evaluate(tmp_path / "model", frame[2_000:]).top1 > 0.93
    assert {column["name"] for column in sortwell.explain(live).columns[:2]} == {"n45", "n58"}


def test_a_category_may_be_all_that_is_left(numbers):
    labels = np.arange(ROWS) % 2
    frame = table(numbers[:, :25], labels).with_columns(colour=pl.Series(np.where(labels, "red", "blue")))
    assert sortwell.train(frame, "kind").top1 == 1


def test_pure_noise_is_reported_as_a_guess(numbers):
    assert sortwell.train(table(numbers, np.arange(ROWS) % 2), "kind").top1 == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize(("rows", "options"), [(150, {}), (ROWS, {"quadratic": True})])
def test_nothing_is_dropped_from_few_rows_or_from_products(numbers, rows, options):
    assert len(weighed(table(numbers, numbers[:, 0] > 0)[:rows], **options)) == 60


def test_threads_and_column_order_change_nothing(numbers, monkeypatch):
    frame = table(numbers, numbers[:, 0] > numbers[:, 1])
    first = sortwell.train(frame, "kind", effort="fast").fingerprint
    monkeypatch.setenv("SORTWELL_THREADS", "1")
    assert sortwell.train(frame[frame.columns[::-1]], "kind", effort="fast").fingerprint == first
