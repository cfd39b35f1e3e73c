"""The steps of `engine/match.py`: from the clauses that hold for a call to ranked candidates."""
