"""Reads a shell command: what it would run, and which files it would use."""
