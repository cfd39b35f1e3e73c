"""`changes`: a write or a deletion that reaches one of hookledger's own files."""

import posixpath
from fnmatch import fnmatchcase
from functools import lru_cache

from hookledger.engine.actions import Action
from hookledger.engine.conditions.base import Hit, Miss, Needle, Outcome, Phrase, Shape, shapes_with
from hookledger.engine.conditions.file_place import OnFile, stands_for
from hookledger.engine.conditions.keys import Key
from hookledger.engine.context import MatchContext
from hookledger.engine.facts import Facts
from hookledger.engine.paths import TouchedFile, within
from hookledger.engine.shell.words import UNKNOWN
from hookledger.events.decisions import Trigger

_KINDS = {"guard": "a guard", "home": "hookledger's home"}


def _folders_above(path: str) -> list[str]:
    return [path[:at] or "/" for at, character in enumerate(path) if character == "/"]


@lru_cache(maxsize=8)
def _guard_places(facts: Facts) -> tuple[frozenset[str], frozenset[str]]:
    """Finds the files of the guards and `allow` rules in force, and the folders above them."""
    sources = {rule.source for rule in facts.index.rule_set.rules if rule.is_guard or rule.action == "allow"}
    home = facts.settings.user_home
    files = {posixpath.join(facts.project, home + one[1:] if one.startswith("~/") else one) for one in sources if one}
    return frozenset(files), frozenset(folder for file in files for folder in _folders_above(file))


def _reaches(path: str, action: Action, files: frozenset[str], folders: frozenset[str]) -> bool:
    """Tells whether a path or a wildcard is one of these files or, if it is changed whole, one of these folders."""
    # A copy into a folder is listed file by file, and what git puts back in the whole project was committed.
    is_put_back = not action.source and ".hookledger" in path
    is_whole = action.is_tree and action.file is not None and (action.file.access == "delete" or is_put_back)
    if not (action.use and action.use.is_wildcard) or action.origin:
        return path in files or (is_whole and path in folders)
    if "**" in path:
        return any(fnmatchcase(file, path.replace("**/", "*")) and not action.use.passes_over(file) for file in files)
    return any(stands_for(path, file) and (is_whole or path.count("/") == file.count("/")) for file in files)


def _may_name(path: str, files: frozenset[str]) -> bool:
    """Tells whether a partly known name in a known folder, such as `rules/$_.md`, can be one of these files."""
    folder, name = posixpath.split(path)
    if UNKNOWN not in name:
        return False
    beside = (posixpath.basename(file) for file in files if posixpath.dirname(file) == folder)
    return any(fnmatchcase(one, name.replace(UNKNOWN, "*")) for one in beside)


def _changed(action: Action, context: MatchContext) -> tuple[str, ...]:
    """Names the kinds of hookledger's own files that an action changes."""
    if not action.file or action.file.access == "read" or (action.use and action.use.is_formatting):
        return ()
    path, home, kinds = action.file.path, context.settings.hookledger_home, []
    files, folders = _guard_places(context.facts)
    if _reaches(path, action, files, folders) or _may_name(path, files):
        kinds.append("guard")
    if home and within(path, f"{home}/rules") is None:
        above = frozenset(_folders_above(home))
        if within(path, home) is not None or _reaches(path, action, frozenset([home]), above):
            kinds.append("home")
    return tuple(kinds)


class ChangesOwnFile(OnFile):
    """Holds for a write to, or the deletion of, a guard in force or hookledger's home."""

    def __init__(self, kinds: tuple[str, ...]) -> None:
        self._kinds = kinds

    def judge(self, file: TouchedFile, action: Action, context: MatchContext) -> Outcome:
        for kind in _changed(action, context):
            if kind in self._kinds:
                return Hit(Trigger("path", kind, file.shown, f"is or holds {_KINDS[kind]}"), (file.path,))
        return Miss(f"it does not change {' or '.join(self.describe().values)}")

    def needles(self) -> list[Needle]:
        return [Needle(_changed, kind) for kind in self._kinds]

    def shapes(self) -> frozenset[Shape]:
        return shapes_with("edit", "create", "delete")

    def describe(self) -> Phrase:
        return Phrase("changing", tuple(_KINDS[kind] for kind in self._kinds), "paths")


def read_changes(key: Key) -> ChangesOwnFile:
    """`guard` for a change to the file of a guard in force, or `home` for one to hookledger's home."""
    return ChangesOwnFile(key.choices(tuple(_KINDS)))
