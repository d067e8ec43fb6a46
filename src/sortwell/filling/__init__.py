"""Deciding which empty cells to fill, filling them, and taking fills back."""
