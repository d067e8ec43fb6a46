import numpy as np
import polars as pl
import pytest
from scipy import stats

import sortwell
from sortwell.demo import catalogue
from sortwell.filling.cutoff import Threshold, mistake_factor, rows_needed
from sortwell.model.suggestions import Record


def find(confidence, right, precision):
    rows = np.ones(len(right), bool)
    return Threshold.find(Record(rows[None], confidence[None], right, confidence, ~rows, 1.0), rows, precision)


@pytest.mark.parametrize(("precision", "rows"), [(0.95, 59), (0.98, 149), (0.99, 299)])
def test_the_bound_needs_enough_rows(precision, rows):
    assert rows_needed(precision) == rows
    assert find(np.linspace(0.9, 1, rows), np.ones(rows, bool), precision).confidence == 0.9
    assert find(np.linspace(0.9, 1, rows - 1), np.ones(rows - 1, bool), precision).confidence == np.inf


@pytest.mark.parametrize("seed", range(4))
def test_the_threshold_is_the_lowest_that_a_binomial_test_passes(seed):
    random = np.random.default_rng(seed)
    confidence = (1 - random.random(1500) ** 3 / 2).round(2)
    right = random.random(1500) < confidence
    above = {cut: right[confidence >= cut] for cut in np.unique(confidence)}
    passing = [cut for cut, rows in above.items() if stats.binom.sf(rows.sum() - 1, len(rows), 0.95) <= 0.05]
    assert find(confidence, right, 0.95).confidence == min(passing)


def strengths(rows, wrong, seed):
    random = np.random.default_rng(seed)
    right = random.random(rows) >= wrong
    return random.normal(np.where(right, 2, 1.1), 0.35), right


def test_finds_how_many_more_mistakes_to_expect():
    held_out = strengths(8000, 0.1, 0)
    assert mistake_factor(*held_out, strengths(4000, 0.1, 1)[0]) < 1.1
    assert mistake_factor(*held_out, strengths(4000, 0.25, 1)[0]) == pytest.approx(3, rel=0.2)


def test_stays_cautious_with_few_rows_to_fill():
    assert mistake_factor(*strengths(8000, 0.1, 0), np.array([1.8, 2.1, 1.6])) > 1.05


def test_precision_holds_when_some_classes_have_no_labels():
    rows = catalogue(15_000, seed=1).drop_nulls("service_type").unique(["service"], keep="first", maintain_order=True)
    truth = rows["service_type"]
    unlabelled = truth.is_in(truth.unique().sort()[::7].to_list())
    blanked = pl.Series(np.arange(len(rows)) % 3 == 0)
    keep = blanked | ~unlabelled
    result = sortwell.fill(rows.with_columns(truth.set(blanked, None)).filter(keep), "service_type")
    filled = result.table["sortwell_status"] == "filled"
    assert result.mistake_factor > 1.5
    assert "harder" in result.advice
    assert result.filled > 0.4 * result.empty
    assert (result.table["service_type"] == truth.filter(keep)).filter(filled).mean() > 0.93
