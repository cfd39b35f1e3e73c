"""Finds the rules and notes that a prompt is about."""
