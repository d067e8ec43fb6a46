from pathlib import Path

import numpy as np
import polars as pl
import pytest

import sortwell
from sortwell.recommending import job
from sortwell.recommending.catalogue import Catalogue
from sortwell.recommending.events import History
from sortwell.recommending.signals import LINKED, Moment, Signals
from sortwell.tables import open_table
from sortwell.tables.strict import Rows


def theme(item):
    return int(item[1:]) % 12


def test_picks_are_new_follow_the_taste_and_say_why(shop_events):
    events, items, people = shop_events()
    found = sortwell.recommend(
        events, items, people, organisation="firm", top=5, out="o.csv", weights_out="w.csv", report="r.html"
    )
    picks = pl.read_csv("o.csv")
    assert (picks.columns, picks.height) == (["customer", "rank", "item", "score", "because"], 1200)
    assert picks.join(events, ["customer", "item"]).is_empty()
    assert np.mean([theme(item) == int(name[1:]) // 10 % 12 for name, item in picks["customer", "item"].rows()]) > 0.85
    assert "“garden”" in picks.filter(customer="c0")["because"].str.join().item()
    assert pl.read_csv("w.csv").filter(customer="c0", feature="“garden”")["weight"].item() > 0
    assert found.features[0]["name"] in Path("r.html").read_text()
    assert not sortwell.recommend(events, items, include_owned=True).table.join(events, ["customer", "item"]).is_empty()


def test_ids_that_pandas_saved_with_a_point_still_join(shop_events):
    ids = pl.col("^(customer|item)$")
    events, items, people = (each.with_columns(ids.str.slice(1)) for each in shop_events())
    clean, pointed = (
        sortwell.recommend(each, items, people, organisation="firm").table
        for each in (events, events.with_columns(ids + ".0"))
    )
    assert pointed.equals(clean)


def test_colleagues_lift_customers_with_few_events(shop_events):
    events, items, people = shop_events(each=(12, 1))
    sparse = events.filter((pl.col("time") < "2024-10") | (pl.col("customer").str.slice(1).cast(int) % 2 == 1))
    alone, together = (
        sortwell.recommend(sparse, items, people, organisation=firm, evaluate_from="2024-10-01").evaluation
        for firm in (None, "firm")
    )
    assert together["customers"] == 120
    assert together["ndcg"] > 1.25 * alone["ndcg"] > 1.25 * alone["popular"]["ndcg"]


def test_nothing_sees_the_future(shop_events):
    events, items, people = shop_events()
    other = events.with_columns(item=pl.when(pl.col("time") >= "2024-10").then(pl.lit("i7")).otherwise("item"))
    first, second = (
        sortwell.recommend(each, items, people, organisation="firm", evaluate_from="2024-10-01")
        for each in (events, other)
    )
    assert first.table.equals(second.table)
    later = {
        name: set(group["item"]) for (name,), group in events.filter(pl.col("time") >= "2024-10").group_by("customer")
    }
    hits = sum(item in later[name] for name, item in first.table["customer", "item"].rows())
    assert first.evaluation["precision"] == pytest.approx(hits / 10 / first.evaluation["customers"])


def test_a_new_customer_gets_colleagues_picks_and_a_new_item_is_scored(shop_events):
    events, items, people = shop_events()
    people = pl.concat([people, pl.DataFrame({"customer": ["hired", "stranger"], "firm": ["F3", None]})])
    items = pl.concat([items, pl.DataFrame({"item": ["new garden", "new car"], "title": ["garden hose", "car wax"]})])
    picks = sortwell.recommend(events, items, people, organisation="firm", top=362).table
    hired, stranger = (picks.filter(customer=name).head(5) for name in ("hired", "stranger"))
    assert {theme(item) for item in hired["item"]} == {3}
    assert hired["because"].str.contains("colleagues").all()
    assert stranger["because"].str.starts_with("popular").all()
    ranks = dict(picks.filter(customer="c0")["item", "rank"].rows())
    assert ranks["new garden"] < min(40, ranks["new car"])


def test_returns_never_count_and_the_unknown_is_named(shop_events):
    events, items, _ = shop_events(60)
    events = events.with_columns(quantity=1)
    odd = [
        ("x", "i5", "2024-03-01", "Refunded", 1),
        ("x", "i17", "2024-03-01", "purchase", -2),
        ("x", "zz", "2024-03-01", "liked", 1),
    ]
    more = pl.concat([events, pl.DataFrame(odd, events.schema, orient="row")])
    found = sortwell.recommend(
        more.rename({"item": "sku"}), items.rename({"item": "sku"}), item="sku", event_weight="purchase=5,shared=1"
    )
    assert found.event_weights == {"liked": 1, "purchase": 5, "refunded": 0}
    assert (found.unknown_events, found.unknown_items, found.no_interest) == ({"liked": 1, "shared": 0}, ["zz"], 2)
    assert found.table.filter(customer="x")["because"].str.starts_with("popular").all()


@pytest.mark.parametrize("options", [{"learner": "svm"}, {"quadratic": True}])
def test_other_learners_beat_popularity_too(shop_events, options):
    events, items, _ = shop_events()
    found = sortwell.recommend(events, items, evaluate_from="2024-10-01", **options)
    assert (found.failed, found.evaluation["ndcg"] > 2 * found.evaluation["popular"]["ndcg"]) == ({}, True)


def test_bare_pairs_are_enough():
    found = sortwell.recommend({"customer": list("aabbc"), "item": list("xyxyx")}, {"item": list("xyz")}, top=1)
    assert found.table.filter(customer="c")["item"].to_list() == ["y"]


def test_co_occurrence_is_the_ridge_regression_without_the_customer():
    random = np.random.default_rng(0)
    taken = random.random((30, 8)) < 0.4
    customers, items = np.nonzero(taken)
    events = pl.DataFrame({"customer": [f"{n:02}" for n in customers], "item": items}).with_columns(
        organisation=pl.lit(None, pl.String), time=0.0, weight=1.0
    )
    catalogue = Catalogue.of(Rows(open_table({"item": list("abcdefgh")})), "item")
    known = job._know(job.OneShard(events), Moment(1e-9, 1, 1, 8))
    found = Signals(known, catalogue, History.of(events, 1e-9))(np.array([0]))[0, LINKED]
    own, *others = taken[taken.any(axis=1)].astype(float)
    inverse = np.linalg.inv(np.array(others).T @ others + job.kinds._RIDGE * (len(others) + 1) ** 0.5 * np.eye(8))
    found /= own.sum() / (own.sum() + job.kinds._LITTLE)
    links = own @ (np.eye(8) - inverse / inverse.diagonal())
    assert np.allclose(found, np.arcsinh(links / (2 * np.abs(links).mean())), atol=1e-3)


def test_one_failing_customer_does_not_end_the_run(shop_events, monkeypatch):
    fading = job.fading
    monkeypatch.setattr(job, "fading", lambda signals, customer: fading(signals, customer) if customer else 1 / 0)
    found = sortwell.recommend(*shop_events(20)[:2])
    assert (found.failed, found.table.height) == ({"c0": "division by zero"}, 200)


@pytest.mark.parametrize(
    ("time", "options", "words"),
    [
        ("soon", {}, "line 2: 'soon' in 'time' cannot be read"),
        (None, {}, "line 2: 'time' holds no time"),
        ("2024-01-01", {"evaluate_from": "2030-01-01"}, "before and after"),
        ("2024-01-01", {"event_weight": "return=2"}, "never shows interest"),
        ("2024-01-01", {"organisation": "firm"}, "--customers"),
    ],
)
def test_bad_input_is_named(shop_events, time, options, words):
    events, items, _ = shop_events(20)
    with pytest.raises(sortwell.SortwellError, match=words):
        sortwell.recommend(events.with_columns(events["time"].scatter(0, time)), items, **options)


@pytest.mark.parametrize("rows", ["", ",a,2024-01-01,purchase,1\n"])
def test_no_events_is_said_so(rows):
    Path("e.csv").write_text("customer,item,time,event,quantity\n" + rows)
    with pytest.raises(sortwell.SortwellError, match="no events"):
        sortwell.recommend("e.csv", {"item": ["a"]})
