"""Shared rules: copied from a git repository or a folder, and pinned in a lock file."""
