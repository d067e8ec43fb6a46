"""Training a model, measuring it, and asking it."""

import os
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import polars as pl

from sortwell import storage
from sortwell.api.outputs import Out, Written, check_model_out, check_report, check_table_out, write_page
from sortwell.api.sources import open_labelled
from sortwell.classes import grouping
from sortwell.classes.hierarchy import Hierarchy
from sortwell.errors import SortwellError
from sortwell.model import loading, training
from sortwell.model.clock import Clock
from sortwell.model.evaluation import examine
from sortwell.model.examples import gather
from sortwell.model.model import Inputs, Model
from sortwell.model.quality import Quality
from sortwell.model.rollup import Rolled
from sortwell.options import LabelOptions, ModelOptions, ReadOptions, RollOptions, Settings, refuse_unknown
from sortwell.report.findings import Findings
from sortwell.result import Result
from sortwell.tables import Edit, Table, open_table

_CURVE_FITS = 3


def learn(table: Table, target: str, settings: Settings, report: Out = None) -> Findings:
    """A `report` gets a learning curve, if there is time for it."""
    clock = Clock(settings.time_limit)
    examples = gather(table, target, settings)
    plan = training.plan(examples, clock)
    model, answers = training.carry_out(plan)
    drawn = report is not None and clock.left > _CURVE_FITS * (plan.seconds or clock.spent)
    curve = training.learning_curve(plan) if drawn else None
    return Findings(table.name, table.facts, model, model.quality, True, answers, examples.rows, curve=curve)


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
        if asked.hierarchy is None:
            nodes = Hierarchy.of_paths(model.labels, asked.path_mark)
        else:
            nodes = Hierarchy.read(open_table(asked.hierarchy), asked.path_mark)
        return Rolled.of(model, grouping.level(model, nodes, asked.level))
    if asked.bands or asked.hierarchy is not None:
        raise SortwellError("Pass either --bands, or --level with its --hierarchy.")
    return model


def write_findings(report: Out, findings: Findings) -> None:
    if report is not None:
        from sortwell.report.quality import quality_page

        write_page(report, lambda: quality_page(findings))


def train(
    source: Any, target: str, *, out: Out = None, report: Out = None, overwrite: bool = False, **options: Any
) -> Model:
    """Learn the target from its labelled rows. The model holds its held-out quality as `top1`, `top3` and `quality`.

    `source` is a path, a URL, or a pandas or Polars frame. `options` are the command's flags, such as `effort="fast"`.
    """
    refuse_unknown(options, ReadOptions, Settings)
    settings = Settings.pick(options)
    check_model_out(out, [source], overwrite)
    check_report(report, [source, out])
    findings = learn(open_labelled(source, ReadOptions.pick(options), target), target, settings, report)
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
    model: Model | storage.Address, source: Any, *, target: str | None = None, report: Out = None, **options: Any
) -> Evaluation:
    """Compare a model's suggestions with the labels in a table. `target` is needed only if its name differs there."""
    refuse_unknown(options, ReadOptions, LabelOptions, ModelOptions, RollOptions)
    check_report(report, [source, model])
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
    **options: Any,
) -> Predictions:
    """Every row plus `prediction_1`, `probability_1` and so on. With `out`, rows stream through in bounded memory."""
    refuse_unknown(options, ReadOptions, ModelOptions, RollOptions)
    check_table_out(out, [source, model], overwrite, predictions=True)
    loaded = load_with(model, options)
    table = open_table(source, ReadOptions.pick(options), loaded.columns[0].name)
    inputs, result = Inputs(loaded, table), Predictions(straddled=loaded.straddled)
    loaded.check_room(table, top)

    def add(batch: pl.DataFrame) -> Edit:
        return Edit(pl.DataFrame(loaded.spell(loaded.suggest(inputs(batch), top), top)))

    result.rows = result.write(table, out, add)
    return result
