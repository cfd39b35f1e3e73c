"""Finds the writes that a line makes only if the file is not there, as in `[ -f .env ] || cp .env.example .env`."""

from msgspec import structs

from hookledger.engine.shell.commands import Flow, SimpleCommand
from hookledger.engine.shell.patches import absolute_path

_LOOK_BACK = 16  # A test, and the few commands and operators of its branch that come before the write.
_EXISTS = ("-e", "-f", "-r", "-s")
_BRANCH_ENDS = frozenset(["fi", "else", "elif", "}", ")"])


def mark_writes_if_absent(command: SimpleCommand, before: Flow) -> None:
    """Marks a command's writes to a file that the test of its branch has found missing."""
    if command.files and (missing := _found_missing(before[-_LOOK_BACK:])):
        command.files = [
            structs.replace(use, only_if_absent=True) if (use.path, use.access) == (missing, "write") else use
            for use in command.files
        ]


def _found_missing(flow: Flow) -> str:
    """Returns the path that must be missing for a flow to go on from its last command, or ""."""
    after_test: set[str] = set()  # The operators that follow the command at hand,
    further: set[str] = set()  # and those after the next one.
    for item in reversed(flow):
        if isinstance(item, str):
            after_test.add(item)
            continue
        words = [word.value for word in item.layers[-1] if word.value not in ("]", "]]")] if item.layers else []
        if len(words) == 2 and words[0] in ("ls", "stat"):
            words = ["test", "-e", words[1]]
        if not item.cwd or len(words) < 3 or words[0] not in ("test", "[", "[["):
            after_test, further = set(), further | after_test
            continue
        is_block = bool(after_test & {"then", "{", "("}) and not _BRANCH_ENDS & (after_test | further)
        when_it_fails = len(words) == 3 and "||" in after_test and (is_block or not further)
        when_it_holds = words[1] == "!" and after_test & {"&&", "then"} and (is_block or further <= {"&&"})
        return absolute_path(words[-1], item.cwd) if words[-2] in _EXISTS and (when_it_fails or when_it_holds) else ""
    return ""
