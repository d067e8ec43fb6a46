"""Where a model goes wrong: its weakest classes, and the pairs that it confuses."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sortwell.model.quality import Quality
from sortwell.report.findings import Findings
from sortwell.report.wording import shorten
from sortwell.tables import as_text

LEAST_SUPPORT = 10
"""With fewer tested rows, a class's score is mostly luck."""
_MOST_WEAK, _MOST_PAIRS, _MOST_EXAMPLES, _MOST_CELLS = 8, 6, 2, 4


@dataclass(frozen=True)
class Confusion:
    given: str
    suggested: str
    rows: int
    examples: list[dict[str, str]]


def judged_classes(quality: Quality) -> list[dict[str, Any]]:
    """The classes that were tested often enough to judge."""
    return [{"label": label, **each} for label, each in quality.per_class.items() if each["support"] >= LEAST_SUPPORT]


def weakest_classes(quality: Quality) -> list[dict[str, Any]]:
    missed = [each for each in judged_classes(quality) if each["recall"] < 1]
    return sorted(missed, key=lambda each: (each["recall"], -each["support"]))[:_MOST_WEAK]


def confusions(findings: Findings) -> list[Confusion]:
    return [
        Confusion(**pair, examples=_examples(findings, pair["given"], pair["suggested"]))
        for pair in findings.quality.confused[:_MOST_PAIRS]
    ]


def _examples(findings: Findings, given: str, suggested: str) -> list[dict[str, str]]:
    """The surest of these mistakes, as the likeliest to be wrong labels, in the columns that count most."""
    answers, rows, model = findings.answers, findings.rows, findings.model
    if answers is None or rows is None:
        return []
    truth, guess = answers.labels.index(given), answers.labels.index(suggested)
    places = np.flatnonzero((answers.truth == truth) & (answers.suggested[0] == guess))
    places = places[np.argsort(-answers.confidence[places], kind="stable")]
    # An evaluated table may spell the model's columns in another letter case.
    weights = {
        each.name.casefold(): weight for each, weight in zip(model.columns, model.column_weights.tolist(), strict=True)
    }
    names = sorted(rows.columns, key=lambda name: -weights.get(name.casefold(), 0))[:_MOST_CELLS]
    picked = rows[answers.rows[places]]
    examples: list[dict[str, str]] = []
    for cells in zip(*(as_text(picked[name]) for name in names), strict=True):
        example = {name: text for name, cell in zip(names, cells, strict=True) if (text := shorten(cell))}
        if example not in examples:
            examples.append(example)
        if len(examples) == _MOST_EXAMPLES:
            break
    return examples
