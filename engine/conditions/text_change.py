"""What the conditions on a file's text share: the text before and after a write, as far as it is known."""

from msgspec import Struct

from hookledger.engine.actions import Action
from hookledger.engine.conditions.base import (
    HOLDS,
    MISS,
    Condition,
    Miss,
    Outcome,
    Phrase,
    Shape,
    Unknown,
    only_at_run_time,
    shapes_with,
)
from hookledger.engine.conditions.file_use import not_counted
from hookledger.engine.conditions.keys import Key
from hookledger.engine.context import MatchContext
from hookledger.engine.edits import plain_text
from hookledger.engine.file_globs import file_glob
from hookledger.events.calls import ToolCall

EARLIER_UNKNOWN = Unknown(("the earlier contents of written files",), "the file's earlier text is not known")
UNKNOWN_TEXT = "\0"  # Searched in place of a text that is not all known. Redaction leaves no NUL in a real one.
_TEXT_UNREAD = Unknown(("written text that was cut or secret",), "the written text could not be read in full")
_NOT_YET = only_at_run_time("the text that it writes")


class Change(Struct, frozen=True):
    """A file's text, or the part of it that changes. `before` is None if only the new text is known."""

    before: str | None
    after: str
    is_fragment: bool = False  # An edit's own texts, without the lines around them.
    imports: tuple[str, ...] | None = None


def change_of(action: Action, context: MatchContext) -> Change | Miss | Unknown:
    """Returns what an action does to its file's text: by the recorded fact, or else by the call's own words."""
    call, file, use = context.call, action.file, action.use
    if not file or not isinstance(call, ToolCall):
        return _TEXT_UNREAD if action.unread and "files" in context.unread else MISS
    if file.access == "read":
        return MISS
    if (fact := context.changes.get(file.path)) and fact.status != "pending":
        after = call.written.get(file.path, "") if fact.status == "as-written" else fact.after
        return Change(fact.before, after, imports=fact.imports)
    if file.access == "delete":
        return MISS if action.is_tree and not action.origin else Change(None, "")
    text = use.text if use else call.written.get(file.path)
    if text is None:
        return _NOT_YET
    if "text" in context.unread or text == "[REDACTED:secret-file]":
        return _TEXT_UNREAD
    if call.replaced:
        return Change(plain_text(call.replaced), plain_text(text), is_fragment=True)
    only_adds = (use and use.appends) or file.shown in (call.created or ())
    return Change("" if only_adds else None, plain_text(text))


def changed_texts(action: Action, context: MatchContext) -> tuple[str, ...]:
    """Gives the texts in which a needle is sought."""
    change = change_of(action, context)
    if not isinstance(change, Change):
        return () if isinstance(change, Miss) else (UNKNOWN_TEXT,)
    if change.before is None or change.is_fragment:
        return change.before or "", change.after, UNKNOWN_TEXT
    return change.before, change.after


class OnText(Condition):
    """A condition on what a write does to a file's text. The observer reads only the files that its `globs` match."""

    def __init__(self, key: Key, patterns: tuple[str, ...] = ()) -> None:
        self.key, self.patterns = key, patterns
        beside = next(
            (key.around[name] for name in ("write", "create", "overwrite", "delete") if name in key.around), "/**"
        )
        texts = [text for text in (beside if isinstance(beside, list) else [beside]) if isinstance(text, str)]
        self.globs = tuple(file_glob(text, key.rule.scope) for text in texts)

    def change(self, action: Action, context: MatchContext) -> Change | Miss | Unknown:
        """Returns the change, unless this key's role passes over it."""
        if reason := not_counted(action, self.key, " ".join(glob.text for glob in self.globs)):
            return Miss(reason)
        return change_of(action, context)

    def shapes(self) -> frozenset[Shape]:
        return shapes_with("edit", "create")


class TextCameLate(Condition):
    """Holds for a finished write whose text could not be judged before it ran."""

    def test(self, action: Action, context: MatchContext) -> Outcome:
        fact = context.changes.get(action.file.path) if action.file else None
        return HOLDS if fact and fact.status == "late" else MISS

    def describe(self) -> Phrase:
        return Phrase("")
