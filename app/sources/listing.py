"""What the folders and wildcards of a call stand for on the disk, within one limit for the call."""

import os
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from itertools import islice

from hookledger.engine.actions import FIELD_ENDINGS
from hookledger.engine.disk_needs import DiskNeeds
from hookledger.engine.file_globs import rooted_spellings
from hookledger.engine.paths import TouchedFile, within
from hookledger.engine.shell.commands import FileUse
from hookledger.events import limits
from hookledger.events.calls import Covered
from hookledger.events.redaction.calls import is_secret_file
from hookledger.sources.branch import has_reference
from hookledger.sources.project import MANIFESTS, RULE_PLACES, packages_and_rule_folders

_RULE_ENTRIES = frozenset(place.partition("/")[0] for place in RULE_PLACES)


def _is_used_whole(use: FileUse) -> bool:
    """Tells whether a use reaches each file of its folder. Searching or formatting a project is everyday work."""
    return use.is_tree and not use.is_search and not use.is_formatting


def _is_only_a_field(use: FileUse) -> bool:
    """Tells whether a word such as `spec.env`, which an unknown program is given, names no file after all."""
    is_like_field = use.path.endswith(FIELD_ENDINGS) and os.path.basename(use.path) not in FIELD_ENDINGS
    return use.is_guess and is_like_field and not use.is_wildcard and not os.path.lexists(use.path)


class Listing:
    """Lists folders for one call, each once, until `LISTED_ENTRIES` have been seen."""

    def __init__(self, root: str, user_home: str) -> None:
        self._root, self._user_home = root, user_home
        self._listed: dict[str, tuple[dict[str, bool], bool]] = {}
        self._left = limits.LISTED_ENTRIES
        self._is_partial = False  # Whether the use that is being listed has met the limit.

    def _entries(self, folder: str) -> dict[str, bool]:
        """Maps each name in a folder to whether it is a folder. A link is none."""
        if folder not in self._listed:
            try:
                with os.scandir(folder or "/") as found:
                    entries = {one.name: one.is_dir(follow_symlinks=False) for one in islice(found, self._left + 1)}
            except (OSError, ValueError):
                entries = {}
            self._listed[folder] = dict(sorted(entries.items())), len(entries) > self._left
            self._left = max(0, self._left - len(entries) - 1)
        entries, is_partial = self._listed[folder]
        self._is_partial |= is_partial
        return entries

    def _walk(self, top: str, enters: Callable[[str, str | None], bool]) -> Iterator[tuple[str, str]]:
        """Yields the folders of a tree, nearest first, each with its package.

        `enters` is asked about each, with the name of the dependency or build folder that it lies in.
        """
        packages = packages_and_rule_folders(self._root, [os.path.dirname(top)])[0]
        waiting = deque([(top, packages[0] if packages else "")])
        while waiting and not self._is_partial:
            folder, package = waiting.popleft()
            relative = within(folder, self._root)
            inner = TouchedFile(f"{folder}/", "read", relative and f"{relative}/", package)
            if enters(folder, inner.generated_folder):
                entries = self._entries(folder)
                if relative and any(name in entries for name in MANIFESTS):
                    package = relative
                yield folder, package
                waiting += [(os.path.join(folder, name), package) for name, is_folder in entries.items() if is_folder]

    def _matches(self, use: FileUse) -> list[str]:
        """Expands a wildcard as a shell does. `**` is any folders, and below it hidden names match too."""
        if not use.is_wildcard:
            return [use.path]
        paths, is_deep = ["/"], False
        for part in use.path.strip("/").split("/"):
            if part == "**":
                is_deep = True
                paths = [one for path in paths for one, _ in self._walk(path, lambda _, generated: not generated)]
            elif not any(mark in part for mark in "*?["):
                paths = [os.path.join(path, part) for path in paths]
            else:
                pattern, hidden = part.replace("[^", "[!"), is_deep or part.startswith(".")
                paths = [
                    os.path.join(path, name)
                    for path in paths
                    for name in self._entries(path)
                    if name == part or (fnmatchcase(name, pattern) and (hidden or not name.startswith(".")))
                ]
        return [path for path in paths if os.path.lexists(path) and not use.passes_over(path)]

    def folders_with_rules(self, uses: Iterable[FileUse]) -> Iterator[str]:
        """Yields the project's folders that these uses reach, and in or above which there may be rules."""
        for use in uses:
            self._is_partial = False
            for path in self._matches(use):
                if within(path, self._root) is None:
                    continue
                if use.is_tree or use.source:
                    yield path
                yield os.path.dirname(path)
                if _is_used_whole(use) and not use.source and os.path.isdir(path):
                    below = (folder for folder, _ in self._walk(path, lambda _, generated: not generated))
                    yield from (folder for folder in below if not _RULE_ENTRIES.isdisjoint(self._entries(folder)))

    def _spelled(self, path: str) -> tuple[str, ...]:
        return rooted_spellings(path, self._root, self._user_home)

    def _files_in(self, top: str, needs: DiskNeeds, lands_at: str) -> Iterator[tuple[str, str]]:
        """Yields the files of a tree that could matter, if it lay at `lands_at`, each with its package."""

        def enters(folder: str, generated: str | None) -> bool:
            is_wanted = not generated or needs.name(generated)
            return is_wanted and needs.reach_into(self._spelled(lands_at + folder[len(top) :]))

        for folder, package in self._walk(top, enters):
            names = (name for name, is_folder in self._entries(folder).items() if not is_folder)
            yield from ((os.path.join(folder, name), package) for name in names)

    def _files_of(self, use: FileUse, needs: DiskNeeds) -> Iterator[tuple[str, str, str]]:
        """Yields each file that a use stands for, with the one that it is copied from and its package."""
        origin = use
        if use.source:
            is_pattern = any(mark in use.source for mark in "*?[")
            origin = FileUse(use.source, "read", is_tree=True, is_wildcard=is_pattern)
        for match in self._matches(origin):
            target = _destination(use, match) if use.source else match
            if target != use.path:
                yield target, match if use.source else "", ""
            if _is_used_whole(origin) and os.path.isdir(match) and not os.path.islink(match):
                for path, package in self._files_in(match, needs, target):
                    yield os.path.normpath(target + path[len(match) :]), path if use.source else "", package

    def covered(self, use: FileUse, needs: DiskNeeds) -> Iterator[Covered]:
        """Yields the files that a use stands for.

        Files that the same globs match are alike to every rule, so one stands for all, unless their text matters.
        """
        self._is_partial = False
        seen: Counter[object] = Counter()
        if use.unless_branch and (not os.path.isdir(use.path) or has_reference(use.path, use.unless_branch)):
            return
        if _is_only_a_field(use):
            yield Covered(use.path, use.access, status="absent")
        if (use.access != "read" or is_secret_file(use.path)) and os.path.isdir(use.path):
            yield Covered(use.path, use.access, status="folder")
        for path, source, package in self._files_of(use, needs):
            globs, is_secret = needs.globs_for(self._spelled(path)), is_secret_file(path)
            if not globs and not is_secret:
                continue
            is_new = use.access == "write" and not os.path.lexists(path)
            generated = TouchedFile(path, use.access, within(path, self._root), package).generated_folder
            seen[kind := (globs, is_secret, is_new, package, generated)] += 1
            if len(seen) > limits.TOUCHES:
                self._is_partial = True
                break
            has_text = use.access != "read" and needs.text and needs.on_text(globs)
            if seen[kind] <= (limits.CHANGED_FILES + 1 if has_text else 1):
                is_folder = os.path.isdir(source or path)
                yield Covered(use.path, use.access, path, source, "folder" if is_folder else "file")
        if self._is_partial:
            yield Covered(use.path, use.access, status="partial")


def _destination(use: FileUse, source: str) -> str:
    """Returns where a copy or a move puts one of its sources."""
    name = os.path.basename(source)
    if os.path.basename(use.path) == os.path.basename(use.source):  # The command's reader has added the name.
        return os.path.join(os.path.dirname(use.path), name)
    return os.path.join(use.path, name) if os.path.isdir(use.path) else use.path
