"""Finds the writes that a line makes only if the file is not there, as in `[ -f .env ] || cp .env.example .env`."""

from msgspec import structs

from hookledger.engine.shell.commands import Flow, SimpleCommand
from hookledger.engine.shell.patches import absolute_path

_LOOK_BACK = 5  # A test, and the operators between it and the command, as in `; then`.


def mark_writes_if_absent(command: SimpleCommand, before: Flow) -> None:
    """Marks a command's writes to a file that the test just before it has found missing."""
    if command.files and (missing := _found_missing(before[-_LOOK_BACK:])):
        command.files = [
            structs.replace(use, only_if_absent=True) if (use.path, use.access) == (missing, "write") else use
            for use in command.files
        ]


def _found_missing(flow: Flow) -> str:
    """Returns the path that must be missing for a flow to go on from its last command, or ""."""
    operators: set[str] = set()
    for item in reversed(flow):
        if isinstance(item, str):
            operators.add(item)
            continue
        words = [word.value for word in item.layers[-1] if word.value not in ("]", "]]")] if item.layers else []
        if not item.cwd or len(words) < 3 or words[0] not in ("test", "[", "[["):
            return ""
        when_it_fails = words[1:-1] in (["-f"], ["-e"]) and "||" in operators
        when_it_holds = words[1:-1] in (["!", "-f"], ["!", "-e"]) and bool(operators & {"&&", "then"})
        return absolute_path(words[-1], item.cwd) if when_it_fails or when_it_holds else ""
    return ""
