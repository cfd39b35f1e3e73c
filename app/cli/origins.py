"""Naming whose session a command shows, when it reads a team's server."""

from collections.abc import Mapping

import msgspec

from hookledger.cli.terminal import say


def say_origin(origin: Mapping[str, str]) -> None:
    """Prints a line with what `Origins.on_server` gave, if it gave anything."""
    if origin:
        say(("{person} on {machine}, in {repository} (ledger {ledger_id:.8})".format_map(origin), "dim"))


def with_origin(value: msgspec.Struct, origin: Mapping[str, str]) -> object:
    """Returns a value for JSON, with the origin's fields after its own."""
    return {**msgspec.to_builtins(value), **origin} if origin else value
