"""Events in one plain form, what they add up to, and each customer's history up to a time.

A frame of plain events has `customer`, `organisation`, `item` (a place in the catalogue, or null), `stray` (an item
that the catalogue lacks), `time` (days), `event` and `weight`. A customer with no events has one empty row.
"""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from sortwell.errors import SortwellError
from sortwell.native import Array
from sortwell.native.matrix import starts_of
from sortwell.options import RecommendOptions
from sortwell.tables import Table
from sortwell.tables.strict import Rows

_TAKEN_BACK = re.compile(r"return|refund|cancel|chargeback", re.IGNORECASE)
_MICROSECONDS_A_DAY = 86_400e6
_MOST_STRAYS_NAMED = 20


def days(times: pl.Series) -> pl.Series:
    return times.dt.epoch("us") / _MICROSECONDS_A_DAY


@dataclass(frozen=True)
class EventReader:
    columns: dict[str, str]
    """The table's own name for each of customer, item, time, event and quantity that it has."""
    items: pl.Series
    weights: Mapping[str, float]

    @classmethod
    def of(cls, table: Table, items: pl.Series, options: RecommendOptions) -> EventReader:
        known, columns = {name.casefold() for name in table.columns}, {}
        for role in ("customer", "item", "time", "event", "quantity"):
            if (name := getattr(options, role)) != role or role in known or role in ("customer", "item"):
                columns[role] = table.column(name)
        weights = {name.strip().lower(): weight for name, weight in options.event_weight.items()}
        if back := [name for name, weight in weights.items() if weight and _TAKEN_BACK.search(name)]:
            raise SortwellError(
                f"--event-weight gives {back[0]!r} a weight, but taking an item back never shows interest."
            )
        return cls(columns, items, weights)

    def weight_of(self, event: str) -> float:
        return 0.0 if _TAKEN_BACK.search(event) else self.weights.get(event, 1.0)

    def __call__(self, rows: Rows) -> pl.DataFrame:
        """Plain events, but for `organisation`. Rows that name no customer or no item are dropped."""
        height, columns = rows.frame.height, self.columns
        items, times = rows.ids(columns["item"]), pl.repeat(0.0, height, eager=True)
        customers = rows.ids(columns["customer"])
        usable = customers.is_not_null() & items.is_not_null()
        if "time" in columns:
            times = days(rows.converted(columns["time"], "date"))
            if (times.is_null() & usable).any():
                raise rows.fault(times.is_null() & usable, f"{columns['time']!r} holds no time.")
        events = (
            rows.texts(columns["event"]).str.to_lowercase().fill_null("")
            if "event" in columns
            else pl.repeat("", height, eager=True)
        )
        weights = events.replace_strict(
            {name: self.weight_of(name) for name in events.unique()}, return_dtype=pl.Float64
        ).cast(pl.Float64)
        if "quantity" in columns and height:
            weights = weights * ~(rows.numbers(columns["quantity"]) < 0)
        places = items.cast(pl.Enum(self.items), strict=False).to_physical().cast(pl.Int64)
        plain = {"customer": customers, "item": places, "stray": items.set(places.is_not_null(), None), "time": times}
        return pl.DataFrame(plain | {"event": events, "weight": weights}).filter(usable)


def members_of(rows: Rows, customer: str, organisation: str | None) -> pl.DataFrame:
    """From the table of customers. Letter case does not make organisations differ."""
    firms = (
        rows.texts(organisation).str.to_lowercase()
        if organisation
        else pl.Series(dtype=pl.String).clear(rows.frame.height)
    )
    return pl.DataFrame({"customer": rows.keys(customer), "organisation": firms})


@dataclass(frozen=True)
class Survey:
    """It adds up across shards."""

    customers: int
    first: float
    last: float
    events: Counter[str]
    no_interest: int
    stray_events: int
    strays: list[str]

    @classmethod
    def of(cls, events: pl.DataFrame) -> Survey:
        real = events.filter(pl.col("time").is_not_null())
        times, strays = real["time"].to_numpy(), real["stray"].drop_nulls()
        span = times.min(initial=np.inf), times.max(initial=-np.inf)
        counts = Counter(dict(real["event"].value_counts().rows()))
        named = strays.unique().sort().head(_MOST_STRAYS_NAMED).to_list()
        return cls(events["customer"].n_unique(), *span, counts, int((real["weight"] == 0).sum()), len(strays), named)

    def __add__(self, other: Survey) -> Survey:
        span = min(self.first, other.first), max(self.last, other.last)
        counts = self.no_interest + other.no_interest, self.stray_events + other.stray_events
        strays = sorted({*self.strays, *other.strays})[:_MOST_STRAYS_NAMED]
        return Survey(self.customers + other.customers, *span, self.events + other.events, *counts, strays)


@dataclass(frozen=True)
class History:
    """Customers in order, each with the items that they had to do with before a time."""

    customers: pl.Series
    organisations: pl.Series
    starts: Array
    items: Array
    weights: Array
    """Of the strongest event. 0 where none showed interest."""
    ages: Array
    """Days from the latest event that did."""

    @classmethod
    def of(cls, events: pl.DataFrame, cut: float, since: float = -np.inf) -> History:
        people = events.select("customer", "organisation").unique("customer").sort("customer")
        pairs = (
            events.filter(pl.col("item").is_not_null(), pl.col("time") < cut, pl.col("time") >= since)
            .group_by(pl.col("customer").cast(pl.Enum(people["customer"])).to_physical().cast(pl.Int64), "item")
            .agg(
                pl.col("weight").max(),
                (cut - pl.when(pl.col("weight") > 0).then("time").max()).fill_null(0).alias("age"),
            )
            .sort("customer", "item")
        )
        owners, *arrays = (column.to_numpy() for column in pairs)
        return cls(
            people["customer"], people["organisation"], starts_of(np.bincount(owners, minlength=len(people))), *arrays
        )

    def span(self, customer: int) -> slice:
        return slice(self.starts[customer], self.starts[customer + 1])

    def liked(self, customer: int) -> Array:
        return np.asarray(self.items[self.span(customer)][self.weights[self.span(customer)] > 0])
