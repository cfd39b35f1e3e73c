"""Reads the files that a call is about to write, and works out how their text will change."""

import os
from collections.abc import Iterable, Iterator, Sequence

from msgspec import structs

from hookledger.engine.actions import Action
from hookledger.engine.conditions.new_imports import newly_imported
from hookledger.engine.conditions.text_change import OnText
from hookledger.engine.disk_needs import DiskNeeds, spanning_patterns
from hookledger.engine.edits import apply_edits, changed_part, patch_edits, plain_text
from hookledger.engine.file_globs import rooted_spellings
from hookledger.events import limits
from hookledger.events.calls import IN_COMMAND, Edit, ToolCall
from hookledger.events.facts import TextChanged
from hookledger.events.redaction.calls import is_secret_file
from hookledger.events.redaction.redactor import Redactor
from hookledger.sources.cache import read_regular
from hookledger.sources.project import is_inside


def _is_asked_afterwards(condition: OnText) -> bool:
    """Tells whether a condition is also tested on a finished call that was judged before it ran."""
    role, action = condition.key.role, condition.key.rule.action
    return role in ("after", "need") or (role == "when" and action in ("inform", "record"))


def _patched_by_commands(actions: Sequence[Action], cwd: str) -> Iterator[Edit]:
    """Yields the hunks of each patch that a command is given, as `apply_patch` is."""
    for command in {one.command.number: one.command for one in actions if one.command}.values():
        for text in (command.stdin, *(word.value for layer in command.layers[-1:] for word in layer)):
            if text.lstrip().startswith("*** Begin Patch"):
                yield from patch_edits(text, command.cwd or cwd)


class Changes:
    """The changes that one call makes to the files whose text some rule could ask about."""

    def __init__(self, call: ToolCall, needs: DiskNeeds, root: str, user_home: str, redactor: Redactor) -> None:
        self._call, self._needs, self._root, self._user_home, self._redactor = call, needs, root, user_home, redactor
        self._texts: dict[str, tuple[str | None, str | None]] = {}  # Before and after, unredacted. None is unknown.
        self._characters_left = limits.CHANGED_TEXT

    def _asking(self, path: str) -> tuple[OnText, ...]:
        return self._needs.on_text(self._needs.globs_for(rooted_spellings(path, self._root, self._user_home)))

    def _read(self, path: str) -> str | None:
        """Returns a file's text, which is empty if it is missing or binary. None if it may not or cannot be read."""
        if not os.path.lexists(path):
            return ""
        if is_secret_file(path) or is_secret_file(os.path.realpath(path)) or not is_inside(path, self._root):
            return None
        try:
            content = read_regular(path, min(limits.WHOLE_TEXT, self._characters_left))
        except OSError:
            return None
        self._characters_left -= len(content)
        return "" if b"\0" in content else plain_text(content.decode("utf-8", "replace"))

    def _so_far(self, path: str) -> tuple[str | None, str | None]:
        """Returns a file's text before the call, and after those of its actions that have been applied."""
        if path in self._texts:
            return self._texts[path]
        text = self._read(path)
        return text, text

    def _written(self, action: Action, path: str, raw: ToolCall, edits: list[Edit]) -> tuple[str | None, str | None]:
        """Works out what one of the call's writes does to a file.

        Returns the file's text before the whole call, and after this write. Either is None if it is not known.
        """
        use = action.use
        if edits:
            before, now = self._so_far(edits[0].moved_from or path)
            if before is None or now is None:
                return before, None
            assumed, after = apply_edits(now, edits)
            return before + assumed[len(now) :], after
        before, now = self._so_far(path)
        if source := action.source:
            earlier, content = self._so_far(source) if os.path.lexists(source) or source in self._texts else ("", None)
            is_renamed = use and use.is_move and not before and content is not None
            return earlier if is_renamed else before, content
        text = use.text if use else raw.written.get(path)
        if text is not None and use and use.appends:
            return before, None if now is None else now + plain_text(text)
        return before, text and plain_text(text)

    def _apply(self, actions: Sequence[Action], raw: ToolCall) -> None:
        """Goes through a call's writes and deletions in order."""
        edits = [*raw.edits, *_patched_by_commands(actions, raw.cwd)]
        moved = {edit.moved_from for edit in edits} | {one.source for one in actions if one.use and one.use.is_move}
        targets, deleted = set(self._call.links.values()), []
        for action in actions:
            file, use = action.file, action.use
            if not file or file.access == "read" or action.is_folder or (use and use.is_wildcard and not action.origin):
                continue
            if len(self._texts) >= limits.CHANGED_FILES or file.path in targets or "\0" in file.path:
                continue
            asking = self._asking(file.path) or self._asking(self._call.links.get(file.path, file.path))
            if file.access == "write" and asking:
                own = [edit for edit in edits if edit.path == file.path]
                self._texts[file.path] = self._written(action, file.path, raw, own)
            elif file.path in moved or action.origin in moved - {""} or (use and use.is_move):
                deleted.append(file.path)
            elif file.access == "delete" and any(one.key.name == "removes" for one in asking):
                self._texts[file.path] = self._so_far(file.path)[0], ""
        self._texts = dict.fromkeys(deleted, ("", "")) | self._texts  # What is moved away is judged where it lands.
        for path, target in self._call.links.items():
            if path in self._texts:
                self._texts[target] = self._texts[path]

    def _fact(self, path: str, before: str, after: str, asking: tuple[OnText, ...]) -> TextChanged:
        """Makes the smallest fact that decides the same as these redacted texts."""
        imports = newly_imported(path, before, after) if any(one.key.name == "imports" for one in asking) else None
        before, after = changed_part(before, after, spanning_patterns(asking))
        if after and after == self._call.written.get(path):
            return TextChanged(path=path, status="as-written", before=before, imports=imports)
        return TextChanged(path=path, before=before, after=after, imports=imports)

    def expected(self, actions: Sequence[Action], raw: ToolCall) -> list[TextChanged]:
        """Returns the facts for a call that has not run yet. `raw` is that call before redaction."""
        self._apply(actions, raw)
        facts = []
        for path, (before, after) in self._texts.items():
            asking = self._asking(path)
            if before is None or is_secret_file(path) or all(one.key.name == "secret" for one in asking):
                continue
            if after is None:
                facts.append(TextChanged(path=path, status="pending", before=self._redactor.text(before)))
            elif len(after) <= limits.WHOLE_TEXT:
                texts = self._redactor.text(before), self._redactor.text(after)
                facts.append(self._fact(path, *texts, asking))
        return facts

    def secrets(self, raw: ToolCall) -> tuple[str, ...]:
        """Names the places that gain a token of a known shape. It is called after `expected`."""
        tokens = self._redactor.tokens
        places = [IN_COMMAND] if tokens(raw.command[: limits.WHOLE_TEXT]) else []
        for path in {**self._call.written, **self._texts}:
            before, after = self._texts.get(path, (None, None))
            if before is None or after is None:
                before, after = raw.replaced, raw.written.get(path, "")
            if (found := tokens(after[: limits.WHOLE_TEXT])) and found - tokens(before[: limits.WHOLE_TEXT]):
                places.append(path)
        return tuple(places)

    def finished(self, expected: Iterable[TextChanged]) -> list[TextChanged]:
        """Returns the facts for a call that has run, given those of its request."""
        facts = []
        for fact in expected:
            asking = self._asking(fact.path)
            if fact.status != "pending":
                if any(map(_is_asked_afterwards, asking)):
                    facts.append(fact)
            elif (after := self._read(fact.path)) is not None:
                late = self._fact(fact.path, fact.before, self._redactor.text(after), asking)
                facts.append(structs.replace(late, status="late"))
        return facts
