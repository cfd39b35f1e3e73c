"""Edits a host's JSON settings file, and keeps every byte that is not ours."""
