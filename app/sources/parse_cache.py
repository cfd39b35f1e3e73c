"""Keeps what rule files were parsed to in one file in the home, so that a new process need not parse them again.

An entry is named by a digest of all that it was computed from, the code included, so none is ever out of date. The file
may be deleted at any time. One that is damaged counts as empty, and one that cannot be written is done without.
"""

import os
import sys
import threading
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from typing import TypeVar

import msgspec

from hookledger import engine, events, sources
from hookledger.events import codec, limits
from hookledger.sources.home import Home, replace_private_file

T = TypeVar("T")

_LIBRARIES = ("msgspec", "re2", "regex", "yaml")  # They decide what a file means, and which patterns are valid.
_CHECKSUM_BYTES = 4


@cache
def _code_identity() -> str:
    """Returns a digest that changes when the code that parses and redacts rules is edited or upgraded."""
    paths = [spec.origin for name in _LIBRARIES if (spec := find_spec(name)) and spec.origin]
    for package in (engine, events, sources):
        for folder, folders, names in os.walk(package.__path__[0]):
            folders[:] = [name for name in folders if name != "__pycache__"]
            paths += [os.path.join(folder, name) for name in names if name.endswith(".py")]
    stamps = []
    for path in paths:
        with suppress(OSError):  # An upgrade may be under way.
            status = os.stat(path)
            stamps.append((status.st_ino, status.st_size, status.st_mtime_ns))
    return codec.digest_of((sys.version, sorted(stamps)))


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(_CHECKSUM_BYTES)


def _load(path: Path) -> dict[bytes, bytes]:
    """Reads the entries in the file, the most recently used last."""
    with suppress(OSError, msgspec.DecodeError):
        if path.is_file() and path.stat().st_size <= 2 * limits.PARSE_CACHE_BYTES:
            data = path.read_bytes()
            checksum, body = data[:_CHECKSUM_BYTES], data[_CHECKSUM_BYTES:]
            if checksum == _checksum(body):
                return msgspec.msgpack.decode(body, type=dict[bytes, bytes])
    return {}


def _newest(entries: dict[bytes, bytes]) -> dict[bytes, bytes]:
    """Returns the most recently used entries that fit into the limit."""
    kept, room = [], limits.PARSE_CACHE_BYTES
    for key, data in reversed(entries.items()):
        if len(key) + len(data) <= room:
            kept.append((key, data))
            room -= len(key) + len(data)
    return dict(reversed(kept))


def _stored_form(value: T, kind: type[T]) -> bytes | None:
    """Encodes a value. Returns None if it would not be read back exactly as it is."""
    with suppress(msgspec.MsgspecError, UnicodeError):
        copy = msgspec.json.decode(data := codec.encode(value), type=kind)
        if copy == value and codec.encode(copy) == data:
            return data
    return None


class ParseCache:
    """The kept results of one home. Safe for several threads and processes: of two that save, the later one counts."""

    def __init__(self, home: Home) -> None:
        self._path = home.parse_cache
        self._code = _code_identity()
        self._lock = threading.Lock()  # For what follows.
        self._entries: dict[bytes, bytes] | None = None  # In memory only from the first use until `save`.
        self._has_news = False

    def _loaded(self) -> dict[bytes, bytes]:
        if self._entries is None:
            self._entries = _load(self._path)
        return self._entries

    def get(self, inputs: object, kind: type[T], compute: Callable[[], T]) -> T:
        """Returns the result of `compute`, which must be redacted, and must depend on nothing but `inputs`."""
        key = sha256(repr((self._code, kind, inputs)).encode()).digest()
        with self._lock:
            entries = self._loaded()
            if data := entries.pop(key, None):
                entries[key] = data
        if data:
            return msgspec.json.decode(data, type=kind)
        value = compute()
        if data := _stored_form(value, kind):
            with self._lock:
                self._loaded()[key] = data
                self._has_news = True
        return value

    def save(self) -> None:
        """Writes the file, if anything has been added."""
        with self._lock:
            entries, has_news = self._entries, self._has_news
            self._entries, self._has_news = None, False
            if not (entries and has_news):
                return
            body = msgspec.msgpack.encode(_newest(entries))
            with suppress(OSError):
                replace_private_file(self._path, _checksum(body) + body)
