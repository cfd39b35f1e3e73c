"""Replay: comparing what was decided with what is decided now, by the same rules or by others."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import zip_longest

from msgspec import Struct, structs

from hookledger.engine.index import ENGINE_VERSION, RuleIndex
from hookledger.events import limits
from hookledger.events.decisions import SkillClaimed
from hookledger.events.facts import RulesLoaded
from hookledger.events.rules import Rule
from hookledger.history.replay.changes import Change, Side, acting, exact_changes, noticeable_changes
from hookledger.history.replay.missing_facts import MissingFact, edited_rules, missing_facts, unobserved_devices
from hookledger.history.replay.rerun import NO_RULES, Rerun, RerunCall, Swap, rerun
from hookledger.ledger.store import TRANSCRIPT, Store, Stream, records
from hookledger.projections.call_groups import by_call
from hookledger.projections.describe import describe_call


class Difference(Struct, frozen=True):
    """A call that is decided differently. `recorded` and `replayed` name the rules that were delivered or guarded."""

    position: int
    session_id: str
    recorded: list[str]
    replayed: list[str]
    older_engine: bool = False
    call: str = ""
    agent_id: str | None = None
    changes: list[Change] = []
    ledger_id: str = ""


class ContextChange(Struct):
    """What one model's window would hold that it did not, and the reverse. `resets` counts the windows before it."""

    session_id: str
    agent_id: str | None
    resets: int
    gained: list[str] = []
    lost: list[str] = []
    moved: list[str] = []  # Delivered either way, but at other calls.
    bytes: int = 0


class RuleChange(Struct):
    """How one rule fares. The first three count contexts, `reworded` to `unstopped` calls, the next two findings."""

    rule: str
    gained: int = 0
    lost: int = 0
    moved: int = 0
    reworded: int = 0
    stopped: int = 0
    unstopped: int = 0
    found: int = 0
    unfound: int = 0
    bytes: int = 0


class UnrecordedFact(Struct):
    """A fact that was never recorded, with the rules that need it and the first call at which one did."""

    fact: str
    position: int
    calls: int = 0
    rules: list[str] = []


class Replay(Struct):
    """The totals of a replay."""

    calls: int = 0
    sessions: int = 0
    imported: int = 0  # Calls from transcripts.
    undecidable: int = 0
    different: int = 0
    older_engine: int = 0  # Those of the different calls that are no failure.
    bytes: int = 0
    rules: dict[str, RuleChange] = {}
    unknown: dict[str, UnrecordedFact] = {}
    differences: list[Difference] = []


class _Window(Struct):
    """One context, under the recorded rules and under those on trial."""

    change: ContextChange
    before: set[str] = set()
    after: set[str] = set()
    touched: set[str] = set()  # Rules that were gained or lost at some call.
    unsure: set[str] = set()  # Rules that may have been delivered at a call that could not be decided.


def _claimed(call: RerunCall) -> Iterator[str]:
    return (decision.skill for decision in call.replayed if isinstance(decision, SkillClaimed))


class Replayer:
    """Yields differences as it finds them, and keeps only totals, so that memory does not grow with them.

    With `swap`, the recorded rules and those that it gives each decide every call, each with its own past.
    No rule acted in an imported transcript, so its baseline is none, and `current` gives only its settings.
    """

    def __init__(
        self,
        store: Store,
        swap: Swap | None = None,
        current: Callable[[], RulesLoaded] = lambda: NO_RULES,
    ) -> None:
        self.totals = Replay()
        self._store, self._swap, self._current = store, swap, current
        self._progress: Callable[[int], None] = lambda calls: None
        self._edits: tuple[RuleIndex, RuleIndex, dict[str, Rule]] | None = None

    def run(
        self,
        streams: Iterable[Stream],
        progress: Callable[[int], None] | None = None,
        screened: Iterable[int | None] = (),
    ) -> Iterator[Difference | ContextChange]:
        """Replays each stream, and yields the calls and the contexts that differ.

        `screened` has what `screen` found of each stream. Those that it found exact are only counted.
        """
        self._progress = progress or self._progress
        for stream, exact_calls in zip_longest(streams, screened):
            self.totals.sessions += bool(stream.calls)
            self.totals.imported += stream.calls * (stream.origin == TRANSCRIPT)
            if exact_calls is not None:
                self._count(exact_calls)
            elif self._swap and stream.calls:
                yield from self._other_rules(stream)
            elif stream.origin == TRANSCRIPT:
                self._count(stream.calls)
            elif stream.calls:
                yield from self._same_rules(stream)

    def _count(self, calls: int) -> None:
        self.totals.calls += calls
        self._progress(calls)

    def _difference(
        self, stream: Stream, call: RerunCall, names: tuple[list[str], list[str]], changes: list[Change]
    ) -> Difference:
        """Counts a call that differs, and describes it."""
        older = not self._swap and call.engine != ENGINE_VERSION
        self.totals.different += 1
        self.totals.older_engine += older
        self.totals.bytes += sum(change.bytes for change in changes)
        event = call.record.event
        about = describe_call(event, stream.project), getattr(event, "agent_id", None)
        return Difference(call.record.position, stream.session_id, *names, older, *about, changes, stream.ledger_id)

    def _same_rules(self, stream: Stream) -> Iterator[Difference]:
        """Decides a session again by its recorded rules, and yields each call that comes out differently."""
        for call in rerun(self._store, stream):
            self._count(1)
            if call.differs:
                recorded = [record.event for record in call.recorded]
                names = acting(recorded), acting(call.replayed)
                yield self._difference(stream, call, names, exact_changes(recorded, call.comparable))

    def _edited(self, old: RuleIndex, new: RuleIndex) -> dict[str, Rule]:
        """Returns the rules that differ between two sets, remembering the last answer."""
        if not self._edits or self._edits[:2] != (old, new):
            self._edits = old, new, edited_rules(old, new)
        return self._edits[2]

    def _note_undecidable(self, position: int, found: set[MissingFact]) -> None:
        """Counts a call that cannot be decided, under each fact that it lacks."""
        self.totals.undecidable += 1
        known = self.totals.unknown
        for fact in sorted({fact for _, fact in found}):
            name = fact if fact in known or len(known) < limits.UNKNOWN_FACTS else "other facts"
            entry = known.setdefault(name, UnrecordedFact(name, position))
            entry.calls += 1
            entry.rules = sorted({*entry.rules, *(rule for rule, needed in found if rule and needed == fact)})

    def _rule(self, name: str) -> RuleChange:
        return self.totals.rules.setdefault(name, RuleChange(name))

    def _tally(self, window: _Window, changes: list[Change]) -> None:
        """Adds a call's changes to the totals of its context and of each rule."""
        for (name, kind), number in Counter((change.rule, change.kind) for change in changes).items():
            rule = self._rule(name)
            if kind in ("gained", "lost"):
                window.touched.add(name)
            elif kind != "other":
                setattr(rule, kind, getattr(rule, kind) + number)
        for change in changes:
            self._rule(change.rule).bytes += change.bytes
            window.change.bytes += change.bytes

    def _close(self, window: _Window) -> Iterator[ContextChange]:
        """Settles a context that has ended: which rules it gained, lost, or got at another call."""
        change = window.change
        for name in sorted(window.touched):
            kind = "gained" if name not in window.before else "lost" if name not in window.after else "moved"
            getattr(change, kind).append(name)
            setattr(self._rule(name), kind, getattr(self._rule(name), kind) + 1)
        if window.touched or change.bytes:
            yield change

    def _other_rules(self, stream: Stream) -> Iterator[Difference | ContextChange]:
        """Decides a session by the recorded rules and by those on trial, and yields what the agent would notice."""
        old, new = (Rerun(stream, self._store.blob, swap, own_past=True) for swap in (None, self._swap))
        if stream.origin == TRANSCRIPT:
            old.assume(structs.replace(self._current(), rules=NO_RULES.rules))
            new.assume(self._current())
        windows: dict[str | None, _Window] = {}
        devices_noted = False
        for group in by_call(records(self._store, stream)):
            before, after = old.decide_again(group), new.decide_again(group)
            if not (before and after):
                continue
            self._count(1)
            if not (before.context and after.context):
                continue
            agent, indexes = after.context.call.agent_id, (before.context.index, after.context.index)
            resets = new.session.context(agent).resets
            if agent in windows and windows[agent].change.resets != resets:
                yield from self._close(windows.pop(agent))
            window = windows.setdefault(agent, _Window(ContextChange(stream.session_id, agent, resets)))
            window.before.update(_claimed(before))
            window.after.update(_claimed(after))
            found = missing_facts(after, indexes[0], self._edited(*indexes))
            if not devices_noted and (devices := unobserved_devices(*indexes)):
                found, devices_noted = found | devices, True
            if found:
                self._note_undecidable(after.record.position, found)
            changes = noticeable_changes(
                Side(before.replayed, indexes[0].rules), Side(after.replayed, indexes[1].rules)
            )
            if changes := _certain(changes, found, after, window):
                self._tally(window, changes)
                yield self._difference(stream, after, (acting(before.replayed), acting(after.replayed)), changes)
        for window in windows.values():
            yield from self._close(window)


def _certain(changes: list[Change], found: set[MissingFact], call: RerunCall, window: _Window) -> list[Change]:
    """Keeps the changes that stand whatever the missing facts are. In a full reply, any rule's place is in doubt."""
    unsure = {rule for rule, _ in found}
    shifting = ("gained", "lost", "other")
    if found and call.is_crowded:
        window.unsure.update(change.rule for change in changes if change.kind in shifting)
    window.unsure |= unsure
    return [c for c in changes if c.rule not in (window.unsure if c.kind in shifting else unsure)]


def replay(store: Store, streams: Iterable[Stream], swap: Swap | None = None) -> Replay:
    """Replays some streams, and returns the totals with every difference in `differences`."""
    replayer = Replayer(store, swap=swap)
    replayer.totals.differences += [found for found in replayer.run(streams) if isinstance(found, Difference)]
    return replayer.totals
