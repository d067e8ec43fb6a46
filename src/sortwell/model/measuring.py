"""What held-out rows show: how to calibrate, how far to trust a repeat, and how good the model is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sortwell import progress
from sortwell.model.calibration import Calibration
from sortwell.model.choice import NONE, Choice, Demand, Ranked, agreed_labels, trust_in_twins
from sortwell.model.fitting import Job, Recipe
from sortwell.model.quality import Answers
from sortwell.model.shortlist import Shortlist, places_for, shortlist
from sortwell.model.splits import Split
from sortwell.model.suggestions import Record
from sortwell.model.weighting import class_weights
from sortwell.native import Array, in_parallel

_ROWS_AT_ONCE = 2_000


@dataclass(frozen=True)
class Trial:
    rows: Array
    """The held-out rows, then the repeats."""
    repeat: Array
    listed: Shortlist
    offset: float
    starts: list[Any]


def try_on(job: Job, recipe: Recipe, splits: Sequence[Split], doing: str = "Measuring on held-out rows") -> list[Trial]:
    def run(split: Split) -> Trial:
        fit = job.fit(recipe, split.train, advance=advance)
        rows = np.concatenate([split.held, split.repeats])
        lists = in_parallel(
            lambda some: shortlist(fit.scores, fit.blend.offset, some, places_for(job.classes), fit.log_sizes),
            np.array_split(rows, len(rows) // _ROWS_AT_ONCE + 1),
        )
        return Trial(rows, np.arange(len(rows)) >= len(split.held), Shortlist.join(lists), fit.blend.offset, fit.starts)

    with progress.step(doing, len(splits)) as advance:
        return job.each(run, splits, recipe)


@dataclass(frozen=True)
class Measured:
    calibration: Calibration
    choice: Choice
    record: Record
    answers: Answers


def measure(job: Job, trials: Sequence[Trial], slope: float) -> Measured:
    examples, folds = job.examples, job.folds
    rows = np.concatenate([t.rows for t in trials])
    repeat = np.concatenate([t.repeat for t in trials])
    listed = Shortlist.join([trial.listed for trial in trials])
    truth = examples.labels[rows]
    twins = np.flatnonzero(~folds.speaks_for_inputs)
    remembered = agreed_labels(folds.inputs[twins], examples.labels[twins], len(folds.inputs))[folds.inputs[rows]]
    remembered[~repeat] = NONE
    demand = Demand.of(examples.settings, examples.classes, examples.sizes)
    by_class = class_weights(examples)
    # Inputs that occur twice would come back as repeats, so those that occur once are what a new row is like.
    alone = ~folds.has_twin[rows]
    typical = folds.speaks_for_inputs[rows]
    if np.count_nonzero(alone) > np.count_nonzero(typical & ~repeat) / 2:
        typical &= alone | repeat

    def judged(fit_on: Array, asked: Array) -> tuple[Calibration, Choice, Shortlist, Ranked]:
        def ranked(some: Array) -> tuple[Shortlist, Ranked]:
            ordered = listed.take(some).reordered(calibration.tilt)
            return ordered, Ranked(ordered.classes, *calibration.probabilities(ordered, repeat[some]))

        new = np.flatnonzero(fit_on & ~repeat)
        fit_on = np.flatnonzero(fit_on & typical)
        calibration = Calibration.fit(listed.take(fit_on), truth[fit_on], repeat[fit_on], job.classes, slope)
        again, leaning = fit_on[remembered[fit_on] != NONE], by_class
        if demand and len(new):
            chance = ranked(new)[1].chance_of(np.array(demand.positive))
            leaning = demand.leaning(chance, truth[new] == demand.positive, strict=asked is once)
        choice = Choice(trust_in_twins(ranked(again)[1], remembered[again], truth[again]) if len(again) else 0, leaning)
        ordered, found = ranked(asked)
        return calibration, choice, ordered, choice(found, remembered[asked])

    # Each half is reported on with a calibration from the other half.
    odd = (job.identity[rows] & np.uint64(1)).astype(bool)
    halves = [np.flatnonzero(~repeat & odd), np.flatnonzero(~repeat & ~odd)]
    once = np.flatnonzero(folds.speaks_for_group[rows] | repeat)
    plans = [(np.ones(len(rows), bool), once), (~odd, halves[0]), (odd, halves[1])]
    (calibration, choice, ordered, found), *reported = in_parallel(lambda plan: judged(*plan), plans)

    share = float(np.mean(np.isin(folds.fold, folds.fold[rows[~repeat]])))
    record = Record.of(found, truth[once], ordered.scores[0] - trials[0].offset, repeat[once], share)
    if examples.numbers is not None:
        record = replace(record, numbers=examples.numbers[rows[once]])
    asked = np.concatenate(halves)
    suggested, chances, _ = map(np.hstack, zip(*(each[3] for each in reported), strict=True))
    answers = Answers(examples.classes.labels, truth[asked], suggested, chances[0], rows[asked], rows[once])
    return Measured(calibration, choice, record, answers)
