"""A person at the rows that the model left: what to ask next, and where the answers are kept."""
