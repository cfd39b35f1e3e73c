"""Replacing a user's file in one step, keeping its links and mode and anything that was saved meanwhile."""

import errno
import fcntl
import os
import secrets
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hookledger.events import limits
from hookledger.events.errors import BadInput, Failure


class ChangedMeanwhile(Failure):
    """The file no longer holds the bytes that the edit was planned from."""


def resolved(path: Path) -> Path:
    """Follows every link in a path. A dangling link leads to its missing target."""
    return Path(os.path.realpath(path))


def read_file(path: Path) -> bytes | None:
    """Reads a file's bytes, or None if there is no file. One that is unreadable, special or too large is BadInput."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise BadInput(f"{path}: not a regular file. Nothing was changed. Move it away and try again.")
        with path.open("rb") as file:
            content = file.read(limits.SETTINGS_BYTES + 1)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise BadInput(
            f"{path}: cannot be read ({error.strerror}). Nothing was changed. Check the path and its permissions."
        ) from error
    if len(content) > limits.SETTINGS_BYTES:
        raise BadInput(
            f"{path}: larger than {limits.SETTINGS_BYTES // limits.MB} MB. Nothing was changed. "
            "Shorten it and try again."
        )
    return content


def replace_file(path: Path, before: bytes | None, after: bytes | None, mode: int = 0o644) -> None:
    """Turns `before` into `after`, where None is no file, or raises ChangedMeanwhile.

    A new file gets `mode` less the umask, and any folders that it needs. An existing one keeps its mode.
    """
    if before == after:
        return
    target = resolved(path)
    # A name that no host loads, even one that reads every *.json in the folder.
    draft = target.with_name(f".hookledger-{secrets.token_hex(8)}.tmp")
    try:
        if before is None:
            target.parent.mkdir(parents=True, exist_ok=True)
        # The lock is on the folder, because the rename swaps the file and a lock file would be litter.
        with locked(target.parent, os.O_RDONLY) as folder:
            try:
                if after is not None:
                    _write_draft(draft, after, mode, like=None if before is None else target.stat())
                # Hosts and editors take no lock, so look again at the last moment.
                if read_file(target) != before:
                    raise _changed_meanwhile(path)
                if after is None:
                    target.unlink()
                else:
                    draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)
            with suppress(OSError):  # The change is made, and some file systems cannot sync a folder.
                os.fsync(folder)
    except FileNotFoundError as error:
        raise _changed_meanwhile(path) from error
    except OSError as error:
        raise write_failure(path, error) from error


def check_writable(path: Path) -> None:
    """Raises now what `replace_file` would raise for a folder that takes no new files."""
    folder = next(folder for folder in resolved(path).parents if os.path.exists(folder))
    if not os.access(folder, os.W_OK | os.X_OK):
        raise write_failure(path, OSError(errno.EACCES, os.strerror(errno.EACCES)))


def write_failure(path: Path, error: OSError) -> Failure:
    """Builds the error that tells the user that a path could not be written."""
    return Failure(
        f"{path}: cannot be written ({error.strerror}). Nothing was changed. "
        "Check the folder's permissions and free space."
    )


@contextmanager
def locked(path: Path, flags: int) -> Iterator[int]:
    """Opens `path` and keeps other installers waiting until the block ends."""
    descriptor = os.open(path, flags, 0o600)
    try:
        deadline = time.monotonic() + limits.SETTINGS_LOCK_SECONDS
        while not _try_lock(descriptor):
            if time.monotonic() > deadline:
                raise Failure(f"{path}: locked by another program. Nothing was changed. Try again when it has ended.")
            time.sleep(0.01)
        yield descriptor
    finally:
        os.close(descriptor)


def _try_lock(descriptor: int) -> bool:
    """Takes an exclusive lock without waiting. Returns False only if somebody else holds it."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        # Some network file systems have no such locks. The second read is then the only protection.
        return not isinstance(error, BlockingIOError)
    return True


def _changed_meanwhile(path: Path) -> ChangedMeanwhile:
    return ChangedMeanwhile(f"{path}: another program is changing it. Nothing was changed. Close that and try again.")


def _write_draft(draft: Path, content: bytes, mode: int, like: os.stat_result | None) -> None:
    """Writes and syncs a new temporary file, with the owner and mode of `like` if that is given."""
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if like else mode)
    with open(descriptor, "wb") as file:
        file.write(content)
        file.flush()
        if like:
            with suppress(PermissionError):  # Only root may give a file away.
                os.fchown(descriptor, like.st_uid, like.st_gid)
            os.fchmod(descriptor, stat.S_IMODE(like.st_mode))
        os.fsync(descriptor)
