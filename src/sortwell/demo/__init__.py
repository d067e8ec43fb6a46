"""A synthetic table to try sortwell on. No quality figure comes from it."""

from sortwell.demo.catalogue import catalogue

__all__ = ["catalogue"]
