"""Removes secrets from a call before it is matched, logged or stored."""
