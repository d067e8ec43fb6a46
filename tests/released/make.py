"""Writes a folder of what this version stores, with what it then answers. Run it for each new format version.

A folder that is there is never made again: every later version must open it as it is.
"""

import json
import sqlite3
import sys
from pathlib import Path

import polars as pl

import sortwell
from sortwell.model.archive import FORMAT_VERSION

sys.path.insert(0, str(Path(__file__).parents[1]))
from conftest import _branches, _expenses, _reviews, _xor


def tables():
    at, words = pl.int_range(120), pl.DataFrame({"text": ["a dog", "my cat", "a cow", "a pear", "my plum", "a fig"]})
    mixed = _expenses(120, 0)[0].with_columns(day=pl.date(2024, 1 + at % 7, 5), shop=pl.format("shop{}", at % 4))
    priced = sortwell.classes.buckets(_xor(100).with_columns(price=pl.col("age") * 3), "price", 4).table
    yield "linear", mixed, {"stop_words": True}
    yield "quadratic", _xor(100), {"quadratic": True, "learner": "logistic", "min_recall": 0.9}
    yield "trees", mixed, {"learner": "xgboost", "passes": 5, "effort": "fast"}
    yield "measures", _reviews(100), {"features": "counts,sentiment,words"}
    yield "kernel", _xor(400), {}
    yield "tuned", _reviews(2100), {"effort": "standard"}
    yield (
        "embeddings",
        words.with_columns(kind=pl.Series(["animal"] * 3 + ["fruit"] * 3)),
        {"embeddings": "Xenova/all-MiniLM-L6-v2"},
    )
    yield "buckets", priced, {}
    yield "groups", _branches(260)["x0", "x1", "x2", "branch", "buys"], {"by": "branch", "select": 1, "effort": "fast"}


def main(folder):
    folder.mkdir()
    expected = {}
    for name, frame, options in tables():
        model = sortwell.train(frame, frame.columns[-1] if name not in ("linear", "trees") else "category", **options)
        model.save(folder / f"{name}.sortwell")
        rows = json.loads(frame[list(model.kinds)].head(6).write_json())
        expected[name] = {
            "learner": model.learner,
            "top1": model.top1,
            "rows": rows,
            "said": model.predict(rows, 1).to_dicts(),
        }
    (folder / "expected.json").write_text(json.dumps(expected, indent=1))

    with sqlite3.connect(folder / "shop.db") as link:
        link.execute("CREATE TABLE expenses (id INTEGER PRIMARY KEY, memo TEXT, amount TEXT, category TEXT)")
        link.executemany("INSERT INTO expenses VALUES (?, ?, ?, ?)", _expenses(120, 5)[0].with_row_index().rows())
    sortwell.fill(f"sqlite:///{folder}/shop.db", "category", table="expenses", apply=True, precision=0.9)


if __name__ == "__main__":
    main(Path(__file__).with_name(f"version{FORMAT_VERSION}"))
