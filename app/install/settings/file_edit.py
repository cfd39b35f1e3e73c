"""A planned change to a file, which can be shown as a diff before it is made."""

import difflib
import os
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from hookledger.events.display import safe
from hookledger.install.settings.safe_write import check_writable


class FileEdit(Struct):
    """A change to one file. None stands for no file. Names are events, or `mcpServers.NAME`."""

    path: Path
    before: bytes | None
    after: bytes | None
    added: tuple[str, ...] = ()  # New or updated.
    removed: tuple[str, ...] = ()

    @property
    def changed(self) -> bool:
        """Whether the edit makes any difference."""
        return self.before != self.after

    def diff(self) -> str:
        """A unified diff that is safe to print to a terminal."""
        sides = (self.before, self.after)
        old, new = ([line.decode(errors="replace") for line in (side or b"").splitlines(True)] for side in sides)
        old_name, new_name = (os.devnull if side is None else str(self.path) for side in sides)
        lines = (
            line.rstrip("\r\n") + ("\n" if line.endswith(("\r", "\n")) else "\n\\ No newline at end of file\n")
            for line in difflib.unified_diff(old, new, old_name, new_name)
        )
        return safe("".join(lines))


def check_edits(edits: Sequence[FileEdit]) -> None:
    """Raises before anything is written if a file that would change lies in a read-only folder."""
    for edit in edits:
        if edit.changed:
            check_writable(edit.path)
