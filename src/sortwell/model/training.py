"""Training: measure on held-out rows, calibrate on them, then fit on all rows."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np

from sortwell import progress
from sortwell.features import language
from sortwell.features.columns import fit_columns, identities, stack, weigh_columns
from sortwell.features.part import Part
from sortwell.learners.linear import Duals, Linear
from sortwell.model.calibration import Calibration
from sortwell.model.examples import Examples
from sortwell.model.model import Model, Record
from sortwell.model.quality import Answers, Quality
from sortwell.model.shortlist import Shortlist, log_sizes, places_for, shortlist
from sortwell.model.splits import Folds, Split, make_folds
from sortwell.native import Array, in_parallel

_LEAST_TO_TUNE = 400
"""A tuning fold with fewer groups would pick by noise, so its rows serve to measure instead."""
_ENOUGH_HELD_OUT = 40_000
_MOST_VALUES_SIDE_BY_SIDE = 20_000_000
"""Folds that run at once each hold a copy of the matrix."""
_COST_STEP = 2.0


@dataclass(frozen=True)
class _Trial:
    rows: Array
    """The held-out rows, then the repeats."""
    repeat: Array
    listed: Shortlist
    duals: Duals


@dataclass(frozen=True)
class _Job:
    parts: Sequence[Part]
    labels: Array
    classes: int

    def run(self, learner: Linear, split: Split, advance: progress.Advance) -> _Trial:
        matrix = stack(self.parts, weigh_columns(self.parts, self.labels, split.train))
        scorer, duals = learner.fit(matrix, self.labels, self.classes, split.train, advance=advance)
        rows, places = np.concatenate([split.held, split.repeats]), places_for(self.classes)
        sizes = log_sizes(np.bincount(self.labels[split.train], minlength=self.classes))
        lists = in_parallel(
            lambda some: shortlist(scorer, matrix, some, places, sizes), np.array_split(rows, len(rows) // 2000 + 1)
        )
        return _Trial(rows, np.arange(len(rows)) >= len(split.held), Shortlist.join(lists), duals)

    def run_all(self, plans: Sequence[tuple[Linear, Split]], doing: str) -> list[_Trial]:
        with progress.step(doing, len(plans)) as advance:
            if sum(len(part.matrix.values) for part in self.parts) > _MOST_VALUES_SIDE_BY_SIDE:
                return [self.run(*plan, advance) for plan in plans]
            return in_parallel(lambda plan: self.run(*plan, advance), plans)


def _tuned(job: _Job, learner: Linear, split: Split) -> Linear:
    """The cost that does best on one split, if it beats the usual one by more than its standard error."""
    tried = [replace(learner, cost=learner.cost * _COST_STEP**power) for power in (0, -2, -1, 1)]
    trials = job.run_all([(each, split) for each in tried], "Tuning")
    # Two points for the first place and one for the second or third.
    points = np.array([[2, 1, 1][: job.classes] @ (t.listed.classes[:3] == job.labels[t.rows]) for t in trials])
    gains = (points - points[0])[:, : len(split.held)]
    return tried[int(np.argmax(gains.mean(axis=1) - gains.std(axis=1) / np.sqrt(len(split.held))))]


def _plan(folds: Folds, effort: str) -> tuple[list[Split], Split | None]:
    """The splits to measure on, and one to tune on that shares no held-out row with them."""
    if effort == "fast":
        return [folds.split(0)], None
    tunes = folds.count > 2 and np.count_nonzero(folds.speaks_for_group & (folds.fold == 1)) >= _LEAST_TO_TUNE
    numbers = [0] if folds.by_time else [number for number in range(folds.count) if not (tunes and number == 1)]
    enough = -(-_ENOUGH_HELD_OUT * folds.count // np.count_nonzero(folds.speaks_for_group))
    return [folds.split(number) for number in numbers[:enough]], folds.split(1) if tunes else None


def train(examples: Examples) -> tuple[Model, Answers]:
    """The model, and the held-out answers that its quality was measured on."""
    settings, labels, names = examples.settings, examples.labels, examples.classes.labels
    if settings.language:
        language.check(settings.language)
    with progress.step("Finding features"):
        columns, parts, tongue = fit_columns(examples.cells, examples.kinds, settings)
    identity, job = identities(parts), _Job(parts, labels, len(names))
    folds = make_folds(examples, identity)
    splits, tuning = _plan(folds, settings.effort)
    learner = Linear.for_loss(settings.learner or "svm")
    learner = replace(learner, seed=settings.seed, passes=settings.passes or learner.passes)
    if tuning:
        learner = _tuned(job, learner, tuning)
    trials = job.run_all([(learner, split) for split in splits], "Measuring on held-out rows")

    with progress.step("Learning from all rows", 1) as advance:
        everyone = np.arange(len(labels))
        weights = weigh_columns(parts, labels, everyone)
        last = replace(learner, passes=settings.passes or learner.passes - 1)
        starts = [trial.duals for trial in trials]
        scorer, _ = last.fit(stack(parts, weights), labels, len(names), everyone, start=starts, advance=advance)

    sizes = np.bincount(labels, minlength=len(names))
    calibration, record, answers = _calibrated(trials, folds, examples, identity, learner.offset)
    model = Model(
        target=examples.target,
        known=examples.classes,
        sizes=sizes,
        columns=columns,
        column_weights=weights,
        scorer=scorer,
        calibration=calibration,
        seen=np.sort(identity[folds.speaks_for_inputs]),
        record=record,
        quality=Quality.of(answers, sizes),
        learner=learner.loss,
        language=tongue,
        left_out=examples.left_out,
        settings=asdict(settings),
    )
    return model, answers


def _calibrated(
    trials: Sequence[_Trial], folds: Folds, examples: Examples, identity: Array, offset: float
) -> tuple[Calibration, Record, Answers]:
    rows, repeat = np.concatenate([t.rows for t in trials]), np.concatenate([t.repeat for t in trials])
    listed, truth = Shortlist.join([trial.listed for trial in trials]), examples.labels[rows]

    def judged(fit_on: Array, asked: Array) -> tuple[Calibration, Shortlist, Array]:
        fit_on = np.flatnonzero(fit_on & folds.speaks_for_inputs[rows])
        calibration = Calibration.fit(
            listed.take(fit_on), truth[fit_on], repeat[fit_on], len(examples.classes.labels), offset
        )
        ranked = listed.take(asked).reordered(calibration.tilt)
        return calibration, ranked, calibration.probabilities(ranked, repeat[asked])[0][0]

    # Each half is reported on with a calibration from the other half.
    odd = (identity[rows] & np.uint64(1)).astype(bool)
    halves = [np.flatnonzero(~repeat & odd), np.flatnonzero(~repeat & ~odd)]
    once = np.flatnonzero(folds.speaks_for_group[rows] | repeat)
    plans = [(np.ones(len(rows), bool), once), (~odd, halves[0]), (odd, halves[1])]
    (calibration, ranked, confidence), *reported = in_parallel(lambda plan: judged(*plan), plans)

    share = float(np.mean(np.isin(folds.fold, folds.fold[rows[~repeat]])))
    record = Record(confidence, ranked.scores[0] - offset, ranked.classes[0] == truth[once], repeat[once], share)
    asked = np.concatenate(halves)
    suggested = Shortlist.join([ranked for _, ranked, _ in reported]).classes
    confidences = np.concatenate([confidence for _, _, confidence in reported])
    return calibration, record, Answers(examples.classes.labels, truth[asked], suggested, confidences, rows[asked])
