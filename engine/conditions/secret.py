"""`secret`: a command, or added text, from which redaction removed a token of a known shape."""

from hookledger.engine.actions import Action
from hookledger.engine.conditions.base import ON_TOOLS, Condition, Hit, Miss, Outcome, Phrase, Shape, Unknown
from hookledger.engine.conditions.file_place import if_true
from hookledger.engine.conditions.keys import Key
from hookledger.engine.conditions.text_change import OnText
from hookledger.engine.context import MatchContext
from hookledger.engine.shell.commands import SimpleCommand
from hookledger.events.calls import IN_COMMAND, ToolCall
from hookledger.events.decisions import Trigger

_PLACEHOLDER = "[REDACTED:"
_NONE = Miss("it adds no token of a known shape")
_UNRECORDED = Unknown(("whether redacted text held a new token",), "it is not known what redaction removed")
_UNREAD = Unknown(("the whole of a call that was cut",))


def _shows_placeholder(command: SimpleCommand) -> bool:
    words = [word.value for layer in command.layers[:1] for word in layer]
    return any(_PLACEHOLDER in text for text in (*words, command.stdin, *command.views))


class AddsSecret(OnText):
    """Holds for a command with a token in it, and for a file that gains one."""

    def test(self, action: Action, context: MatchContext) -> Outcome:
        call, file, command = context.call, action.file, action.command
        if not isinstance(call, ToolCall):
            return _NONE
        if action.unread:
            return _UNREAD if context.unread & {"command", "text"} else _NONE
        if call.secrets is None:
            written = call.written.get(file.path, "") if file else ""
            return _UNRECORDED if _PLACEHOLDER in written or (command and _shows_placeholder(command)) else _NONE
        if file and file.access == "write" and file.path in call.secrets:
            return Hit(Trigger("path", "a secret", file.shown, "gains a secret"), (file.path,))
        if command and IN_COMMAND in call.secrets:
            is_placed = any(map(_shows_placeholder, context.script.commands))  # It is not, if it is in a comment.
            if _shows_placeholder(command) or not is_placed:
                return Hit(Trigger("command", "a secret", action.shown(call), "has a secret in it"), command.views)
        return _NONE

    def shapes(self) -> frozenset[Shape]:
        return ON_TOOLS

    def describe(self) -> Phrase:
        return Phrase("adding or passing a secret", topic="secrets")


def read_secret(key: Key) -> Condition:
    """`true` for a command, or added text, from which redaction removed a token of a known shape."""
    return if_true(key, AddsSecret(key))
