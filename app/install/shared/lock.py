"""The lock file, which says where each set of shared rules is from and what its files hold."""

import os
import re
import tomllib
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

import msgspec
from msgspec import Struct

from hookledger.events import limits
from hookledger.events.errors import BadInput
from hookledger.install.provided import normalised
from hookledger.install.settings.safe_write import read_file
from hookledger.rulebook.checks import Finding
from hookledger.sources.cache import read_regular
from hookledger.sources.project import is_inside

LOCK = ".hookledger/rules.lock"
RULES = ".hookledger/rules"
SET_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
_LITTER = (".DS_Store", "Thumbs.db")


class Pin(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One set of shared rules. `files` has the digest of each, by its path in the set's folder."""

    source: str
    files: dict[str, str]
    ref: str = ""  # The branch, tag or commit that was asked for.
    path: str = ""  # The folder within the source.
    commit: str = ""  # Empty for a plain folder.


def digest(content: bytes) -> str:
    """Hashes a file without its BOM and with LF for CRLF, since git and editors change those unasked."""
    return sha256(normalised(content)).hexdigest()


def read_lock(root: str) -> dict[str, Pin]:
    """Reads a project's pins by name. There are none without a lock file, and a malformed one is BadInput."""
    for place in (LOCK, RULES):
        if not is_inside(os.path.join(root, place), root):
            raise BadInput(f"{place} links to a place outside the project. Nothing was changed.")
    cure = "Nothing was changed. Restore the file from git, or correct it."
    try:
        tables = tomllib.loads((read_file(Path(root, LOCK)) or b"").decode("utf-8-sig"))
        pins = msgspec.convert(tables, dict[str, Pin])
    except UnicodeError:
        raise BadInput(f"{LOCK}: it is not UTF-8. {cure}") from None
    except (tomllib.TOMLDecodeError, msgspec.ValidationError, RecursionError) as error:
        raise BadInput(f"{LOCK}: {error}. {cure}") from None
    for name in pins:
        if not SET_NAME.fullmatch(name):
            raise BadInput(f"{LOCK}: {name[:80]!r} cannot be the name of a set of rules. {cure}")
    return pins


def lock_text(pins: dict[str, Pin]) -> bytes | None:
    """Returns the lock file's content, or None if nothing is pinned."""
    import tomlkit  # Slow to import, and only writing needs it.

    if not pins:
        return None
    tables = tomlkit.dumps(msgspec.to_builtins(dict(sorted(pins.items()))))
    return f"# Written by `hookledger rules add`. `hookledger rules check --locked` checks it.\n\n{tables}".encode()


def digests(folder: Path) -> dict[str, str]:
    """Hashes each file below a folder. A link, or what cannot be read, gets a digest that matches nothing."""
    if folder.is_symlink() or folder.is_file():
        return {".": "not a folder"}
    found = {}
    for parent, folders, files in os.walk(folder):
        links = [name for name in folders if Path(parent, name).is_symlink()]
        for path in (Path(parent, name) for name in [*files, *links] if name not in _LITTER):
            try:
                hashed = "a link" if path.is_symlink() else digest(read_regular(str(path), limits.RULE_FILE_BYTES))
            except OSError:
                hashed = "unreadable"
            found[path.relative_to(folder).as_posix()] = hashed
    return found


def differences(root: str, name: str, pin: Pin) -> dict[str, str]:
    """Says of each file of a set that is not as pinned whether it was edited, deleted or added."""
    found, changes = digests(Path(root, RULES, name)), {}
    for file in sorted(found.keys() | pin.files.keys()):
        path = os.path.normpath(f"{RULES}/{name}/{file}")
        if file not in found:
            changes[path] = "deleted"
        elif file not in pin.files:
            changes[path] = "added"
        elif found[file] != pin.files[file].lower():
            changes[path] = "edited"
    return changes


def locked_findings(root: str) -> Iterator[Finding]:
    """Yields an error for each shared file that is not as pinned. It reads no source."""
    if not (pins := read_lock(root)):
        yield Finding(
            LOCK, 1, "error", "it is missing or empty, so nothing is pinned; `hookledger rules add` writes it"
        )
    for name, pin in pins.items():
        for path, change in differences(root, name, pin).items():
            cure = f"restore it from git, or run `hookledger rules update {name} --force`"
            yield Finding(path, 1, "error", f"it was {change} since {name} was pinned; {cure}")
