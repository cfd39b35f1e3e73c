"""Finding calls in the ledger, by their words or by a rule's condition. Start at `find.py`."""
