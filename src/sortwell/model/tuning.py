"""The search for a recipe. Every candidate is judged on one fold, whose rows are never reported on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sortwell import progress
from sortwell.model.calibration import Calibration
from sortwell.model.choice import Ranked
from sortwell.model.clock import Clock, OutOfTime, within
from sortwell.model.fitting import Ingredient, Job, Recipe
from sortwell.model.quality import Answers, Quality
from sortwell.model.shortlist import places_for, shortlist
from sortwell.model.splits import Split
from sortwell.native import Array, in_parallel

FINAL_FIT = 1.6
"""How much longer than a fit on one split the fit on all rows may take."""
_MOST_ROWS, _MOST_SCORES = 8_000, 16_000_000
_SHARES = 0.07, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95
_MISS_OF_TOP3 = 0.25


class Done(Exception):
    """The goal is met."""


@dataclass(frozen=True)
class Tried:
    """A recipe, and how it did on the tuning rows."""

    name: str
    recipe: Recipe
    odds: Array
    """Its scores, scaled to log-odds."""
    slope: float
    """The scale that this took."""
    losses: Array
    answers: Answers
    seconds: float
    parts: Sequence[Tried] = ()
    """Of a blend: each ingredient alone."""


class Tuner:
    def __init__(self, job: Job, split: Split, clock: Clock) -> None:
        self.job, self.split, self.clock = job, split, clock
        rows = split.held[job.folds.speaks_for_inputs[split.held]]
        self.rows = rows[:: len(rows) // min(_MOST_ROWS, _MOST_SCORES // job.classes) + 1]
        self.trials: list[dict[str, Any]] = []
        self.best: Tried | None = None

    @property
    def spare(self) -> float:
        """The seconds that are not needed to measure the best recipe once and to fit it on all rows."""
        return self.clock.left - (1 + FINAL_FIT) * (self.best.seconds if self.best else 0)

    def _run(self, name: str, recipe: Recipe, advance: progress.Advance) -> Tried:
        clock = Clock()
        fit = self.job.fit(recipe, self.split.train, advance=advance)
        self._sizes, scores = fit.log_sizes, fit.scores(self.rows)
        scores -= fit.blend.offset
        if isinstance(rounds := fit.starts[0], int):
            recipe = recipe.with_learner(rounds=rounds, seconds=None)
        return self._judge(name, recipe, scores, recipe.slope, clock.spent)

    def _judge(self, name: str, recipe: Recipe, scores: Array, slope: float, seconds: float) -> Tried:
        """The loss is the squared error of the calibrated probabilities, and a little for missing the top three."""
        truth, count = self.job.examples.labels[self.rows], self.job.classes
        every, new = np.arange(len(truth)), np.zeros(len(truth), bool)
        listed = shortlist(scores.__getitem__, 0, every, places_for(count), self._sizes)
        calibration = Calibration.fit(listed, truth, new, count, slope)
        listed = listed.reordered(calibration.tilt)
        ranked = Ranked(listed.classes, *calibration.probabilities(listed, new))
        losses = 1 - 2 * ranked.chance_of(truth) + (ranked.probabilities**2).sum(axis=0)
        losses += _MISS_OF_TOP3 * (ranked.classes[:3] != truth).all(axis=0)
        answers = Answers(self.job.examples.classes.labels, truth, ranked.classes, ranked.probabilities[0], self.rows)
        return Tried(name, recipe, scores * np.float32(calibration.slope), calibration.slope, losses, answers, seconds)

    def _keep_best(self, tried: Sequence[Tried], least_gain: float = 0.0) -> None:
        """A candidate must gain more than its standard error, and `least_gain` of the loss."""
        winner = tried[0]
        if self.best:
            gains = np.array([self.best.losses - each.losses for each in tried])
            needed = np.maximum(gains.std(axis=1) / np.sqrt(gains.shape[1]), least_gain * self.best.losses.mean())
            clear = np.flatnonzero(gains.mean(axis=1) > needed)
            winner = tried[clear[np.argmax(gains.mean(axis=1)[clear])]] if len(clear) else self.best
        for each in tried:
            top3 = (each.answers.suggested[:3] == each.answers.truth).any(axis=0)
            figures = {"top1": each.answers.right.mean(), "top3": top3.mean(), "loss": each.losses.mean()}
            self.trials.append({"name": each.name, **{k: float(v) for k, v in figures.items()}, "kept": each is winner})
        self.best = winner
        if goal := self.job.examples.settings.good_enough:
            quality = Quality.of(winner.answers, self.job.examples.sizes)
            # With a standard error to spare, since other rows will have the last word.
            margins = {name: level + (level * (1 - level) / quality.rows) ** 0.5 for name, level in goal.items()}
            if all((getattr(quality, name) or 0) >= level for name, level in margins.items()):
                raise Done

    def choose(self, candidates: Sequence[tuple[str, Recipe]]) -> None:
        """Try as many of these as there is time for."""
        if self.best:
            candidates = candidates[: int(np.clip(self.spare / self.best.seconds / 2, 0, len(candidates)))]
        if candidates:
            with progress.step(f"Trying {', '.join(name for name, _ in candidates)}"[:60], len(candidates)) as advance:
                tried = self.job.each(lambda each: self._run(each[0], each[1], advance), candidates, candidates[0][1])
            self._keep_best(tried)

    @property
    def allowance(self) -> float:
        """The seconds that one fit of a new ingredient may take, as it must be fitted twice more."""
        return self.spare / (2 + FINAL_FIT)

    def blend(self, name: str, variants: Sequence[Ingredient], least_gain: float = 0.0) -> None:
        """Add the best of these variants of one learner, at the best share, if it helps."""
        assert self.best
        best, alone = self.best, []
        with progress.step(f"Trying {name}", len(variants)) as advance:
            for each in variants:
                if self.allowance <= 0:
                    break
                try:
                    watch = advance if hasattr(each.learner, "seconds") else within(self.allowance, advance)
                    alone.append(self._run(name, replace(best.recipe, ingredients=(each,)), watch))
                except OutOfTime:
                    break
                if len(alone) > 1 and _loss(alone[-1]) > _loss(alone[-2]):
                    break
        if alone := [each for each in alone if (1 + FINAL_FIT) * each.seconds < self.spare]:
            parts = [*(best.parts or [best]), min(alone, key=_loss)]
            shares = np.array([*(each.share for each in best.recipe.ingredients), 0])
            # The newcomer takes its share from all alike, so each earlier one then gets another turn.
            for at in [len(parts) - 1, *range(len(parts) - 1)][: 1 if len(parts) == 2 else None]:
                mixed = self._best_share(parts, shares, at)
                shares = np.array([each.share for each in mixed.recipe.ingredients])
            self._keep_best([replace(mixed, name=f"{name} at {shares[-1]:.0%}")], least_gain)

    def _best_share(self, parts: Sequence[Tried], shares: Array, at: int) -> Tried:
        own = np.arange(len(parts)) == at
        others = shares * ~own / shares[~own].sum()
        tried = [*_SHARES, *[shares[at]] * bool(shares[at])]
        return min(in_parallel(lambda share: self._mixed(parts, others * (1 - share) + own * share), tried), key=_loss)

    def _mixed(self, parts: Sequence[Tried], shares: Array) -> Tried:
        pairs = list(zip(parts, shares.tolist(), strict=True))
        ingredients = [replace(each.recipe.ingredients[0], share=share, slope=each.slope) for each, share in pairs]
        recipe = replace(parts[0].recipe, ingredients=tuple(ingredients))
        scores = np.zeros_like(parts[0].odds)
        for each, share in pairs:
            scores += each.odds * np.float32(share / recipe.slope)
        return replace(self._judge("", recipe, scores, recipe.slope, sum(each.seconds for each in parts)), parts=parts)


def _loss(tried: Tried) -> float:
    return float(tried.losses.mean())
