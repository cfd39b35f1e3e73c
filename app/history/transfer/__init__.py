"""Moves sessions into and out of the ledger: import, export and sync."""
