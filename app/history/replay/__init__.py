"""Decides recorded calls again, for `replay`, `why` and `rules stats`."""
