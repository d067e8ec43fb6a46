"""A matrix becomes a score for each class."""
