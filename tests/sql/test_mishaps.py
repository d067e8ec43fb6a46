"""Whatever goes wrong, a run is written whole or not at all, and the ledger agrees."""

import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from click.testing import CliRunner

import sortwell
from sortwell import SortwellError
from sortwell.cli import main
from sortwell.errors import DatabaseInterrupted
from sortwell.filling.sql import writing
from sortwell.filling.sql.ledger import Ledgers

SERVERS = pytest.mark.parametrize("db", ["postgresql", "mysql"], indirect=True)
KILLED = """import os, sys, sortwell
from sortwell.filling.sql.ledger import Ledgers
record = Ledgers.record
def die(*arguments, **more):
    if sys.argv[2] == "after the ledger":
        record(*arguments, **more)
    os.kill(os.getpid(), 9)
Ledgers.record = die
sortwell.fill(sys.argv[1], plan="plan", apply=True)"""


@pytest.fixture
def apply(shop, model):
    sortwell.fill(shop.url, model=model, table="expenses", plan="plan")
    return lambda url=shop.url, **options: sortwell.fill(url, plan="plan", apply=True, **options)


@pytest.mark.parametrize("moment", ["after the cells", "after the ledger"])
def test_a_killed_process_leaves_none_of_the_run(shop, apply, moment):
    before = shop.dump()
    assert subprocess.run([sys.executable, "-c", KILLED, shop.url, moment]).returncode == -signal.SIGKILL
    assert (shop.dump(), shop.ledger()) == (before, [])
    assert apply().filled == len(shop.ledger()) == 30


@SERVERS
def test_a_dropped_connection_leaves_none_of_the_run(shop, apply, monkeypatch):
    before, record = shop.dump(), Ledgers.record

    def drop(ledgers, *arguments, **more):
        if shop.kind == "mysql":
            shop.run(f"KILL {ledgers._session.driver.thread_id()}")
        else:
            shop.run(f"SELECT pg_terminate_backend({ledgers._session.driver.info.backend_pid}, 5000)")
        record(ledgers, *arguments, **more)

    monkeypatch.setattr(Ledgers, "record", drop)
    with pytest.raises(DatabaseInterrupted, match="Try again"):
        apply()
    assert (shop.dump(), shop.ledger()) == (before, [])


def test_two_fills_at_once_write_each_cell_once(shop, apply, monkeypatch):
    together, make_ledger = threading.Barrier(2, timeout=30), writing._make_ledger
    monkeypatch.setattr(writing, "_make_ledger", lambda *given: (together.wait(), make_ledger(*given), together.wait()))
    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(lambda _: apply().filled, range(2))) == [0, 30]
    assert sorted(shop.ledger()) == [(str(row[0]), row[3]) for row in shop.dump()[300:]]


def test_an_edit_that_the_fill_has_to_wait_for_wins(shop, apply):
    with shop.connect() as person:
        person.execute(sa.text("UPDATE expenses SET category = 'Gift' WHERE id = 320"))
        with pytest.raises(DatabaseInterrupted, match="locked"):
            apply(lock_timeout=0.1)
        saving = threading.Timer(0.5, person.commit)
        saving.start()
        done = apply()
        saving.join()
    assert (done.filled, done.skipped, shop.dump()[319][3]) == (29, 1, "Gift")
    assert "320" not in dict(shop.ledger())


def test_a_query_cannot_write(shop):
    before = shop.dump()
    queries = ["DELETE FROM expenses", "SELECT 1) AS a; COMMIT; DELETE FROM expenses; SELECT * FROM (SELECT 1"]
    if shop.kind == "postgresql":
        shop.run("CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM expenses; SELECT 1'")
    if shop.kind == "mysql":
        shop.run("CREATE FUNCTION wipe() RETURNS int BEGIN DELETE FROM expenses; RETURN 1; END")
    for query in [*queries, "SELECT wipe() AS wiped"]:
        with pytest.raises(SortwellError, match="refused"):
            sortwell.read(shop.url, query=query)
    assert shop.dump() == before


def refusal(*words):
    done = CliRunner().invoke(main, words)
    assert (done.exit_code, done.stdout) == (2, "")
    assert "s3cret" not in done.stderr
    return done.stderr


def test_what_is_missing_is_named(shop):
    assert "Did you mean 'expenses'?" in refusal("inspect", shop.url, "--table", "expense")
    assert "--table" in refusal("inspect", shop.url)
    assert "no column 'kind'" in refusal("fill", shop.url, "--table", "expenses", "--target", "kind")
    assert "no run 'x'" in refusal("undo", shop.url, "--run", "x")
    assert "not a file" in refusal("predict", shop.url, "table.csv", "--out", "out.csv")
    assert "extra argument" in refusal("inspect", "table.csv", shop.url)
    assert "nowhere" in refusal("runs", f"{shop.url}nowhere")


@SERVERS
def test_a_wrong_password_or_a_missing_driver_is_one_message(shop, monkeypatch):
    assert "Cannot connect" in refusal("runs", shop.url.replace("-Pw", "-wrong"))
    assert "%40" in refusal("runs", shop.url.replace("s3cret", "a@s3cret"))
    monkeypatch.setitem(sys.modules, "psycopg" if shop.kind == "postgresql" else "pymysql", None)
    assert ('pip install "psycopg[binary]' if shop.kind == "postgresql" else 'pip install "pymysql') in refusal(
        "runs", shop.url
    )


@SERVERS
def test_a_login_with_few_rights(shop, apply):
    before = shop.dump()
    assert "denied" in refusal("fill", shop.login("SELECT ON expenses"), "--plan", "plan", "--apply")
    writer = shop.login("SELECT, UPDATE ON expenses")
    assert "--ddl" in refusal("fill", writer, "--plan", "plan", "--apply")
    assert (shop.dump(), shop.tables()) == (before, ["expenses"])
    shop.run(CliRunner().invoke(main, ["runs", writer, "--ddl"]).stdout)
    writer = shop.login("SELECT, UPDATE ON expenses", "SELECT, INSERT, UPDATE ON sortwell_ledger")
    assert sortwell.undo(writer, run=apply(writer).run).restored == 30


def test_a_newer_ledger_or_another_table_of_that_name_is_left_alone(shop, apply):
    with pytest.raises(SortwellError, match="not a sortwell ledger"):
        sortwell.runs(shop.url, ledger="expenses")
    run = apply().run
    shop.run("UPDATE sortwell_ledger SET sortwell_ledger_version = 99")
    with pytest.raises(SortwellError, match="newer sortwell"):
        sortwell.undo(shop.url, run=run)
