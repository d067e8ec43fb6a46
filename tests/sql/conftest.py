"""Real servers in temporary folders, and a fresh database for each test."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
import sqlalchemy as sa

PASSWORD = "s3cret-Pw"
_DRIVERS = {"sqlite": "sqlite", "postgresql": "postgresql+psycopg", "mysql": "mysql+pymysql"}
_numbers = itertools.count()


def _program(name, package):
    folders = [os.environ["PATH"], "/usr/sbin", *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin")))]
    return shutil.which(name, path=os.pathsep.join(folders)) or pytest.skip(f"{name} is missing: install {package}")


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Db:
    """SQL in tests is written with double quotes around names, and `:name` for values."""

    def __init__(self, url):
        self.url, self.kind = url, url.partition(":")[0]
        self.engine = sa.create_engine(url.replace(self.kind, _DRIVERS[self.kind], 1), poolclass=sa.NullPool)

    def connect(self):
        link = self.engine.connect()
        if self.kind == "mysql":
            link.execute(sa.text("SET sql_mode = 'ANSI_QUOTES,STRICT_ALL_TABLES'"))
            link.commit()
        return link

    def run(self, *statements, rows=None):
        with self.connect() as link:
            for statement in statements:
                result = link.execute(sa.text(statement), rows)
            found = [tuple(row) for row in result] if result.returns_rows else None
            link.commit()
        return found

    def dump(self, table="expenses"):
        return self.run(f"SELECT * FROM {table} ORDER BY 1, 2")

    def tables(self):
        return sorted(sa.inspect(self.engine).get_table_names())

    def ledger(self):
        return self.run("SELECT row_key, new_value FROM sortwell_ledger") if "sortwell_ledger" in self.tables() else []

    def login(self, *grants):
        """The URL of a new user who has only these rights."""
        user = f"user{next(_numbers)}"
        self.run(f"CREATE USER {user} {'PASSWORD' if self.kind == 'postgresql' else 'IDENTIFIED BY'} '{PASSWORD}'")
        self.run(*(f"GRANT {grant} TO {user}" for grant in grants))
        return self.url.replace("//admin:", f"//{user}:")


@contextmanager
def _folder(owner):
    """Neither server runs as root. Gives the folder, and the arguments that start a process as its owner."""
    with tempfile.TemporaryDirectory() as folder:
        if os.geteuid() == 0:
            shutil.chown(folder, owner)
        yield Path(folder), {"cwd": folder, "user": owner if os.geteuid() == 0 else None}


@contextmanager
def _serving(command, how, url):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **how) as server:
        try:
            for _ in range(600):
                try:
                    Db(url).run("SELECT 1")
                    break
                except sa.exc.OperationalError:
                    assert server.poll() is None, "The server ended."
                    time.sleep(0.1)
            yield url
        finally:
            server.send_signal(3)  # SIGQUIT does not wait for clients.


@pytest.fixture(scope="session")
def postgresql():
    make, serve, port = _program("initdb", "postgresql"), _program("postgres", "postgresql"), _free_port()
    with _folder("postgres") as (folder, how):
        (folder / "password").write_text(PASSWORD)
        arguments = "-D data -U admin --pwfile password -A scram-sha-256 -E UTF8 --no-locale --no-sync"
        subprocess.run([make, *arguments.split()], check=True, capture_output=True, **how)
        command = [serve, *f"-D data -p {port} -h 127.0.0.1 -k {folder} -c fsync=off".split()]
        with _serving(command, how, f"postgresql://admin:{PASSWORD}@127.0.0.1:{port}/postgres") as url:
            yield url


@pytest.fixture(scope="session")
def mysql():
    make, serve = _program("mariadb-install-db", "mariadb-server"), _program("mariadbd", "mariadb-server")
    port = _free_port()
    with _folder("mysql") as (folder, how):
        data = "--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=8M"
        subprocess.run([make, *data, "--skip-test-db"], check=True, capture_output=True, **how)
        (folder / "start.sql").write_text(f"GRANT ALL ON *.* TO admin IDENTIFIED BY '{PASSWORD}' WITH GRANT OPTION;\n")
        settings = f"--port={port} --bind-address=127.0.0.1 --socket={folder}/socket --init-file={folder}/start.sql"
        command = [serve, *data, *settings.split(), "--character-set-server=utf8mb4", "--innodb-flush-method=nosync"]
        with _serving(command, how, f"mysql://admin:{PASSWORD}@127.0.0.1:{port}/mysql") as url:
            yield url


@pytest.fixture(params=list(_DRIVERS))
def db(request, tmp_path):
    if request.param == "sqlite":
        (tmp_path / "shop.db").touch()
        return Db(f"sqlite:///{tmp_path}/shop.db")
    server, name = request.getfixturevalue(request.param), f"shop{next(_numbers)}"
    with Db(server).engine.execution_options(isolation_level="AUTOCOMMIT").connect() as link:
        link.execute(sa.text(f"CREATE DATABASE {name}"))
    return Db(f"{server.rpartition('/')[0]}/{name}")


@pytest.fixture
def shop(db, expenses):
    """Rows 301 to 330 of `expenses` are empty: 301 holds "", 302 spaces, and the others NULL."""
    frame, db.truth = expenses()
    db.run("CREATE TABLE expenses (id INTEGER PRIMARY KEY, memo TEXT, amount DECIMAL(6, 2), category VARCHAR(20))")
    db.run(
        "INSERT INTO expenses VALUES (:id, :memo, :amount, :category)", rows=frame.with_row_index("id", 1).to_dicts()
    )
    db.run("UPDATE expenses SET category = '' WHERE id = 301", "UPDATE expenses SET category = '  ' WHERE id = 302")
    return db
