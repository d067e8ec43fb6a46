"""A ladder of features, then each learner, all on one split."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from sortwell.model import training
from sortwell.model.clock import Clock
from sortwell.model.examples import Examples
from sortwell.model.fitting import Job, Recipe
from sortwell.model.measuring import measure, try_on
from sortwell.model.quality import Answers, Quality
from sortwell.model.search import half_embedded
from sortwell.options import Settings

_LADDER = {
    "counts": ("counts",),
    "counts + sentiment": ("counts", "sentiment"),
    "+ bag of words": ("counts", "sentiment", "words"),
    "TF-IDF n-grams": ("ngrams",),
}
_RISK = 0.05
_MOST_FOR_TREES_ON_TEXT = 1_000_000
"""Rows times classes. Beyond this, trees on text take many minutes."""


@dataclass
class Ladder:
    job: Job
    steps: list[dict[str, Any]] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    """Why."""

    def climb(self) -> None:
        settings = self.job.examples.settings
        clock = Clock(self.job.examples.settings.time_limit)
        self._split, self._right = self.job.folds.split(0), dict[str, Any]()
        self._add("commonest class", self._commonest(), None, "")
        ngrams = before = "commonest class"
        for name, job, recipe, flags in self._candidates(settings):
            if clock.left < 0:
                self.skipped[name] = "the time limit was reached"
                continue
            is_learner = flags.startswith("--learner")
            answers = measure(job, try_on(job, recipe, [self._split], name), recipe.slope).answers
            self._add(name, answers, ngrams if is_learner else before, flags)
            before = name
            if flags.startswith("--features") or name == "svm":
                ngrams = name

    def _candidates(self, settings: Settings) -> Iterator[tuple[str, Job, Recipe, str]]:
        job, linear = self.job, settings.learner if settings.learner != "xgboost" else None
        has_text = bool(job.batch.places("text"))
        for name, features in _LADDER.items() if has_text else ():
            if job.language != "en":
                self.skipped["counts + sentiment"] = f"sentiment is for English, and the text is {job.language!r}"
                features = tuple(each for each in features if each != "sentiment")
            if name not in self.skipped:
                step = Job.of(replace(job.examples, settings=replace(settings, features=features)), like=job)
                yield name, step, step.plain_recipe(linear), f"--features {','.join(features)}"
        if has_text and settings.effort == "best":
            yield "+ embeddings", job, half_embedded(job, job.plain_recipe(linear)), "--effort best"
        elif has_text:
            self.skipped["+ embeddings"] = "they need a download, which only --effort best makes"
        slow = has_text and len(self._split.train) * job.classes > _MOST_FOR_TREES_ON_TEXT
        for learner in ("svm", "logistic", "xgboost"):
            if learner == "xgboost" and slow and settings.learner != "xgboost":
                self.skipped[learner] = "trees are slow on text with so many classes; --learner xgboost tries them"
            else:
                yield learner, job, job.plain_recipe(learner), f"--learner {learner}"

    def _commonest(self) -> Answers:
        labels, held = self.job.examples.labels, self._split.held
        sizes = np.bincount(labels[self._split.train], minlength=self.job.classes)
        suggested = np.repeat(np.argsort(-sizes, kind="stable")[:3, None], len(held), axis=1)
        confidence = np.full(len(held), sizes.max() / sizes.sum())
        return Answers(self.job.examples.classes.labels, labels[held], suggested, confidence, held)

    def _add(self, name: str, answers: Answers, against: str | None, flags: str) -> None:
        """McNemar's exact test says whether the rows that changed between two steps are more than chance."""
        from scipy.special import bdtr

        self._right[name] = right = answers.right[np.argsort(answers.rows)]
        step = {"name": name, "flags": flags, **asdict(Quality.of(answers, self.job.examples.sizes))}
        gain = chance = None
        if against:
            won = int((right & ~self._right[against]).sum())
            lost = int((~right & self._right[against]).sum())
            gain = (won - lost) / len(right)
            chance = min(2 * float(bdtr(min(won, lost), won + lost, 0.5)), 1)
        clear = chance is not None and chance < _RISK
        self.steps.append(step | {"against": against, "gain": gain, "p_value": chance, "more_than_noise": clear})


def compare(examples: Examples) -> Ladder:
    training.check(examples)
    ladder = Ladder(Job.of(examples))
    ladder.climb()
    return ladder
