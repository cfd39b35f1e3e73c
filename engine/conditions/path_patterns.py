"""`pathPatterns`: globs for a file that is read or written."""

import posixpath
import re
from collections.abc import Iterator

from hookledger.engine.actions import Action
from hookledger.engine.conditions.base import MISS, Condition, Hit, Miss, Needle, Outcome, Phrase, Unknown
from hookledger.engine.conditions.near_misses import EXCLUDED, closest, glob_miss
from hookledger.engine.context import MatchContext
from hookledger.engine.file_globs import file_glob, rooted_spellings
from hookledger.engine.globs import fits, glob_matches, glob_regex, is_foreign, spellings
from hookledger.engine.paths import TouchedFile, within
from hookledger.events.decisions import Trigger
from hookledger.events.rules import Rule

FILES_UNREAD = Unknown(("all the files of a call that was cut",))
LISTING_CUT = Unknown(("all the files of a large folder",), "it covers too many files to check")
_SPELLINGS_FROM_A_BASE = 3
_LAST_PART = 2  # Its place among those spellings.
_VERBS: dict[tuple[str, ...], str] = {("read",): "reading", ("write",): "changing"}


def without_file(action: Action, context: MatchContext) -> Outcome:
    """Returns what a condition on files answers for an action that has none."""
    return FILES_UNREAD if action.unread and "files" in context.unread else MISS


def left_out(action: Action, glob: str) -> bool:
    """Tells whether a file is only among a folder's contents, in a dependency or build folder that a glob lacks."""
    folder = action.file and action.origin and action.is_tree and action.file.generated_folder
    return bool(folder) and folder not in re.split(r"[/{},]", glob)


def verb_for(rule: Rule) -> str:
    """Returns the words for what a rule's `access` lets its files be used for."""
    return _VERBS.get(rule.tools, "working on")


def _bases(file: TouchedFile, context: MatchContext) -> list[str]:
    """Lists the folders at which a glob for this file may start: the root, its package, and those with rules."""
    folders = dict.fromkeys(["", file.package, *context.index.scopes])
    return [folder for folder in folders if within(file.relative, folder)] if file.relative else []


def _file_spellings(action: Action, context: MatchContext) -> tuple[str, ...]:
    """Spells a file from each of its bases, then from / and ~, and last with no start at all."""
    if not (file := action.file):
        return ()
    inside = [text for base in _bases(file, context) for text in spellings(file.seen_from(base))]
    from_home = within(file.path, context.settings.user_home or "/")
    rooted = file.path, f"~/{from_home}" if from_home else ""
    return *inside, *rooted, file.path.lstrip("/"), posixpath.basename(file.path)


def _folder_spellings(action: Action, context: MatchContext) -> tuple[str, ...]:
    """Spells a folder that is used whole as `_file_spellings` does, but with a slash at the end."""
    spelled = _file_spellings(action, context) if action.is_tree and not action.origin else ()
    return tuple(f"{spelling}/" if spelling else "" for spelling in spelled)


class PathPatterns(Condition):
    """Holds for a file that one of the globs matches. Advice ignores generated folders that its glob does not name."""

    def __init__(self, globs: tuple[str, ...], rule: Rule) -> None:
        self._globs, self._rule, self._classes = globs, rule, is_foreign(rule)
        self._subjects = (_file_spellings,) if rule.action == "inform" else (_file_spellings, _folder_spellings)

    def test(self, action: Action, context: MatchContext) -> Outcome:
        if not (file := action.file):
            return without_file(action, context)
        if self._rule.action == "inform" and not action.is_named:
            return MISS  # Advice is for the file at hand.
        for subject in self._subjects:
            found = context.search(subject, self._rule.owner, action)
            for glob in self._globs:
                where = found.of(glob_regex(glob, self._classes) or "")
                if where and not self._ignored_folder(glob, file) and not left_out(action, glob):
                    bases = _bases(file, context)
                    if any(self._is_meant(glob, file, bases, at, found.texts[at]) for at in where):
                        return Hit(Trigger("path", glob, file.shown), (file.path,))
        if action.is_partial and self._rule.is_guard and self._reaches_into(file, context):
            return LISTING_CUT
        return closest(self._miss(glob, file) for glob in self._globs) if context.explains else MISS

    def _reaches_into(self, folder: TouchedFile, context: MatchContext) -> bool:
        spelled = rooted_spellings(folder.path, context.facts.project, context.settings.user_home)
        bases = {self._rule.scope, folder.package}
        return any(file_glob(glob, base, self._classes).reaches_into(spelled) for glob in self._globs for base in bases)

    def _ignored_folder(self, glob: str, file: TouchedFile) -> str | None:
        folder = file.generated_folder if self._rule.action == "inform" else None
        return folder if folder and folder not in glob else None

    def _is_meant(self, glob: str, file: TouchedFile, bases: list[str], at: int, spelling: str) -> bool:
        """Tells whether the spelling at index `at` starts where this glob does."""
        if (past_bases := at - _SPELLINGS_FROM_A_BASE * len(bases)) < 0:
            if at % _SPELLINGS_FROM_A_BASE == _LAST_PART and "/" in glob:
                return False  # With its slash, the folder `a/db` would match `db/**`.
            base = bases[at // _SPELLINGS_FROM_A_BASE]
            return (base == self._rule.scope or (base == file.package and not self._classes)) and fits(glob, spelling)
        if past_bases < 2:
            return glob.startswith(("/", "~/"))
        # Guards reach outside the project with any glob that does not start at its root.
        return self._rule.action != "inform" and not file.relative and ("/" not in glob or glob.startswith("**/"))

    def _miss(self, glob: str, file: TouchedFile) -> Miss:
        path = file.seen_from(self._rule.scope)
        if not any(glob_matches((glob,), text, self._classes) for text in (path, file.in_package)):
            return glob_miss(glob, path, self._classes)
        if not file.relative:
            obstacle = "the file is outside the project"
        elif folder := self._ignored_folder(glob, file):
            obstacle = f"{folder}/ is not source"
        elif within(file.relative, self._rule.scope) is None:
            obstacle = f"the rule is confined to {self._rule.scope}/"
        else:
            obstacle = "only from its package's folder, where this tool's globs do not start"
        return Miss(f"{file.shown} matches {glob}, but {obstacle}", EXCLUDED, glob)

    def needles(self) -> Iterator[Needle]:
        for subject in self._subjects:
            yield from (Needle(subject, glob_regex(glob, self._classes) or "") for glob in self._globs)

    def describe(self) -> Phrase:
        return Phrase(verb_for(self._rule), self._globs, "paths", globs=True)
