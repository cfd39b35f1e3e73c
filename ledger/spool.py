"""Calls that were answered while the ledger could not be written, each in a file until it can."""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec

from hookledger.events import limits
from hookledger.events.codec import encode


class Spooled(msgspec.Struct, frozen=True):
    """A redacted call and the decisions that answered it."""

    host: str
    session_id: str
    project: str
    time: int
    events: list[msgspec.Raw]


def _session_key(host: str, session_id: str) -> str:
    """Returns the part of a file's name that says whose call it holds."""
    return sha256(f"{host}\0{session_id}".encode()).hexdigest()[:16]


def _is_private(folder: Path) -> bool:
    """Whether a folder is this user's and nobody else can write to it.

    A spool in the shared temporary folder could have been put there by somebody else.
    """
    status = folder.lstat()
    return stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid() and not status.st_mode & 0o022


class Spool:
    """The files of the calls that wait for the ledger.

    `folders` are tried in order, so that a call is kept while any of their disks has room.
    """

    def __init__(self, folders: Sequence[Path]) -> None:
        self.folders = folders

    def put(self, entry: Spooled, call_id: str) -> bool:
        """Writes a call to the first folder that takes it. Returns False if none does."""
        name = f"{entry.time:020d}-{_session_key(entry.host, entry.session_id)}-{call_id}"
        for folder in self.folders:
            partial = folder / f"{name}.partial"
            try:
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                if _is_private(folder) and len(os.listdir(folder)) < limits.SPOOL_FILES:
                    with open(partial, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                        file.write(encode(entry))
                        file.flush()
                        os.fsync(file.fileno())  # Spooling is rare, and a full disk may say so only now.
                    partial.rename(folder / f"{name}.json")
                    return True
            except OSError:
                with suppress(OSError):
                    partial.unlink()
        return False

    def waiting(self, session: tuple[str, str] | None = None) -> list[Path]:
        """Lists the spooled files of all sessions, or of one (host, session id), oldest first."""
        found = []
        for folder in self.folders:
            with suppress(OSError):
                if os.access(folder, os.R_OK) and (names := os.listdir(folder)) and _is_private(folder):
                    key = _session_key(*session) if session else ""
                    found += [folder / name for name in names if name.endswith(".json") and key in name]
        return sorted(found, key=lambda path: path.name)

    def read(self, paths: Sequence[Path]) -> Iterator[tuple[Path, Spooled]]:
        """Yields each file with its call. One that cannot be decoded is renamed to `.damaged` and skipped."""
        for path in paths:
            try:
                yield path, msgspec.json.decode(path.read_bytes(), type=Spooled)
            except FileNotFoundError:
                continue  # Another process has drained it.
            except msgspec.DecodeError:  # A power cut can leave one empty.
                path.rename(path.with_suffix(".damaged"))

    def discard(self, host: str, session_id: str) -> None:
        """Removes a session's files, with those that are damaged or were left half written."""
        for folder in self.folders:
            if folder.is_dir() and _is_private(folder):
                for path in folder.glob(f"*-{_session_key(host, session_id)}-*"):
                    path.unlink(missing_ok=True)

    def tidy(self) -> None:
        """Removes empty folders, so that finding nothing to drain costs one system call each."""
        for folder in self.folders:
            with suppress(OSError):
                folder.rmdir()
