"""Splitting, training, calibrating and evaluating, and the model that comes of it."""
