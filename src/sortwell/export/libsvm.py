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
    rows = matrix.scipy().sorted_indices()
    heads = pl.Series(labels).cast(pl.String)
    if weights is not None:
        heads += ":" + pl.Series(weights).cast(pl.String)
    # Every row has the entry 0, which brings the line's start.
    leads = pl.Series(dtype=pl.String).clear(rows.nnz).scatter(matrix.starts[:-1], "\n" + heads)
    entries = pl.LazyFrame({"lead": leads, "at": rows.indices, "value": rows.data})
    spelled = pl.concat_str(
        "lead",
        pl.lit(" "),
        "at",
        pl.lit(":"),
        pl.col("value").cast(pl.String).str.strip_suffix(".0"),
        ignore_nulls=True,
    )
    text: str = entries.select(spelled.str.join()).collect().item()
    return text and text[1:] + "\n"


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
