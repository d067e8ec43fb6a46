"""What a fill did, or would do, in counts; and what would let it do more."""

import math
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from sortwell.filling.cutoff import Cutoff, Sample, Threshold, rows_needed
from sortwell.model.suggestions import Record, Suggestions
from sortwell.native import Array
from sortwell.result import Result

_LOWER_PRECISIONS = (0.98, 0.95, 0.9, 0.85, 0.8, 0.7)
_CLEARLY_HARDER = 1.5


@dataclass
class Outcome(Result):
    precision: float
    """As asked."""
    empty: int = 0
    filled: int = 0
    unsure: int = 0
    no_evidence: int = 0
    rejected: int = 0
    """Unsure rows that would have got a value that was undone or cleared before."""
    locked: int = 0
    """Formula, error and merged cells in the target; in a database, empty rows whose key is NULL."""
    filled_before: int = 0
    """In a file: cells that an earlier fill wrote, and that no person has confirmed or changed."""
    estimated_precision: float | None = None
    mistake_factor: float = 1.0
    """How many times the odds of a mistake are higher in the rows to fill than in held-out rows."""
    more_labels_needed: int = 0
    advice: str | None = None

    def counts(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(Outcome)}

    def count(self, suggestions: Suggestions, cutoff: Cutoff, fill: Array, rejected: Array) -> None:
        """Add a batch of empty rows."""
        expected = np.where(suggestions.repeat, cutoff.repeat.precision, cutoff.new.precision)[fill]
        batch = Outcome(
            self.precision,
            empty=len(fill),
            filled=len(expected),
            no_evidence=int((~suggestions.evidence).sum()),
            rejected=int(rejected.sum()),
            estimated_precision=float(expected.mean()) if len(expected) else None,
        )
        vars(self).update((self + batch).counts())

    def __add__(self, other: Outcome) -> Outcome:
        total = Outcome(self.precision)
        for name in ("empty", "filled", "no_evidence", "rejected", "locked", "filled_before"):
            setattr(total, name, getattr(self, name) + getattr(other, name))
        total.unsure = total.empty - total.filled - total.no_evidence
        if total.filled:
            right = sum((each.estimated_precision or 0) * each.filled for each in (self, other))
            total.estimated_precision = right / total.filled
        return total

    def advise(self, record: Record, cutoff: Cutoff, sample: Sample) -> None:
        """Say why rows were left, once all are counted."""
        self.mistake_factor = cutoff.factor
        new = ~record.repeat
        have, need = int(new.sum()), rows_needed(self.precision)
        notes = []
        if self.unsure and have < need:
            self.more_labels_needed = math.ceil((need - have) / record.share)
            notes.append(
                f"A precision of {self.precision * 100:g}% takes at least {need} different held-out rows to show, and "
                f"there are {have}. About {self.more_labels_needed:,} more labels would do, if none is mistaken."
            )
        elif self.unsure:
            if cutoff.factor >= _CLEARLY_HARDER:
                cause = "hold new classes or come from a new source"
                notes.append(
                    "The empty rows look harder than the labelled ones, as when they "
                    f"{'are what an earlier fill left' if self.filled_before else cause}, so the cut-off was raised. "
                    "Labelling some of them helps most."
                )
            if cutoff.new.confidence == math.inf:
                notes.append(f"Held-out rows cannot show {self.precision * 100:g}% for these rows at any cut-off.")
                self.more_labels_needed = _labels_to_show(record, self.precision, cutoff.factor)
                if self.more_labels_needed:
                    notes.append(f"About {self.more_labels_needed:,} more labels would do at today's accuracy.")
        if self.unsure and not cutoff.new.clears(sample.confidences, sample.strengths).any():
            notes += _offer(record, sample, self.precision, cutoff.factor)
        if self.rejected:
            notes.append(f"Undone or cleared before, and so left: {self.rejected:,}. --refill writes them again.")
        self.advice = " ".join(notes) or None


def _offer(record: Record, sample: Sample, asked: float, factor: float) -> list[str]:
    """The highest lower precision at which some of these rows would be filled."""
    for precision in (each for each in _LOWER_PRECISIONS if each < asked):
        threshold = Threshold.find(record, ~record.repeat, precision, factor)
        if (passes := threshold.clears(sample.confidences, sample.strengths)).any():
            return [f"--precision {precision} would fill about {math.ceil(100 * passes.mean())}% of the unsure ones."]
    return []


def _labels_to_show(record: Record, precision: float, factor: float) -> int:
    """How many more rows like the labelled ones would tighten the bound enough; 0 if eight times as many would not."""
    for times in (1.25, 1.5, 2, 3, 5, 8):
        rows = np.resize(np.flatnonzero(~record.repeat), int(times * np.count_nonzero(~record.repeat)))
        larger = record.take(rows)
        if Threshold.find(larger, ~larger.repeat, precision, factor).precision:
            return math.ceil((1 - 1 / times) * len(rows) / record.share)
    return 0
