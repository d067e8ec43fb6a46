"""Real executor processes, which must give what one machine gives."""

import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.sparse import random_array

import sortwell
from sortwell.features.coding import dense_blocks, sparse_blocks
from sortwell.native import Matrix
from sortwell.spark.jobs import _Counts

MASTER = "local-cluster[2,1,1024]"
pytestmark = pytest.mark.skipif(not shutil.which("java"), reason="Spark needs Java")


@pytest.fixture(scope="module")
def spark():
    import pyspark

    os.environ.update(
        PYSPARK_PYTHON=sys.executable, SPARK_HOME=str(Path(pyspark.__file__).parent), SPARK_LOCAL_IP="127.0.0.1"
    )
    builder = pyspark.sql.SparkSession.builder.master(MASTER).config("spark.ui.enabled", "false")
    session = (
        builder.config("spark.sql.shuffle.partitions", 2)
        .config("spark.sql.execution.arrow.maxRecordsPerBatch", 170)
        .getOrCreate()
    )
    yield session
    session.stop()


def spread(spark, frame):
    return spark.createDataFrame(frame.to_arrow(compat_level=pl.CompatLevel.oldest())).repartition(2)


def gathered(frame, *order):
    return pl.DataFrame(frame.toArrow()).sort(order)


def test_select_adds_up_counts(spark, branches, expenses):
    frame = branches(330).hstack(expenses()[0])
    assert (
        sortwell.select(spread(spark, frame), "category", 4).features == sortwell.select(frame, "category", 4).features
    )


def test_counts_of_many_words_and_classes_travel_small():
    random = np.random.default_rng(0)
    words = sparse_blocks(Matrix.of_scipy(random_array((5_000, 1_000), density=0.002, rng=random).tocsr() > 0))
    blocks, labels = [*words, *dense_blocks(random.random((3, 1_000)))], random.integers(0, 300, 1_000, np.uint32)
    counts = _Counts.of(blocks, labels, 300)
    assert len(pickle.dumps(counts)) < 300_000  # The whole tables take 24 MB.
    for table, block in zip((counts + counts).tables(), blocks, strict=True):
        assert np.array_equal(table, 2 * block.counts(labels, 300))


def test_groups_train_on_the_executors(spark, branches):
    here, there = (
        sortwell.train(each, "buys", by="branch", select=2, effort="fast")
        for each in (branches(), spread(spark, branches()))
    )
    assert there.groups == here.groups
    new = branches(400, 1).with_row_index("a.b `c`").cast({"a.b `c`": pl.Int64})
    assert_frame_equal(gathered(sortwell.predict(there, spread(spark, new)).table, "a.b `c`"), here.predict(new))


def test_a_frame_or_a_file_is_filled_as_on_one_machine(spark, expenses, model):
    frame = expenses(200, 200, 1)[0].with_columns(id=pl.int_range(400))
    here, there = (sortwell.fill(each, model=model) for each in (frame, spread(spark, frame)))
    assert there.filled == here.filled > 150
    assert_frame_equal(gathered(there.table, "id"), here.table)
    Path("t.csv").write_text("Costs\n\n" + frame.write_csv(separator=";"), "utf-16")
    sortwell.fill("t.csv", model=model, out="here.csv")
    sortwell.fill("t.csv", model=model, out="there.csv", spark=MASTER)
    assert Path("there.csv").read_bytes() == Path("here.csv").read_bytes()
    with pytest.raises(sortwell.SortwellError, match=r"^Column 'category' holds 'TBD'"):
        sortwell.fill(spread(spark, frame.with_columns(frame["category"].scatter(399, "TBD"))), model=model)


def test_recommendations_are_those_of_one_machine(spark, shop_events, monkeypatch):
    monkeypatch.setattr("sortwell.spark.shards.CUSTOMERS_A_SHARD", 60)
    events, items, people = shop_events(150)
    people = people.with_columns(pl.col("firm").replace(["f0", "f1", "f2", "f3"], "large"))
    options = {"organisation": "firm", "evaluate_from": "2024-10-01"}
    here = sortwell.recommend(events, items, people, **options)
    there = sortwell.recommend(spread(spark, events), items, people, out="o.csv", **options)
    assert_frame_equal(gathered(there.table, "customer", "rank"), here.table, abs_tol=2e-4)
    assert gathered(there.weights, "customer", "feature")["feature"].equals(
        here.weights.sort("customer", "feature")["feature"]
    )
    assert (there.evaluation["ndcg"], pl.read_csv("o.csv").height) == (pytest.approx(here.evaluation["ndcg"]), 1500)


def command(model, expenses, **environment):
    model.save("m")
    expenses()[0].write_csv("t.csv")
    words = sys.executable, "-m", "sortwell", "predict", "m", "t.csv", "--out=o.csv", "--spark=local[1]", "--json"
    return subprocess.run(words, capture_output=True, text=True, env=os.environ | environment)


def test_the_command_starts_and_stops_its_own_session(model, expenses):
    assert command(model, expenses).stdout.startswith('{"out": "o.csv", "rows": 330')
    assert pl.read_csv("o.csv")["prediction_1"].equals(model.predict("t.csv")["prediction_1"])


def test_missing_java_or_pyspark_is_named(model, expenses, monkeypatch):
    done = command(model, expenses, JAVA_HOME="nowhere")
    assert (done.returncode, done.stderr.startswith("Error: Spark needs Java")) == (2, True)
    monkeypatch.setitem(sys.modules, "pyspark.sql", None)
    with pytest.raises(sortwell.SortwellError, match="Install the spark extra"):
        sortwell.predict(model, "t.csv", spark="local")
