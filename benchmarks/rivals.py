"""Each command's job, done with other tools, from file to file.

A rival imports and prepares what it needs, and gives the work to time. It runs in a process of its own, which ends
itself when the work passes a limit. The target is a table's last column.
"""

import json
import signal
import sys
import tempfile
from pathlib import Path

import numpy as np
import peers
import polars as pl
import polars.selectors as cs
from measuring import lowest

_OUT = Path(tempfile.gettempdir(), "sortwell-rival")


def _read(path):
    return pl.read_csv(path, infer_schema=False)


def _boosted(inputs, labels):
    from xgboost import XGBClassifier

    trees = XGBClassifier().fit(inputs, labels)
    return lambda new: np.argsort(-trees.predict_proba(new))[:, :3]


def _logistic(inputs, labels):
    from sklearn.linear_model import LogisticRegression

    linear = LogisticRegression().fit(inputs, labels)
    return lambda new: np.argsort(-linear.decision_function(new))[:, :3]


def _numbers(inputs):
    return (
        inputs.cast({name: pl.Float32 for name in inputs.columns if name[0] == "n"}).to_dummies(cs.string()).to_numpy()
    )


def _learn(peer, table):
    """Gives a function from a table to each row's top three."""
    on_text = peers.PEERS | {"characters": peers.scikit_learn_characters}
    prepare = peers.joined_text if peer in on_text else _numbers
    fit = (on_text | {"XGBoost": _boosted, "logistic": _logistic})[peer]
    classes, labels = np.unique(table[:, -1].to_list(), return_inverse=True)
    top3 = fit(prepare(table[:, :-1]), labels)
    return lambda new: classes[top3(prepare(new[:, :-1]))]


def _warm(peer, path):
    table = _read(path).drop_nulls("kind")
    _learn(peer, table.filter(pl.col("kind").is_in(["c0", "c1", "c2"])).head(200))


def train(peer, labelled, new):
    _warm(peer, labelled)
    test, models = _read(new), []

    def accuracy():
        return np.mean(models[-1](test)[:, 0] == test[:, -1].to_numpy())

    return lambda: models.append(_learn(peer, _read(labelled))), accuracy


def predict(peer, labelled, new):
    top3 = _learn(peer, _read(labelled))
    return lambda: (rows := _read(new)).hstack(pl.DataFrame(top3(rows))).write_csv(_OUT)


def fill(peer, path):
    def work():
        table = _read(path)
        top3 = _learn(peer, table.drop_nulls("kind"))
        table.with_columns(
            table["kind"].scatter(
                table["kind"].is_null().arg_true(), top3(table.filter(pl.col("kind").is_null()))[:, 0]
            )
        ).write_csv(_OUT)

    _warm(peer, path)
    return work


def check(peer, path):
    """Three folds, as `cross_val_predict` would take."""

    def work():
        table = _read(path)
        folds = np.arange(len(table)) % 3
        for fold in range(3):
            _learn(peer, table.filter(folds != fold))(table.filter(folds == fold))

    _warm(peer, path)
    return work


def describe(_peer, path):
    import pandas as pd

    return lambda: ((table := pd.read_csv(path)).describe(include="all"), table.duplicated().sum())


def select(_peer, path):
    from fast_select import mRMR
    from sklearn.feature_extraction.text import CountVectorizer

    def work(rows=None):
        table = _read(path).head(rows or 10**9)
        words = CountVectorizer(binary=True, max_features=rows or 2000, dtype=np.int8).fit_transform(table["text"])
        mRMR(20, backend="cpu").fit(words.toarray(), np.unique(table["kind"], return_inverse=True)[1])

    work(30)
    return work


def similar(_peer, path):
    import sparse_dot_topn  # noqa: F401

    def work():
        found = peers.neighbours(_read(path)["text"].to_list()).tocoo()
        pl.DataFrame({"key": found.row, "match": found.col, "score": found.data}).write_csv(_OUT)

    peers.neighbours(["to warm", "to import"])
    return work


def buckets(_peer, path):
    import pandas as pd

    return lambda: (table := pd.read_csv(path)).assign(bucket=pd.qcut(table["price"], 10)).to_csv(_OUT)


def points(_peer, path):
    """Its regions are of any size."""
    import pandas as pd
    from sklearn.cluster import KMeans

    return lambda: (table := pd.read_csv(path)).assign(region=KMeans(20).fit_predict(table)).to_csv(_OUT)


def graph(_peer, path):
    import pymetis  # noqa: F401
    import scipy.sparse  # noqa: F401

    return lambda: pl.DataFrame({"class": peers.metis(pl.read_csv(path).to_numpy(), 20)}).write_csv(_OUT)


def recommend(_peer, path):
    import implicit  # noqa: F401
    from scipy.sparse import csr_matrix

    def work():
        events = pl.read_csv(path)
        liked = csr_matrix((np.ones(len(events), np.float32), events["customer", "item"].to_numpy().T))
        with peers.als() as model:
            model.fit(liked, False)
            pl.DataFrame(model.recommend(np.arange(liked.shape[0]), liked, 10)[0]).write_csv(_OUT)

    return work


def libsvm(_peer, path):
    from sklearn.datasets import dump_svmlight_file

    vectoriser = peers.tf_idf().fit(_read(path)["text"])

    def work():
        table = _read(path)
        dump_svmlight_file(
            vectoriser.transform(table["text"]), np.unique(table["kind"], return_inverse=True)[1], str(_OUT)
        )

    return work


def read_workbook(_peer, path):
    import openpyxl  # noqa: F401
    import pandas as pd

    return lambda: pd.read_excel(path)


def edit_workbook(_peer, path):
    """It only opens and saves."""
    from openpyxl import load_workbook

    return lambda: load_workbook(path).save(_OUT)


if __name__ == "__main__":
    limit, rival, *arguments = sys.argv[1:]
    # Preparing may take a few times as long as the work.
    signal.alarm(180)
    work = globals()[rival](*arguments)
    work, accuracy = work if isinstance(work, tuple) else (work, lambda: None)
    print("ready", flush=True)

    def limited():
        signal.setitimer(signal.ITIMER_REAL, float(limit))
        work()
        signal.alarm(0)

    print(json.dumps([lowest(limited), accuracy()]))
    _OUT.unlink(missing_ok=True)
