"""Finds places in a command's words: its row in a table, and the end of a wrapper's own options."""

from collections.abc import Mapping
from functools import cache
from typing import TypeVar

from hookledger.engine.shell.programs import program_of
from hookledger.engine.shell.words import Word
from hookledger.events import limits

_Row = TypeVar("_Row")


@cache
def listed(names: str) -> frozenset[str]:
    """The names in a list from the tables of programs."""
    return frozenset(names.split())


def look_up(table: Mapping[str, _Row], words: list[Word]) -> tuple[_Row | None, int]:
    """Finds the row for a program and its subcommands. Returns it, and how many words its name has."""
    name = program_of(words)
    for length, word in enumerate(words[1:4], 1):
        if name in table:
            return table[name], length
        name = f"{name} {word.value[: limits.NAME]}"
    return table.get(name), min(len(words), 4)


def skip_options(words: list[Word], at: int, value_options: str = "", stop_at: str = "") -> int:
    """The index of the first word from `at` on that is neither an option nor an option's value, or is in `stop_at`."""
    takes_value, stops = listed(value_options), listed(stop_at)
    while at < len(words) and (option := words[at].value).startswith("-") and option not in stops:
        if option == "--":
            return at + 1
        # In a cluster such as `-Eu root`, the last letter takes the value, unless an earlier one took the rest.
        cluster = option[1:].isalpha() and [f"-{letter}" in takes_value for letter in option[1:8]]
        at += 2 if option in takes_value or (cluster and cluster[-1] and not any(cluster[:-1])) else 1
    return min(at, len(words))


def option_values(words: list[Word], names: str) -> list[Word]:
    """The values of some options, written as `-C web`, `-Cweb` or `--dir=web`."""
    options = listed(names)
    values: list[Word] = []
    for at, word in enumerate(words if options else ()):
        name, equals, _ = word.value.partition("=")
        if word.value in options:
            values += words[at + 1 : at + 2]
        elif equals and name in options:
            values.append(word.after(len(name) + 1))
        elif word.value[:2] in options:
            values.append(word.after(2))
    return values
