"""What the keys about a command share: the answer where there is no command, and searching its words."""

from collections.abc import Iterable, Sequence

from hookledger.engine.actions import Action
from hookledger.engine.conditions.base import HOLDS, MISS, Miss, Outcome, only_at_run_time, out_of_time, shapes_with
from hookledger.engine.conditions.bash_pattern import COMMAND_UNREAD
from hookledger.engine.context import MatchContext
from hookledger.engine.patterns import search_texts
from hookledger.engine.shell.arguments import is_known, known_part
from hookledger.engine.shell.syntax import Word
from hookledger.events import limits
from hookledger.events.display import cut

ON_COMMANDS = shapes_with("command")


def without_command(action: Action, context: MatchContext) -> Outcome:
    """Answers for an action that is no command. It is unknown if it stands for a command that could not be read."""
    return COMMAND_UNREAD if action.unread and "command" in context.unread else MISS


def quoted(action: Action, context: MatchContext) -> str:
    """Shows an action's command within a reason."""
    return f"`{cut(action.shown(context.call), limits.NAME)}`"


def search(patterns: Sequence[str], texts: Iterable[str], owner: str, context: MatchContext) -> Outcome:
    """Tests whether any of the patterns occurs in any of the texts."""
    texts = tuple(texts)
    if any(search_texts(owner, pattern, texts, context.time_budget) for pattern in patterns):
        return HOLDS
    slow = [pattern for pattern in patterns if texts and context.time_budget.gave_up(owner, pattern)]
    return out_of_time(slow[0]) if slow else MISS


def search_words(patterns: Sequence[str], words: Sequence[Word], owner: str, context: MatchContext) -> Outcome:
    """Tests whether a pattern occurs in a word. Where part of a word is a variable, only the rest can match."""
    outcome = search(patterns, [word.value for word in words if is_known(word)], owner, context)
    partial = [word for word in words if not is_known(word)]
    if not partial or not isinstance(outcome, Miss):
        return outcome
    # A match must be there whether the variable is empty or not.
    empty, filled = (tuple(known_part(word, filler) for word in partial) for filler in ("", "\0"))
    for pattern in patterns:
        found = set(search_texts(owner, pattern, empty, context.time_budget))
        if any(empty[at] and at in found for at in search_texts(owner, pattern, filled, context.time_budget)):
            return HOLDS
    return only_at_run_time(cut(partial[0].shown, limits.NAME))


def all_of(outcomes: Iterable[Outcome]) -> Outcome:
    """Joins the outcomes of parts that must all hold."""
    joined: Outcome = HOLDS
    for outcome in outcomes:
        if isinstance(outcome, Miss):
            return outcome
        if joined is HOLDS:
            joined = outcome
    return joined


def any_of(outcomes: Iterable[Outcome]) -> Outcome:
    """Joins the outcomes of parts of which one must hold."""
    joined: Outcome = MISS
    for outcome in outcomes:
        if outcome is HOLDS:
            return outcome
        if joined is MISS:
            joined = outcome
    return joined


def pairs(mappings: Iterable[dict[str, tuple[str, ...]]]) -> tuple[str, ...]:
    """Writes mappings of names to patterns out, for a description."""
    return tuple(
        " and ".join(f"{name} matching {' or '.join(patterns)}" for name, patterns in mapping.items())
        for mapping in mappings
    )
