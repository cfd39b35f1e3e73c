"""What the disk says of the files that a tool call uses: which they are, which are new, and what they now hold."""

import os

from msgspec import structs

from hookledger.engine.actions import split_call
from hookledger.engine.disk_needs import DiskNeeds
from hookledger.engine.paths import within
from hookledger.engine.shell.commands import FileUse
from hookledger.engine.shell.programs import program_of
from hookledger.engine.shell.script import Script
from hookledger.events import limits
from hookledger.events.calls import (
    Covered,
    ToolCall,
)
from hookledger.events.facts import FileObserved
from hookledger.events.redaction.calls import is_secret_file
from hookledger.events.redaction.redactor import Redactor
from hookledger.sources.cache import TooLarge, read_regular
from hookledger.sources.listing import Listing
from hookledger.sources.project import is_inside
from hookledger.sources.worktrees import worktrees


def covered_files(uses: list[FileUse], listing: Listing, needs: DiskNeeds, redactor: Redactor) -> tuple[Covered, ...]:
    """Lists what a call's folders and wildcards stand for. Past `TOUCHES` files, the rest count as not listed."""
    covered: dict[Covered, None] = {}
    for one in (one for use in uses for one in listing.covered(use, needs)):
        if one.path and len(covered) >= limits.TOUCHES:
            one = Covered(one.of, one.access, status="partial")
        covered[structs.replace(one, path=redactor.text(one.path), source=redactor.text(one.source))] = None
    return tuple(covered)


def created_files(call: ToolCall, script: Script, root: str) -> tuple[str, ...] | None:
    """Lists the files that a call is about to write and that do not exist. Returns None if it writes none."""
    actions = (one for one in split_call(call, script, root) if one.is_named or one.origin)
    written = {one.file: None for one in actions if one.file and one.file.access == "write"}
    return tuple(file.shown for file in written if not os.path.lexists(file.path)) if written else None


def worktree_folders(script: Script, root: str) -> tuple[str, ...]:
    """Lists the folders outside `root` in which a line runs git, if they lie in a worktree of the same repository."""
    elsewhere = (one for one in script.commands if one.cwd and one.cwd != root and within(one.cwd, root) is None)
    folders = {
        one.cwd: None for one in elsewhere if one.cwd and any(program_of(words) == "git" for words in one.layers)
    }
    trees = worktrees(root) if folders else ()
    return tuple(
        folder
        for folder in list(folders)[: limits.TOUCHES]
        if "\0" not in folder and any(is_inside(folder, tree) for tree in trees)
    )


def read_back(call: ToolCall, path: str, root: str, redactor: Redactor) -> FileObserved:
    """Reads a file that a call has just written, or says why it is not kept."""
    if is_secret_file(path) or is_secret_file(call.links.get(path, "")):
        return FileObserved(path=path, status="secret")
    if not is_inside(path, root):
        return FileObserved(path=path, status="outside")
    try:
        content = read_regular(path, limits.WHOLE_TEXT)
    except OSError as error:
        return FileObserved(path=path, status="too-large" if isinstance(error, TooLarge) else "missing")
    if b"\0" in content:
        return FileObserved(path=path, status="binary")
    if (text := content.decode("utf-8", "replace")) == call.written.get(path):
        return FileObserved(path=path, status="as-written")
    return FileObserved(path=path, content=redactor.text(text))
