"""The files that a session changed, each with its net change."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from hookledger.engine.conditions.file_place import stands_for
from hookledger.engine.paths import TouchedFile, within
from hookledger.engine.shell.commands import FileUse
from hookledger.events.calls import ToolCall

Change = Literal["created", "edited", "deleted"]


class ChangedFile(Struct, frozen=True):
    """A file's net change. The path is from the project's root if it lies there. `position` is its latest change."""

    path: str
    change: Change
    position: int


def add_change(files: dict[str, ChangedFile], later: ChangedFile) -> None:
    """Joins a change to a file's earlier ones. A file that was created and then deleted drops out."""
    earlier, change = files.get(later.path), later.change
    if earlier and earlier.change == "created":
        if change == "deleted":
            del files[later.path]
            return
        change = "created"
    elif earlier and change == "created":
        change = "edited"
    files[later.path] = ChangedFile(later.path, change, later.position)


def covers(use: FileUse, named: str, path: str) -> bool:
    """Whether a use of the file, folder or wildcard `named` takes in `path`. Both start from the same folder."""
    if use.is_wildcard:
        return stands_for(named, path) and (use.is_tree or named.count("/") == path.count("/"))
    return path == named or (use.is_tree and within(path, named) is not None)


class FileChanges:
    """Gathers changes: `inside` the project or one of its `worktrees`, and `outside`, such as scratch files."""

    def __init__(self, project: str, worktrees: Iterable[str] = ()) -> None:
        self._roots = sorted(filter(None, {project, *worktrees}), key=len, reverse=True)
        self.inside: dict[str, ChangedFile] = {}
        self.outside: dict[str, ChangedFile] = {}
        self.is_inferred = False  # Some file counts as created only because the session had not used it before.
        self._used: set[str] = set()

    def relative(self, path: str) -> str | None:
        """Returns a path from the root of its working tree, or None if it lies in none."""
        return next((found for root in self._roots if (found := within(path, root)) is not None), None)

    def take(self, use: FileUse, call: ToolCall, position: int) -> ChangedFile | None:
        """Takes one use of a file by a call that has run. Returns the change, if it is to a file of the project."""
        if use.is_guess and use.access != "read":
            return None
        is_known = use.path in self._used
        self._used.add(use.path)
        relative = self.relative(use.path)
        if use.access == "read" or use.is_formatting or use.path.startswith("/dev/") or relative == "":
            return None
        if relative and TouchedFile(use.path, use.access, f"{relative}/").generated_folder:
            return None
        files, path = (self.inside, relative) if relative else (self.outside, use.path)
        change: Change = "edited"
        if use.access == "delete":
            change = "deleted"
            self._delete_covered(files, path, use, position)
        elif call.created is not None:
            change = "created" if path in call.created or use.path in call.created else "edited"
        elif not is_known and not use.appends and (use.text is not None or use.source):
            change, self.is_inferred = "created", self.is_inferred or bool(relative)
        changed = ChangedFile(path, change, position)
        add_change(files, changed)
        return changed if relative else None

    def _delete_covered(self, files: dict[str, ChangedFile], named: str, use: FileUse, position: int) -> None:
        """Deletes the changed files that a deleted folder or wildcard stood for."""
        if use.is_tree or use.is_wildcard:
            for path in [path for path in files if path != named and covers(use, named, path)]:
                add_change(files, ChangedFile(path, "deleted", position))
