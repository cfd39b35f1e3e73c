"""The conditions that rules are made of, one kind a file. `base.py` says what they all have in common."""
