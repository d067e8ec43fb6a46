import sys
from pathlib import Path

import boto3
import pytest
from moto.server import ThreadedMotoServer

import sortwell
from sortwell import SortwellError, storage


@pytest.fixture(scope="module")
def endpoint():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture(autouse=True)
def s3(endpoint, monkeypatch, tmp_path, expenses):
    for name in ("AWS_PROFILE", "AWS_SESSION_TOKEN", "AWS_ENDPOINT_URL_S3"):
        monkeypatch.delenv(name, raising=False)
    settings = {"ENDPOINT_URL": endpoint, "ACCESS_KEY_ID": "dummy", "SECRET_ACCESS_KEY": "dummy"}
    settings |= {"EC2_METADATA_DISABLED": "true", "DEFAULT_REGION": "us-east-1"}
    settings |= {"CONFIG_FILE": tmp_path / "config", "SHARED_CREDENTIALS_FILE": tmp_path / "credentials"}
    for name, value in settings.items():
        monkeypatch.setenv(f"AWS_{name}", str(value))
    client = boto3.session.Session().client("s3")
    client.create_bucket(Bucket="shop")
    client.put_object(Bucket="shop", Key="in/costs #1.csv", Body=expenses()[0].write_csv())
    yield client
    for each in client.list_objects_v2(Bucket="shop")["Contents"]:
        client.delete_object(Bucket="shop", Key=each["Key"])


SOURCE = "s3://shop/in/costs #1.csv"


@pytest.mark.parametrize("ending", ["csv.gz", "xlsx", "parquet", "jsonl"])
def test_tables_models_and_reports_live_on_s3(s3, expenses, ending):
    sortwell.train(SOURCE, "category", out="s3://shop/model", effort="fast")
    out = f"s3://shop/filled.{ending}"
    assert sortwell.fill(SOURCE, model="s3://shop/model", out=out).table["category"].to_list() == expenses()[1]
    assert sortwell.undo(out, out=f"s3://shop/undone.{ending}").table["category"].null_count() == 30
    assert not list(Path().iterdir())


def test_a_report_is_uploaded(s3, model):
    sortwell.evaluate(model, SOURCE, report="s3://shop/report.html")
    assert b"<html" in s3.get_object(Bucket="shop", Key="report.html")["Body"].read()


def test_a_changed_object_is_read_anew(s3):
    assert sortwell.read(SOURCE).height == 330
    s3.put_object(Bucket="shop", Key="in/costs #1.csv", Body="a,b\n1,2\n")
    assert sortwell.read(SOURCE).rows() == [("1", "2")]


def test_nothing_is_overwritten_or_half_written(s3, model):
    with pytest.raises(SortwellError, match="never overwritten"):
        sortwell.fill(SOURCE, model=model, out=SOURCE, overwrite=True)
    sortwell.fill(SOURCE, model=model, out="s3://shop/filled.csv")
    with pytest.raises(SortwellError, match="already exists"):
        sortwell.fill(SOURCE, model=model, out="s3://shop/filled.csv")
    with pytest.raises(ZeroDivisionError), storage.writing("s3://shop/half") as file:
        file.write(b"half") / 0
    assert not storage.has_content("s3://shop/half")


def test_credentials_come_from_a_profile_too(monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    with pytest.raises(SortwellError, match="credentials"):
        sortwell.read(SOURCE)
    Path("credentials").write_text("[night]\naws_access_key_id = dummy\naws_secret_access_key = dummy\n")
    monkeypatch.setenv("AWS_PROFILE", "night")
    assert sortwell.read(SOURCE).height == 330


def test_what_is_missing_is_named(monkeypatch):
    with pytest.raises(SortwellError, match="no such bucket or object"):
        sortwell.load("s3://shop/nothing")
    with pytest.raises(SortwellError, match="no bucket 'other'"):
        sortwell.train(SOURCE, "category", out="s3://other/model")
    with pytest.raises(SortwellError, match="s3://bucket/key"):
        sortwell.load("s3://shop")
    monkeypatch.setitem(sys.modules, "botocore", None)
    with pytest.raises(SortwellError, match="Install the s3 extra"):
        sortwell.read(SOURCE)
