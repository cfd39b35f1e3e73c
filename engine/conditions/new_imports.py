"""`imports`: a module that a write newly imports."""

from collections.abc import Iterator

from hookledger.engine.actions import Action
from hookledger.engine.conditions.base import Condition, Hit, Miss, Outcome, Phrase, some
from hookledger.engine.conditions.import_patterns import module_regex, modules_in
from hookledger.engine.conditions.keys import Key
from hookledger.engine.conditions.text_change import EARLIER_UNKNOWN, Change, OnText, change_of
from hookledger.engine.context import MatchContext
from hookledger.events.decisions import Trigger

_PACKAGE_FOLDERS = 4  # How many of the folders above a Python module may be its top package.


def _modules(path: str, text: str) -> Iterator[str]:
    """Yields what a text imports. A relative import in Python also has each full name that its folders can give it."""
    is_python, folders = path.endswith((".py", ".pyi")), path.split("/")[1:-1]
    for name in modules_in(path, text, with_members=True):
        yield name
        own = name.lstrip(".")
        if is_python and own and own != name:
            package = folders[: max(0, len(folders) + 1 - (len(name) - len(own)))][-_PACKAGE_FOLDERS:]
            yield from (".".join([*package[top:], own]) for top in range(len(package)))


def newly_imported(path: str, before: str, after: str) -> tuple[str, ...]:
    """Lists the modules that a file imports after a write, and did not before."""
    old = set(_modules(path, before))
    return tuple(dict.fromkeys(name for name in _modules(path, after) if name not in old))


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
