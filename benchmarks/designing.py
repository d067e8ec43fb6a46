"""Balanced classes, and similar items, beside their peers."""

import tempfile
from pathlib import Path

import made_up
import numpy as np
import peers
import polars as pl
from measuring import SORTWELL, medians, process, read, table, timed

import sortwell


def _unevenness(sizes):
    return np.std(sizes) / np.mean(sizes)


def _diamonds(data, folder):
    design = sortwell.classes.buckets(read(data, "diamonds", "train"), "price", scheme=folder / "prices.json")
    sizes = np.array(list(design.sizes.values()))
    yield "diamonds in 10 buckets: furthest size from the mean", f"{np.abs(sizes / sizes.mean() - 1).max():.1%}", ""
    test = sortwell.classes.buckets(read(data, "diamonds", "test"), scheme=folder / "prices.json").table
    model = sortwell.train(design.table, "class")
    for limits in ([design.edges[2], design.edges[6]], [1500, 5000]):
        band = pl.col("price").cast(float).cut(limits, labels=["low", "mid", "high"], left_closed=True).alias("class")
        own = sortwell.train(design.table.with_columns(band), "class", ignore="price")
        ours = sortwell.evaluate(model, test, bands="low:{},mid:{},high".format(*limits))
        title = "Bands at {:g} and {:g}, top-1; a model trained on them".format(*limits)
        yield title, f"{ours.top1:.1%}", f"{sortwell.evaluate(own, test.with_columns(band)).top1:.1%}"


def _split_and_merge(hierarchy, labels, count):
    """From the leaves up, a node becomes a class once it holds enough rows; at the best threshold near this count."""
    parents, found = dict(hierarchy["node", "parent"].rows()), []

    def depth(node):
        return 1 + depth(parents[node]) if node else 0

    order, given = sorted(parents, key=depth, reverse=True), dict(labels.value_counts().rows())
    for least in range(len(labels) // count // 5, 2 * len(labels) // count):
        rows, sizes = dict.fromkeys(parents, 0) | given, []
        for node in order:
            if rows[node] >= least or not parents[node]:
                sizes += [rows[node]] * bool(rows[node])
            else:
                rows[parents[node]] += rows[node]
        found.append((abs(len(sizes) - count), _unevenness(sizes)))
    return min(found)[1]


def _trees(data):
    for name, count in {"naics2012": 60, "onet_titles": 60, "onet_tools": 101}.items():
        rows, nodes = read(data, name, "train"), read(data, name, "hierarchy")
        design = sortwell.classes.tree(rows, rows.columns[-1], nodes, count)
        ours, theirs = _unevenness(list(design.sizes.values())), _split_and_merge(nodes, rows[:, -1], count)
        yield f"{name} in {count} nodes: std ÷ mean; split and merge", f"{ours:.3f}", f"{theirs:.3f}"
        yield "Its std from the top level, divided by", f"{design.std_before / design.std_after:.1f}", ""
    nodes, rows = made_up.hierarchy(100_000, 10**6)
    yield (
        "100,000 nodes and a million rows in 500 classes, seconds",
        f"{timed(sortwell.classes.tree, rows, 'x', nodes, 500)[0]:.1f}",
        "",
    )


def _graphs(data):
    edges = read(data, "twitch_engb", "edges")
    ends = edges.cast(pl.Int64).to_numpy()
    parts = peers.metis(ends, 10)
    theirs = f"{np.bincount(parts).max() / len(parts) * 10:.3f}, {np.mean(parts[ends[:, 0]] != parts[ends[:, 1]]):.1%}"
    for method in ("spectral", "metis"):
        design = sortwell.classes.graph(edges, 10, nodes=read(data, "twitch_engb", "nodes"), method=method)
        ours = f"{max(design.sizes.values()) / design.rows * 10:.3f}, {design.cut:.1%}"
        yield f"twitch_engb in 10, {method}: largest ÷ mean, cut; plain METIS", ours, theirs
    held = sortwell.train(design.table, "class", ignore="node").quality
    yield (
        "A newcomer's community, top-1 and top-3; guessing",
        f"{held.top1:.1%}, {held.top3:.1%}",
        f"{held.baseline_top1:.1%}, {held.baseline_top3:.1%}",
    )
    large = made_up.network(10**6)
    yield "A million edges in 20 classes, seconds", f"{timed(sortwell.classes.graph, large, 20)[0]:.1f}", ""


def _taxi(data):
    trips = read(data, "taxi", "trips")
    design = sortwell.classes.points(trips, "dropoff_latitude,dropoff_longitude", 20)
    yield "taxi in 20 regions: largest ÷ mean", f"{max(design.sizes.values()) / design.rows * 20:.3f}", ""
    held = sortwell.train(design.table, "class", columns="pickup_latitude,pickup_longitude,pickup_datetime").quality
    yield (
        "The drop-off from the pick-up, top-1 and top-3; guessing",
        f"{held.top1:.1%}, {held.top3:.1%}",
        f"{held.baseline_top1:.1%}, {held.baseline_top3:.1%}",
    )


def _similar(data, folder):
    sets = "bigbasket", "flipkart", "systembolaget"
    names = pl.concat(read(data, name, part)[:, 0] for name in sets for part in ("train", "test"))[:50_000].fill_null(
        ""
    )
    films = read(data, "tmdb5000", "movies")
    for title, texts in {
        "50,000 product names": names,
        "4,803 film overviews": films["overview"].fill_null(""),
    }.items():
        (ours,) = medians(lambda t=texts: timed(lambda: sortwell.similar(t.to_frame(), t.name, top=10))[:1])
        (theirs,) = medians(lambda t=texts: timed(peers.neighbours, t.to_list())[:1])
        yield f"Top 10 for {title}, seconds; TF-IDF and sparse-dot-topn", f"{ours:.2f}", f"{theirs:.2f}"
    found = sortwell.similar(films, "tagline,overview", "title", to="Minions", top=3).matches
    yield "Most like Minions", ", ".join(each["key"] for each in found), ""
    made_up.texts(1_000_000, 1).write_csv(folder / "texts.csv")
    asked = folder / "texts.csv", "--columns=text", "--top=10", "--out", folder / "out.parquet"
    yield (
        "Top 10 for a million generated texts, seconds and MB",
        "{:.0f}, {:,.0f}".format(*process(*SORTWELL, "similar", *asked)),
        "",
    )


def run(data, _sets, _peers):
    with tempfile.TemporaryDirectory() as folder:
        jobs = _diamonds(data, Path(folder)), _trees(data), _graphs(data), _taxi(data)
        table("Balanced classes", ["Measure; peer", "sortwell", "Peer"], (row for job in jobs for row in job))


def run_similar(data, _sets, _peers):
    with tempfile.TemporaryDirectory() as folder:
        table("Similar items", ["Measure; peer", "sortwell", "Peer"], _similar(data, Path(folder)))
