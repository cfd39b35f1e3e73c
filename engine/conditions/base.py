"""What a condition is, and the three things that its test can answer."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, get_args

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
    "device": "a device reported {pattern}",
    "outside": "{target} is outside the allowed folders",
    "unchecked": "{target}",
}


def because(trigger: Trigger) -> str:
    """Says in words what a trigger matched."""
    if trigger == Trigger("note", "pinned"):
        return "the note is pinned"
    if trigger.detail:
        return f"{trigger.detail}, which meets its condition ({trigger.pattern})"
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
    quiet: bool = False  # Only a variable or a program's output would tell. That is usual, so not even a guard acts.


Outcome = Hit | Miss | Unknown

HOLDS = Hit(Trigger(""))  # The answer of a condition that only restricts another, and so has nothing to name.
MISS = Miss()


def only_at_run_time(what: str) -> Unknown:
    """Returns the outcome for something that the call itself does not say, such as the value of `$TITLE`."""
    return Unknown((), f"{what} is not known before it runs", quiet=True)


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


# What an action can be: a moment, or a command or another tool with what it does to its file, if it has one.
Shape = Literal[
    "moment",
    "command", "command read", "command edit", "command create", "command delete",
    "tool", "tool read", "tool edit", "tool create", "tool delete",
]  # fmt: skip
ANY_SHAPE: frozenset[Shape] = frozenset(get_args(Shape))
AT_MOMENTS: frozenset[Shape] = frozenset(["moment"])
ON_TOOLS = ANY_SHAPE - AT_MOMENTS


def shapes_with(*words: str) -> frozenset[Shape]:
    """Returns the shapes that have one of these words, such as "command" or "delete"."""
    return frozenset(shape for shape in ANY_SHAPE if set(words) & set(shape.split()))


class Condition:  # Neither a Protocol nor an ABC, which make `isinstance` slow. mypy checks the abstract methods.
    """Something that can be asked of one action of a call."""

    @abstractmethod
    def test(self, action: Action, context: MatchContext) -> Outcome: ...

    def needles(self) -> Iterable[Needle]:
        """Gives patterns of which one occurs wherever the condition holds. With none, it is tested on every call."""
        return ()

    def shapes(self) -> frozenset[Shape]:
        """Says for what kinds of action it can hold, so that keys that can never hold together are reported."""
        return ANY_SHAPE

    @abstractmethod
    def describe(self) -> Phrase: ...


def some(items: Sequence[str], joint: str = ", ", most: int = 4) -> str:
    """Lists the first few items, and counts the rest."""
    rest = f" and {len(items) - most} more" if len(items) > most else ""
    return joint.join(items[:most]) + rest


def plain(phrase: Phrase, most: int = 3) -> str:
    """Writes a phrase out for a terminal."""
    return f"{phrase.words} {some(phrase.values, most=most)}".strip()
