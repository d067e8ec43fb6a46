import threading
import time
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st

import sortwell
from sortwell.web import server
from sortwell.web.app import api
from sortwell.web.guard import MOST_BYTES, Guard

ROW = {"memo": "taxi and tram", "amount": 4}


def client_of(model, index=None, token=None):
    return TestClient(Guard(api(lambda: model, index, has_page=False), token), "http://127.0.0.1:8000")


@pytest.fixture(scope="module")
def client(model, expenses):
    return client_of(model, lambda: sortwell.similar(expenses()[0], "memo", text="").index)


@pytest.mark.parametrize("count", [1, 300])
def test_predictions_are_the_librarys(client, model, expenses, count):
    rows = expenses()[0][:count]
    found = client.post("/predict", json={"rows": rows.to_dicts(), "top": 2}).json()["predictions"]
    expected = model.predict(rows, top=2)[:, -4:].rows()
    assert [tuple(value for each in row for value in each.values()) for row in found] == expected
    assert list(found[0][0]) == ["label", "probability"]


def test_a_rows_answer_does_not_depend_on_its_batch(client, model):
    rows = [ROW, {name.upper(): cell for name, cell in ROW.items()}]
    first, second = client.post("/predict", json={"rows": rows}).json()["predictions"]
    assert first == second
    assert model.predict(rows).n_unique() == 1
    assert "Row 1 lacks" in client.post("/predict", json={"rows": [ROW, {"amount": 1}]}).json()["detail"]


def test_the_other_routes(client):
    assert client.post("/explain", json={"rows": [ROW]}).json()["explanations"][0]["for"][0]["name"] in ("taxi", "tram")
    assert len(client.post("/similar", json={"text": "taxi", "top": 2}).json()["matches"]) == 2
    assert client.post("/similar", json={"key": 3}).json()["matches"][0]["key"] != "3"
    assert client.get("/model").json()["labels"] == ["Food", "Office", "Travel"]
    assert client.get("/health").json() == {"status": "ok"}
    assert set(client.get("/openapi.json").json()["paths"]) == {"/predict", "/explain", "/similar", "/model", "/health"}
    assert ("POST /predict" in client.get("/docs").text, "//" in client.get("/docs").text) == (True, False)


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        (b"{", 400, "not valid JSON"),
        (b"\xff\xfe\xfd", 400, "not valid JSON"),
        (b"[" * 100_000, 400, "nested"),
        (b'{"rows": {}}', 422, "a list of objects"),
        (b'{"rows": [{"memo": "x"}]}', 422, "'amount'"),
        (b'{"rows": [{"memo": [], "amount": 1}]}', 422, "single value"),
        (b'{"rows": [{"memo": "\\ud800", "amount": 1}]}', 422, "Unicode"),
        (b'{"rows": [], "top": 0}', 422, "top"),
        (b'{"rows": [' + b"{}," * 10_000 + b"{}]}", 413, "10,000 rows"),
        (b" " * (MOST_BYTES + 1), 413, "larger than"),
        (iter([b" " * MOST_BYTES, b" "]), 413, "larger than"),
    ],
    ids=range(11),
)
def test_a_bad_request_is_told_why(client, body, status, words):
    answer = client.post("/predict", content=body)
    assert (answer.status_code, words in answer.json()["detail"]) == (status, True)


CELLS = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(max_size=5)
)


@given(
    st.lists(st.fixed_dictionaries({"memo": CELLS, "amount": CELLS}), max_size=3),
    st.sampled_from(["predict", "explain"]),
)
def test_no_values_give_a_500(client, rows, path):
    assert client.post(f"/{path}", json={"rows": rows}).status_code in (200, 422)


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:9"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_another_site_is_refused(client, headers):
    assert client.get("/model", headers=headers).status_code == 403
    assert client.post("/predict", json={"rows": [ROW]}, headers=headers).status_code == 403


def test_any_other_address_needs_a_token(model, monkeypatch):
    monkeypatch.delenv("SORTWELL_TOKEN", raising=False)
    with pytest.raises(sortwell.SortwellError, match="needs a token"):
        server.serve(None, model="m", host="0.0.0.0")
    client = client_of(model, token="t" * 16)
    tries = ({}, {"Authorization": "Bearer wrong"}, {"Authorization": f"Bearer {'t' * 16}", "Host": "shop.example"})
    assert [client.get("/model", headers=each).status_code for each in tries] == [401, 401, 200]


def test_a_new_model_is_swapped_in_without_a_dropped_request(serve, model, expenses):
    model.save("m")
    running, seen, enough = serve("--model", "m"), [], threading.Event()

    def ask():
        while not enough.is_set():
            seen.append(running.client.post("/predict", json={"rows": [ROW]}).json()["predictions"][0][0]["label"])

    (asking := threading.Thread(target=ask)).start()
    Path("m").write_text("half a file")
    assert "Keeping the old model" in running.process.stderr.readline()
    frame = expenses()[0]
    sortwell.train(frame.with_columns(frame["category"].str.to_uppercase()), "category").save("m")
    while asking.is_alive() and seen[-1] != "TRAVEL":
        time.sleep(0.02)
    assert asking.is_alive()
    enough.set()
    asking.join()
    assert list(dict.fromkeys(seen)) == ["Travel", "TRAVEL"]
    assert (running.stop(), running.process.returncode) == ("Swapped in the new m.\n", 0)
