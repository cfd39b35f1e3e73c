"""The files that a patch in the `apply_patch` format touches, and the text that it adds to each."""

import posixpath

from hookledger.events.calls import Touch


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


def absolute_path(name: str, cwd: str) -> str:
    """Resolves a name against `cwd` and normalises it, without looking at the file system."""
    path = posixpath.normpath(posixpath.join(cwd, name))
    return path[1:] if path.startswith("//") else path  # normpath keeps two leading slashes.
