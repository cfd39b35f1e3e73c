"""Remembers the guards that were last in force, so that a slip cannot switch one off and none leaves unannounced.

The notes are small files in the home, one for the user's guards and one for each project's. No decision depends on them
directly: what they put back is in the recorded rule set, and what they report is a recorded fact.
"""

import os
import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from hookledger.engine.rules.formats.markdown import Parsed
from hookledger.engine.rules.guard_changes import KnownGuard, compare_guards
from hookledger.events import codec, limits
from hookledger.events.facts import GuardChanged
from hookledger.events.rules import Rule
from hookledger.sources.home import Home, replace_private_file

USER = "user"  # Stands for the user's own guards, where a project's root would.
SYSTEM = "system"  # The same for those of the system folder.


class Announcement(Struct):
    """A change that the user has been told of, or has yet to be. `time` is in Unix seconds."""

    change: GuardChanged
    time: float
    told: bool = False


class GuardNote(Struct):
    """What is remembered of one owner's guards."""

    guards: list[KnownGuard] | None = None
    muted: list[str] = []
    damaged: list[GuardChanged] = []  # The damage that is still there, and so is no news.
    announcements: list[Announcement] = []


class KnownGuards:
    """Reads and updates the notes of a home. Safe for several threads."""

    def __init__(self, home: Home) -> None:
        self._folder = home.folder / "guards"
        self._lock = threading.Lock()
        self._untold: set[str] = set()  # The owners whose notes have something to announce.

    def _path(self, owner: str) -> Path:
        return self._folder / f"{codec.digest_of(os.fsencode(owner))}.json"

    def read(self, owner: str) -> GuardNote:
        """Returns the note for USER or for a project's root. One that is missing or unreadable counts as empty."""
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(self._path(owner).read_bytes(), type=GuardNote)
        return GuardNote()

    def _save(self, owner: str, note: GuardNote) -> None:
        note.announcements = note.announcements[-limits.GUARD_CHANGES :]
        with suppress(OSError):  # Guards must load from a home that is full or read-only too.
            self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._folder.mkdir(mode=0o700, exist_ok=True)
            replace_private_file(self._path(owner), codec.encode(note))

    def _update(self, owner: str, old: GuardNote, new: GuardNote, news: Iterable[GuardChanged]) -> None:
        new.announcements = [*old.announcements, *(Announcement(change, time.time()) for change in news)]
        if new != old and (old.guards or new.guards or new.announcements or new.muted):
            self._save(owner, new)
        if any(not one.told for one in new.announcements):
            self._untold.add(owner)

    def restore(
        self, owner: str, files: Sequence[Parsed], scopes: Sequence[str] = (), expected: Sequence[Rule] = ()
    ) -> list[Parsed]:
        """Returns an owner's rule files with damaged guards put back, and notes what changed.

        Only the nested folders `scopes` were read. `expected` stands in for a past that was never noted.
        """
        with self._lock:
            old = self.read(owner)
            last = old.guards if old.guards is not None else [KnownGuard(rule) for rule in expected] or None
            unread = [known for known in last or () if known.rule.scope not in ("", *scopes)]
            found = compare_guards(last and [known for known in last if known not in unread], files)
            if old.guards is None:
                found.changes = [_as_absent(change) for change in found.changes]
            read_sources = {source for parsed in files for source in parsed.sources}
            damaged = [one for one in old.damaged if one.source not in read_sources]
            damaged += [change for change in found.changes if change.change == "damaged"]
            guards = sorted([*found.known, *unread], key=lambda known: (known.rule.source, known.rule.name))
            new = GuardNote(guards, old.muted, _unique(damaged))
            self._update(owner, old, new, (change for change in found.changes if change not in old.damaged))
            return found.files

    def note_mutes(self, root: str, rules: Sequence[Rule], muted: Sequence[str]) -> None:
        """Notes which of a project's guards are muted, so that each is announced once."""
        with self._lock:
            old = self.read(root)
            newly = [rule for rule in rules if rule.is_guard and rule.name in muted and rule.name not in old.muted]
            new = structs.replace(old, muted=[name for name in old.muted if name in muted] + [r.name for r in newly])
            detail = "the setting `mute` switches it off"
            news = (GuardChanged(rule=one.name, source=one.source, change="muted", detail=detail) for one in newly)
            self._update(root, old, new, news)

    def take_untold(self, *owners: str) -> list[GuardChanged]:
        """Returns the changes that are still to be announced for some owners, which then count as told."""
        changes: list[GuardChanged] = []
        for owner in [owner for owner in dict.fromkeys(owners) if owner in self._untold]:
            with self._lock:
                self._untold.discard(owner)
                note = self.read(owner)
                changes += [one.change for one in note.announcements if not one.told]
                note.announcements = [structs.replace(one, told=True) for one in note.announcements]
                self._save(owner, note)
        return changes


def _as_absent(change: GuardChanged) -> GuardChanged:
    """Rewords the removal of a guard that a new worktree never had."""
    detail = "the main checkout has it, but this worktree does not; commit it"
    return structs.replace(change, change="absent", detail=detail) if change.change == "removed" else change


def _unique(changes: list[GuardChanged]) -> list[GuardChanged]:
    return list({(one.source, one.rule): one for one in changes}.values())
