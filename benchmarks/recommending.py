"""mRMR and recommendations beside their peers, and how recommending grows on Spark."""

import json
import sys
import tempfile
from pathlib import Path

import made_up
import numpy as np
import peers
import polars as pl
from measuring import medians, process, read, table, timed

import sortwell

_FROM = "2011-10-01"


def _mrmr(data):
    from fast_select import mRMR

    random = np.random.default_rng(0)
    labels = random.integers(0, 2, 2000)
    array = np.where(
        random.random((2000, 2000)) < random.random(2000) ** 4 / 3, labels[:, None], random.integers(0, 3, (2000, 2000))
    )
    ours, peer = sortwell.MRMRSelector(50), mRMR(50, backend="cpu")
    ours.fit(array[:99, :60], labels[:99]), peer.fit(array[:99, :60], labels[:99])
    (seconds,), (theirs,) = (medians(lambda each=each: timed(each.fit, array, labels)[:1]) for each in (ours, peer))
    yield "mRMR, 50 of 2,000 × 2,000, seconds; fast-select", f"{seconds:.3f}", f"{theirs:.1f}"
    yield "The same picks", set(ours.selected_) == set(peer.top_features_), ""
    frame = pl.DataFrame(array).with_columns(y=labels)
    yield "The same through `select`, seconds", f"{timed(sortwell.select, frame, 'y', 50)[0]:.1f}", ""
    for name, wanted in json.loads((data / "peng" / "reference.json").read_text()).items():
        names = sortwell.select(read(data, "peng", name), "class", 10).table["name"].to_list()
        yield (
            f"Peng's ten for {name}, and the first",
            set(names) == set(wanted["top10_mid"]) and names[0] == wanted["first_pick"],
            "",
        )


def _als(events, items):
    from scipy.sparse import csr_matrix

    coded = events.with_columns(
        pl.col("customer").rank("dense") - 1, pl.col("item").cast(pl.Enum(items["item"])).to_physical()
    )
    shape, past, bought = (
        (coded["customer"].max() + 1, len(items)),
        pl.col("time") < _FROM,
        pl.col("event") == "purchase",
    )

    def pairs(*rule):
        customers, places = coded.filter(*rule)["customer", "item"].unique()
        return csr_matrix((np.ones(len(places), np.float32), (customers, places)), shape)

    had, liked = pairs(past), pairs(past, bought)
    wanted = (pairs(~past, bought) - had) > 0
    with peers.als() as model:
        seconds, _ = timed(model.fit, liked, False)
    judged = np.flatnonzero(had.getnnz(1) * wanted.getnnz(1))
    picks, gains = model.recommend(judged, had[judged], 10)[0], 1 / np.log2(np.arange(10) + 2)
    hits = np.take_along_axis(wanted[judged].toarray(), picks, 1)
    return np.mean(hits @ gains / gains.cumsum()[np.minimum(wanted[judged].getnnz(1), 10) - 1]), seconds


def _retail(data):
    events, items, customers = (read(data, "online_retail", part) for part in ("events", "items", "customers"))
    sortwell.recommend(events[:5000], items)
    asked = {"organisation": "country", "evaluate_from": _FROM}
    seconds, found = timed(lambda: sortwell.recommend(events, items, customers, **asked))
    quality, theirs = _als(events, items)
    yield "online_retail, nDCG@10; implicit's ALS", f"{found.evaluation['ndcg']:.3f}", f"{quality:.3f}"
    for key in ("precision", "recall", "ndcg"):
        yield f"Its {key}; popularity", f"{found.evaluation[key]:.3f}", f"{found.evaluation['popular'][key]:.3f}"
    yield f"Seconds for {found.customers:,} customers; fitting ALS", f"{seconds:.1f}", f"{theirs:.1f}"


def run(data, _sets, _peers):
    table("Features and recommendations", ["Measure; peer", "sortwell", "Peer"], [*_mrmr(data), *_retail(data)])


_OWN_PEAK = """import resource, sys, sortwell.cli
sortwell.cli.main(sys.argv[2:], standalone_mode=False)
open(sys.argv[1], "w").write(str(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024))"""


def run_on_spark(_data, _sets, _peers):
    def rows(folder):
        for customers in (4_000, 40_000):
            for name, frame in zip("eic", made_up.shop(customers), strict=True):
                frame.write_parquet(folder / f"{name}.parquet")
            tables = folder / "e.parquet", "--items", folder / "i.parquet", "--customers", folder / "c.parquet"
            asked = "recommend", *tables, "--organisation=firm", "--out", folder / "o.csv", "--overwrite"
            seconds, _ = process(sys.executable, "-c", _OWN_PEAK, folder / "peak", *asked, "--spark=local[2]")
            yield f"{customers:,}", f"{seconds:.0f}", (folder / "peak").read_text()

    with tempfile.TemporaryDirectory() as folder:
        table("`recommend` on Spark", ["Customers", "Seconds", "The Python driver's peak MB"], rows(Path(folder)))
