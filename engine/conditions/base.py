"""What a condition is, and the three things that its test can answer."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

from msgspec import Struct

from hookledger.engine.actions import Action
from hookledger.engine.context import MatchContext, Subject
from hookledger.events.decisions import Trigger

_BECAUSE = {
    "path": "{target} matches {pattern}",
    "command": "`{target}` matches {pattern}",
    "cue": "`{target}` matches {pattern}",
    "import": "{target} imports {pattern}",
    "prompt": "the prompt says {pattern}",
    "retrieval": "the prompt is like its description ({pattern})",
    "route": "the prompt matches the route {pattern}",
    "moment": "it is for the moment {pattern}",
    "counter": "its counter counts edits to {pattern}",
    "chain": "{target} contains {pattern}",
    "companion": "it goes with {pattern}",
    "likely": "it is likely for this project",
    "launch": "it matches what the subagent was asked",
    "note": "the note answers the prompt",
    "device": "there was a {pattern}",
    "outside": "{target} is outside the allowed folders",
    "unchecked": "{target}",
}


def because(trigger: Trigger) -> str:
    """Says in words what a trigger matched."""
    return _BECAUSE.get(trigger.kind, trigger.kind).format(pattern=trigger.pattern, target=trigger.target)


class Hit(Struct, frozen=True):
    """The condition holds. `subjects` are the files or commands that it matched, which an `allow` rule may exempt."""

    trigger: Trigger
    subjects: Sequence[str] = ()


class Miss(Struct, frozen=True):
    """The condition does not hold. The fields are filled in only if the context `explains`."""

    reason: str = ""
    closeness: float = 0  # From 0 to 1. See `near_misses.py`.
    pattern: str = ""  # The one that came nearest.
    hint: str = ""  # An edit of it that would have matched.
    outcome: str = "no_match"  # What `why` calls it.


class Unknown(Struct, frozen=True):
    """The condition cannot be judged. A guard then asks, and advice stays silent."""

    facts: tuple[str, ...]  # What is missing, as `replay --rules` names it.
    reason: str = "the call could not be read in full"
    pattern: str = ""  # The one whose search ran out of time.


Outcome = Hit | Miss | Unknown

HOLDS = Hit(Trigger(""))  # The answer of a condition that only restricts another, and so has nothing to name.
MISS = Miss()


def out_of_time(pattern: str) -> Unknown:
    """Returns the outcome for a pattern whose search was abandoned."""
    return Unknown((), "its pattern ran out of time", pattern)


class Needle(NamedTuple):
    """A regular expression, and the texts of an action in which to look for it."""

    subject: Subject
    pattern: str


class Phrase(NamedTuple):
    """A condition in words that can follow "when", such as "working on" with the values "app/**" and "lib/**"."""

    words: str
    values: tuple[str, ...] = ()
    topic: str = ""  # What `rules list` calls a trigger of this kind.
    globs: bool = False  # Whether the values are file globs, which tools without hooks can use.


class Condition(Protocol):
    """Something that can be asked of one action of a call."""

    def test(self, action: Action, context: MatchContext) -> Outcome: ...

    def needles(self) -> Iterable[Needle]:
        """Gives patterns of which one occurs wherever the condition holds. With none, it is tested on every call."""
        return ()

    def describe(self) -> Phrase: ...


def some(items: Sequence[str], joint: str = ", ", most: int = 4) -> str:
    """Lists the first few items, and counts the rest."""
    rest = f" and {len(items) - most} more" if len(items) > most else ""
    return joint.join(items[:most]) + rest


def plain(phrase: Phrase, most: int = 3) -> str:
    """Writes a phrase out for a terminal."""
    return f"{phrase.words} {some(phrase.values, most=most)}".strip()
