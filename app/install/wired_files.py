"""The settings files that this home's scripts serve, each with the events that were asked for.

It tells `uninstall` whether another project still needs the scripts, and `doctor` a lost entry from an unwanted one.
"""

from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote, unquote

import msgspec
from msgspec import Struct

from hookledger.events.errors import BadInput
from hookledger.install.entries import NAME, owns
from hookledger.install.settings.editing import remove_entries
from hookledger.install.settings.receipts import receipt_path
from hookledger.install.settings.safe_write import read_file, replace_file
from hookledger.sources.home import Home


class _WiredFile(Struct, frozen=True):
    """The record of one settings file. It is kept beside that file's receipt."""

    path: str  # Percent-encoded, since a path need not be UTF-8.
    events: list[str]


def _record_path(home: Home, settings: Path) -> Path:
    return receipt_path(home.receipts, settings).with_suffix(".wired")


def _load_record(path: Path) -> _WiredFile | None:
    """Reads a record, or None if it is missing or damaged."""
    try:
        return msgspec.json.decode(read_file(path) or b"", type=_WiredFile)
    except (msgspec.DecodeError, UnicodeDecodeError, BadInput):
        return None


def asked_events(home: Home, settings: Path) -> list[str] | None:
    """Returns the events that installs were asked to wire in a file, or None if it was not wired from this home."""
    wired = _load_record(_record_path(home, settings))
    return wired.events if wired else None


def remember(home: Home, settings: Path, events: Iterable[str]) -> None:
    """Records that a settings file is wired for these events, besides any from earlier installs."""
    home.receipts.mkdir(mode=0o700, exist_ok=True)
    wired = _WiredFile(quote(bytes(settings)), sorted({*events, *(asked_events(home, settings) or ())}))
    path = _record_path(home, settings)
    replace_file(path, read_file(path), msgspec.json.encode(wired), 0o600)


def forget(home: Home, settings: Path) -> None:
    """Deletes the record of a settings file."""
    _record_path(home, settings).unlink(missing_ok=True)


def may_hold_entries(home: Home, path: Path) -> bool:
    """Guesses whether a file that cannot be parsed has entries of ours: by our name in it, or else by its record."""
    try:
        return NAME.encode() in (read_file(path) or b"")
    except BadInput:
        return asked_events(home, path) is not None


def _holds_entries(home: Home, path: Path) -> bool:
    """Whether an uninstall would change the file."""
    try:
        return remove_entries(path, owns, receipts=home.receipts, comments=True, dry_run=True).changed
    except BadInput:  # It may be in the middle of an edit.
        return may_hold_entries(home, path)


def still_wired(home: Home) -> list[Path]:
    """Lists the recorded settings files that still hold entries of ours."""
    found = filter(None, map(_load_record, home.receipts.glob("*.wired")))
    paths = (Path(unquote(wired.path, errors="surrogateescape")) for wired in found)
    return sorted(path for path in paths if _holds_entries(home, path))
