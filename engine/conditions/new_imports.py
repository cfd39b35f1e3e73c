"""`imports`: a module that a write newly imports."""

from hookledger.engine.actions import Action
from hookledger.engine.conditions.base import Condition, Hit, Miss, Outcome, Phrase, some
from hookledger.engine.conditions.import_patterns import module_regex, modules_in
from hookledger.engine.conditions.keys import Key
from hookledger.engine.conditions.text_change import EARLIER_UNKNOWN, Change, OnText, change_of
from hookledger.engine.context import MatchContext
from hookledger.events.decisions import Trigger


def newly_imported(path: str, before: str, after: str) -> tuple[str, ...]:
    """Lists the modules that a file imports after a write, and did not before."""
    old = set(modules_in(path, before))
    return tuple(dict.fromkeys(name for name in modules_in(path, after) if name not in old))


def _new_modules(action: Action, context: MatchContext) -> tuple[str, ...]:
    change = change_of(action, context)
    if not action.file or not isinstance(change, Change):
        return ()
    if change.imports is not None:
        return change.imports
    return newly_imported(action.file.path, change.before or "", change.after)


class NewImport(OnText):
    """Holds for a file that imports one of the modules after the write, and did not before."""

    def __init__(self, key: Key) -> None:
        super().__init__(key)
        self._names = key.texts()

    def test(self, action: Action, context: MatchContext) -> Outcome:
        if not isinstance(change := self.change(action, context), Change):
            return change
        found = context.search(_new_modules, self.key.rule.owner, action)
        for name in self._names:
            if action.file and (where := found.of(module_regex(name))):
                trigger = Trigger("import", name, action.file.shown, f"gains an import of `{found.texts[where[0]]}`")
                return EARLIER_UNKNOWN if change.before is None else Hit(trigger, (action.file.path,))
        return Miss(f"it does not newly import {some(self._names)}")

    def describe(self) -> Phrase:
        return Phrase("newly importing", self._names, "imports")


def read_imports(key: Key) -> Condition:
    """A module that a write newly imports. Its subpaths count too, and `*` is any text."""
    return NewImport(key)
