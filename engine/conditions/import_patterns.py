"""`importPatterns`: modules that written code imports."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher, get_close_matches

from hookledger.engine.actions import Action
from hookledger.engine.conditions.base import MISS, Condition, Hit, Miss, Needle, Outcome, Phrase, Unknown
from hookledger.engine.conditions.near_misses import ALIKE, closest
from hookledger.engine.context import MatchContext
from hookledger.engine.imports import imported_names
from hookledger.events.decisions import Trigger
from hookledger.events.rules import Rule

TEXT_UNREAD = Unknown(("written text that was cut or secret",))
_PACKAGE_DEPTH = 8


def module_regex(name: str) -> str:
    """Translates a module's name, in which `*` is any text, to a pattern that also matches its subpaths."""
    return "^" + ".*".join(map(re.escape, name.split("*"))) + "(?:/.*)?$"


def modules_in(path: str, text: str, with_members: bool = False) -> tuple[str, ...]:
    """Lists what a text imports. A Python submodule counts for its packages, as a subpath does in JavaScript."""
    names = imported_names(path, text, with_members)
    if path.endswith((".py", ".pyi")):
        return tuple(
            name.rsplit(".", up)[0] for name in names for up in range(min(_PACKAGE_DEPTH, name.count(".") + 1))
        )
    return names


def _modules(action: Action, context: MatchContext) -> tuple[str, ...]:
    return modules_in(action.file.path, action.text) if action.file and action.text else ()


class ImportPatterns(Condition):
    """Holds for a file whose written text imports one of the modules."""

    def __init__(self, names: tuple[str, ...], rule: Rule) -> None:
        self._names, self._owner = names, rule.owner

    def test(self, action: Action, context: MatchContext) -> Outcome:
        if not (file := action.file):
            return TEXT_UNREAD if action.unread and "text" in context.unread else MISS
        found = context.search(_modules, self._owner, action)
        for name in self._names if found.texts else ():
            if found.of(module_regex(name)):
                return Hit(Trigger("import", name, file.shown), (file.path,))
        return closest(self._misses(found.texts)) if context.explains else MISS

    def _misses(self, imported: tuple[str, ...]) -> Iterator[Miss]:
        for wanted in self._names:
            for name in get_close_matches(wanted, imported, 1, 0):
                closeness = ALIKE * SequenceMatcher(None, wanted, name).ratio()
                yield Miss(f"it imports {name}, and the rule waits for {wanted}", closeness, wanted)

    def needles(self) -> Iterator[Needle]:
        return (Needle(_modules, module_regex(name)) for name in self._names)

    def describe(self) -> Phrase:
        return Phrase("writing code that imports", self._names, "imports")
