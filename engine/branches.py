"""Works out which branch an action is on, from the recorded fact and the commands before it on its line."""

import posixpath
from bisect import bisect_left

from hookledger.engine.actions import Action
from hookledger.engine.shell.branch_changes import DETACHED, PREVIOUS, branch_changes
from hookledger.engine.shell.script import Script
from hookledger.engine.shell.syntax import UNKNOWN
from hookledger.events.calls import Call, ToolCompleted, ToolFailed
from hookledger.events.facts import BranchObserved

_AT_START = -1  # Before any command's number.


def folder_of(action: Action, call: Call) -> str | None:
    """Returns where an action takes place: at its file, where its command runs, or else where the agent is."""
    if action.file:
        return action.file.path
    return action.command.cwd if action.command else call.cwd


class Branches:
    """The branches of each working tree in the course of one call.

    A branch is a name, DETACHED (also outside any repository), UNKNOWN before the line runs, or None if unreadable.
    """

    def __init__(self, observed: BranchObserved, call: Call, script: Script) -> None:
        self._history: dict[str, list[tuple[int, str | None]]] = {
            top: [(_AT_START, branch)] for top, branch in observed.trees.items()
        }
        for change in branch_changes(script.commands, observed.files):
            top = change.folder if change.is_new_tree else self._top_of(change.folder)
            history = self._history.setdefault(top, [(_AT_START, DETACHED)])
            if len(history) == 1 and isinstance(call, ToolCompleted | ToolFailed):
                history[0] = (_AT_START, UNKNOWN)  # What was observed is where the line ended.
            branch: str | None = change.branch
            if branch == PREVIOUS:
                branch = history[-2][1] if len(history) > 1 else UNKNOWN
            history.append((change.number, branch))

    def _top_of(self, path: str) -> str:
        while path not in self._history and path != posixpath.dirname(path):
            path = posixpath.dirname(path)
        return path

    def at(self, path: str, number: int) -> str | None:
        """Returns the branch at a path, just before the command with this number runs."""
        if not (history := self._history.get(self._top_of(path))):
            return DETACHED
        return history[bisect_left(history, number, key=lambda step: step[0]) - 1][1]
