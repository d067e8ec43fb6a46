"""Fills the empty cells of a category column."""
