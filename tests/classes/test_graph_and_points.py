import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import sortwell


def planted(groups=5, size=60, seed=0):
    random = np.random.default_rng(seed)
    a, b = random.integers(0, groups * size, (2, 12 * groups * size))
    b = np.where(random.random(len(a)) < 0.9, a // size * size + b % size, b)
    return pl.DataFrame({"from": [f"user {n}" for n in a], "to": [f"user {n}" for n in b]})


@pytest.mark.parametrize("method", ["metis", "spectral"])
def test_planted_communities_are_found_with_their_count(method):
    found = sortwell.classes.graph(planted(), "auto", method=method, report="r.html")
    groups = found.table.group_by("class").agg((pl.col("node").str.slice(5).cast(int) // 60).n_unique())
    assert (groups["node"].to_list(), found.cut < 0.12) == ([1] * 5, True)


@pytest.mark.parametrize("method", ["metis", "spectral"])
@pytest.mark.parametrize("count", [2, 7, 150])
def test_the_cap_holds_on_a_star_with_loops_repeats_and_loners(method, count, capfd):
    edges = [("hub", f"n{n}") for n in range(150)] * 2 + [("n1", "n1"), *((f"alone{n}", None) for n in range(49))]
    found = sortwell.classes.graph(pl.DataFrame(edges, ["a", "b"], orient="row"), count, method=method)
    assert (found.rows, found.classes, capfd.readouterr().out) == (200, count, "")
    assert 1 <= min(found.sizes.values()) <= max(found.sizes.values()) <= max(1.05 * 200 / count, -(-200 // count))


def test_ids_that_pandas_saved_with_a_point_are_the_same_nodes():
    Path("e.csv").write_text("a,b\n1,2.0\n2,3.0\n4,5.0\n5,6.0\n6,\n")
    assert sorted(sortwell.classes.graph("e.csv", 2).table["node"]) == list("123456")


def test_weights_decide_where_a_ring_is_cut():
    ring = pl.DataFrame(
        {"source": range(20), "target": [*range(1, 20), 0], "weight": [0.1 if n % 10 == 3 else 5.0 for n in range(20)]}
    )
    assert sortwell.classes.graph(ring, 2).cut == pytest.approx(0.2 / 90.2, rel=1e-4)
    with pytest.raises(sortwell.SortwellError, match="line 2: An edge's 'weight'"):
        sortwell.classes.graph(ring.with_columns(weight=-pl.col("weight")), 2)


def test_a_newcomer_gets_a_community_from_sign_up_fields_or_from_edges():
    people = pl.DataFrame({"node": [f"user {n}" for n in range(301)], "town": [f"town{n // 60}" for n in range(301)]})
    found = sortwell.classes.graph(planted(), 5, nodes=people, scheme="s.json", top=3)
    assert found.table.columns == ["node", "town", "class"]
    said = sortwell.train(found.table, "class", ignore="node").predict({"town": "town2"})["prediction_1"][0]
    assert [int(each["node"][5:]) // 60 for each in found.favourites[said]] == [2, 2, 2]
    later = sortwell.classes.graph(
        {"a": ["new", "new", "new"], "b": ["user 121", "user 122", "user 1"]}, scheme="s.json"
    )
    assert later.table.row(0) == ("new", said)


def test_bad_edge_lists_and_a_missing_extra_are_named(monkeypatch):
    Path("bare.csv").write_text("ann,bob\nbob,cy\ncy,di\n")
    with pytest.raises(sortwell.SortwellError, match="starts with an edge"):
        sortwell.classes.graph("bare.csv", 2)
    with pytest.raises(sortwell.SortwellError, match="from 2 nodes"):
        sortwell.classes.graph({"a": ["x"], "b": ["y"]}, 3)
    monkeypatch.setitem(sys.modules, "pymetis", None)
    with pytest.raises(sortwell.SortwellError, match="Install the graph extra"):
        sortwell.classes.graph(planted(), 2)


@pytest.mark.parametrize("names", [("lat", "lon"), ("x", "y")])
def test_regions_are_even_and_a_scheme_repeats_them(names):
    places = np.random.default_rng(0).standard_t(3, (3000, 2)).clip(-80, 80)
    frame = pl.concat([pl.DataFrame(places, names), pl.DataFrame({names[0]: [None], names[1]: [1.0]})])
    found = sortwell.classes.points(frame, names, 12, scheme="s.json", report="r.html")
    assert 0.97 * 250 < min(found.sizes.values()) <= max(found.sizes.values()) <= 1.05 * 250
    assert (found.unclassed, len(found.centres), found.on_globe) == (1, 12, names[0] == "lat")
    assert sortwell.classes.points(frame[::7], scheme="s.json").table.equals(found.table[::7])


def test_a_region_may_span_the_date_line():
    random = np.random.default_rng(0)
    lon = np.concatenate([(random.normal(180, 1, 100) + 180) % 360 - 180, random.normal(0, 1, 100)])
    found = sortwell.classes.points({"Lng": lon.tolist(), "Lat": random.normal(60, 1, 200).tolist()}, "lng,lat", 2)
    assert found.table["class"].rle().len() == 2
    assert sorted(round(abs(lon)) for _, lon in found.centres.values()) == [0, 180]


def test_coordinates_out_of_range_are_named():
    with pytest.raises(sortwell.SortwellError, match="line 3: 'lat' is 95"):
        sortwell.classes.points({"lat": [1, 95, 3], "lon": [1, 2, 3]}, "lat,lon", 2)
