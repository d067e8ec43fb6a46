"""Every command through each interface, at three sizes, and on shapes that nothing was tuned on."""

import json
import subprocess
import sys
import tempfile
from functools import reduce
from pathlib import Path

import made_up
import polars as pl
from measuring import SORTWELL, in_process, process, table

import sortwell
from sortwell.api.exporting import export_libsvm
from sortwell.options import flag_of

SIZES = 2_000, 20_000, 200_000
TEXT_PEERS, NUMBER_PEERS = ("fastText", "napkinXC", "scikit-learn"), ("logistic", "XGBoost")
HAN_PEERS = "fastText", "characters"
_PEER_LIMIT = 60
_HEADER = ["Command: s", "MB", "Library: s", "MB", "Fastest peer: s", "× the peer"]


def fastest(rival, names, *paths):
    """Seconds, name and accuracy. Each peer is stopped once it is slower than the best so far.

    None if no peer got as far as the work, as when one must train before it can predict.
    """
    best, began = (_PEER_LIMIT, f"over {_PEER_LIMIT}", None), False
    for name in names:
        command = sys.executable, Path(__file__).with_name("rivals.py"), best[0], rival, name, *paths
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
        if done.returncode > 0:
            raise RuntimeError(done.stderr)
        began |= "ready" in done.stdout
        if not done.returncode:
            seconds, accuracy = json.loads(done.stdout.splitlines()[-1])
            best = min(
                best, (seconds, f"{name} {seconds:.2f}" + (f", {accuracy:.1%} right" if accuracy else ""), accuracy)
            )
    return best[:2] if began else None


def words(command, *arguments, **options):
    if "rows" in options:
        options["row"] = options.pop("rows")[0]
    flags = [flag_of(name) if value is True else f"{flag_of(name)}={value}" for name, value in options.items()]
    return *SORTWELL, *command.split(), *arguments, *flags


def measured(command, *arguments, peer=None, **options):
    """The command as a whole process, and its function in this warm one, beside the `peer` that `fastest` gave."""
    function = export_libsvm if command == "export libsvm" else reduce(getattr, command.split(), sortwell)
    warm = in_process(lambda: function(*arguments, **options))
    whole = process(*words(command, *arguments, **options))
    beside = [peer[1], f"{peer[0] / warm[0]:.1f}"] if peer else ["", ""]
    return f"{whole[0]:.1f}", f"{whole[1]:,.0f}", f"{warm[0]:.2f}", f"{warm[1]:,.0f}", *beside


def saved(folder, **frames):
    for name, frame in frames.items():
        frame.write_csv(folder / f"{name}.csv")
    return [folder / f"{name}.csv" for name in frames]


def _classifying(folder, rows):
    frame, model, out = made_up.texts(rows, 1, 100), folder / "model", {"out": folder / "out.csv", "overwrite": True}
    known, new, gaps = saved(folder, known=frame, new=made_up.texts(rows, 2, 100), gaps=made_up.blanked(frame))
    training, asking = fastest("train", TEXT_PEERS, known, new), fastest("predict", TEXT_PEERS[:1], known, new)
    yield "inspect", measured("inspect", known, target="kind", peer=fastest("describe", ["pandas"], known))
    yield "train --effort fast", measured("train", known, target="kind", effort="fast", out=model, peer=training)
    yield "train", measured("train", known, target="kind", out=model, peer=training)
    yield "evaluate", measured("evaluate", model, new, peer=asking)
    yield "predict", measured("predict", model, new, **out, peer=asking)
    filled = {"out": folder / "filled.csv", "overwrite": True}
    yield "fill", measured("fill", gaps, target="kind", **filled, peer=fastest("fill", TEXT_PEERS[:1], gaps))
    yield "fill --model --report", measured("fill", gaps, model=model, **filled, report=folder / "report.html")
    yield "undo", measured("undo", filled["out"], **out)
    yield "check", measured("check", known, target="kind", **out, peer=fastest("check", TEXT_PEERS[:1], known))
    yield "explain", measured("explain", model)
    yield "explain --row", measured("explain", model, known, rows=[7])
    yield "select", measured("select", known, target="kind", k=20, peer=fastest("select", ["fast-select"], known))
    peer = fastest("libsvm", ["scikit-learn"], known)
    yield "export libsvm", measured("export libsvm", model, known, **out, peer=peer)
    peer = fastest("similar", ["sparse-dot-topn"], known)
    yield "similar", measured("similar", known, columns="text", top=10, **out, peer=peer)
    peer = fastest("buckets", ["pandas"], known)
    yield "classes buckets", measured("classes buckets", known, column="price", **out, peer=peer)
    (few,) = saved(folder, few=made_up.texts(rows // 10, 1, 10))
    yield "compare, a tenth of the rows", measured("compare", few, target="kind")
    (groups,) = saved(
        folder, groups=made_up.texts(rows, 1, 10).with_columns(shop=pl.format("s{}", pl.row_index() // 1000))
    )
    yield "train --by, 1,000 rows a group", measured("train", groups, target="kind", by="shop", out=model)


def _other_jobs(folder, rows):
    out, (nodes, leaves) = {"out": folder / "out.csv", "overwrite": True}, made_up.hierarchy(rows // 10, rows)
    nodes, leaves, edges, places = saved(
        folder, nodes=nodes, leaves=leaves, edges=made_up.network(rows), places=made_up.places(rows)
    )
    yield "classes tree", measured("classes tree", leaves, target="x", hierarchy=nodes, count=50, **out)
    yield "classes graph", measured("classes graph", edges, count=20, **out, peer=fastest("graph", ["METIS"], edges))
    peer = fastest("points", ["KMeans"], places)
    yield "classes points", measured("classes points", places, columns="lat,lon", count=20, **out, peer=peer)
    events, items, _ = made_up.shop(rows // 20)
    events, items = saved(folder, events=events, items=items)
    yield "recommend", measured("recommend", events, items=items, **out, peer=fastest("recommend", ["ALS"], events))


def run(_data, _sets, _peers):
    def rows(folder):
        for size in SIZES:
            for jobs in (_classifying, _other_jobs):
                yield from ((f"`{name}`", f"{size:,}", *figures) for name, figures in jobs(folder, size))

    with tempfile.TemporaryDirectory() as folder:
        table("Every command", ["Job", "Rows", *_HEADER], rows(Path(folder)))


SHAPES = {
    "200 rows": lambda seed: made_up.texts(200, seed, 5),
    "5,000 texts of 1,000 words": lambda seed: made_up.texts(5_000, seed, 10, common=1_000),
    "20,000 rows of 500 columns": lambda seed: made_up.wide(20_000, seed),
    "100,000 rows, two classes": lambda seed: made_up.texts(100_000, seed, 2),
    "100,000 rows, 10,000 classes": lambda seed: made_up.texts(100_000, seed, 10_000),
    "20,000 rows, Cyrillic": lambda seed: made_up.texts(20_000, seed, 100, letters=made_up.CYRILLIC),
    "20,000 rows, Devanagari": lambda seed: made_up.texts(20_000, seed, 100, letters=made_up.HINDI, sizes=(2, 5)),
    "20,000 rows, Han": lambda seed: made_up.texts(20_000, seed, 100, letters=made_up.HAN, sizes=(2, 4), space=""),
}


def _shape(folder, make, peers):
    known, new = saved(folder, known=make(1), new=make(2))
    model = folder / "model"
    peer = fastest("train", peers, known, new)
    for effort in ("fast", "standard"):
        figures = measured("train", known, target="kind", effort=effort, out=model, peer=peer)
        yield f"`train`, {effort}: {sortwell.evaluate(model, new).top1:.1%} right", *figures
    peer = fastest("predict", peers[:1], known, new)
    yield "`predict`", *measured("predict", model, new, out=folder / "out.csv", overwrite=True, peer=peer)


def _workbook(folder):
    frame, book = made_up.texts(200_000, 1, 100), folder / "book.xlsx"
    sortwell.train(frame[:20_000], "kind", out=folder / "model")
    made_up.blanked(frame).hstack(made_up.wide(len(frame), 1, 6, 3).drop("kind")).write_excel(book)
    out = {"out": folder / "out.xlsx", "overwrite": True}
    yield "`inspect`", *measured("inspect", book, peer=fastest("read_workbook", ["pandas"], book))
    peer = fastest("edit_workbook", ["openpyxl"], book)
    yield "`fill --model`", *measured("fill", book, model=folder / "model", **out, peer=peer)


def run_on_shapes(_data, _sets, _peers):
    def rows(folder):
        for name, make in SHAPES.items():
            peers = NUMBER_PEERS if "columns" in name else HAN_PEERS if "Han" in name else TEXT_PEERS
            yield from ((name, *figures) for figures in _shape(folder, make, peers))
        yield from (("A workbook of 200,000 rows by 12", *figures) for figures in _workbook(folder))

    with tempfile.TemporaryDirectory() as folder:
        table("Other shapes", ["Shape", "Job", *_HEADER], rows(Path(folder)))
