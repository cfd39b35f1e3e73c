"""`outside`, `recursive`, `covers` and `secretFile`: what kind of place an action's file is."""

import posixpath
from collections.abc import Iterable
from fnmatch import fnmatchcase

from hookledger.engine.actions import Action
from hookledger.engine.conditions.base import HOLDS, Condition, Hit, Miss, Outcome, Phrase, Shape, plain, shapes_with
from hookledger.engine.conditions.keys import Key
from hookledger.engine.conditions.logic import All, Not
from hookledger.engine.conditions.path_patterns import LISTING_CUT, without_file
from hookledger.engine.context import MatchContext
from hookledger.engine.paths import TouchedFile, within
from hookledger.engine.shell.unseen import is_only_loaded
from hookledger.events.decisions import Trigger
from hookledger.events.lazy_patterns import lazy_pattern
from hookledger.events.redaction.calls import is_secret_file

_TEMPORARY = (
    "/tmp", "/var/tmp", "/var/folders", "/private/tmp", "/private/var/tmp", "/private/var/folders", "/dev/shm",
)  # fmt: skip
_CACHES = (
    ".cache", "Library/Caches", "Library/Developer/Xcode/DerivedData", ".npm", ".pnpm-store", ".yarn/cache",
    ".bun/install/cache", ".gradle/caches", ".m2/repository", ".cargo/registry", "go/pkg/mod",
    ".local/share/pnpm/store", "Library/pnpm/store", ".nuget/packages", ".cargo/git", ".gradle/daemon",
    ".gradle/wrapper", ".conda/pkgs", ".node-gyp", ".local/share/virtualenvs", ".Trash", ".local/share/Trash",
)  # fmt: skip
_SYSTEM_CACHES = ("/var/lib/apt/lists",)
# A hidden folder that is named as a cache, or one among programs' own data. `../redis-cache` may well be a project.
_CACHE_NAME = lazy_pattern(r"(?i)/(?:__pycache__|(?:\.|library/|var/).*caches?)(?:/|$)")
_PLACES = {"project": "the project", "git": "the project's .git", "home": "the home"}


class OnFile(Condition):
    """Holds for any action that has a file. Its subclasses ask more of the file."""

    def test(self, action: Action, context: MatchContext) -> Outcome:
        return self.judge(action.file, action, context) if action.file else without_file(action, context)

    def judge(self, file: TouchedFile, action: Action, context: MatchContext) -> Outcome:
        return HOLDS

    def shapes(self) -> frozenset[Shape]:
        return shapes_with("read", "edit", "create", "delete")

    def describe(self) -> Phrase:
        return Phrase("using a file")


def _hit(file: TouchedFile, detail: str) -> Hit:
    return Hit(Trigger("path", detail, file.shown, detail), (file.path,))


def _is_cache(path: str, context: MatchContext) -> bool:
    """Tells whether a path lies in a known cache, or in a folder that is named as one and is not above the project."""
    home, project = context.settings.user_home, context.facts.project
    known = (*_SYSTEM_CACHES, *(f"{home}/{cache}" for cache in _CACHES if home))
    shared = posixpath.commonprefix([f"{path}/", f"{project}/"]).rpartition("/")[0]
    return any(within(path, cache) is not None for cache in known) or bool(_CACHE_NAME.search(path[len(shared) :]))


def scratch_folder(path: str, context: MatchContext, folders: Iterable[str] = _TEMPORARY) -> str:
    """Returns the folder for scratch files in which a path lies, or ""."""
    home, project = context.settings.user_home, context.facts.project
    if within(project, path) is not None or within(path, project) is not None:
        return ""
    # A home may itself lie in a temporary folder, and is worth no less for that.
    in_home = home and within(path, home) is not None
    return next((one for one in folders if within(path, one) and not (in_home and within(home, one))), "")


class Outside(OnFile):
    """Holds for a file outside the project, temporary folders, caches and `allowed_roots`."""

    def judge(self, file: TouchedFile, action: Action, context: MatchContext) -> Outcome:
        if file.relative is not None or file.path in context.call.links:  # Where a link leads is another action.
            return Miss(f"{file.shown} is in the project")
        if _is_cache(file.path, context):
            return Miss(f"{file.shown} is in a cache")
        if folder := scratch_folder(file.path, context, (*_TEMPORARY, *context.settings.allowed_roots)):
            return Miss(f"{file.shown} is in {folder}, which is for scratch files")
        return _hit(file, "is outside the project")

    def describe(self) -> Phrase:
        return Phrase("outside the project", topic="paths")


class Recursive(OnFile):
    """Holds for a folder that is used with all that lies in it, and for those files. A search is no such use."""

    def judge(self, file: TouchedFile, action: Action, context: MatchContext) -> Outcome:
        is_deep = action.is_tree or bool(action.use and action.use.is_wildcard and "**" in action.use.path)
        return HOLDS if is_deep and not action.is_search else Miss(f"{file.shown} is not used recursively")

    def describe(self) -> Phrase:
        return Phrase("recursively")


def stands_for(wildcard: str, place: str) -> bool:
    """Tells whether a wildcard matches a place or a folder above it, or everything in that place."""
    folder, name = posixpath.split(wildcard)
    if name in ("*", "**") and folder == place:
        return True
    patterns, names = wildcard.split("/"), place.split("/")
    return len(patterns) <= len(names) and all(
        name == pattern or (fnmatchcase(name, pattern) and (pattern.startswith(".") or not name.startswith(".")))
        for pattern, name in zip(patterns, names, strict=False)
    )


class Covers(OnFile):
    """Holds for a whole folder that is, or contains, the project, its `.git` or the home."""

    def __init__(self, names: tuple[str, ...]) -> None:
        self._names = names

    def judge(self, file: TouchedFile, action: Action, context: MatchContext) -> Outcome:
        project = context.facts.project
        places = {"project": project, "git": f"{project}/.git", "home": context.settings.user_home}
        is_wildcard = action.use and action.use.is_wildcard and not action.origin
        for name in self._names if action.is_tree and not action.is_search else ():
            place = places[name]
            if place and (stands_for(file.path, place) if is_wildcard else within(place, file.path) is not None):
                return _hit(file, f"covers {_PLACES[name]}")
        return Miss(f"{file.shown} does not cover {' or '.join(_PLACES[name] for name in self._names)}")

    def describe(self) -> Phrase:
        return Phrase("all of", tuple(_PLACES[name] for name in self._names), "paths")


class SecretFile(OnFile):
    """Holds for a file of secrets, by the list that the ledger uses, if its contents could be shown, sent or lost."""

    def judge(self, file: TouchedFile, action: Action, context: MatchContext) -> Outcome:
        use = action.use
        by_folder = use and use.is_tree and not use.is_wildcard and (action.origin or action.is_folder)
        # A folder that is moved keeps its secrets, and git and archives seldom hold any to put in one.
        if use and by_folder and (use.is_move or (use.access == "write" and not use.source)):
            return Miss(f"{file.shown} only goes with its folder")
        if use and (use.is_formatting or (use.is_unseen and use.access == "read")):
            return Miss(f"what {file.shown} holds is neither shown nor lost")
        if is_secret_file(file.path) and not action.is_folder:
            if file.access == "read" and action.command and is_only_loaded(action.command, context.script.commands):
                return Miss(f"{file.shown} is only loaded for the commands after it")
            return _hit(file, "is a file of secrets")
        return LISTING_CUT if action.is_partial else Miss(f"{file.shown} is no file of secrets")

    def describe(self) -> Phrase:
        return Phrase("a file of secrets", topic="paths")


class _OtherFile(All):
    """Holds for a file for which a condition does not."""

    def __init__(self, condition: Condition) -> None:
        super().__init__(OnFile(), Not(condition))
        self._condition = condition

    def describe(self) -> Phrase:
        return Phrase(f"not {plain(self._condition.describe())}", topic="paths")


def if_true(key: Key, condition: Condition) -> Condition:
    """Reads a key that is `true` or `false`. A false one about files still needs a file."""
    word = str(key.value).strip().lower()
    if word in ("true", "yes", "on"):
        return condition
    if word not in ("false", "no", "off"):
        key.fail("takes true or false")
    return _OtherFile(condition) if isinstance(condition, OnFile) else Not(condition)


def read_outside(key: Key) -> Condition:
    """`true` for a file outside the project, temporary folders, caches and hosts' scratch folders."""
    return if_true(key, Outside())


def read_recursive(key: Key) -> Condition:
    """`true` for a folder that is used with all that lies in it, as by `rm -r`."""
    return if_true(key, Recursive())


def read_covers(key: Key) -> Condition:
    """`project`, `git` or `home`, for a whole folder that is or contains that place."""
    return Covers(key.choices(tuple(_PLACES)))


def read_secret_file(key: Key) -> Condition:
    """`true` for a file of secrets, such as `.env` or a private key."""
    return if_true(key, SecretFile())
