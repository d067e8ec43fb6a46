"""Fills the empty cells of a table's category column, says how well, and can undo it.

>>> import sortwell
>>> sortwell.fill("products.xlsx", target="category", out="filled.xlsx").filled  # doctest: +SKIP
1840
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from sortwell.errors import SortwellError

if TYPE_CHECKING:
    from sortwell import classes
    from sortwell.api.databases import runs
    from sortwell.api.filling import fill, undo
    from sortwell.api.insight import check, compare, explain
    from sortwell.api.models import evaluate, load, predict, train
    from sortwell.api.reading import inspect, read
    from sortwell.api.recommending import recommend
    from sortwell.api.selecting import select
    from sortwell.api.similar import similar
    from sortwell.estimators import Classifier, MRMRSelector
    from sortwell.model.model import Model

__all__ = [
    "Classifier",
    "MRMRSelector",
    "Model",
    "SortwellError",
    "check",
    "classes",
    "compare",
    "evaluate",
    "explain",
    "fill",
    "inspect",
    "load",
    "predict",
    "read",
    "recommend",
    "runs",
    "select",
    "similar",
    "train",
    "undo",
]

if not find_spec("sklearn"):
    __all__.remove("Classifier")
    __all__.remove("MRMRSelector")

# Each is imported on first use, so that `sortwell --help` waits for neither Numba nor scikit-learn.
_HOMES = {
    "api.databases": ("runs",),
    "api.filling": ("fill", "undo"),
    "api.insight": ("check", "compare", "explain"),
    "api.models": ("evaluate", "load", "predict", "train"),
    "api.reading": ("inspect", "read"),
    "api.recommending": ("recommend",),
    "api.selecting": ("select",),
    "api.similar": ("similar",),
    "estimators": ("Classifier", "MRMRSelector"),
    "model.model": ("Model",),
}


def __getattr__(name: str) -> Any:
    if name == "classes":
        return import_module("sortwell.classes")
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"sortwell.{module}"), name)
    raise AttributeError(f"module 'sortwell' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
