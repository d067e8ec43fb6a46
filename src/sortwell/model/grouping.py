"""Training one model for each group. A group's work needs only its own rows, so it may run anywhere."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import polars as pl

from sortwell.errors import ColumnError
from sortwell.features.categories import plain
from sortwell.model import training
from sortwell.model.clock import Clock
from sortwell.model.examples import Examples, Target, gather
from sortwell.model.grouped import Grouped, widened
from sortwell.model.labels import Classes
from sortwell.model.model import Model
from sortwell.model.quality import Answers, Quality
from sortwell.model.sampling import in_own_order
from sortwell.model.stored import to_bytes
from sortwell.model.suggestions import Record
from sortwell.native import Array
from sortwell.options import Settings
from sortwell.tables import Converter, Table, as_text, open_table

LEAST_ROWS = 50
_MOST_RECORDED = 200_000


def group_keys(cells: pl.Series) -> pl.Series:
    texts = as_text(cells).fill_null("")
    return texts.replace({text: plain(text) for text in texts.unique()})


@dataclass(frozen=True)
class GroupOutcome:
    """What came of one group."""

    key: str
    name: str
    sizes: dict[str, int]
    stored: Array | None = None
    labels: list[str] | None = None
    record: Record | None = None
    features: list[str] | None = None
    why_pooled: str | None = None
    failed: bool = False


@dataclass(frozen=True)
class GroupTrainer:
    target: str
    by: str
    settings: Settings
    convert: Converter

    def __call__(self, frame: pl.DataFrame) -> GroupOutcome:
        """From one group's labelled rows."""
        frame = in_own_order(frame)
        name = as_text(frame[self.by])[0] or ""
        sizes = as_text(frame[self.target]).alias("label").value_counts()
        outcome = GroupOutcome(plain(name), name.strip(), dict(sizes.sort("label").rows()))
        if not outcome.key or frame.height < LEAST_ROWS:
            return replace(
                outcome, why_pooled=f"it has fewer than {LEAST_ROWS} labelled rows" if outcome.key else "it has no name"
            )
        try:
            typed = frame.with_columns(self.convert(frame).values())
            model = training.train(gather(open_table(typed), self.target, self.settings))
        except Exception as error:  # Whatever went wrong, the other groups still get their models.
            return replace(outcome, why_pooled=str(error) or type(error).__name__, failed=True)
        picked = [each["name"] for each in model.selected]
        return replace(outcome, stored=to_bytes(model), labels=model.labels, record=model.record, features=picked)


def labelled_rows(frame: pl.DataFrame, target: str, settings: Settings) -> pl.DataFrame:
    return frame.filter(Target.of(frame, target, settings).labelled)


@dataclass(frozen=True)
class Pool:
    """The pooled model, which also settles for all groups how each column is read."""

    model: Model
    trainer: GroupTrainer
    record_keys: pl.Series
    """The group of each row of its record."""

    @classmethod
    def of(cls, table: Table, sample: pl.DataFrame, target: str, settings: Settings) -> Pool:
        """`sample` holds labelled rows of the table, and perhaps some empty ones."""
        by = table.column(settings.by or "")
        if by == target:
            raise ColumnError(f"--by names the target, {target!r}. Each group needs several classes.")
        examples = gather(table, target, replace(settings, by=None, ignore=(*settings.ignore, by)), sample)
        model, answers = training.carry_out(training.plan(examples, Clock(settings.time_limit)))
        assert examples.convert
        assert examples.places is not None
        keys = group_keys(sample[by]).gather(examples.places[answers.recorded])
        left_out = model.left_out | {by: "it names the groups"}
        return cls(
            replace(model, left_out=left_out), GroupTrainer(target, by, _for_groups(examples), examples.convert), keys
        )

    def joined(self, outcomes: Iterable[GroupOutcome]) -> Grouped:
        done = sorted(outcomes, key=lambda each: each.key)
        counted = pl.DataFrame([pair for each in done for pair in each.sizes.items()], ["label", "rows"], orient="row")
        spellings = counted.group_by("label").sum()
        known = replace(Classes.of_counts(spellings.rows(), self.model.known.exact), names=self.model.known.names)
        sizes = np.bincount(known.number(spellings["label"]), spellings["rows"].to_numpy()).astype(np.int64)
        stored = {each.key: each.stored for each in done if each.stored is not None}
        pooled = _among(self.model.record, self.model.labels, known)
        records = [_among(each.record, each.labels or [], known) for each in done if each.record]
        records.append(pooled.take(np.flatnonzero(~self.record_keys.is_in(list(stored)).to_numpy())))
        arrays: Any = (
            np.concatenate([getattr(each, part.name) for each in records], axis=-1) for part in fields(Record)[:5]
        )
        record = Record(*arrays, share=pooled.share)  # type: ignore[misc]
        record = record.take(np.arange(0, len(record.truth), len(record.truth) // _MOST_RECORDED + 1))
        new = record.take(~record.repeat)
        quality = Quality.of(
            Answers(known.labels, new.truth, new.classes, new.confidence, np.arange(len(new.truth))), sizes
        )
        scored = pl.DataFrame({"key": self.record_keys, "right": pooled.right}).filter(~pooled.repeat)
        top1 = dict(scored.group_by("key").mean().rows())
        kept: dict[str, Any] = {each.name: getattr(self.model, each.name) for each in fields(Model)}
        kept |= {"known": known, "sizes": sizes, "record": record, "quality": quality, "trials": []}
        kept["settings"] = self.model.settings | {"by": self.trainer.by}
        facts = [_facts(each, top1) for each in done]
        return Grouped(
            **kept,
            by=self.trainer.by,
            pooled=to_bytes(self.model),
            stored=stored,
            groups=facts,
            pooled_top1=float(scored["right"].to_numpy().mean()),
        )


def _for_groups(examples: Examples) -> Settings:
    settings = examples.settings
    kinds: Any = {**examples.kinds, examples.target: "category"}
    labels = settings.keep_label + tuple(examples.classes.labels)
    return replace(
        settings, columns=tuple(examples.kinds), kind=kinds, keep_label=labels, exact_labels=examples.classes.exact
    )


def _among(record: Record, labels: list[str], known: Classes) -> Record:
    numbers = known.number(pl.Series(labels))
    classes, probabilities = widened(record.classes, record.probabilities, numbers, min(len(known.labels), 3))
    return Record(
        classes.astype(np.int32), probabilities, numbers[record.truth], record.strength, record.repeat, record.share
    )


def _facts(outcome: GroupOutcome, pooled_top1: Mapping[str, float]) -> dict[str, Any]:
    record = outcome.record
    return {
        "group": outcome.name,
        "rows": sum(outcome.sizes.values()),
        "model": "pooled" if outcome.why_pooled else "own",
        "why": outcome.why_pooled,
        "failed": outcome.failed,
        "top1": float(record.right[~record.repeat].mean()) if record else pooled_top1.get(outcome.key),
        "pooled_top1": pooled_top1.get(outcome.key),
        "features": outcome.features or [],
    }
