"""`run`: a command that starts with these words."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import structs

from hookledger.engine.actions import Action
from hookledger.engine.conditions.base import (
    HOLDS,
    MISS,
    Condition,
    Hit,
    Miss,
    Needle,
    Outcome,
    Phrase,
    Shape,
    Unknown,
)
from hookledger.engine.conditions.command_pattern import CommandPattern, leading_words
from hookledger.engine.conditions.command_words import ON_COMMANDS, quoted, without_command
from hookledger.engine.conditions.keys import Key, plain_key
from hookledger.engine.conditions.near_misses import EXCLUDED, ONE_EDIT, closest, likeness
from hookledger.engine.context import MatchContext
from hookledger.engine.shell.arguments import Invocation
from hookledger.engine.shell.commands import SimpleCommand
from hookledger.engine.shell.dry_runs import dry_run_marks
from hookledger.events import limits
from hookledger.events.decisions import Trigger

_WITHOUT_WRITES: frozenset[Shape] = frozenset(["command", "command read"])  # Any program may read what it is given.


def beginnings(action: Action, context: MatchContext) -> tuple[str, ...]:
    """Gives each program of a command with each word that may be its first."""
    invocations = context.invocations(action.command) if action.command else ()
    return tuple({f"{one.program} {word}": None for one in invocations for word in [*leading_words(one)] or [""]})


class Run(Condition):
    """Holds for a command that one of the patterns matches, under any of its names.

    If `named` is given, a dry run misses, unless that text has the option that makes it one. With `sees_outer`, a
    command in a script also has the names of the command that runs the script, as in `docker exec web sh -c '…'`.
    """

    def __init__(self, patterns: Sequence[CommandPattern], named: str | None = None, sees_outer: bool = False) -> None:
        self._patterns, self._named, self._sees_outer = patterns, named, sees_outer

    def test(self, action: Action, context: MatchContext) -> Outcome:
        if not (command := action.command):
            return without_command(action, context)
        unknown = None
        for pattern in self._patterns:
            for invocation in context.invocations(command):
                outcome = pattern.test(invocation, command, context)
                if outcome is HOLDS:
                    return self._matched(pattern, action, command, context)
                if isinstance(outcome, Unknown):
                    unknown = outcome
        outer = context.outer_commands.get(command.number) if self._sees_outer else None
        if outer and isinstance(outcome := self.test(structs.replace(action, command=outer), context), Hit):
            return outcome
        if unknown or not context.explains:
            return unknown or MISS
        return closest(_explain(pattern, action, context.invocations(command), context) for pattern in self._patterns)

    def _matched(
        self, pattern: CommandPattern, action: Action, command: SimpleCommand, context: MatchContext
    ) -> Outcome:
        if self._named is not None:
            marks = (mark for invocation in context.invocations(command) for mark in dry_run_marks(invocation))
            if mark := next((mark for mark in marks if not _names(self._named, mark)), None):
                return Miss(f"{quoted(action, context)} does not count, because of {mark}", EXCLUDED, pattern.text)
        return Hit(Trigger("command", pattern.text, action.shown(context.call)), command.views)

    def matching(self, command: SimpleCommand, context: MatchContext) -> list[Invocation]:
        """Lists the names of a command that match. With no pattern, or no match, it lists them all."""
        invocations = context.invocations(command)
        found = [one for one in invocations if any(p.test(one, command, context) is HOLDS for p in self._patterns)]
        return found or invocations

    def needles(self) -> list[Needle]:
        return [Needle(beginnings, pattern.needle()) for pattern in self._patterns]

    def shapes(self) -> frozenset[Shape]:
        return ON_COMMANDS if any(pattern.can_write for pattern in self._patterns) else _WITHOUT_WRITES

    def describe(self) -> Phrase:
        return Phrase("running", tuple(pattern.text for pattern in self._patterns), "commands")


def _explain(pattern: CommandPattern, action: Action, invocations: list[Invocation], context: MatchContext) -> Miss:
    """Says why a command does not match a pattern."""
    shown, wanted = quoted(action, context), pattern.wanted
    for one in invocations:
        if one.program == wanted.program and one.subcommand == wanted.subcommand and pattern.missing_option(one):
            return Miss(f"{shown} lacks {pattern.missing_option(one)}", ONE_EDIT, pattern.text)
    alike = likeness(pattern.text, shown[: limits.NAME], regex=False)
    return Miss(f"{shown} does not start with {pattern.text}", alike, pattern.text)


def _texts_in(value: Any) -> Iterator[str]:
    """Yields every key and text of a written condition, except those under `not`."""
    if isinstance(value, dict):
        for name, inner in value.items():
            if name.lower() != "not":
                yield "dryRun" if plain_key(name) == "dryrun" else name
                yield from _texts_in(inner)
    elif isinstance(value, list):
        for item in value:
            yield from _texts_in(item)
    else:
        yield str(value)


def _names(condition: str, mark: str) -> bool:
    """Tells whether a condition's text names an option. A long one may stand inside a regular expression."""
    return mark in condition.split() or (mark.startswith("--") and mark[2:] in condition)


def _patterns(key: Key) -> list[CommandPattern]:
    return [CommandPattern(text, key) for text in key.texts()]


def run_around(key: Key) -> Run:
    """Returns the `run` that says which program's words a key sees: the nearest one, or one in the same `all`."""
    items = key.around.get("all")
    mappings = [key.around, *(item for item in items if isinstance(item, dict))] if isinstance(items, list) else []
    values = [mapping["run"] for mapping in mappings or [key.around] if "run" in mapping]
    return Run(_patterns(structs.replace(key, name="run", value=values[0])) if values else ())


def read_run(key: Key) -> Condition:
    """A command that starts with these words, such as `git push`. An option among them must be there, anywhere."""
    passes_over_dry_runs = key.role in ("after", "need") and not key.negations
    named = " ".join(_texts_in(dict(key.around))) if passes_over_dry_runs else None
    counts_any_run = named is None or "dryRun" in named.split()
    return Run(_patterns(key), None if counts_any_run else named, sees_outer=key.is_negated)
