"""The files that an `apply_patch` patch or a unified diff touches, and the text that it adds to each."""

import posixpath
import re

from hookledger.engine.shell.commands import FileUse
from hookledger.events.calls import Touch
from hookledger.events.lazy_patterns import lazy_pattern

_ADDED = lazy_pattern(r"^[ \t]*\*\*\* Add File: (.+)", re.M)
_DIFF_HEADER = lazy_pattern(r"^--- (?:a/)?([^\t\n]++).*\n\+\+\+ (?:b/)?([^\t\n]++)", re.M)
_RENAMED = lazy_pattern(r"^rename from (.+)\nrename to (.+)", re.M)
_MOVED = lazy_pattern(r"^[ \t]*\*\*\* Update File: (.+)\n\*\*\* Move to: (.+)", re.M)


def read_patch(text: str, cwd: str) -> tuple[tuple[Touch, ...], dict[str, str]]:
    """Returns the files that a patch touches, and the text that it adds to each.

    Added text is keyed by absolute path. A move deletes its source and writes its destination.
    """
    touches: list[Touch] = []
    added: dict[str, list[str]] = {}
    lines: list[str] = []
    updating = False
    for line in text.replace("\r\n", "\n").split("\n"):
        if line.startswith("+"):
            lines.append(line[1:] + "\n")
            continue
        # Headers may be indented, except within an update, where a leading space marks a line of context.
        header, _, name = (line if updating else line.lstrip()).partition(": ")
        if header not in ("*** Add File", "*** Update File", "*** Delete File", "*** Move to") or not name.strip():
            continue
        path = absolute_path(name.strip(), cwd)
        if header == "*** Move to" and updating:
            source = touches.pop().path
            touches.append(Touch(source, "delete"))
        updating = header in ("*** Update File", "*** Move to")
        deleting = header == "*** Delete File"
        touches.append(Touch(path, "delete" if deleting else "write"))
        lines = [] if deleting else added.setdefault(path, [])
    return tuple(dict.fromkeys(touches)), {path: "".join(lines) for path, lines in added.items() if lines}


def patch_uses(text: str, cwd: str) -> list[FileUse]:
    """Lists the files of a patch as a command's uses. An update is taken to append the lines that it adds."""
    touches, added = read_patch(text, cwd)
    created = {absolute_path(name.strip(), cwd) for name in _ADDED.findall(text)}
    moves = {absolute_path(new.strip(), cwd): absolute_path(old.strip(), cwd) for old, new in _MOVED.findall(text)}
    moved = set(moves.values())
    uses = []
    for touch in touches:
        path = touch.path
        if touch.access == "delete":
            uses.append(FileUse(path, "delete", is_move=path in moved))
        else:
            source = moves.get(path, "")
            uses.append(FileUse(path, "write", added.get(path, ""), path not in created, source, bool(source)))
    return uses


def diff_uses(text: str, cwd: str) -> list[FileUse]:
    """Lists the files that a unified diff changes. One that exists is taken to have the added lines appended."""
    uses = []
    pieces = _DIFF_HEADER.split(text)
    for old, new, hunks in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        if new == "/dev/null":
            uses.append(FileUse(absolute_path(old, cwd), "delete"))
        else:
            added = "".join(f"{line[1:]}\n" for line in hunks.split("\n") if line.startswith("+"))
            uses.append(FileUse(absolute_path(new, cwd), "write", added, appends=old != "/dev/null"))
    for old, new in _RENAMED.findall(text):
        source = absolute_path(old, cwd)
        uses.append(FileUse(source, "delete", is_move=True))
        uses.append(FileUse(absolute_path(new, cwd), "write", source=source, is_move=True))
    return uses


def absolute_path(name: str, cwd: str) -> str:
    """Resolves a name against `cwd` and normalises it, without looking at the file system."""
    path = posixpath.normpath(posixpath.join(cwd, name))
    return path[1:] if path.startswith("//") else path  # normpath keeps two leading slashes.
