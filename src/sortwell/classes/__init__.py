"""Balanced classes from a number, a hierarchy, a network or coordinates.

The public functions are those of `sortwell.api.classes`, which `sortwell.classes.buckets` and its kin lead to.
"""

from importlib import import_module
from typing import Any

__all__ = ["buckets", "graph", "points", "tree"]


def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(import_module("sortwell.api.classes"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
