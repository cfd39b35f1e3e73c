"""Whether each command of a finished line passed. `judge.py` has the order in which the evidence is weighed."""
