"""Recommending, as a few passes over shards of customers. One machine has one shard, and a cluster many."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import Any, Protocol

import numpy as np
import polars as pl

from sortwell import progress
from sortwell.native import Array
from sortwell.native.hashing import keys_of
from sortwell.options import RecommendOptions
from sortwell.recommending import signals as kinds
from sortwell.recommending.catalogue import Catalogue
from sortwell.recommending.events import History, Survey
from sortwell.recommending.propensity import Lessons, Taste, fading, in_batches
from sortwell.recommending.signals import NAMES, Knowledge, Moment, Signals, Tally

_LATER = 1 / 5
"""The pooled model learns to foretell this last share of the time, from what came before it."""
_CUSTOMERS_FOR_THE_POOL, _LEAST_POSITIVES = 3_000, 200
_LEAST_FOR_NEWCOMERS = 0.05
_YEAR, _REASONS, _LEAST_ITEMS, _SAMPLE = 365, 3, 2, 15

PICKS = pl.Schema(
    {"customer": pl.String, "rank": pl.Int64, "item": pl.String, "score": pl.Float64, "because": pl.String}
)
WEIGHTS = pl.Schema({"customer": pl.String, "feature": pl.String, "weight": pl.Float64})


class Shards(Protocol):
    @property
    def spread(self) -> Sequence[str]:
        """The organisations whose members are in several shards. Any other is whole in one."""

    def total[Sum](self, work: Callable[[pl.DataFrame], Sum]) -> Sum:
        """The sum of what `work` makes of each shard's plain events."""


@dataclass(frozen=True)
class OneShard:
    events: pl.DataFrame
    spread: Sequence[str] = ()

    def total[Sum](self, work: Callable[[pl.DataFrame], Sum]) -> Sum:
        return work(self.events)


@dataclass(frozen=True)
class Summary:
    """It adds up across shards."""

    counts: Counter[str]
    sums: Array
    """Precision, recall and nDCG: of the models, and of popularity."""
    uses: Counter[str]
    """How many customers' models have each item feature speaking for an item."""
    failed: dict[str, str]
    sample: list[tuple[Any, ...]]

    def __add__(self, other: Summary) -> Summary:
        failed = dict(sorted((self.failed | other.failed).items())[:20])
        sample = sorted(self.sample + other.sample)[:_SAMPLE]
        return Summary(self.counts + other.counts, self.sums + other.sums, self.uses + other.uses, failed, sample)


@dataclass(frozen=True)
class Served:
    picks: pl.DataFrame
    weights: pl.DataFrame
    summary: Summary


def _seeds(customers: pl.Series, seed: int) -> Array:
    return keys_of([f"{seed} {name}" for name in customers])


def _popularity(moment: Moment, events: pl.DataFrame) -> Array:
    return moment.popularity(History.of(events, moment.cut))


def _tally(moment: Moment, linked: Array, spread: Sequence[str], events: pl.DataFrame) -> Tally:
    return Tally.of(History.of(events, moment.cut), moment, linked, spread)


def _know(shards: Shards, moment: Moment) -> Knowledge:
    popularity = shards.total(partial(_popularity, moment))
    most_taken = np.argsort(-popularity[-1], kind="stable")[: kinds.MOST_LINKED]
    linked = np.sort(most_taken[popularity[-1, most_taken] > 0])
    return Knowledge.of(
        moment, popularity, linked, shards.spread, shards.total(partial(_tally, moment, linked, shards.spread))
    )


def _lessons(
    known: Knowledge, catalogue: Catalogue, until: float, share: float, options: RecommendOptions, events: pl.DataFrame
) -> Lessons:
    """From what a `share` of the customers newly took up to `until`; or, if that is now, from all that they took."""
    history, cut = History.of(events, known.moment.cut), known.moment.cut
    later = History.of(events, until, cut) if until > cut else history
    seeds, taken = _seeds(history.customers, options.seed), {}
    for customer in np.flatnonzero(seeds / 2.0**64 <= share).tolist():
        items, weights = later.items[span := later.span(customer)], later.weights[span]
        new = (weights > 0) & (later is history or ~np.isin(items, history.items[history.span(customer)]))
        if new.any():
            taken[customer] = items[new], weights[new]
    return Lessons.of(Signals(known, catalogue, history), taken, seeds, options)


@dataclass(frozen=True)
class Recommender:
    catalogue: Catalogue
    known: Knowledge
    pooled: Array
    options: RecommendOptions

    @classmethod
    def of(
        cls,
        shards: Shards,
        catalogue: Catalogue,
        survey: Survey,
        cut: float,
        heaviest: float,
        options: RecommendOptions,
    ) -> Recommender:
        """Nothing from `cut` on is looked at."""

        def moment(at: float) -> Moment:
            return Moment(at, min(max(cut - survey.first, 1e-3), _YEAR), heaviest, len(catalogue.keys))

        def lessons(known: Knowledge) -> Lessons:
            share = _CUSTOMERS_FOR_THE_POOL / survey.customers
            return shards.total(partial(_lessons, known, catalogue, cut, share, options))

        with progress.step("Learning from all customers"):
            now = _know(shards, moment(cut))
            found = (
                lessons(_know(shards, moment(cut - _LATER * now.moment.span))) if survey.last > survey.first else None
            )
            if found is None or found.positives < _LEAST_POSITIVES:
                found = lessons(now)
            return cls(catalogue, now, found.pooled(options), options)

    @cached_property
    def _for_newcomers(self) -> Array:
        """Whatever the pooled model makes of them beside a history, popularity and colleagues speak for an item."""
        return np.maximum(self.pooled, _LEAST_FOR_NEWCOMERS)

    def __call__(self, events: pl.DataFrame) -> Served:
        """Every customer's picks, and how they fare on the events from the cut on."""
        options, catalogue, cut = self.options, self.catalogue, self.known.moment.cut
        history, later = History.of(events, cut), History.of(events, np.inf, cut)
        signals = Signals(self.known, catalogue, history)
        seeds = _seeds(history.customers, options.seed)
        summary = Summary(Counter(), np.zeros((2, 3)), Counter(), {}, [])
        picks = []
        weights = []
        names, keys = history.customers.to_list(), catalogue.keys.to_list()
        with progress.step("Learning each customer", len(names)) as advance:
            for customer, values in in_batches(signals, np.arange(len(names))):
                name = names[customer]
                had = history.items[history.span(customer)]
                liked = history.liked(customer)
                taste = plain = Taste.pooled(values, self.pooled if len(liked) else self._for_newcomers)
                try:
                    if len(liked) >= _LEAST_ITEMS:
                        taste = plain.fitted(catalogue, liked, fading(signals, customer), had, seeds[customer], options)
                except Exception as error:  # The customer still gets the pooled model's picks.
                    summary.failed[name] = str(error) or type(error).__name__
                    summary.counts["failed"] += 1
                summary.counts.update(["customers", "pooled" if taste is plain else "own"])
                scores = np.einsum("f,fi->i", taste.weights.astype(np.float32), taste.values)
                barred = had[:0] if options.include_owned else had
                best = _best(scores, barred, options.top)
                because = _reasons(taste, best, signals.closest(customer, best), catalogue)
                picks += [
                    (name, rank + 1, keys[best[rank]], float(scores[best[rank]]), why)
                    for rank, why in enumerate(because)
                ]
                weights += [(name, *each) for each in zip(taste.names, taste.weights.tolist(), strict=True)]
                summary.uses.update(
                    each
                    for each, weight in zip(taste.names[len(NAMES) :], taste.weights[len(NAMES) :], strict=True)
                    if weight > 0
                )
                if len(had) and len(wanted := np.setdiff1d(later.liked(customer), barred)):
                    popular = _best(self.known.popularity[-1].copy(), barred, options.top)
                    summary.sums[:] += [_quality(each, wanted, options.top) for each in (best, popular)]
                    summary.counts["judged"] += 1
                advance(1)
        summary.sample.extend(islice((pick for pick in picks if pick[1] <= 3), _SAMPLE))
        return Served(_frame(picks, PICKS), _frame(weights, WEIGHTS), summary)


def _frame(rows: list[Any], schema: pl.Schema) -> pl.DataFrame:
    return pl.DataFrame(rows, schema, orient="row").with_columns(pl.col(pl.Float64).round(4))


def _best(scores: Array, barred: Array, top: int) -> Array:
    """Ties go to the first item."""
    scores[barred], top = -np.inf, min(top, len(scores))
    best = np.flatnonzero((scores >= np.partition(scores, -top)[-top]) & (scores > -np.inf))
    return best[np.argsort(-scores[best], kind="stable")[:top]]


def _reasons(taste: Taste, items: Array, closest: Array, catalogue: Catalogue) -> list[str]:
    """What lifts each item most. The three measures of popularity are one reason, and a lack is none."""
    values = taste.values[:, items]
    lifts = taste.weights[:, None] * values
    popular = lifts[kinds.LATELY : kinds.POPULAR + 1]
    popular[:] = popular.sum(axis=0) * (popular == popular.max(axis=0))
    lifts[values <= 0] = 0
    lifts[kinds.LINKED, closest < 0] = 0
    found = []
    for own, order, near in zip(
        lifts.T.tolist(), np.argsort(-lifts.T, kind="stable")[:, :_REASONS].tolist(), closest.tolist(), strict=True
    ):
        order = [at for at in order if own[at] > 0.1 * max(own[order[0]], 0.01)]
        named = {kinds.LINKED: f"taken with {catalogue.titles[near]}"}
        feature = max(range(len(NAMES), len(own)), key=own.__getitem__, default=None)
        if feature and own[feature] > 0 and feature not in order:
            named[kinds.ALIKE] = f"{NAMES[kinds.ALIKE]} in {taste.names[feature]}"
        words = [named.get(at, taste.names[at]) for at in order]
        found.append("; ".join(words) or "the best of what is left")
    return found


def _quality(picks: Array, wanted: Array, top: int) -> tuple[float, float, float]:
    hits, gains = (picks[:, None] == wanted).any(axis=1), 1 / np.log2(np.arange(top) + 2)
    return hits.sum() / top, hits.sum() / len(wanted), gains[: len(hits)][hits].sum() / gains[: len(wanted)].sum()
