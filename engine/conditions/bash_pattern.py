"""`bashPatterns`: a regular expression, searched in what a command would run."""

from hookledger.engine.actions import Action
from hookledger.engine.conditions.base import MISS, Condition, Hit, Miss, Needle, Outcome, Phrase, Unknown, out_of_time
from hookledger.engine.conditions.near_misses import NEAR, ONE_EDIT, likeness
from hookledger.engine.context import MatchContext
from hookledger.engine.patterns import compile_linear
from hookledger.events import limits
from hookledger.events.calls import ToolCall
from hookledger.events.decisions import Trigger
from hookledger.events.lazy_patterns import lazy_pattern
from hookledger.events.rules import Rule

COMMAND_UNREAD = Unknown(("the whole of a command that was cut",))
_OPERATOR_THEN_SPACE = lazy_pattern(r"(&&|\\\|\\\||;) (?![^\[]*\])")
_OPTION_AFTER_ANYTHING = lazy_pattern(r"\^.*\.[*+].*?(?:[ (|:]|\\s\+?|\.[*+])-")
_JOINS_COMMANDS = lazy_pattern(r"\\\||\[\||&&|;|\\n")
_SEPARATORS = lazy_pattern(r"[\n;&|()`]+")


def _command_of(context: MatchContext) -> str:
    return context.call.command if isinstance(context.call, ToolCall) else ""


def _views(action: Action, context: MatchContext) -> tuple[str, ...]:
    """Gives the script's views. What could not be parsed follows raw: whole, and piece by piece for anchors' sake."""
    if context.script.sound:
        return context.script.views
    command = _command_of(context)
    return *context.script.views, *dict.fromkeys([command, *map(str.strip, _SEPARATORS.split(command))])


def _occurs(pattern: str, *texts: str) -> bool:
    compiled = compile_linear(pattern)
    return bool(compiled and any(compiled.search(text) for text in texts))


class BashPattern(Condition):
    """Holds for a call whose command, or a part of it, matches. Only guards see the text that could not be parsed.

    With `skips_names`, a plain word does not count within a file's name or as a search term.
    """

    def __init__(self, pattern: str, rule: Rule, *, skips_names: bool = False) -> None:
        self._pattern, self._rule, self._skips_names = pattern, rule, skips_names
        # A script's view has a line break after each `&&`, `||` and `;`, where a pattern may have a space.
        self._searched = _OPERATOR_THEN_SPACE.sub(r"\1\\s", pattern)
        # In `^git push.* -f` the option is meant to be git's, so `.*` must not reach it in `git push | cut -f 2`.
        self._is_for_one_command = bool(_OPTION_AFTER_ANYTHING.match(pattern)) and not _JOINS_COMMANDS.search(pattern)

    def test(self, action: Action, context: MatchContext) -> Outcome:
        if not _command_of(context):
            return COMMAND_UNREAD if "command" in context.unread else MISS
        script, found = context.script, context.search(_views, self._rule.owner, action)
        # After the script's views comes the text that could not be parsed, which is for guards only.
        views = [found.texts[at] for at in found.of(self._searched) if at < len(script.views) or self._rule.is_guard]
        if views and self._is_for_one_command and script.sound:
            single = {view for command in script.commands for view in command.views}
            views = [view for view in views if view in single or " | " not in view]
        if views and self._skips_names and script.mentions and len(found.possible()) <= limits.NAME_CHECKED_PATTERNS:
            compiled = len(views) <= limits.NAME_CHECKS and compile_linear(self._searched)
            if compiled and not (views := [view for view in views if not script.only_names(compiled, view)]):
                reason = f"{self._pattern} occurs only in a name or a mention, and in nothing that runs"
                return Miss(reason, NEAR, self._pattern)
        if views:
            return Hit(Trigger("command", self._pattern, min(views, key=len)), views)
        if context.time_budget.gave_up(self._rule.owner, self._searched):
            return out_of_time(self._searched)
        if "command" in context.unread:
            return COMMAND_UNREAD
        return self._miss(context) if context.explains else MISS

    def _miss(self, context: MatchContext) -> Miss:
        pattern, command = self._pattern, _command_of(context)
        if _occurs(pattern, command):
            return Miss(f"{pattern} occurs in the command's text, but in nothing that it runs", ONE_EDIT, pattern)
        views = context.script.views[: 4 * limits.NEAR_SUBJECTS] or (command,)
        alike, _, view = max((likeness(pattern, view, regex=True), -len(view), view) for view in views)
        reason = f"`{' '.join(view[: limits.NAME].split())}` does not match {pattern}"
        if alike and _occurs(f"(?i){pattern}", *views):
            return Miss(f"{reason}: the letter case differs", ONE_EDIT, pattern, f"(?i){pattern}")
        return Miss(reason, alike, pattern)

    def needles(self) -> list[Needle]:
        return [Needle(_views, self._searched)]

    def describe(self) -> Phrase:
        return Phrase("running commands that match", (self._pattern,), "commands")
