"""`read`, `write`, `create`, `overwrite` and `delete`: a file that is used in one way, by its glob."""

from collections.abc import Iterator

from hookledger.engine.actions import Action
from hookledger.engine.conditions.base import (
    MISS,
    Condition,
    Hit,
    Miss,
    Needle,
    Outcome,
    Phrase,
    Shape,
    Unknown,
    shapes_with,
)
from hookledger.engine.conditions.keys import Key
from hookledger.engine.conditions.near_misses import EXCLUDED, closest, glob_miss
from hookledger.engine.conditions.path_patterns import LISTING_CUT, left_out, without_file
from hookledger.engine.context import MatchContext
from hookledger.engine.file_globs import FileGlob, file_glob, rooted_spellings
from hookledger.engine.paths import TouchedFile
from hookledger.engine.shell.commands import FileUse
from hookledger.engine.shell.words import UNKNOWN
from hookledger.events.calls import ToolCall
from hookledger.events.decisions import Trigger

_EXISTENCE_UNKNOWN = Unknown(("whether written files existed",), "it is not known whether the file existed")
_ACCESSES = {
    "read": ("read",),
    "write": ("write", "delete"),
    "create": ("write",),
    "overwrite": ("write",),
    "delete": ("delete",),
}
_SHAPES = {
    "read": ("read",),
    "write": ("edit", "create", "delete"),
    "create": ("create",),
    "overwrite": ("edit",),
    "delete": ("delete",),
}
_VERBS = {
    "read": "reading",
    "write": "changing",
    "create": "creating",
    "overwrite": "overwriting",
    "delete": "deleting",
}
_DONE = {"read": "read", "write": "written", "delete": "deleted"}


def _spellings(action: Action, context: MatchContext) -> tuple[str, ...]:
    """Spells an action's file. A whole folder also gets a slash at its end, so that `db/**` matches `db`."""
    if not action.file:
        return ()
    spelled = rooted_spellings(action.file.path, context.facts.project, context.settings.user_home)
    return (*spelled, *(f"{one.rstrip('/')}/" for one in spelled)) if action.is_tree else spelled


def not_counted(action: Action, key: Key, named: str) -> str:
    """Says why an obligation passes over this use of a file, if it does. `named` is the glob that matched."""
    if not action.file or key.role not in ("after", "need") or key.is_negated:
        return ""
    if action.use and action.use.is_guess:
        return "the program is only given its name"
    if key.role == "need":
        if action.file.access == "delete" and key.name != "delete":
            return "a deletion meets only `delete`"
        return "a search is not a read" if action.is_search else ""
    if action.use and action.use.is_formatting:
        return "a formatter's writes open nothing"
    folder = action.generated_folder
    return f"{folder}/ is not source" if folder and folder not in named else ""


class FileIsUsed(Condition):
    """Holds for a file that one of the globs matches, if it is used as the key's name says."""

    def __init__(self, key: Key) -> None:
        self._key = key
        self.globs = tuple(file_glob(text, key.rule.scope) for text in key.globs())

    def test(self, action: Action, context: MatchContext) -> Outcome:
        if not (file := action.file):
            return without_file(action, context)
        is_so_used = file.access in _ACCESSES[self._key.name]
        if not is_so_used and not context.explains:
            return MISS
        found = context.search(_spellings, self._key.rule.owner, action)
        miss = MISS
        for glob in (glob for glob in self.globs if found.of(glob.pattern) and not left_out(action, glob.text)):
            obstacle = not_counted(action, self._key, glob.text) if is_so_used else f"it is {_DONE[file.access]}"
            if not obstacle:
                return self._by_existence(glob, file, action, context)
            miss = Miss(f"{file.shown} matches {glob.text}, but {obstacle}", EXCLUDED, glob.text)
        if is_so_used and action.is_partial and any(glob.reaches_into(found.texts) for glob in self.globs):
            return LISTING_CUT
        if miss is not MISS or not context.explains:
            return miss
        return closest(glob_miss(glob.text, file.seen_from(self._key.rule.scope), False) for glob in self.globs)

    def _by_existence(self, glob: FileGlob, file: TouchedFile, action: Action, context: MatchContext) -> Outcome:
        """Finishes the test of a file that matches: `create` and `overwrite` also ask whether it was there."""
        name, use = self._key.name, action.use
        if name not in ("create", "overwrite"):
            return _hit(glob, file)
        if name == "overwrite" and use and (use.appends or use.only_if_absent):
            return Miss(f"{file.shown} matches {glob.text}, but what it holds is kept", EXCLUDED, glob.text)
        if use and use.is_guess and UNKNOWN in use.path:  # The disk cannot say.
            return _hit(glob, file) if name == _likely_write(use) else MISS
        if name == "overwrite" and not action.is_named and not action.origin:  # A wildcard, or an MCP tool's path.
            return MISS if use and use.is_wildcard else _hit(glob, file)
        if not isinstance(context.call, ToolCall) or context.call.created is None:
            return _EXISTENCE_UNKNOWN
        is_new = file.shown in context.call.created
        if is_new == (name == "create"):
            return _hit(glob, file)
        obstacle = "it is new" if is_new else "it was there already"
        return Miss(f"{file.shown} matches {glob.text}, but {obstacle}", EXCLUDED, glob.text)

    def needles(self) -> Iterator[Needle]:
        return (Needle(_spellings, glob.pattern) for glob in self.globs)

    def shapes(self) -> frozenset[Shape]:
        return shapes_with(*_SHAPES[self._key.name])

    def describe(self) -> Phrase:
        return Phrase(_VERBS[self._key.name], tuple(glob.text for glob in self.globs), "paths", globs=True)


def _likely_write(use: FileUse) -> str:
    """Guesses what a write to a partly known path does: `db/$f` is there already, and `db/$(date +%s).sql` is new."""
    if use.path.endswith(f"/{UNKNOWN}"):
        return "overwrite"
    return "create" if use.source or (use.text is not None and not use.appends) else ""


def _hit(glob: FileGlob, file: TouchedFile) -> Hit:
    return Hit(Trigger("path", glob.text, file.shown), (file.path,))


def read_read(key: Key) -> Condition:
    """A glob for a file that is read."""
    return FileIsUsed(key)


def read_write(key: Key) -> Condition:
    """A glob for a file that is edited, created or deleted."""
    return FileIsUsed(key)


def read_create(key: Key) -> Condition:
    """A glob for a file that is written and did not exist, also by a copy or a move."""
    return FileIsUsed(key)


def read_overwrite(key: Key) -> Condition:
    """A glob for a file that exists, and is edited or replaced. Adding to its end does not count."""
    return FileIsUsed(key)


def read_delete(key: Key) -> Condition:
    """A glob for a file that is deleted or moved away."""
    return FileIsUsed(key)
