"""Training a model, measuring it, and asking it."""

import os
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import polars as pl

from sortwell import progress, storage
from sortwell.api.outputs import Out, Written, check_model_out, check_report, check_table_out, write_page
from sortwell.api.sources import open_labelled, placed, sample_of
from sortwell.classes import grouping
from sortwell.classes.hierarchy import Hierarchy
from sortwell.errors import SortwellError
from sortwell.model import loading, training
from sortwell.model.clock import Clock
from sortwell.model.evaluation import examine
from sortwell.model.examples import gather
from sortwell.model.grouping import GroupOutcome, Pool, group_keys, labelled_rows
from sortwell.model.model import Inputs, Model
from sortwell.model.quality import Quality
from sortwell.model.rollup import Rolled
from sortwell.native import in_parallel
from sortwell.options import LabelOptions, ModelOptions, ReadOptions, RollOptions, Settings, refuse_unknown
from sortwell.report.findings import Findings
from sortwell.result import Result
from sortwell.spark.cluster import Spread
from sortwell.tables import Edit, Table, is_spark, open_table

_CURVE_FITS = 3


def learn(table: Table, target: str, settings: Settings, report: Out = None, spread: Spread | None = None) -> Findings:
    """A `report` gets a learning curve, if there is time for it."""
    if settings.by:
        grouped = _learn_groups(table, table.column(target), settings, spread)
        return Findings(table.name, table.facts, grouped, grouped.quality, held_out=True)
    clock = Clock(settings.time_limit)
    examples = gather(table, target, settings)
    plan = training.plan(examples, clock)
    model, answers = training.carry_out(plan)
    drawn = report is not None and clock.left > _CURVE_FITS * (plan.seconds or clock.spent)
    curve = training.learning_curve(plan) if drawn else None
    return Findings(table.name, table.facts, model, model.quality, True, answers, examples.rows, curve=curve)


def _learn_groups(table: Table, target: str, settings: Settings, spread: Spread | None) -> Model:
    table.column(settings.by or "")
    pool = Pool.of(table, sample_of(table, spread, target, settings), target, settings)
    if spread:
        from sortwell.spark.jobs import trained_groups

        return pool.joined(trained_groups(spread, pool.trainer))
    rows = labelled_rows(table.read(), target, settings)
    groups = [group for _, group in rows.group_by(group_keys(rows[pool.trainer.by]).alias("sortwell_group"))]
    with progress.step("Learning each group", len(groups)) as advance, progress.listening(progress.unseen):

        def run(group: pl.DataFrame) -> GroupOutcome:
            advance(1)
            return pool.trainer(group)

        return pool.joined(in_parallel(run, groups))


def load(model: Model | storage.Address, **options: Any) -> Model:
    """The model in a file. `embeddings`, `min_recall`, `min_precision`, `bands` and `level` adjust how it answers."""
    refuse_unknown(options, ModelOptions, RollOptions)
    return load_with(model, options)


def load_with(model: Model | storage.Address, options: dict[str, Any]) -> Model:
    return rolled_up(loading.load(model, ModelOptions.pick(options)), RollOptions.pick(options))


def rolled_up(model: Model, asked: RollOptions) -> Model:
    if asked.bands and not asked.level and asked.hierarchy is None:
        return Rolled.of(model, grouping.bands(model, asked.bands))
    if asked.level and not asked.bands:
        nodes = Hierarchy.of(asked.hierarchy, model.labels, asked.path_mark)
        return Rolled.of(model, grouping.level(model, nodes, asked.level))
    if asked.bands or asked.hierarchy is not None:
        raise SortwellError("Pass either --bands, or --level with its --hierarchy.")
    return model


def write_findings(report: Out, findings: Findings) -> None:
    if report is not None:
        from sortwell.report.quality import quality_page

        write_page(report, lambda: quality_page(findings))


def train(
    source: Any,
    target: str,
    *,
    out: Out = None,
    report: Out = None,
    overwrite: bool = False,
    spark: str | None = None,
    **options: Any,
) -> Model:
    """Learn the target from its labelled rows. The model holds its held-out quality as `top1`, `top3` and `quality`.

    `source` is a path, a URL, or a pandas or Polars frame. `options` are the command's flags, such as `effort="fast"`.
    """
    refuse_unknown(options, ReadOptions, Settings)
    settings = Settings.pick(options)
    check_model_out(out, [source], overwrite)
    check_report(report, [source, out], overwrite)
    if (spark or is_spark(source)) and not settings.by:
        raise SortwellError("Spark trains one model for each group, so it needs --by. One model trains on one machine.")
    with placed(source, spark, ReadOptions.pick(options), target) as (table, spread):
        findings = learn(table, target, settings, report, spread)
    if out is not None:
        findings.model.save(out)
    write_findings(report, replace(findings, out=None if out is None else os.fspath(out)))
    return findings.model


@dataclass(frozen=True)
class Evaluation(Quality, Result):
    repeats: int
    """Rows whose inputs the model has learnt from. They flatter it."""
    fine: dict[str, float] | None
    """With `bands` or `level`: top-1 and top-3 in the model's own classes."""
    straddled: list[dict[str, Any]]


def evaluate(
    model: Model | storage.Address,
    source: Any,
    *,
    target: str | None = None,
    report: Out = None,
    overwrite: bool = False,
    **options: Any,
) -> Evaluation:
    """Compare a model's suggestions with the labels in a table. `target` is needed only if its name differs there."""
    refuse_unknown(options, ReadOptions, LabelOptions, ModelOptions, RollOptions)
    check_report(report, [source, model], overwrite)
    loaded = load_with(model, options)
    target = target or loaded.target
    table = open_labelled(source, ReadOptions.pick(options), target)
    exam = examine(loaded, table, table.column(target), LabelOptions.pick(options))
    quality = Quality.of(exam.answers, loaded.sizes)
    findings = Findings(table.name, table.facts, loaded, quality, False, exam.answers, exam.rows, repeats=exam.repeats)
    write_findings(report, findings)
    return Evaluation(**asdict(quality), repeats=exam.repeats, fine=exam.fine, straddled=loaded.straddled)


@dataclass
class Predictions(Written):
    rows: int = 0
    straddled: list[dict[str, Any]] = field(default_factory=list)


def predict(
    model: Model | storage.Address,
    source: Any,
    *,
    out: Out = None,
    top: int = 3,
    overwrite: bool = False,
    spark: str | None = None,
    **options: Any,
) -> Predictions:
    """Every row plus `prediction_1`, `probability_1` and so on. With `out`, rows stream through in bounded memory."""
    refuse_unknown(options, ReadOptions, ModelOptions, RollOptions)
    check_table_out(out, [source, model], overwrite, predictions=True)
    loaded = load_with(model, options)
    reading, result = ReadOptions.pick(options), Predictions(straddled=loaded.straddled)
    source = source if is_spark(source) else open_table(source, reading, loaded.columns[0].name)
    with placed(source, spark, reading, None) as (table, spread):
        inputs = Inputs(loaded, table)
        loaded.check_room(table, top)

        def add(batch: pl.DataFrame) -> Edit:
            return Edit(pl.DataFrame(loaded.predictions(inputs(batch), top)))

        if spread:
            result.write_spread(spread, out, add)
        result.rows = spread.frame.count() if spread else result.write(table, out, add)
    return result
