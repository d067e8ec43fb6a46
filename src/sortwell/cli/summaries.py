"""Results in a few lines for a person at a terminal."""

import difflib
import shlex
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from sortwell.errors import without_secrets

if TYPE_CHECKING:
    from sortwell.api.databases import FilledInPlace, Runs
    from sortwell.api.filling import Filled
    from sortwell.model.inspection import Inspection
    from sortwell.model.model import Model
    from sortwell.model.quality import Quality

_MOST_LISTED = 8
_FEW_HELD_OUT = 100
_MOST_COMPARED = 50


def next_command(purpose: str, *words: object) -> str:
    return f"{purpose}: {shlex.join(['sortwell', *(without_secrets(str(word)) for word in words)])}"


def wrote(*files: object) -> list[str]:
    return [f"Wrote {' and '.join(map(str, written))}."] if (written := [file for file in files if file]) else []


def some(items: Iterable[str]) -> str:
    listed = list(items)
    more = f" and {len(listed) - _MOST_LISTED:,} more" if len(listed) > _MOST_LISTED else ""
    return ", ".join(listed[:_MOST_LISTED]) + more


def grid(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  " + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()


def _spellings(spellings: dict[str, list[str]]) -> Iterator[str]:
    if spellings:
        yield "Read as one class: " + some(" = ".join(map(repr, [label, *rest])) for label, rest in spellings.items())


def _slips(model: Model) -> Iterator[str]:
    """Classes of one row whose name is nearly that of a larger one. Codes are meant to be alike."""
    sizes = dict(zip(model.labels, model.sizes.tolist(), strict=True))
    lone = [label for label, size in sizes.items() if size == 1 and not any(map(str.isdigit, label))]
    larger = [label for label, size in sizes.items() if size > 1]
    alike = {label: difflib.get_close_matches(label, larger, 1, 0.9) for label in lone[:_MOST_COMPARED]}
    if pairs := [f"{label!r} for {near[0]!r}" for label, near in alike.items() if near]:
        yield f"Perhaps misspelt, in one row each: {some(pairs)}"


def of_quality(quality: Quality, rows: str) -> Iterator[str]:
    yield (
        f"On {quality.rows:,} {rows}: first suggestion right {quality.top1:.1%}, one of three right {quality.top3:.1%} "
        f"(always guessing the commonest class: {quality.baseline_top1:.1%})."
    )
    if quality.rows < _FEW_HELD_OUT:
        yield "So few rows give only a rough figure."
    if quality.confused:
        pairs = (f"{pair['given']!r} as {pair['suggested']!r} ({pair['rows']})" for pair in quality.confused[:3])
        yield f"Most often mistaken: {', '.join(pairs)}."


def of_two_classes(quality: Quality) -> Iterator[str]:
    for label, own in quality.per_class.items() if quality.auc else ():
        yield f"{label!r}: {own['recall']:.1%} found, and right {own['precision']:.1%} of the time."


def of_straddled(buckets: Iterable[dict[str, Any]]) -> Iterator[str]:
    for each in buckets:
        rows = " and ".join(f"{count:,} in {band!r}" for band, count in each["rows"].items())
        edges = " and ".join(f"{edge:g}" for edge in each["edges"])
        about = "" if each["counted"] else "about "
        yield f"The edge {edges} falls inside the bucket {each['bucket']!r}. Of its labelled rows, {about}{rows}."


def of_model(model: Model) -> Iterator[str]:
    yield f"Learnt {model.target!r} from {model.rows:,} labelled rows in {model.classes:,} classes."
    yield "Columns: " + some(f"{column.name} ({column.kind})" for column in model.columns)
    if model.left_out:
        yield "Left out: " + some(f"{name} ({why})" for name, why in model.left_out.items())
    yield from _spellings(model.known.spellings)
    yield from _slips(model)
    yield from of_quality(model.named().quality, "held-out rows")
    yield from of_two_classes(model.named().quality)
    if model.selected:
        yield "Selected: " + some(each["name"] for each in model.selected)
    if groups := getattr(model, "groups", None):
        own = sum(each["model"] == "own" for each in groups)
        pooled = f"the pooled one, which is right {model.to_json()['pooled_top1']:.1%} of the time"
        others = "The others get" if own < len(groups) else "A new group gets"
        yield f"{own:,} of {len(groups):,} groups have their own model. {others} {pooled}."
        failed = [f"{each['group']}: {each['why']}" for each in groups if each["failed"]]
        yield from (f"Could not learn the group {each}" for each in failed[:_MOST_LISTED])
    elif len(model.blend.members) > 1:
        yield "Blended: " + ", ".join(f"{each.learner} {each.share:.0%}" for each in model.blend.members) + "."
    yield from of_straddled(model.straddled)
    for goal in model.goals:
        verdict = "was met" if goal["met"] else "was NOT met"
        yield f"The goal {goal['metric']}={goal['wanted']:g} {verdict}: held-out rows give {goal['reached']:.3f}."


def of_fill(result: Filled, verb: str = "Filled", locked: str = "formula, error or merged cells") -> Iterator[str]:
    if result.model:
        yield from of_model(result.model)
        yield ""
    if not result.empty:
        yield f"Column {result.target!r} has no empty cells."
    else:
        right = f"; an estimated {result.estimated_precision:.1%} of them are right" if result.filled else ""
        yield f"{verb} {result.filled:,} of {result.empty:,} empty cells ({result.filled / result.empty:.0%}){right}."
    if result.filled_before:
        yield f"Kept from earlier fills, and not learnt from until confirmed: {result.filled_before:,}."
    if result.unsure or result.no_evidence:
        yield f"Left for a person: {result.unsure:,} unsure, and {result.no_evidence:,} with nothing to go on."
    if result.locked:
        yield f"Left alone: {result.locked:,} {locked}."
    if result.advice:
        yield result.advice


def brief(text: str | None, most: int) -> str:
    return " ".join((text or "").split())[:most]


def of_fill_in_place(result: FilledInPlace) -> Iterator[str]:
    yield from of_fill(result, "Filled" if result.applied else "Would fill", "rows whose key is NULL")
    if result.skipped:
        yield f"Skipped {result.skipped:,} planned cells: they, or their rows' inputs, had changed."
    if result.sample and not result.applied:
        rows = [["key", "new value", "confidence", "inputs"]]
        for each in result.sample:
            value = f"{each['name']} ({each['value']})" if each["name"] else each["value"]
            inputs = brief(", ".join(f"{name}: {cell}" for name, cell in each["inputs"].items() if cell), 90)
            rows.append([", ".join(each["key"].values()), value, f"{each['confidence']:.1%}", inputs])
        yield from grid(rows)
    if result.triggers:
        yield f"Update triggers, whose work undo cannot take back: {some(result.triggers)}."
    if result.suggestions_to:
        yield f"Wrote the suggestions to {result.suggestions_to}."
    if result.run:
        yield f"Wrote them to {result.written_to}, as run {result.run}."
    else:
        yield f"No cell of {result.written_to} was changed."


def of_runs(found: Runs) -> Iterable[str]:
    from sortwell.filling.sql.writing import BY_A_PERSON

    rows = [["run", "time (UTC)", "table", "column", "filled", "confirmed", ""]]
    for run in (run for run in found.runs if run["model"] != BY_A_PERSON):
        counts = f"{run['filled']:,}", f"{run['confirmed']:,}", "undone" * run["undone"]
        rows.append([run["run"], run["time"][:19], run["table"], run["column"], *counts])
    reviewed = sum(run["filled"] for run in found.runs if run["model"] == BY_A_PERSON and not run["undone"])
    by_people = [f"People have decided {reviewed:,} cells on the review page."] * bool(reviewed)
    return [*grid(rows), *by_people] if found.runs else ["No fill has been applied to this database."]


def of_inspection(found: Inspection) -> Iterator[str]:
    yield f"{found.source}: {found.rows:,} rows ({'; '.join(f'{what}: {how}' for what, how in found.read_as.items())})"
    rows = [["column", "kind", "missing", "distinct", "example", ""]]
    for column in found.columns:
        example = brief(column["example"], 32)
        why = f"left out: {column['left_out']}" if column["left_out"] else ""
        rows.append([column["name"], column["kind"], f"{column['missing']:,}", f"{column['distinct']:,}", example, why])
    yield from grid(rows)
    if found.target:
        yield f"{found.target!r}: {found.labelled:,} labelled rows in {found.classes:,} classes; {found.empty:,} empty."
    if found.class_sizes:
        yield "Largest: " + some(f"{label} ({size:,})" for label, size in found.class_sizes.items())
        yield f"Classes with fewer than five rows: {sum(size < 5 for size in found.class_sizes.values()):,}."
    yield from _spellings(found.spellings)
    conflicts = f"; {found.conflicts:,} sets of equal rows have several labels" if found.conflicts else ""
    yield f"Rows that repeat another's inputs: {found.duplicates:,}{conflicts}."
    yield from (f"Likely leak, {name!r}: {why}" for name, why in found.leaks.items())
    yield from found.notes
