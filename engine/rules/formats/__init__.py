"""Parsers that turn each rule file format into the one rule type."""
