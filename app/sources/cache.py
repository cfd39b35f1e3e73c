"""Values computed from files, kept until one of those files changes.

A stat for each of a thousand rule files would cost more than the rest of a call. On Linux, draining inotify says in
one system call that nothing changed. Elsewhere, and now and then on Linux too, the files are checked one by one.
"""

import os
import stat
import sys
import threading
import time
import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable
from contextlib import suppress
from itertools import islice
from typing import Any, TypeVar

from hookledger.events import limits
from hookledger.sources.parse_cache import ParseCache

T = TypeVar("T")
_ANY_NAME = "/"


def _signature(path: str) -> tuple[int, ...] | None:
    """What `stat` says of a file that changes when the file does. None if it does not exist."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


class Reads:
    """The file system, as one cached computation sees it.

    It records each path that is read, so that the cache can tell when the computed `value` is out of date.
    """

    def __init__(self, cache: "SourceCache") -> None:
        self.cache = cache
        self.value: Any = None
        self.stale, self.watched, self.checked = False, True, time.monotonic()
        self.signatures: dict[str, tuple[int, ...] | None] = {}
        self.parts: list[Reads] = []
        self._unwatched: list[tuple[str, str]] = []  # What was read before the cache began to watch.

    def _watch(self, folder: str, name: str) -> None:
        if not self.cache.is_watching:
            self._unwatched.append((folder, name))
        elif not self.cache.watch(self, folder, name):
            self.watched = False

    def _track(self, path: str) -> None:
        """Makes the value depend on a path."""
        if path not in self.signatures:
            self._watch(*os.path.split(path))  # Before reading, so that no change falls in between.
            if os.path.islink(path):
                self._watch(*os.path.split(os.path.realpath(path)))
            self.signatures[path] = _signature(path)

    def exists(self, path: str) -> bool:
        """Whether a path exists. The value is computed again if that changes."""
        self._track(path)
        return self.signatures[path] is not None

    def entries(self, folder: str, limit: int) -> list[os.DirEntry[str]] | None:
        """Lists a folder by name, up to one entry more than `limit`. None if the folder cannot be listed."""
        self._watch(folder, _ANY_NAME)
        self._track(folder)
        try:
            with os.scandir(folder) as entries:
                return sorted(islice(entries, limit + 1), key=lambda entry: entry.name)
        except (OSError, ValueError):
            return None

    def content(self, path: str, limit: int) -> bytes:
        """Reads a regular file of at most `limit` bytes. Raises OSError."""
        self._track(path)
        return read_regular(path, limit)

    def part(self, key: Hashable, compute: Callable[["Reads"], T]) -> T:
        """Gets or computes another cached value, and makes this one depend on it."""
        self.parts.append(entry := self.cache.entry(key, compute))
        return entry.value  # type: ignore[no-any-return]

    def is_current(self, now: float) -> bool:
        """Whether nothing has changed that this value, or any of its parts, was computed from."""
        if not self.stale and (self._unwatched or not self.watched or now - self.checked > limits.RESTAT_SECONDS):
            catching_up = self._unwatched if self.cache.is_watching else []
            for folder, name in catching_up:
                self._watch(folder, name)
            if any(_signature(path) != signature for path, signature in self.signatures.items()):
                self.stale = True
            self.checked = now
            if catching_up:
                self._unwatched = []
        return not self.stale and all(part.is_current(now) for part in self.parts)


class TooLarge(OSError):
    """Raised for a file that is larger than the reader's limit."""


def read_regular(path: str, limit: int) -> bytes:
    """Reads a regular file of at most `limit` bytes. Raises OSError, and never waits on a pipe or a device."""
    with open(path, "rb", buffering=0, opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            raise OSError(0, "it is not a regular file")
        if status.st_size > limit:
            raise TooLarge(0, f"it is larger than {limit // limits.KB:,} KB")
        return file.read(status.st_size)


class SourceCache:
    """Keeps values that were computed from files, until one of those files changes.

    Safe for several threads. Without `watching`, as in a process that handles one call, it only uses stat. With
    `parses`, parsed rule files are also kept for other processes.
    """

    def __init__(self, *, watching: bool = False, parses: ParseCache | None = None) -> None:
        self.parses = parses
        self._lock = threading.Lock()
        self._entries: OrderedDict[Hashable, Reads] = OrderedDict()
        self._computing: weakref.WeakValueDictionary[Hashable, Any] = weakref.WeakValueDictionary()
        self._listeners: dict[int, dict[str, weakref.WeakSet[Reads]]] = {}
        self._inotify: Any = None
        self.is_watching = False
        if watching:
            self.start_watching()

    def start_watching(self) -> None:
        """Uses inotify from now on, where there is one, also for the values that are kept already."""
        if sys.platform == "linux" and not self.is_watching:
            from inotify_simple import INotify, flags

            self._name_events = flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO
            self._name_events |= flags.DELETE_SELF | flags.MOVE_SELF
            self._content_events = flags.CLOSE_WRITE | flags.ATTRIB
            with suppress(OSError):  # The user has run out of instances.
                self._inotify = INotify(nonblocking=True)
                self.is_watching = True

    def close(self) -> None:
        """Stops watching for changes."""
        if self._inotify:
            self._inotify.close()

    def watch(self, reads: Reads, folder: str, name: str) -> bool:
        """Asks inotify to mark `reads` stale when a name in a folder changes. Returns False if it cannot."""
        with self._lock:
            while self._inotify and len(self._listeners) < limits.WATCHES and name:
                try:
                    number = self._inotify.add_watch(folder, self._name_events | self._content_events)
                except (FileNotFoundError, NotADirectoryError):
                    folder, name = os.path.split(folder)
                    continue
                except (OSError, ValueError):
                    break
                self._listeners.setdefault(number, {}).setdefault(name, weakref.WeakSet()).add(reads)
                return True
        return False

    def refresh(self) -> None:
        """Marks as stale the values whose files inotify has seen change. Call it once before each call's reads."""
        if not self._inotify:
            return
        with self._lock:
            for event in self._inotify.read(timeout=0):
                if event.wd < 0:  # The queue overflowed.
                    touched = [group for names in self._listeners.values() for group in names.values()]
                elif not event.name:  # The folder itself has changed or gone.
                    touched = list(self._listeners.pop(event.wd, {}).values())
                else:
                    names = self._listeners.get(event.wd, {})
                    affected = (event.name,) if event.mask & self._content_events else (event.name, _ANY_NAME)
                    touched = [names.pop(name) for name in affected if name in names]
                for group in touched:
                    for reads in group:
                        reads.stale = True

    def _current_entry(self, key: Hashable) -> Reads | None:
        """The entry for a key, if there is one and its files have not changed."""
        entry = self._entries.get(key)
        return entry if entry and entry.is_current(time.monotonic()) else None

    def entry(self, key: Hashable, compute: Callable[[Reads], Any]) -> Reads:
        """Like `get`, but returns the value together with what it was computed from."""
        if not (entry := self._current_entry(key)):
            with self._lock:
                computing = self._computing.setdefault(key, threading.Lock())
            with computing:  # Calls that race for one value compute it once, and calls for another do not wait.
                if not (entry := self._current_entry(key)):
                    entry = Reads(self)
                    entry.value = compute(entry)
        with self._lock:
            self._entries[key] = entry
            self._entries.move_to_end(key)
            if len(self._entries) > limits.CACHED_SOURCES:
                self._entries.popitem(last=False)
        return entry

    def get(self, key: Hashable, compute: Callable[[Reads], T]) -> T:
        """The value for a key, computed afresh if there is none or its files have changed."""
        return self.entry(key, compute).value  # type: ignore[no-any-return]
