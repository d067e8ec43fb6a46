"""The commands that also work on a database, over HTTP or on Spark, at the sizes of the sweep."""

import json
import tempfile
from pathlib import Path

import made_up
import polars as pl
from measuring import SORTWELL, lowest, megabytes, process, table
from serving import post, running
from sweep import SIZES, saved, words

import sortwell

_TABLE, _LEDGER = "sortwell_benchmark", "sortwell_benchmark_ledger"
_ROWS_A_REQUEST = 10_000


def _whole(*arguments, **options):
    return "{:.1f}, {:,.0f}".format(*process(*words(*arguments, **options)))


def _database(url, folder, frame):
    import sqlalchemy as sa

    engine = sa.create_engine(url.replace("postgresql:", "postgresql+psycopg:"), poolclass=sa.NullPool)
    with engine.begin() as link:
        link.exec_driver_sql(f"CREATE TABLE {_TABLE} (id integer PRIMARY KEY, text text, price real, kind text)")
        insert = sa.text(f"INSERT INTO {_TABLE} VALUES (:id, :text, :price, :kind)")
        link.execute(insert, made_up.blanked(frame).with_row_index("id").to_dicts())
    try:
        where, model = {"table": _TABLE, "ledger": _LEDGER}, folder / "model"
        yield "train --effort fast", _whole("train", url, **where, target="kind", effort="fast", out=folder / "other")
        yield "predict", _whole("predict", model, url, **where, out=folder / "out.csv", overwrite=True)
        yield "fill --model --apply", _whole("fill", url, **where, model=model, apply=True)
        yield "runs", _whole("runs", url, ledger=_LEDGER)
        yield "undo", _whole("undo", url, ledger=_LEDGER, run=sortwell.runs(url, ledger=_LEDGER).runs[-1]["run"])
    finally:
        with engine.begin() as link:
            for name in (_TABLE, _LEDGER):
                link.exec_driver_sql(f"DROP TABLE IF EXISTS {name}")


def _http(folder, frame):
    """The server has started before the clock does."""
    bodies = [json.dumps({"rows": some.to_dicts()}) for some in frame.drop("kind").iter_slices(_ROWS_A_REQUEST)]
    with running(*SORTWELL, "serve", "--model", folder / "model", "--port=0") as (url, pid):
        answers = []
        seconds = lowest(lambda: answers.extend(post(f"{url}predict", body) for body in bodies))
        if not json.loads(answers[-1]).get("predictions"):
            raise RuntimeError(answers[-1])
        yield "POST /predict", f"{seconds:.2f}, {megabytes(pid, 'VmHWM'):,}"


def _spark(folder, frame):
    events, items, _ = made_up.shop(len(frame) // 20)
    shops = made_up.texts(len(frame), 1, 10).with_columns(shop=pl.format("s{}", pl.row_index() // 1000))
    gaps, shops, events, items = saved(folder, gaps=made_up.blanked(frame), shops=shops, events=events, items=items)
    spark, model, out = {"spark": "local[2]"}, folder / "model", {"out": folder / "out.csv", "overwrite": True}
    yield "predict", _whole("predict", model, gaps, **out, **spark)
    yield "fill --model", _whole("fill", gaps, model=model, **out, **spark)
    yield "select", _whole("select", gaps, target="kind", k=5, **spark)
    yield "train --by", _whole("train", shops, target="kind", by="shop", effort="fast", out=folder / "other", **spark)
    yield "recommend", _whole("recommend", events, items=items, **out, **spark)


def run(_data, _sets, _peers, url=None):
    def rows(folder):
        sortwell.train(made_up.texts(20_000, 1, 100), "kind", out=folder / "model")
        faces = {"SQLite": lambda frame: _database(f"sqlite:///{folder / 'shop.db'}", folder, frame)}
        faces |= {"PostgreSQL": lambda frame: _database(url, folder, frame)} if url else {}
        faces |= {"HTTP": lambda frame: _http(folder, frame), "Spark": lambda frame: _spark(folder, frame)}
        for face, jobs in faces.items():
            found = [dict(jobs(made_up.texts(size, 2, 100))) for size in SIZES]
            yield from ((face, f"`{job}`", *(each[job] for each in found)) for job in found[0])

    with tempfile.TemporaryDirectory() as folder:
        header = ["Interface", "Job", *(f"{size:,} rows" for size in SIZES)]
        table("Other interfaces: seconds and peak MB", header, rows(Path(folder)))
