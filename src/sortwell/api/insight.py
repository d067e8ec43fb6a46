"""Understanding a model and its labels: compare, explain and check."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from sortwell import progress, storage
from sortwell.api.models import load_with
from sortwell.api.outputs import Out, check_report, check_table_out, write_report, write_table
from sortwell.api.sources import open_labelled
from sortwell.errors import SortwellError, choices
from sortwell.features.categories import plain
from sortwell.features.part import take_cells
from sortwell.model import checking, comparing, explaining, training
from sortwell.model.clock import Clock
from sortwell.model.examples import Target, gather
from sortwell.model.grouped import Grouped
from sortwell.model.model import Inputs, Model
from sortwell.model.rollup import Rolled
from sortwell.options import LabelOptions, ModelOptions, ReadOptions, Settings, refuse_unknown
from sortwell.result import Result, hidden
from sortwell.tables import Table, as_text

_ROWS_AT_ONCE, _SIMILAR, _SHOWN = 2_000, 3, 10


@dataclass
class Comparison(Result):
    target: str
    steps: list[dict[str, Any]]
    skipped: dict[str, str]

    @property
    def table(self) -> pl.DataFrame:
        """A row for each step."""
        return pl.DataFrame([{k: v for k, v in step.items() if not isinstance(v, dict | list)} for step in self.steps])

    @property
    def watched(self) -> list[str]:
        """The classes to follow from step to step: all of a few, or else the largest."""
        figures = self.steps[0]["per_class"]
        return sorted(figures, key=lambda label: -figures[label]["support"])


def compare(source: Any, target: str, *, report: Out = None, overwrite: bool = False, **options: Any) -> Comparison:
    """Measure ever richer features, then each learner, on one split, and say which gains are more than noise."""
    refuse_unknown(options, ReadOptions, Settings)
    check_report(report, [source], overwrite)
    table = open_labelled(source, ReadOptions.pick(options), target)
    examples = gather(table, target, Settings.pick(options))
    ladder = comparing.compare(examples)
    result = Comparison(examples.target, ladder.steps, ladder.skipped)
    write_report(report, "comparison.html", source=table.name, result=result)
    return result


@dataclass
class Explanation(Result):
    target: str
    learner: str
    group: str | None
    """Of a model of groups: the one whose model is shown, or "pooled"."""
    columns: list[dict[str, Any]] = field(default_factory=list)
    features: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    """Each class's strongest."""
    explanations: list[dict[str, Any]] = field(default_factory=list)
    """One for each row, if there is a source."""
    out: str | None = None
    table: pl.DataFrame = hidden()


def explain(
    model: Model | storage.Address,
    source: Any = None,
    *,
    rows: Iterable[int] = (),
    group: str | None = None,
    top: int = 8,
    out: Out = None,
    report: Out = None,
    overwrite: bool = False,
    **options: Any,
) -> Explanation:
    """Without a source: each class's strongest features, and each column's importance.

    With one: what spoke for and against the suggestion for each row, or for these `rows`, counted from 0, with the most
    similar rows that the source has labels for.

    Of a model of groups, the pooled one is shown unless a `group` is named.
    """
    refuse_unknown(options, ReadOptions, LabelOptions, ModelOptions)
    if top < 1:
        raise SortwellError(f"--top takes a whole number from 1 up, not {top}.")
    check_table_out(out, [source, model], overwrite)
    check_report(report, [source, model, out], overwrite)
    loaded = load_with(model.fine if isinstance(model, Rolled) else model, options)
    if group is not None:
        names = [each["group"] for each in loaded.groups] if isinstance(loaded, Grouped) else []
        if plain(group) not in map(plain, names):
            known = choices(group, names) if names else "It was trained without --by."
            raise SortwellError(f"The model has no group {group!r}. {known}")
    serves = None
    if isinstance(loaded, Grouped) and source is None:
        serves = group if plain(group or "") in loaded.stored else "pooled"
        loaded = loaded.group(group)
    result = Explanation(loaded.target, loaded.learner, serves)
    if source is None:
        result.columns = explaining.column_importances(loaded)
        result.features = explaining.strongest_features(loaded.named(), top)
        listed = [(label, each["name"], each["weight"]) for label, own in result.features.items() for each in own]
        result.table = pl.DataFrame(listed, ["class", "feature", "weight"], orient="row")
    else:
        table = open_labelled(source, ReadOptions.pick(options), loaded.target)
        result.explanations = _explain_rows(loaded, table, list(rows), top, LabelOptions.pick(options))
        result.table = pl.DataFrame([_flat(each) for each in result.explanations])
    result.out = write_table(result.table, out)
    write_report(report, "explanation.html", result=result)
    return result


def _explain_rows(model: Model, table: Table, rows: list[int], top: int, options: LabelOptions) -> list[dict[str, Any]]:
    inputs, frame = Inputs(model, table), table.read()
    if beyond := [row for row in rows if not 0 <= row < frame.height]:
        raise SortwellError(f"There is no row {beyond[0]}. {table.name} has {frame.height:,}, counted from 0.")
    name = next((each for each in table.columns if each.casefold() == model.target.casefold()), model.target)
    target = Target.of(frame, name, model.label_options(options), known=model.labels)
    cells, labelled = inputs(frame), target.labelled.arg_true().to_numpy()
    texts = pl.DataFrame([as_text(frame[name]) for name in inputs.names])
    labels, lines = target.cells.to_list(), table.lines(frame.height).to_list()
    likeness = explaining.Likeness(model, take_cells(cells, labelled)) if len(labelled) else None
    wanted, found = np.array(rows or range(frame.height), int), []
    with progress.step("Explaining", len(wanted)) as advance:
        for first in range(0, len(wanted), _ROWS_AT_ONCE):
            some = wanted[first : first + _ROWS_AT_ONCE]
            own = take_cells(cells, some)
            alike = [list[tuple[int, float]]() for _ in some]
            if likeness:
                matches, scores = likeness(
                    own, _SIMILAR, np.where(np.isin(some, labelled), labelled.searchsorted(some), -1)
                )
                alike = [
                    list(zip(labelled[at[at >= 0]].tolist(), score.tolist(), strict=False))
                    for at, score in zip(matches, scores, strict=True)
                ]
            for row, why, similar in zip(some.tolist(), explaining.reasons(model, own), alike, strict=True):
                found.append(
                    {"row": row, "line": lines[row], "inputs": texts.row(row, named=True), **vars(why)}
                    | {"for": why.side(1, top), "against": why.side(-1, top)}
                    | {
                        "similar": [
                            {"row": at, "label": labels[at], "score": score, "inputs": texts.row(at, named=True)}
                            for at, score in similar
                        ]
                    }
                )
            advance(len(some))
    return found


def _flat(explanation: dict[str, Any]) -> dict[str, Any]:
    flat = {key: explanation[key] for key in ("row", "line", "prediction", "probability", "score", "base")}
    for side in ("for", "against"):
        flat[side] = "; ".join(f"{each['name']} ({each['value']:+.2f})" for each in explanation[side])
    return flat | {"similar": "; ".join(f"row {each['row']} ({each['label']})" for each in explanation["similar"])}


@dataclass
class Checked(Result):
    target: str
    rows: int
    suspects: int
    """Rows that are clearly at odds with the others."""
    alike_classes: list[dict[str, Any]]
    first: list[dict[str, Any]]
    """The head of `table`."""
    out: str | None = None
    table: pl.DataFrame = hidden()


def check(
    source: Any, target: str, *, out: Out = None, report: Out = None, overwrite: bool = False, **options: Any
) -> Checked:
    """Rank the labelled rows by how likely their label is wrong, and list the classes that look like one."""
    refuse_unknown(options, ReadOptions, Settings)
    settings = Settings.pick(options)
    check_table_out(out, [source], overwrite)
    check_report(report, [source, out], overwrite)
    clock = Clock(settings.time_limit)
    table = open_labelled(source, ReadOptions.pick(options), target)
    examples = gather(table, target, settings)
    found = checking.suspicions(training.plan(examples, clock))
    names = examples.classes.labels
    assert examples.places is not None
    frame = table.read()
    ranked = pl.DataFrame(
        {
            "row": examples.places.astype(np.int64),
            "line": table.lines(frame.height).gather(examples.places),
            "given": as_text(frame[examples.target]).gather(examples.places),
            "suggested": pl.Series(names).gather(found.suggested),
            "score": found.score,
            "probability": found.probability,
        }
    )
    inputs = frame.drop(examples.target)[examples.places]
    inputs = inputs.rename({name: f"{name} (input)" for name in inputs.columns if name.casefold() in ranked.columns})
    ranked = ranked.hstack(inputs)[np.lexsort((found.probability, -found.score))]
    suspects = int((found.score >= checking.SUSPECT).sum())
    head = ranked.head(min(suspects, 5 * _SHOWN))
    first = [
        row | {"inputs": {name: as_text(frame[name][row["row"] : row["row"] + 1])[0] for name in examples.kinds}}
        for row in head[:, :6].to_dicts()
    ]
    alike = checking.alike_classes(examples.labels, found.suggested, list(map(examples.classes.shown, names)))
    result = Checked(examples.target, ranked.height, suspects, alike, first, write_table(ranked, out), ranked)
    write_report(report, "check.html", source=table.name, result=result)
    return result
