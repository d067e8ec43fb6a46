"""What all customers' histories say about each pair of a customer and an item, with that customer's own part taken out.

Every sum is of multiples of a small power of two, so it is exact, and the same however the customers are sharded.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from sortwell.native import Array
from sortwell.recommending.catalogue import Catalogue
from sortwell.recommending.events import History

NAMES = (
    "taken with their items",
    "popular lately",
    "popular this season",
    "popular",
    "colleagues took it",
    "like their items",
)
LINKED, LATELY, SEASON, POPULAR, COLLEAGUES, ALIKE = range(len(NAMES))
MOST_LINKED = 2_500
"""Co-occurrence is kept for this many of the most taken items."""
_HALF_LIVES = np.array([1 / 40, 1 / 8, np.inf])
"""As shares of the time that the events span, or of a year if that is shorter."""
_OLDEST, _FADING = 0.35, 1 / 5
"""The least that an old event counts in co-occurrence, and the half-life of the rest."""
_RIDGE, _LITTLE, _FLOOR = 4.0, 4.0, 0.1


@dataclass(frozen=True)
class Moment:
    """A time, and what is needed to weigh the events before it."""

    cut: float
    span: float
    heaviest: float
    items: int

    def _exact(self, values: Array) -> Array:
        return np.asarray(np.round(values * 256) / 256)

    def interest(self, history: History) -> Any:
        """`[customer, item]`, from 0 to 1."""
        from scipy.sparse import csr_array

        fresh = _OLDEST + (1 - _OLDEST) * 0.5 ** (history.ages / (self.span * _FADING))
        values = self._exact(fresh * np.sqrt(history.weights / self.heaviest))
        return csr_array((values, history.items, history.starts), shape=(len(history.customers), self.items))

    def votes(self, history: History) -> Array:
        """`[half-life, pair]`"""
        return self._exact(0.5 ** (history.ages / (self.span * _HALF_LIVES[:, None])) * history.weights / self.heaviest)

    def popularity(self, history: History) -> Array:
        return np.array([np.bincount(history.items, each, self.items) for each in self.votes(history)])


def _of_members(interest: Any, organisations: pl.Series, names: Sequence[str]) -> Any:
    """The summed interest of each of these organisations' members."""
    from scipy.sparse import csr_array

    places = organisations.cast(pl.Enum(names), strict=False).to_physical()
    members = places.is_not_null().arg_true().to_numpy()
    shape = len(names), len(organisations)
    return csr_array((np.ones(len(members)), (places.drop_nulls().to_numpy(), members)), shape=shape) @ interest


@dataclass(frozen=True)
class Tally:
    """It adds up across shards."""

    together: Array
    """For every two linked items."""
    spread: Any
    """The interest of the organisations whose members are spread over several shards."""
    customers: int

    @classmethod
    def of(cls, history: History, moment: Moment, linked: Array, spread: Sequence[str]) -> Tally:
        interest = moment.interest(history)
        some = interest[:, linked]
        active = int(np.count_nonzero(np.diff(history.starts)))
        return cls((some.T @ some).toarray(), _of_members(interest, history.organisations, spread), active)

    def __add__(self, other: Tally) -> Tally:
        return Tally(self.together + other.together, self.spread + other.spread, self.customers + other.customers)


@dataclass(frozen=True)
class Knowledge:
    moment: Moment
    popularity: Array
    linked: Array
    inverse: Array
    """Of the ridge regression that predicts each linked item from all the others."""
    spread_names: Sequence[str]
    spread: Any

    @classmethod
    def of(cls, moment: Moment, popularity: Array, linked: Array, spread: Sequence[str], tally: Tally) -> Knowledge:
        from scipy.linalg import inv

        ridge = _RIDGE * max(tally.customers, 1) ** 0.5
        inverse = (
            inv(tally.together / ridge + np.eye(len(linked)), assume_a="pos", overwrite_a=True)
            if len(linked)
            else tally.together
        )
        # Rounding hides the order in which the threads of BLAS added.
        return cls(
            moment,
            popularity,
            linked,
            (np.round(inverse * 2**24) / 2**24 / ridge).astype(np.float32, order="C"),
            spread,
            tally.spread,
        )


class Signals:
    """For the customers of one shard."""

    def __init__(self, knowledge: Knowledge, catalogue: Catalogue, history: History) -> None:
        from scipy.sparse import vstack

        self.knowledge, self.catalogue, self.history = knowledge, catalogue, history
        self._interest = knowledge.moment.interest(history)
        self._votes = knowledge.moment.votes(history)
        local = sorted(set(history.organisations.drop_nulls()) - set(knowledge.spread_names))
        names = [*knowledge.spread_names, *local]
        sums = knowledge.spread, _of_members(self._interest, history.organisations, local), 0 * self._interest[:1]
        self._teams = vstack(sums, "csr")
        self._team_of = (
            history.organisations.cast(pl.Enum(names)).to_physical().cast(pl.Int64).fill_null(len(names)).to_numpy()
        )
        self._place = np.full(knowledge.moment.items, -1)
        self._place[knowledge.linked] = np.arange(len(knowledge.linked))

    def __call__(self, customers: Array) -> Array:
        """`[customer, signal, item]`, each about as large as a log of odds."""
        known, interest = self.knowledge, self._interest[customers].astype(np.float32)
        own = interest.toarray()
        found = np.zeros((len(customers), len(NAMES), known.moment.items), np.float32)
        mass = own.sum(axis=1, keepdims=True)

        # The regression's answer as if this customer had not been in it.
        ours, diagonal = own[:, known.linked], known.inverse.diagonal()
        products = interest[:, known.linked] @ known.inverse
        leverage = np.minimum((products * ours).sum(axis=1, keepdims=True) - products**2 / diagonal, 0.9)
        links = ours - products / diagonal / (1 - leverage)
        usual = np.abs(links).mean(axis=1, keepdims=True) if links.size else 0
        found[:, LINKED, known.linked] = np.arcsinh(links / (2 * usual + np.float32(1e-6)))

        means = known.popularity.mean(axis=1, keepdims=True) + 1e-9
        found[:, LATELY : POPULAR + 1] = np.log(known.popularity / means + _FLOOR)
        for at, customer in enumerate(customers):
            items = self.history.items[span := self.history.span(customer)]
            votes = self._votes[:, span]
            found[at][LATELY : POPULAR + 1, items] = np.log((known.popularity[:, items] - votes) / means + _FLOOR)

        # Beyond what the same count of events would show among all customers.
        colleagues = np.maximum(self._teams[self._team_of[customers]].astype(np.float32).toarray() - own, 0)
        expected = colleagues.sum(axis=1, keepdims=True) * (
            known.popularity[-1] / means[-1] / known.moment.items
        ).astype(np.float32)
        found[:, COLLEAGUES] = np.log((colleagues + np.float32(0.5)) / (expected + np.float32(0.5)))

        unit = self.catalogue.unit_rows
        cosines = (unit @ (interest @ unit).toarray().T).T - own * (np.diff(unit.indptr) > 0)
        likeness = np.maximum(cosines, 0) / np.maximum(mass - own, np.float32(0.1))
        found[:, ALIKE] = np.log(likeness / (likeness.mean(axis=1, keepdims=True) + np.float32(1e-6)) + np.float32(0.5))
        # The less a customer has done, the less that says, and the more their colleagues must.
        trust = mass / (mass + np.float32(_LITTLE))
        for signal, factor in ((LINKED, trust), (ALIKE, trust), (COLLEAGUES, 2 - 1.5 * trust)):
            found[:, signal] *= factor
        return found

    def closest(self, customer: int, items: Array) -> Array:
        """For each of these items, the customer's own that does most to link it, or -1."""
        own = self.history.items[span := self.history.span(customer)]
        weights = self._interest.data[span]
        own, weights = own[self._place[own] >= 0], weights[self._place[own] >= 0]
        if not len(own):
            return np.full(len(items), -1)
        links = -self.knowledge.inverse[self._place[items, None], self._place[own]] * weights
        return np.where((links.max(axis=1) > 0) & (self._place[items] >= 0), own[links.argmax(axis=1)], -1)
