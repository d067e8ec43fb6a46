import json
import os
import signal
import socket
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import httpx
import numpy as np
import polars as pl
import pytest
import xgboost
from click.testing import CliRunner

import sortwell
from sortwell.cli import main


def export(line):
    result = CliRunner().invoke(main, ["export", *line.split(), "--json"], catch_exceptions=False)
    return json.loads(result.stdout) if result.exit_code == 0 else result.stderr


@pytest.fixture(autouse=True)
def _files(model, expenses, _own_folder):
    model.save("m")
    expenses()[0].write_csv("t.csv")


@pytest.mark.filterwarnings("ignore:.*Text file input")
@pytest.mark.parametrize("options", [{}, {"learner": "xgboost", "effort": "fast", "weight": "w"}])
def test_xgboost_trains_on_the_libsvm_files(expenses, options):
    frame, truth = expenses()
    frame.with_columns(w=2.5).write_csv("t.csv")
    sortwell.train("t.csv", "category", out="m", **options)
    done = export("libsvm m t.csv --out a.svm --validation b.svm")
    assert (done["rows"] + done["validation_rows"], done["left_out"]) == (300, 30)
    assert export("libsvm m t.csv --out c.svm --unlabelled")["rows"] == 30
    width = pl.read_csv("a.svm.features.csv").height
    train, held, new = (xgboost.DMatrix(f"{name}.svm?format=libsvm") for name in "abc")
    assert (train.num_col() <= width, list(train.get_weight()[:1])) == (True, [2.5] * bool(options))
    assert all(line.split()[1] == "0:1" for name in "abc" for line in Path(f"{name}.svm").read_text().splitlines())
    settings = json.loads(Path("a.svm.settings.json").read_text())["hyperparameters"]
    booster = xgboost.train(settings, train, int(settings.pop("num_round")))
    assert np.mean(booster.predict(held, validate_features=False).argmax(axis=1) == held.get_label()) > 0.9
    said = pl.read_csv("a.svm.labels.csv")["label"].gather(booster.predict(new, validate_features=False).argmax(axis=1))
    assert (said == pl.Series(truth[300:])).mean() > 0.9
    assert "already exists" in export("libsvm m t.csv --out a.svm")
    frame[:300].write_csv("t.csv")
    assert "0 unlabelled rows" in export("libsvm m t.csv --out d.svm --unlabelled")
    assert not Path("d.svm").exists()


def test_mlflow_loads_the_model_without_pickle(model, expenses, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    assert "MLmodel" in export("mlflow m --out flow")["files"]
    assert not [*Path("flow").rglob("*.pkl"), *Path("flow").rglob("*.pickle")]
    assert "sortwell" not in Path("flow/requirements.txt").read_text()
    rows = expenses()[0].drop("category")
    rows.write_parquet("rows")
    script = "import mlflow, pandas as pd; m = mlflow.pyfunc.load_model('flow'); "
    script += "m.predict(pd.read_parquet('rows')).to_parquet('said')"
    subprocess.run([sys.executable, "-c", script], check=True)
    assert pl.read_parquet("said").equals(model.predict(rows)[:, 2:])
    assert "never replaced" in export("mlflow m --out flow")


def container(job, **more):
    """The Dockerfile's entry point, with a folder in place of /opt/ml."""
    entry = json.loads(Path("box/Dockerfile").read_text().partition("ENTRYPOINT")[2])
    settings = {"SORTWELL_ML_ROOT": "ml", "SORTWELL_ML_HOST": "127.0.0.1", **more}
    return subprocess.Popen(
        [sys.executable, *entry[1:], job], env=os.environ | settings, stdout=subprocess.PIPE, text=True
    )


def test_the_container_trains_by_the_contract(expenses):
    export("sagemaker m --out box")
    for folder in ("config", "data/train", "data/validation"):
        Path("ml/input", folder).mkdir(parents=True)
    for name, rows in {"train/a": slice(150), "train/b": slice(150, 300), "validation/c": slice(50)}.items():
        expenses()[0][rows].write_csv(f"ml/input/data/{name}.csv")
    given = {"target": '"category"', "stop_words": "false", "ngrams": "1", "ignore": '["amount"]', "sagemaker_job": "x"}
    Path("ml/input/config/hyperparameters.json").write_text(json.dumps(given))
    assert "validation_top1=1.0000" in container("train").communicate()[0]
    model = sortwell.load("ml/model/model.sortwell")
    assert (model.rows, model.settings["stop_words"], list(model.kinds)) == (300, False, ["memo"])
    Path("ml/input/config/hyperparameters.json").write_text('{"target": "categry"}')
    assert container("train").wait() == 2
    assert "Did you mean 'category'" in Path("ml/output/failure").read_text()


def test_the_container_serves_by_the_contract(model, expenses):
    assert {"Dockerfile", "launch.sh", "model.tar.gz", "sortwell"} < set(export("sagemaker m --out box")["files"])
    subprocess.run(["bash", "-n", "box/launch.sh"], check=True)
    with tarfile.open("box/model.tar.gz") as packed, socket.create_server(("127.0.0.1", 0)) as free:
        packed.extractall("ml/model", filter="data")
        port = free.getsockname()[1]
    process, rows = container("serve", SAGEMAKER_BIND_TO_PORT=str(port)), expenses()[0][:40]
    expected = model.predict(rows)[:, 3:]
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", headers={"Host": "any.example"}, trust_env=False) as client:
        try:
            while process.poll() is None:
                try:
                    assert client.get("/ping").status_code == client.post("/ping").status_code == 200
                    break
                except httpx.ConnectError:
                    time.sleep(0.1)

            def invoke(kind, body, **headers):
                return client.post("/invocations", content=body, headers={"Content-Type": kind, **headers})

            assert client.get("/execution-parameters").json()["BatchStrategy"] == "MULTI_RECORD"
            whole = invoke("application/json", json.dumps({"rows": rows.to_dicts()})).json()["predictions"]
            assert [row[0]["probability"] for row in whole] == expected["probability_1"].to_list()
            lines = invoke("application/jsonlines", rows.write_ndjson()).text.splitlines()
            assert [json.loads(line)["predictions"] for line in lines] == whole
            assert pl.read_csv(invoke("text/csv; charset=utf-8", rows.write_csv()).content).equals(expected)
            assert "JSON Lines" in invoke("text/csv", rows.write_csv(include_header=False)).text
            assert [invoke("image/png", "").status_code, invoke("text/csv", "", Accept="image/png").status_code] == [
                415,
                406,
            ]
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.wait() == 0
