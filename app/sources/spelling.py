"""The other names of a call's files: where a link leads, and how a volume that ignores case spells a name."""

import os
from collections.abc import Iterable
from itertools import islice

from hookledger.engine.paths import within
from hookledger.events import limits
from hookledger.events.calls import Touch
from hookledger.events.redaction.redactor import Redactor


def _stored_name(folder: str, name: str) -> str:
    """Returns a name as its folder has it. It lists the folder only if the name also exists in the other case."""
    if name.swapcase() == name or not os.path.lexists(f"{folder}/{name.swapcase()}"):
        return name
    try:
        with os.scandir(folder or "/") as entries:
            alike = [one.name for one in islice(entries, limits.LISTED_ENTRIES) if one.name.lower() == name.lower()]
    except OSError:
        return name
    return alike[0] if len(alike) == 1 and os.path.lexists(f"{folder}/{name}") else name


def _as_stored(path: str, known: str) -> str:
    """Spells a path as the disk does. The folder `known` is spelled so already."""
    inner = within(path, known)
    folder = "" if inner is None else known
    for name in filter(None, (path if inner is None else inner).split("/")):
        folder = f"{folder}/{_stored_name(folder, name)}"
    return folder or "/"


def other_names(touches: Iterable[Touch], root: str, redactor: Redactor) -> dict[str, str]:
    """Maps each file that is reached through a link, or in another letter case, to its real path.

    A path in the project is spelled from `root`, even if that is a link itself.
    """
    names, real_root = {}, ""
    for touch in touches:
        if "\0" in touch.path:
            continue
        real_root = real_root or os.path.realpath(root)
        if touch.access == "delete":  # Deleting a link leaves what it leads to.
            real = os.path.join(os.path.realpath(os.path.dirname(touch.path)), os.path.basename(touch.path))
        else:
            real = os.path.realpath(touch.path)
        if (real := _as_stored(real, real_root)) != touch.path:
            inner = within(real, real_root)
            names[touch.path] = redactor.text(real if inner is None else os.path.join(root, inner).rstrip("/"))
    return {path: target for path, target in names.items() if path != target}
