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
from hookledger.install.settings.receipts import receipt_path
from hookledger.install.settings.safe_write import read_file, replace_file
from hookledger.install.settings.settings_file import remove_entries
from hookledger.sources.home import Home


class _Wired(Struct, frozen=True):
    path: str  # Percent-encoded, since a path need not be UTF-8.
    events: list[str]


def _place(home: Home, settings: Path) -> Path:
    return receipt_path(home.receipts, settings).with_suffix(".wired")


def _load(place: Path) -> _Wired | None:
    try:
        return msgspec.json.decode(read_file(place) or b"", type=_Wired)
    except (msgspec.DecodeError, UnicodeDecodeError, BadInput):
        return None


def asked_events(home: Home, settings: Path) -> list[str] | None:
    """None if the file was not wired from this home."""
    wired = _load(_place(home, settings))
    return wired.events if wired else None


def enrol(home: Home, settings: Path, events: Iterable[str]) -> None:
    home.receipts.mkdir(mode=0o700, exist_ok=True)
    wired = _Wired(quote(bytes(settings)), sorted({*events, *(asked_events(home, settings) or ())}))
    place = _place(home, settings)
    replace_file(place, read_file(place), msgspec.json.encode(wired), 0o600)


def strike(home: Home, settings: Path) -> None:
    _place(home, settings).unlink(missing_ok=True)


def may_hold_entries(home: Home, path: Path) -> bool:
    """For a file that cannot be parsed."""
    try:
        return NAME.encode() in (read_file(path) or b"")
    except BadInput:
        return asked_events(home, path) is not None


def _holds_entries(home: Home, path: Path) -> bool:
    try:
        return remove_entries(path, owns, receipts=home.receipts, comments=True, dry_run=True).changed
    except BadInput:  # It may be in the middle of an edit.
        return may_hold_entries(home, path)


def still_wired(home: Home) -> list[Path]:
    found = filter(None, map(_load, home.receipts.glob("*.wired")))
    paths = (Path(unquote(wired.path, errors="surrogateescape")) for wired in found)
    return sorted(path for path in paths if _holds_entries(home, path))
