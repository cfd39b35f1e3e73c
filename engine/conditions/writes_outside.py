"""`writesOutside`: a write that leaves the allowed folders."""

import posixpath

from hookledger.engine.actions import Action
from hookledger.engine.conditions.base import MISS, Condition, Hit, Miss, Outcome, Phrase
from hookledger.engine.conditions.path_patterns import without_file
from hookledger.engine.context import MatchContext
from hookledger.engine.paths import within
from hookledger.engine.shell.state import TEMPORARY_FOLDER
from hookledger.events.decisions import Trigger

_MADE_BY_MKTEMP = f"{TEMPORARY_FOLDER}/tmp.XXXXXXXXXX"  # As the shell reader names it.


class WritesOutside(Condition):
    """Holds for a file that is changed outside `folders` or, with none, outside the project and `allowed_roots`."""

    def __init__(self, folders: tuple[str, ...]) -> None:
        self._folders = folders

    def test(self, action: Action, context: MatchContext) -> Outcome:
        if not (file := action.file):
            return without_file(action, context) if context.tool_kind in ("write", "shell") else MISS
        if file.access == "read" or file.path in context.call.links:
            return MISS  # A link is judged by where it leads, which is an action of its own.
        if not self._folders and within(file.path, _MADE_BY_MKTEMP) is not None:
            return MISS  # Wherever TMPDIR puts it.
        for folder in self._folders or (".", *context.settings.allowed_roots):
            expanded = context.settings.user_home + folder[1:] if folder[:2] in ("~", "~/") else folder
            root = posixpath.normpath(posixpath.join(context.facts.project, expanded))
            if within(file.path, root) is not None:
                return Miss(f"{file.shown} is inside {root}, where it may write") if context.explains else MISS
        return Hit(Trigger("outside", "", file.path), (file.path,))

    def describe(self) -> Phrase:
        return Phrase("writing outside" if self._folders else "writing outside the project", self._folders, "paths")
