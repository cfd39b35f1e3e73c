"""Notes of forgetting that has begun, so that it can be finished if the process is killed.

The ledger knows nothing of a session once its removal is committed, but the log, the spool and the write-ahead log
still hold it. So each run first notes its sessions in a file, which it keeps locked and deletes at the end.
"""

import fcntl
import os
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec

from hookledger.ledger.store import Stream
from hookledger.sources.home import Home


def _lock_abandoned(home: Home, stack: ExitStack) -> dict[Path, list[Stream]]:
    """Locks and reads the notes that no running process holds."""
    found: dict[Path, list[Stream]] = {}
    for path in home.folder.glob("forgetting-*.json"):
        with suppress(OSError, msgspec.DecodeError):  # One that is half written was to remove nothing yet.
            file = stack.enter_context(path.open("rb"))
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            found[path] = []
            found[path] = msgspec.json.decode(file.read(), type=list[Stream])
    return found


def interrupted(home: Home) -> list[Stream] | None:
    """Returns the streams that interrupted runs were forgetting, or None if there was no such run."""
    with ExitStack() as stack:
        notes = _lock_abandoned(home, stack)
    return [stream for streams in notes.values() for stream in streams] if notes else None


@contextmanager
def noted(home: Home, streams: Sequence[Stream]) -> Iterator[list[Stream]]:
    """Notes streams for the length of the block, and gives them with those of interrupted runs.

    All these notes are deleted if the block ends without an error.
    """
    with ExitStack() as stack:
        notes = _lock_abandoned(home, stack)
        path = home.folder / f"forgetting-{uuid.uuid4().hex}.json"
        notes[path] = list(streams)
        if streams:
            with suppress(OSError):  # Forgetting is how a full disk is freed, so it goes on without the note.
                file = stack.enter_context(open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "wb", buffering=0))
                fcntl.flock(file, fcntl.LOCK_EX)
                file.write(msgspec.json.encode(streams))
                os.fsync(file.fileno())
        yield [stream for listed in notes.values() for stream in listed]
        for path in notes:
            path.unlink(missing_ok=True)
