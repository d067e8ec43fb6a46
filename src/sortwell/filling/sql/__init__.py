"""Filling a database's table in place: a plan, one transaction that applies it, and a ledger that can undo it."""
