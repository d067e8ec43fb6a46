"""Recommending items to customers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

import polars as pl

from sortwell import progress
from sortwell.api.outputs import Out, check_report, check_table_out, refuse_twins, write_report, write_table
from sortwell.errors import SortwellError
from sortwell.options import ReadOptions, RecommendOptions, refuse_unknown
from sortwell.recommending.catalogue import Catalogue
from sortwell.recommending.events import EventReader, Survey, days, members_of
from sortwell.recommending.job import PICKS, WEIGHTS, OneShard, Recommender, Served, Shards, Summary
from sortwell.recommending.signals import NAMES
from sortwell.result import Result, hidden
from sortwell.spark.cluster import cluster
from sortwell.spark.shards import SparkShards
from sortwell.tables import Converter, Table, is_spark, open_table
from sortwell.tables.streamed import Streamed
from sortwell.tables.strict import Rows

_MOST_FEATURES, _A_SECOND = 30, 1 / 86_400


@dataclass
class Recommendations(Result):
    customers: int
    items: int
    own_models: int
    event_weights: dict[str, float]
    events: dict[str, int]
    no_interest: int
    """Events that weigh nothing, such as returns."""
    unknown_events: dict[str, int]
    """Kinds that `event_weight` does not name, if it is given; and with 0, those it names that never occur."""
    unknown_item_events: int
    unknown_items: list[str]
    """The first few."""
    pooled_weights: dict[str, float]
    features: list[dict[str, Any]]
    """The item features that speak for an item in most customers' models."""
    failures: int
    failed: dict[str, str]
    evaluation: dict[str, Any] | None
    out: str | None = None
    weights_out: str | None = None
    sample: list[dict[str, Any]] = field(default_factory=list)
    table: Any = hidden()
    """A Spark frame if the events were one."""
    weights: Any = hidden()


def recommend(
    events: Any,
    items: Any,
    customers: Any = None,
    *,
    out: Out = None,
    weights_out: Out = None,
    report: Out = None,
    overwrite: bool = False,
    spark: str | None = None,
    **options: Any,
) -> Recommendations:
    """For each customer, the items that they are likeliest to take next, and why. `options` are the command's flags."""
    refuse_unknown(options, ReadOptions, RecommendOptions)
    asked = RecommendOptions.pick(options)
    reading = ReadOptions.pick(options)
    inputs = [events, items, customers]
    if asked.organisation and customers is None:
        raise SortwellError("--organisation names a column of --customers, so pass that table too.")
    refuse_twins({"--out": out, "--weights-out": weights_out})
    check_table_out(out, inputs, overwrite)
    check_table_out(weights_out, inputs, overwrite, flag="--weights-out")
    check_report(report, [*inputs, out, weights_out], overwrite)
    listed = open_table(pl.DataFrame(items.toArrow()) if is_spark(items) else items)
    listed.name = listed.name.replace("The table", "The table of items")
    catalogue = Catalogue.of(Rows(listed), asked.item)
    people = (asked.customer, asked.organisation)

    if not (spark or is_spark(events)):
        with progress.step("Reading"):
            table = open_table(events, reading)
            reader = EventReader.of(table, catalogue.keys, asked)
            plain = reader(Rows(table))
            known = (
                pl.DataFrame(schema=dict.fromkeys(("customer", "organisation"), pl.String))
                if customers is None
                else members_of(Rows(open_table(customers)), *people)
            )
        shard = OneShard(plain.join(known, "customer", "full", coalesce=True))
        recommender, survey = _learn(shard, catalogue, reader, asked, reading)
        served = recommender(shard.events)
        result = _summed_up(served.summary, recommender, survey, reader)
        result.table, result.weights = served.picks, served.weights
        result.out = write_table(served.picks, out)
        result.weights_out = write_table(served.weights, weights_out)
    else:
        with cluster(spark) as running:
            spread = running.spread(events, reading)
            reader = EventReader.of(spread.table, catalogue.keys, asked)
            shards = SparkShards.of(spread, reader, None if customers is None else running.spread(customers), people)
            recommender, survey = _learn(shards, catalogue, reader, asked, reading)
            done = shards.each(recommender).kept()
            result = _summed_up(done.total(attrgetter("summary")), recommender, survey, reader)
            shards.frame.unpersist()

            def gathered(
                part: Callable[[Served], pl.DataFrame], schema: pl.Schema, name: Out
            ) -> tuple[Any, str | None]:
                stream: Table = Streamed(schema, lambda: map(part, done))
                whole = done.frames(part, schema.to_frame()) if not spread.staged else None if out else stream.read()
                return whole, write_table(stream, name)

            result.table, result.out = gathered(attrgetter("picks"), PICKS, out)
            result.weights, result.weights_out = gathered(attrgetter("weights"), WEIGHTS, weights_out)
    write_report(report, "recommendations.html", result=result)
    return result


def _learn(
    shards: Shards, catalogue: Catalogue, reader: EventReader, asked: RecommendOptions, reading: ReadOptions
) -> tuple[Recommender, Survey]:
    survey = shards.total(Survey.of)
    if not survey.events:
        raise SortwellError("There are no events that name both a customer and an item.")
    if asked.evaluate_from and "time" not in reader.columns:
        raise SortwellError("--evaluate-from needs the events' times. Name their column with --time.")
    if survey.events.total() == survey.stray_events:
        some = f" The events have {', '.join(map(repr, survey.strays[:3]))}." if survey.strays else ""
        raise SortwellError(f"No event is about one of the {len(catalogue.keys):,} items.{some}")
    cut = survey.last + _A_SECOND
    if asked.evaluate_from:
        cut = days(Converter({"day": "date"}, reading)(pl.DataFrame({"day": [asked.evaluate_from]}))["day"])[0]
        if cut is None or not survey.first < cut <= survey.last:
            raise SortwellError(
                f"--evaluate-from takes a day with events before and after it, not {asked.evaluate_from!r}."
            )
    heaviest = max([1, *reader.weights.values()])
    return Recommender.of(shards, catalogue, survey, cut, heaviest, asked), survey


def _summed_up(summary: Summary, recommender: Recommender, survey: Survey, reader: EventReader) -> Recommendations:
    counts, options, evaluation = summary.counts, recommender.options, None
    if options.evaluate_from:
        ours, popular = (
            dict(zip(("precision", "recall", "ndcg"), each, strict=True))
            for each in (summary.sums / max(counts["judged"], 1)).tolist()
        )
        evaluation = {
            "from": options.evaluate_from,
            "k": options.top,
            "customers": counts["judged"],
            **ours,
            "popular": popular,
        }
    events = dict(sorted(survey.events.items()))
    unnamed = {
        name: count
        for name, count in events.items()
        if reader.weights and name not in reader.weights and reader.weight_of(name)
    }
    uses = sorted(summary.uses.items(), key=lambda pair: (-pair[1], pair[0]))[:_MOST_FEATURES]
    return Recommendations(
        customers=counts["customers"],
        items=len(recommender.catalogue.keys),
        own_models=counts["own"],
        event_weights={name: reader.weight_of(name) for name in events},
        events=events,
        no_interest=survey.no_interest,
        unknown_events=unnamed | {name: 0 for name in reader.weights if name not in events},
        unknown_item_events=survey.stray_events,
        unknown_items=survey.strays,
        pooled_weights=dict(zip(NAMES, recommender.pooled.tolist(), strict=True)),
        features=[{"name": name, "customers": count} for name, count in uses],
        failures=counts["failed"],
        failed=summary.failed,
        evaluation=evaluation,
        sample=[dict(zip(PICKS, row, strict=True)) for row in summary.sample],
    )
