"""What the page about a model shows."""

from dataclasses import dataclass, replace

import polars as pl

from sortwell.filling.outcome import Outcome
from sortwell.model.model import Model
from sortwell.model.quality import Answers, Quality


@dataclass(frozen=True)
class Findings:
    source: str
    read_as: dict[str, str]
    model: Model
    quality: Quality
    held_out: bool
    """Whether `quality` comes from training's held-out rows, or else from evaluating on the source."""
    answers: Answers | None = None
    """None for a model from a file, which keeps only its `record` and `quality`."""
    rows: pl.DataFrame | None = None
    """What `answers.rows` points into."""
    fill: Outcome | None = None
    out: str | None = None
    """The file that was written: the filled table or the model."""
    synthetic: bool = False
    repeats: int = 0
    """Evaluated rows whose inputs the model has learnt from."""
    in_place: str | None = None
    """The database's table that the fill is for."""
    run: str | None = None
    """None while that fill is a preview."""
    curve: list[dict[str, float]] | None = None
    """Held-out quality after learning from fewer rows."""

    def named(self) -> Findings:
        """With names for labels that are codes."""
        shown = self.model.known.shown
        answers = self.answers and replace(self.answers, labels=[shown(label) for label in self.answers.labels])
        return replace(self, model=self.model.named(), quality=self.quality.relabelled(shown), answers=answers)
