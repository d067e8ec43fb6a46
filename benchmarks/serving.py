"""The HTTP API beside scikit-learn behind the same server, and the review page. The load comes from `wrk`."""

import json
import re
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import made_up
import numpy as np
import polars as pl
from measuring import SORTWELL, medians, megabytes, read, table, timed

import sortwell
from sortwell.model.model import Inputs
from sortwell.reviewing.order import most_settling
from sortwell.tables import open_table

_PEER = """
import json, sys
from fastapi import FastAPI, Request, Response
import numpy as np, peers, polars as pl
from sortwell.web import guard, server
rows = pl.read_csv(sys.argv[1])
top3, app = peers.scikit_learn(rows["text"].to_list(), np.array(rows["category"].to_list())), FastAPI()
@app.post("/predict")
async def predict(request: Request):
    return Response(json.dumps(top3([row["text"] for row in json.loads(await request.body())["rows"]]).tolist()))
listening = server.listen("127.0.0.1", 0)
print(f"http://127.0.0.1:{listening.getsockname()[1]}/", file=sys.stderr, flush=True)
server.run(guard.Guard(app, None), listening)
"""


@contextmanager
def running(*command):
    with subprocess.Popen(
        list(map(str, command)), stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True, cwd=Path(__file__).parent
    ) as process:
        try:
            yield next(found[0] for line in process.stderr if (found := re.search(r"http\S+", line))), process.pid
        finally:
            process.terminate()


def post(url, body):
    address = urlsplit(url)
    with closing(HTTPConnection(address.netloc)) as link:
        link.request(
            "POST",
            address.path,
            body if isinstance(body, str) else json.dumps(body),
            {"Content-Type": "application/json"},
        )
        return link.getresponse().read()


def _load(folder, url, rows, seconds, connections, pause=0):
    """Requests, requests a second, the 99th percentile in milliseconds, and errors."""
    bodies = ",".join(f"[==[{json.dumps({'rows': [row]})}]==]" for row in rows)
    script = f"""local bodies, at = {{{bodies}}}, 0
    request = function() at = at % #bodies + 1 return wrk.format("POST", nil, nil, bodies[at]) end
    {f"delay = function() return {pause} end" if pause else ""}
    done = function(s, latency)
      local errors = s.errors.connect + s.errors.read + s.errors.write + s.errors.status + s.errors.timeout
      print("=", s.requests, 1e6 * s.requests / s.duration, latency:percentile(99) / 1000, errors)
    end"""
    (folder / "load.lua").write_text(script)
    command = "wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "-s", folder / "load.lua", f"{url}predict"
    return list(
        map(
            float, subprocess.run(command, capture_output=True, text=True, check=True).stdout.rpartition("=")[2].split()
        )
    )


def _api(data, folder):
    model = sortwell.train(read(data, "banking77", "train"), "category", out=folder / "model")
    test = read(data, "banking77", "test")[:, :1]
    rows = test.to_dicts()
    with running(sys.executable, "-c", _PEER, (data / "banking77" / "train.csv.gz").resolve()) as (url, _):
        theirs = _load(folder, url, rows, 5, 32)[1]
    with running(*SORTWELL, "serve", "--model", folder / "model", "--port=0") as (url, pid):
        rate, before = _load(folder, url, rows, 5, 32)[1], megabytes(pid)
        yield "Single rows a second; scikit-learn", f"{rate:,.0f}", f"{theirs:,.0f}"
        _, slower, worst, _ = _load(folder, url, rows, 5, 8, round(8 * 1000 / (rate / 2)) - 1)
        yield f"The 99th percentile at {slower:,.0f} a second, ms", f"{worst:.1f}", ""
        count, _, _, errors = _load(folder, url, rows, round(110_000 / rate), 32)
        yield (
            f"{count:,.0f} requests over 32 connections: errors; MB before and after",
            f"{errors:.0f}; {before}, {megabytes(pid)}",
            "",
        )
        (seconds,), (own,) = (
            medians(lambda job=job: timed(*job)[:1])
            for job in ((post, f"{url}predict", json.dumps({"rows": rows})), (model.predict, test))
        )
        yield (
            f"Rows a second in batches of {len(rows):,}; the library",
            f"{len(rows) / seconds:,.0f}",
            f"{len(rows) / own:,.0f}",
        )


def _labels_to_reach(train, test, seed, chosen):
    """From two labels a class, 50 at a time, until 85% of the test rows are right."""
    random = np.random.default_rng(seed)
    order = random.permutation(len(train))
    known = np.zeros(len(train), bool)
    known[order[train[order].select(pl.int_range(pl.len()).over("category") < 2).to_series().to_numpy()]] = True
    while sortwell.evaluate(model := sortwell.train(train.filter(known), "category", effort="fast"), test).top1 < 0.85:
        left = order[~known[order]]
        if chosen:
            found = model.suggest(Inputs(model, open_table(train))(train[left]))
            left = left[most_settling(np.arange(len(left)), found)]
        known[left[:50]] = True
    return known.sum()


def _review(data, folder):
    train, test = read(data, "banking77", "train"), read(data, "banking77", "test")
    ours, theirs = (
        np.mean([_labels_to_reach(train, test, seed, chosen) for seed in range(3)]) for chosen in (True, False)
    )
    yield "Labels to reach 85% on banking77; in random order", f"{ours:,.0f}", f"{theirs:,.0f}"
    made_up.texts(1_000_000, 1).with_columns(pl.when(pl.int_range(pl.len()) % 50 == 0).then("kind")).write_csv(
        folder / "large.csv"
    )
    with running(*SORTWELL, "serve", folder / "large.csv", "--target=kind", "--port=0") as (url, _):
        card, waits = json.loads(post(f"{url}review/next", {"reviewer": "a"}))["card"], []
        for _ in range(100):
            seconds, answer = timed(post, f"{url}review/decide", {"reviewer": "a", "label": "c1", **card})
            card = json.loads(answer)["card"]
            waits.append(1000 * seconds)
            time.sleep(0.15)
    yield (
        "The next of a million rows while it retrains: median, 95th percentile and worst ms",
        "{:.0f}, {:.0f}, {:.0f}".format(*np.percentile(waits, [50, 95, 100])),
        "",
    )


def run(data, _sets, _peers):
    with tempfile.TemporaryDirectory() as folder:
        table(
            "Serving",
            ["Measure; peer", "sortwell", "Peer"],
            (row for job in (_api, _review) for row in job(data, Path(folder))),
        )
