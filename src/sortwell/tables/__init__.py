"""A source becomes a Polars frame, and back."""
