"""Handing rows to reviewers and taking their answers, while a thread retrains and saves behind them."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import asdict
from typing import Any

import numpy as np

from sortwell.errors import SortwellError
from sortwell.model import explaining, training
from sortwell.model.labels import fold, with_name
from sortwell.model.model import Model
from sortwell.options import Settings
from sortwell.reviewing.audit import Audit
from sortwell.reviewing.learning import Lesson, examples_in, suspects
from sortwell.reviewing.order import twin_groups
from sortwell.reviewing.store import EMPTY, GIVEN, LOCKED, Changed, Fills, Store
from sortwell.tables import as_text

_LEASE_SECONDS, _TICK_SECONDS = 300, 0.25
_LEAST_TO_RETRAIN, _SHOWN, _MOST_TWINS, _LONGEST_LABEL = 3, 3, 5_000, 200


class Desk:
    def __init__(
        self, open_store: Callable[[], Store], model: Model | None, settings: Settings, precision: float
    ) -> None:
        self._open, self._given, self._settings, self._precision = open_store, model, settings, precision
        self._lock, self._closing = threading.RLock(), threading.Event()
        self.decided, self.training, self.notes = 0, False, dict[str, str]()
        self._load()
        self._learn()
        self._at_first = self.lesson.fillable
        self._threads = [
            threading.Thread(target=self._repeat, args=[job], daemon=True) for job in (self._catch_up, self._save)
        ]
        for thread in self._threads:
            thread.start()

    def _load(self) -> None:
        store = self._open()
        groups = twin_groups(store.frame[store.inputs])
        self.store, self._groups, self.lesson = store, groups, Lesson.of(store, groups, None, self._precision)
        self._by_group = np.argsort(groups, kind="stable")
        self._group_starts = groups[self._by_group].searchsorted(np.arange(groups.max(initial=0) + 2))
        given = sorted({store.cells[row] or "" for row in np.flatnonzero(store.states == GIVEN).tolist()})
        self._names = store.table.label_names(store.target)
        self._labels = dict.fromkeys([*(self._given.labels if self._given else ()), *given, *self._names])
        self._receipts: dict[str, list[tuple[int, Any, dict[str, Any]]]] = defaultdict(list)
        self._cards: dict[str, dict[str, Any]] = {}
        """What each reviewer was last shown."""
        self._skipped: dict[str, set[int]] = defaultdict(set)
        self._leases: dict[str, tuple[int, float]] = {}
        self._suspects: dict[int, str] | None = None
        self._fills = store.fills()
        self._again = list[int]()
        self._unlearnt = _LEAST_TO_RETRAIN
        self._wants_check = False

    def close(self) -> None:
        self._closing.set()
        self._threads[1].join()
        self._save()
        if "saving" in self.notes:
            raise SortwellError(self.notes["saving"])

    def _repeat(self, job: Callable[[], None]) -> None:
        """A slow job rests for as long as it took, so that it never has the machine to itself."""
        took = 0.0
        while not self._closing.wait(_TICK_SECONDS + took):
            began = time.monotonic()
            job()
            took = time.monotonic() - began

    def _attempt(self, doing: str, job: Callable[[], None]) -> None:
        try:
            job()
            self.notes.pop(doing, None)
        except (SortwellError, OSError) as error:
            self.notes[doing] = str(error)

    def _save(self) -> None:
        self._attempt("saving", lambda: self._current().flush())

    def _current(self) -> Store:
        with self._lock:
            if self.store.is_stale():
                self._load()
            return self.store

    def _catch_up(self) -> None:
        if self._wants_check and self._suspects is None:
            self._attempt("checking", lambda: setattr(self, "_suspects", suspects(self.store, self._settings)))
            self._suspects = self._suspects or {}
        if self._unlearnt >= (_LEAST_TO_RETRAIN if self.lesson.model else 1):
            self._attempt("ordering", self._learn)
            self.training = False

    def _learn(self) -> None:
        store, groups, model = self.store, self._groups, self._given
        self._unlearnt, self.training = 0, True

        def train() -> None:
            nonlocal model
            # A given model stays until this table has about as many labels as it learnt from.
            if self._given is None or (
                self.decided and np.count_nonzero(store.states == GIVEN) >= 0.9 * self._given.rows
            ):
                model = training.train(examples_in(store, self._settings))

        if len(self._labels) > 1:
            self._attempt("learning", train)
        lesson = Lesson.of(store, groups, model, self._precision)
        with self._lock:
            self.lesson, self.training = lesson if store is self.store else self.lesson, False

    def progress(self) -> dict[str, Any]:
        counts = np.bincount(self.store.states, minlength=4).tolist()
        model = self.lesson.model
        return {
            "source": self.store.table.name,
            "target": self.store.target,
            "empty": counts[EMPTY],
            "labelled": counts[GIVEN],
            "decided": self.decided,
            "fillable": min(self.lesson.fillable, counts[EMPTY]),
            "fillable_at_first": self._at_first,
            "precision": self._precision,
            "top1": model.top1 if model else None,
            "training": self.training,
            "classes": len(self._labels),
            "notes": list(self.notes.values()),
        }

    def _shown(self, label: str) -> dict[str, Any]:
        return {"label": label, "shown": with_name(label, self._names)}

    def classes(self) -> list[dict[str, Any]]:
        return [self._shown(label) for label in list(self._labels)]

    def _fields(self, row: int) -> dict[str, str | None]:
        cells = self.store.row(row)
        return {name: as_text(cells[name])[0] for name in self.store.inputs}

    def _twins(self, row: int) -> list[int]:
        members = self._by_group[slice(*self._group_starts[self._groups[row] : self._groups[row] + 2])]
        return [int(each) for each in members[(self.store.states[members] == EMPTY) & (members != row)][:_MOST_TWINS]]

    def card(self, row: int) -> dict[str, Any]:
        store, lesson, suggestions, similar = self.store, self.lesson, [], []
        if lesson.model and lesson.inputs:
            cells = lesson.inputs(store.row(row))
            for place in range(min(_SHOWN, lesson.model.classes)):
                (why,) = explaining.reasons(lesson.model, cells, place)
                reasons = [each["name"] for each in why.side(1, _SHOWN)]
                suggestions.append(self._shown(why.prediction) | {"probability": why.probability, "reasons": reasons})
            if lesson.likeness and lesson.labelled is not None:
                matches = lesson.likeness(cells, _SHOWN + 1, np.array([-1]))[0][0]
                others = [
                    each
                    for each in lesson.labelled[matches[matches >= 0]].tolist()
                    if each != row and store.states[each] == GIVEN
                ]
                similar = [
                    self._shown(store.cells[each] or "") | {"fields": self._fields(each)} for each in others[:_SHOWN]
                ]
        twins, is_empty = self._twins(row), store.states[row] == EMPTY
        return {
            "row": row,
            "version": store.version(row),
            "fields": self._fields(row),
            "given": None if is_empty else self._shown(store.cells[row] or ""),
            "suggestions": suggestions,
            "similar": similar,
            "twins": len(twins) if is_empty else 0,
            "twin_examples": [self._fields(each) for each in twins[:_SHOWN]],
        }

    def _lease(self, reviewer: str, rows: Iterable[int]) -> dict[str, Any] | None:
        """The first row that this reviewer has not skipped, and that no other has in front of them."""
        now = time.monotonic()
        taken = {row for who, (row, when) in self._leases.items() if who != reviewer and now - when < _LEASE_SECONDS}
        row = next((row for row in map(int, rows) if row not in taken and row not in self._skipped[reviewer]), None)
        if row is None:
            return None
        self._leases[reviewer], self._cards[reviewer] = (row, now), self.card(row)
        return self._cards[reviewer]

    def next_empty(self, reviewer: str) -> dict[str, Any]:
        with self._lock:
            states, order = self._current().states, self.lesson.order
            pieces = (order[first : first + 5_000] for first in range(0, len(order), 5_000))
            rows = (
                row for piece in (np.array(self._again[::-1], int), *pieces) for row in piece[states[piece] == EMPTY]
            )
            return {"card": self._lease(reviewer, rows), "skipped": len(self._skipped[reviewer])}

    def next_suspect(self, reviewer: str) -> dict[str, Any]:
        with self._lock:
            store, self._wants_check = self._current(), True
            left = [row for row in self._suspects or () if row not in store.settled and store.states[row] == GIVEN]
            if (card := self._lease(reviewer, left)) and self._suspects:
                # The page's own model has learnt this row's label, so the one that never saw it comes first.
                looks = self._suspects[card["row"]]
                others = [each for each in card["suggestions"] if each["label"] not in (looks, card["given"]["label"])]
                card["suggestions"] = [self._shown(looks), *(self._shown(each["label"]) for each in others)]
            return {"card": card, "left": len(left), "busy": self._suspects is None}

    def _run(self, run: str | None) -> Fills | None:
        return next((each for each in self._fills[::-1] if run in (None, each.run)), None)

    def next_to_audit(self, reviewer: str, run: str | None) -> dict[str, Any]:
        with self._lock:
            store, fills = self._current(), self._run(run)
            audit = asdict(Audit.of(store, fills, self._precision)) if fills else None
            waiting = audit.pop("waiting") if audit else []
            self._skipped[reviewer] -= set(waiting)  # A sample with the hard rows left out would flatter the run.
            return {"card": self._lease(reviewer, waiting), "audit": audit, "runs": [each.run for each in self._fills]}

    def decide(self, reviewer: str, row: int, version: str, label: str | None, together: bool = False) -> int:
        """Gives the count of rows decided. A `label` of None takes the model's fill out."""
        with self._lock:
            store = self._current()
            if not 0 <= row < len(store.states) or store.version(row) != version or store.states[row] == LOCKED:
                raise Changed("Someone has changed this row. Here it is as it stands.")
            if label is None and store.states[row] in (EMPTY, GIVEN):
                raise SortwellError("Only a fill by the model can be cleared. Choose a class.")
            label = label if label is None else self._spelled(label)
            rows = [row, *self._twins(row)] if together and store.states[row] == EMPTY else [row]
            before = np.count_nonzero(store.states[rows] == EMPTY)
            card = self._cards.get(reviewer, {})
            seen = {"suggestions": card["suggestions"]} if card.get("row") == row else {}
            self._receipts[reviewer].append((row, store.write(rows, label, reviewer), seen))
            count = max(int(before - np.count_nonzero(store.states[rows] == EMPTY)), 1)
            if label is None:
                self._again.append(row)
            else:
                self._labels[label] = None
            self.decided, self._unlearnt = self.decided + 1, self._unlearnt + 1
            return count

    def _spelled(self, label: str) -> str:
        """A known class in its own spelling, or a new one."""
        if label in self._labels:
            return label
        empty = {"", *map(fold, self._settings.empty_as)}
        if fold(label) in empty or len(label) > _LONGEST_LABEL or not label.strip().isprintable():
            raise SortwellError(
                f"A class needs a name of 1 to {_LONGEST_LABEL} printable characters that does not mean empty."
            )
        alike = () if self._settings.exact_labels else (known for known in self._labels if fold(known) == fold(label))
        return next(iter(alike), label.strip())

    def skip(self, reviewer: str, row: int | None) -> None:
        """None brings the skipped rows back."""
        with self._lock:
            self._skipped[reviewer] = set() if row is None else self._skipped[reviewer] | {row}

    def take_back(self, reviewer: str) -> dict[str, Any]:
        """The reviewer's last decision. Gives that row."""
        with self._lock:
            store = self._current()
            if not self._receipts[reviewer]:
                raise SortwellError("There is nothing to undo.")
            row, receipt, seen = self._receipts[reviewer][-1]
            store.take_back(receipt, reviewer)
            self._receipts[reviewer].pop()
            self._again.append(row)
            self.decided, self._unlearnt = self.decided - 1, _LEAST_TO_RETRAIN
            # The model may have learnt the decision, and would only echo it.
            self._cards[reviewer] = self.card(row) | seen
            return self._cards[reviewer]

    def undo_run(self, reviewer: str, run: str) -> int:
        with self._lock:
            store = self._current()
            if (fills := self._run(run)) is None:
                raise SortwellError(f"There is no run {run!r} to undo.")
            restored = store.undo(fills, reviewer)
            self._fills = [each for each in self._fills if each is not fills]
            self._unlearnt = _LEAST_TO_RETRAIN
            return restored
