"""sortwell as scikit-learn estimators."""

import inspect
from dataclasses import replace
from typing import Any, Self

import numpy as np
import polars as pl

from sortwell.errors import ColumnError, install_hint
from sortwell.features.coding import coded_sparse, dense_blocks
from sortwell.features.mrmr import check_request, mrmr
from sortwell.model import training
from sortwell.model.examples import examples_of
from sortwell.model.labels import Classes
from sortwell.model.model import Inputs
from sortwell.model.suggestions import Suggestions
from sortwell.native import Array, Matrix
from sortwell.options import Settings
from sortwell.tables import Table, open_table

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.feature_selection import SelectorMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import (
        check_array,
        check_consistent_length,
        check_is_fitted,
        column_or_1d,
        validate_data,
    )
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f"sortwell's estimators need scikit-learn. {install_hint('sklearn')}") from error

_NOT_PARAMETERS = "empty_as", "keep_label", "exact_labels", "by"
_PARAMETERS = [
    inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=value if isinstance(value, str | int | float) else None
    )
    for name, value in vars(Settings()).items()
    if name not in _NOT_PARAMETERS
]


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier for text, numbers, categories and dates, with calibrated probabilities.

    Its parameters are the options of `sortwell train`, such as `effort="fast"`, and None takes an option's default.
    `X` is a list of strings, a pandas or Polars frame, or an array of shape (rows, columns), whose columns are called
    `x0`, `x1` and so on. Every value of `y` is a class, exactly as it is.

    After `fit`, `classes_` holds the sorted classes and `model_` the `sortwell.Model`, with its held-out quality.

    >>> texts = ["bus pass", "bus fare", "night bus", "rye bagel", "bagel and tea", "plain bagel"]
    >>> Classifier(effort="fast").fit(texts, ["travel"] * 3 + ["food"] * 3).predict(["airport bus"]).tolist()
    ['travel']
    """

    def __init__(self, **options: Any) -> None:
        given = self._signature.bind(self, **options)
        given.apply_defaults()
        for name, value in given.kwargs.items():
            setattr(self, name, value)

    # scikit-learn reads the parameters from the signature, which is built here so that options are declared once.
    _signature = __init__.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD), *_PARAMETERS]
    )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        settings = Settings(**self.get_params())
        table = self._table(X, reset=True)
        frame = table.read()
        y = column_or_1d(y, warn=True)
        check_consistent_length(np.empty(frame.height), y)
        if y.dtype.kind == "f" and not np.isfinite(y).all():
            raise ColumnError("y holds NaN or infinity. To learn from the labelled rows only, use sortwell.train.")
        if y.dtype.kind not in "iubUS":
            check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ColumnError("y has only one class, and a classifier needs two or more.")
        if frame.width == 1 and frame.dtypes[0] == pl.String and not hasattr(X, "columns"):
            settings = replace(settings, kind={"x0": "text", **settings.kind})
        classes = Classes([str(label) for label in self.classes_], exact=True, spellings={})
        self.model_ = training.train(examples_of(table, frame, "target", classes, labels, settings))
        return self

    def _table(self, X: Any, reset: bool) -> Table:
        """Columns match by name where the model was fitted on named columns, and otherwise by position."""
        if hasattr(X, "columns") and (reset or hasattr(self, "feature_names_in_")):
            table = open_table(X)
            if reset:
                validate_data(self, X, skip_check_array=True)
            if hasattr(self, "feature_names_in_"):
                return table
        if not hasattr(X, "columns") and _is_text(X):
            frame = open_table({"x0": X if isinstance(X, list) else list(X)}).read()
            validate_data(self, np.empty((1, 1)), reset=reset, skip_check_array=True)
            names = getattr(self, "feature_names_in_", ["x0"])
        else:
            array = check_array(X, dtype=None, ensure_all_finite=False, estimator=self)
            validate_data(self, array, reset=reset, skip_check_array=True)
            # A numeric array has no keys or codes, and only floats are sure to be read as numbers.
            numeric = array.dtype.kind in "iubf"
            columns = {f"x{at}": cells.astype(float) if numeric else cells.tolist() for at, cells in enumerate(array.T)}
            frame = pl.DataFrame(columns) if numeric else open_table(columns).read()
            names = getattr(self, "feature_names_in_", frame.columns)
        frame.columns = list(names)
        return open_table(frame)

    def _suggest(self, X: Any, top: int) -> Suggestions:
        check_is_fitted(self)
        table = self._table(X, reset=False)
        return self.model_.suggest(Inputs(self.model_, table)(table.read()), top)

    def predict(self, X: Any) -> Array:
        """The likeliest class of each row."""
        best = self._suggest(X, 1).classes[0]
        return self.classes_[best]  # type: ignore[no-any-return]

    def predict_top(self, X: Any, top: int = 3) -> tuple[Array, Array]:
        """The likeliest classes and their probabilities, each of shape (rows, top), best first."""
        found = self._suggest(X, top)
        return self.classes_[found.classes[:top].T], found.probabilities[:top].T

    def predict_proba(self, X: Any) -> Array:
        """Shape (rows, classes). Beyond 24 classes, all but a row's best six share what those leave."""
        found = self._suggest(X, 1)
        probabilities = np.repeat(found.unlisted[:, None], len(self.classes_), axis=1)
        np.put_along_axis(probabilities, found.classes.T, found.probabilities.T, axis=1)
        return probabilities


class MRMRSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Keeps the `k` features that say most about the class and least about each other, by mutual information.

    `method` is "mid", which subtracts redundancy from relevance, or "miq", which divides by it. `X` holds numbers,
    dense or sparse. After `fit`, `selected_` has the columns in the order picked, and `relevance_` and `redundancy_`
    their bits.

    >>> MRMRSelector(k=1).fit([[0, 5], [1, 5], [0, 5], [1, 5]], ["a", "b", "a", "b"]).selected_.tolist()
    [0]
    """

    def __init__(self, k: int = 10, method: str = "mid") -> None:
        self.k, self.method = k, method

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.required = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        check_request(self.k, self.method)
        X, y = validate_data(self, X, y, accept_sparse="csc", ensure_all_finite="allow-nan")
        if y.dtype.kind not in "iubUS":
            check_classification_targets(y)
        blocks = dense_blocks(X.T) if isinstance(X, np.ndarray) else coded_sparse(Matrix.of_scipy(X.T))
        picks = np.array(mrmr(blocks, np.unique(y, return_inverse=True)[1], self.k, self.method)).reshape(-1, 3)
        self.selected_ = picks[:, 0].astype(int)
        self.relevance_ = picks[:, 1]
        self.redundancy_ = picks[:, 2]
        return self

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.selected_)


def _is_text(X: Any) -> bool:
    """Whether X is one column of strings, some of which may be missing."""
    one_column = isinstance(X, list | tuple | pl.Series) or getattr(X, "ndim", None) == 1
    return one_column and any(isinstance(cell, str) for cell in X)
