"""The life of an obligation, as one table, and the turn within which its refusals are counted.

An obligation opens when its `after` holds, and is met when each item of its `need` has been done since. Deciders choose
the steps, the ledger stores them as `ObligationChanged`, and `take_step` is the only place where a state changes.
"""

from collections import Counter
from typing import Literal, NamedTuple

from msgspec import Struct, field, structs

from hookledger.events.decisions import ObligationChanged, TurnStarted

State = Literal["idle", "open", "met", "unmet"]
Step = Literal[
    "start",  # The session has begun, and the rule has no `after`.
    "open",  # `after` held, which clears what was done so far.
    "renew",  # This turn's stop must answer for it, but what was done stays done.
    "progress",  # An item of `need` was done, and others are left.
    "meet",  # The last item was done.
    "miss",  # A run failed to meet an item, or this context has not read what another has.
    "await",  # A run for an item is going on in the background, and its end will decide.
    "give_up",  # The agent has stopped, and may not be sent back again.
]

# A step that is not listed does not happen.
TRANSITIONS: dict[tuple[State, Step | str], State] = {
    ("idle", "start"): "open",
    ("idle", "open"): "open",
    ("idle", "renew"): "open",
    ("idle", "progress"): "idle",  # With `anyOrder` or `latestRun`, what is done early is kept for later.
    ("idle", "miss"): "idle",
    ("idle", "await"): "idle",
    ("open", "open"): "open",
    ("open", "renew"): "open",
    ("open", "progress"): "open",
    ("open", "meet"): "met",
    ("open", "miss"): "open",
    ("open", "await"): "open",
    ("open", "give_up"): "unmet",
    ("met", "open"): "open",
    ("met", "renew"): "met",
    ("met", "progress"): "met",  # Another context has read what is needed.
    ("met", "miss"): "open",
    ("met", "await"): "met",
    ("unmet", "open"): "open",
    ("unmet", "renew"): "open",
    ("unmet", "progress"): "unmet",
    ("unmet", "meet"): "met",
    ("unmet", "miss"): "unmet",
    ("unmet", "await"): "unmet",
}


class Occasion(NamedTuple):
    """Something that an agent did, with the index of its call."""

    call: int
    words: str


class AwaitedRun(NamedTuple):
    """A command in the background that will meet an item of `need` if it passes."""

    item: int
    task: str
    words: str


class Obligation(Struct, frozen=True):
    """Where one rule's obligation stands in a session. Items of `need` go by their numbers."""

    state: State = "idle"
    done: frozenset[int] = frozenset()
    read: frozenset[tuple[str | None, int]] = frozenset()  # (agent, item): a read counts for its own context only.
    openers: frozenset[str | None] = frozenset()  # The agents that have opened it since it was last met.
    turn: int = -1  # The turn whose stop must answer for it.
    opened: Occasion | None = None
    missed: Occasion | None = None  # The latest run that failed to meet it.
    awaited: tuple[AwaitedRun, ...] = ()  # For each item at most one: the latest.

    def missing(self, items: int, agent_id: str | None) -> list[int]:
        """Lists the items of `need` that are still to do, for one agent."""
        return [item for item in range(items) if item not in self.done and (agent_id, item) not in self.read]


class Turn(Struct):
    """What has happened since the user's last prompt. The first turn starts with the session."""

    number: int = 0
    waived: tuple[str, ...] = ()
    refusals: Counter[tuple[str | None, str, str]] = field(default_factory=Counter)  # By agent, rule, "stop" or "tool".
    told_user: set[tuple[str | None, str]] = set()  # By agent and rule.

    def next(self, started: TurnStarted) -> "Turn":
        """Returns the turn that follows this one."""
        return Turn(self.number + 1, started.waived)


def take_step(old: Obligation, change: ObligationChanged, turn: int) -> Obligation:
    """Returns an obligation as it is after one step. A step that the table lacks changes nothing."""
    if not (state := TRANSITIONS.get((old.state, change.step))):
        return old
    new, occasion = structs.replace(old, state=state), Occasion(change.call, change.cause)
    if change.step == "open":
        new = structs.replace(new, done=frozenset(), read=frozenset(), missed=None, awaited=())
    if change.step in ("open", "renew"):
        openers = frozenset() if old.state == "met" else old.openers
        return structs.replace(new, openers=openers | {change.agent_id}, turn=turn, opened=occasion)
    others = tuple(run for run in old.awaited if run.item != change.item)
    if change.step == "await" and change.item is not None:
        running = Occasion(change.call, f"{change.cause} was started in the background, and has not ended")
        awaited = (*others, AwaitedRun(change.item, change.task, change.cause))
        return structs.replace(new, awaited=awaited, missed=old.missed if change.item in old.done else running)
    new = structs.replace(new, awaited=others)
    if change.step == "miss":
        return structs.replace(new, done=old.done - {change.item}, missed=occasion)
    if change.item is None:
        return new
    if change.is_read:
        return structs.replace(new, read=old.read | {(change.agent_id, change.item)})
    return structs.replace(new, done=old.done | {change.item}, missed=None)


def forget_reads(obligation: Obligation, agent_id: str | None) -> Obligation:
    """Returns an obligation without what one agent had read before its window was emptied."""
    return structs.replace(obligation, read=frozenset(one for one in obligation.read if one[0] != agent_id))
