"""Reads which branch each working tree of a call is on, from its HEAD file. git itself is never run."""

import os
from collections.abc import Iterable
from contextlib import suppress

from hookledger.engine.shell.branch_changes import DETACHED, branch_changes
from hookledger.engine.shell.script import Script
from hookledger.events import limits
from hookledger.events.calls import Call, Touch
from hookledger.events.facts import BranchObserved
from hookledger.events.redaction.redactor import Redactor
from hookledger.sources.cache import read_regular
from hookledger.sources.worktrees import main_checkout

_ON_BRANCH = "ref: refs/heads/"
_IN_REFTABLE = ".invalid"  # What HEAD names in a repository that keeps its references in binary tables.


def _first_line(path: str) -> str:
    return read_regular(path, limits.PATH).decode("utf-8-sig", "replace").partition("\n")[0].strip()


def _read_head(top: str) -> str:
    """Reads the HEAD of the working tree at `top`. In a linked worktree or a submodule, `.git` says where that is."""
    try:
        return _first_line(f"{top}/.git/HEAD")
    except NotADirectoryError:
        folder = _first_line(f"{top}/.git").removeprefix("gitdir:").strip()
        return _first_line(os.path.join(top, folder, "HEAD"))


def _branch_at(top: str, redactor: Redactor) -> str | None:
    """Returns a working tree's branch, DETACHED, or None if that cannot be read."""
    try:
        head = _read_head(top)
    except FileNotFoundError:  # To git, that is no repository.
        return DETACHED
    except (OSError, ValueError):
        return None
    if not head.startswith(_ON_BRANCH):
        return DETACHED
    name = head.removeprefix(_ON_BRANCH)
    return None if name == _IN_REFTABLE else redactor.text(name)


def _tops(folders: Iterable[str]) -> list[str]:
    """Finds the top of the working tree around each folder. No folder is looked at twice."""
    tops, seen = [], {""}
    for folder in folders:
        while folder not in seen:
            seen.add(folder)
            if os.access(f"{folder}/.git", os.F_OK):
                tops.append(folder)
                break
            folder = folder.rpartition("/")[0]
    return tops


def has_reference(folder: str, name: str) -> bool:
    """Tells whether the repository around a folder has a branch or a tag of this name."""
    for top in _tops([folder]):
        git, names = f"{main_checkout(top) or top}/.git", [f"refs/heads/{name}", f"refs/tags/{name}"]
        if any(os.path.isfile(f"{git}/{one}") for one in names):
            return True
        with suppress(OSError):
            packed = read_regular(f"{git}/packed-refs", limits.WHOLE_TEXT)
            return any(os.fsencode(f" {one}\n") in packed for one in names)
    return False


def observe_branch(call: Call, script: Script, touches: Iterable[Touch], redactor: Redactor) -> BranchObserved:
    """Reads the branches where the agent is, where the call's commands run and where its files lie."""
    ran_in = list(dict.fromkeys(command.cwd for command in script.commands if command.cwd))
    if len(ran_in) > limits.TOUCHES:
        return BranchObserved(trees={"/": None})
    files = [*(touch.path for touch in touches), *call.links.values()]
    paths = [call.cwd, *ran_in, *map(os.path.dirname, files)]
    tops = _tops(path.partition("\0")[0][: limits.PATH] for path in paths)
    trees = {top: _branch_at(top, redactor) for top in tops}
    named = list({change.unless_file: None for change in branch_changes(script.commands)})[: limits.TOUCHES]
    own = [top for top in tops[:1] if f"{call.cwd}/".startswith(f"{top}/")]
    branch = trees[own[0]] if own else DETACHED
    return BranchObserved(branch=branch or "", trees=trees, files=tuple(filter(os.path.lexists, named)))
