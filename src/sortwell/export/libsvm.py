"""A model's features as libsvm text, in the form that SageMaker's built-in XGBoost takes."""

from typing import Any

import numpy as np
import polars as pl

from sortwell.features.stacked import Stacked
from sortwell.features.views import Batch, Legend
from sortwell.model.model import Model
from sortwell.native import Array, Matrix
from sortwell.native.joining import side_by_side


def features(model: Model, batch: Batch) -> Matrix:
    """Those of the model's first learner. Index 0 is always 1, since SageMaker shifts a request that lacks it."""
    first = model.blend.members[0]
    matrix = first.matrix(batch)
    if not isinstance(first.view, Stacked):
        return side_by_side([matrix], constant=1.0)
    matrix.values[matrix.starts[:-1]] = 1
    return matrix


def lines(matrix: Matrix, labels: Array, weights: Array | None = None) -> str:
    entries = pl.DataFrame({"row": matrix.owners(), "at": matrix.columns, "value": matrix.values}).sort("row", "at")
    pairs = entries.group_by("row", maintain_order=True).agg(
        pl.format("{}:{}", "at", pl.col("value").cast(pl.String).str.strip_suffix(".0")).str.join(" ").alias("pairs")
    )
    heads = pl.Series(labels).cast(pl.String)
    if weights is not None:
        heads += ":" + pl.Series(weights).cast(pl.String)
    return str((heads + " " + pairs["pairs"] + "\n").str.join().item())


def feature_map(model: Model) -> pl.DataFrame:
    first, legend = model.blend.members[0], Legend(model.columns)
    origins = first.view.origins(np.arange(first.scorer.shape[0]), legend)[isinstance(first.view, Stacked) :]
    rows = [
        (model.columns[each.columns[0]].name, legend.name(each) or "(part of a word, or the end of a text)")
        for each in origins
    ]
    return pl.DataFrame([("", "(always 1)"), *rows], ["column", "feature"], orient="row").with_row_index("index")


def settings(model: Model) -> dict[str, Any]:
    """SageMaker's hyperparameters are strings."""
    goal = (
        {"objective": "multi:softprob", "num_class": str(model.classes)}
        if model.classes > 2
        else {"objective": "binary:logistic"}
    )
    return {
        "content_type": "text/libsvm",
        "hyperparameters": goal | {"num_round": "100", "eta": "0.2", "max_depth": "6"},
    }
