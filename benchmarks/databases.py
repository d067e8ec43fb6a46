"""Reading and filling a PostgreSQL table, beside pandas and a plain executemany."""

import tempfile
from pathlib import Path

import made_up
import polars as pl
from measuring import SORTWELL, medians, process, read, table, timed

import sortwell

_TABLE, _LEDGER = "sortwell_benchmark", "sortwell_benchmark_ledger"
_CELLS = 200_000


def _load(link, frame, types):
    columns = ", ".join(f'"{name}" {types.get(name, "text")}' for name in frame.columns)
    link.execute(f"DROP TABLE IF EXISTS {_TABLE}, {_LEDGER}")
    link.execute(f"CREATE TABLE {_TABLE} (id bigint, {columns})")
    with link.cursor().copy(f"COPY {_TABLE} FROM STDIN (FORMAT csv)") as copy:
        copy.write(frame.with_row_index().write_csv(include_header=False))
    link.execute(f"ALTER TABLE {_TABLE} ADD PRIMARY KEY (id)")
    link.execute(f"VACUUM ANALYZE {_TABLE}")
    link.execute("CHECKPOINT")


def _same_as_a_file(link, url, data):
    whole = pl.concat([read(data, "bigbasket", "train"), read(data, "bigbasket", "test")])
    target = whole.columns[-1]
    frame = whole.with_columns(pl.when(pl.int_range(pl.len()) % 5 > 0).then(target))
    _load(link, frame, {})
    before = link.execute(f"SELECT * FROM {_TABLE} ORDER BY id").fetchall()
    done = sortwell.fill(url, target, table=_TABLE, ledger=_LEDGER, apply=True)
    cells = [row[-1] for row in link.execute(f"SELECT * FROM {_TABLE} ORDER BY id")]
    yield "Cells filled", f"{done.filled:,} of {done.empty:,}"
    yield "The same as from the file", cells == sortwell.fill(frame, target).table[target].to_list()
    sortwell.undo(url, run=done.run)
    yield "The same as before, after `undo`", before == link.execute(f"SELECT * FROM {_TABLE} ORDER BY id").fetchall()


def _speed(link, url, folder):
    import pandas as pd
    import sqlalchemy as sa

    model, plan, types = folder / "model", folder / "plan", {"price": "numeric(12, 2)"}
    sortwell.train(made_up.texts(200_000, 1), "kind", effort="fast", out=model)
    frame = made_up.blanked(made_up.texts(1_000_000, 2))
    _load(link, frame, types)
    engine = sa.create_engine(sa.make_url(url).set(drivername="postgresql+psycopg"), poolclass=sa.NullPool)
    (ours,) = medians(lambda: timed(lambda: sortwell.read(url, table=_TABLE))[:1])
    (theirs,) = medians(lambda: timed(pd.read_sql, f"SELECT * FROM {_TABLE}", engine)[:1])
    yield "Read 1,000,000 rows; `read_sql`", f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}", ""

    changes = sortwell.fill(url, model=model, table=_TABLE, ledger=_LEDGER, plan=plan, precision=0.5).table
    pairs = changes.select("new_value", pl.col("row_key").cast(pl.Int64)).rows()

    def plain():
        with link.transaction():
            link.cursor().executemany(f"UPDATE {_TABLE} SET kind = %s WHERE id = %s", pairs)

    def afresh(work):
        _load(link, frame, types)
        return timed(work)[:1]

    (ours,) = medians(lambda: afresh(lambda: sortwell.fill(url, plan=plan, apply=True)))
    (theirs,) = medians(lambda: afresh(plain))
    yield f"Apply {len(pairs):,} cells; `executemany`", f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}", ""
    for empty, rows in ((_CELLS, frame), (len(frame), frame.with_columns(kind=None))):
        _load(link, rows, types)
        where = url, "--table", _TABLE, "--ledger", _LEDGER
        seconds, megabytes = process(*SORTWELL, "fill", *where, "--model", model, "--apply")
        yield f"`fill --model --apply`, {empty:,} empty", f"{seconds:.1f}", "", "", f"{megabytes:,.0f}"


def run(data, sets, _peers, url):
    import psycopg

    with psycopg.connect(url, autocommit=True) as link, tempfile.TemporaryDirectory() as folder:
        if "bigbasket" in sets:
            table("bigbasket with a fifth blanked", ["Check", "Result"], _same_as_a_file(link, url, data))
        table("PostgreSQL", ["Job; peer", "Seconds", "Peer", "× the peer", "Peak MB"], _speed(link, url, Path(folder)))
        link.execute(f"DROP TABLE IF EXISTS {_TABLE}, {_LEDGER}")
