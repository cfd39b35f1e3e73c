"""Decides a session's recorded calls again, from its stream alone, with the hook's own matcher and deciders."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache

from msgspec import Struct, structs

from hookledger.engine.actions import read_command
from hookledger.engine.context import MatchContext
from hookledger.engine.facts import Facts
from hookledger.engine.index import ENGINE_VERSION, RuleIndex
from hookledger.engine.match import Matches
from hookledger.engine.time_budget import SLACK, TimeBudget
from hookledger.events import codec
from hookledger.events.base import Record
from hookledger.events.calls import Call
from hookledger.events.decisions import Decision, FindingsReported, MatchAbandoned
from hookledger.events.facts import BranchObserved, Fact, ProjectProfiled, RulesLoaded, Settings
from hookledger.handlers.decide import decide, match_for
from hookledger.handlers.hosts import HOSTS, generic
from hookledger.handlers.hosts.tools import is_command_result
from hookledger.history.replay.stand_in import profile_today
from hookledger.ledger.store import Store, Stream, records
from hookledger.projections.call_groups import by_call
from hookledger.projections.session import Session, evolve
from hookledger.sources.rule_set import index_for

NO_RULES = RulesLoaded(digest="", project="", version="", engine=ENGINE_VERSION)
_SINCE_ENGINE: dict[type[Decision], int] = {FindingsReported: 2}  # Bookkeeping that earlier engines did not record.

Swap = Callable[[RuleIndex, Settings], tuple[RuleIndex, Settings]]  # Gives the rules that stand in for recorded ones.


class RerunCall(Struct, frozen=True):
    """One call with its decisions, then and now. `context` is None if they stand as recorded, as for a spooled call."""

    record: Record
    recorded: list[Record]
    replayed: list[Decision]
    context: MatchContext | None
    matches: Matches
    engine: int  # The version that made the recorded decisions.

    @property
    def is_crowded(self) -> bool:
        """Whether a rule lost its place in the reply, so that ranks mattered."""
        return any(getattr(decision, "lost_to", None) for decision in self.replayed)

    @property
    def comparable(self) -> list[Decision]:
        """The replayed decisions, without the kinds that the recording engine did not have."""
        return [decision for decision in self.replayed if _SINCE_ENGINE.get(type(decision), 0) <= self.engine]

    @property
    def differs(self) -> bool:
        """Whether the call is decided otherwise than it was."""
        return bool(self.recorded or self.replayed) and [record.event for record in self.recorded] != self.comparable


class Rerun:
    """Goes through one stream call by call, and decides each again.

    With `own_past`, later calls see the decisions that were made here. Otherwise they see the recorded ones, so that
    one difference does not cause others.
    """

    def __init__(
        self, stream: Stream, read_blob: codec.BlobReader, swap: Swap | None = None, *, own_past: bool = False
    ) -> None:
        self.session, self.host, self.host_name = Session(), HOSTS.get(stream.host), stream.host
        self.loaded: RulesLoaded | None = None
        self._project, self._swap, self._own_past = stream.project, swap, own_past
        self._read_blob = lru_cache(4)(read_blob)  # A write's request, its result and its facts cite the same text.
        self._profiles: dict[str, ProjectProfiled] = {}
        self._facts: Facts | None = None
        self._current_project = ""

    def assume(self, loaded: RulesLoaded) -> None:
        """Puts rules in force for a stream that recorded none. The project as it is today then stands in as well."""
        self._current_project = loaded.project
        self.loaded, self._facts = structs.replace(loaded, project=self._project), None

    @property
    def facts(self) -> Facts:
        """The facts in force at this point. They are put together on demand, so skipping calls compiles no rules."""
        if self._facts is None:
            stored = loaded = self.loaded or structs.replace(NO_RULES, project=self._project)
            name = codec.digest_of(stored.blobs or stored.rules)
            index = index_for(name, lambda: codec.unpack(stored, self._read_blob).rules)
            if self._swap and self.loaded:
                index, settings = self._swap(index, loaded.settings)
                loaded = structs.replace(loaded, settings=settings)
            if self._current_project:
                self._profiles[""] = profile_today(self._project, self._current_project, index)
            self._profiles = {name: codec.unpack(one, self._read_blob) for name, one in self._profiles.items()}
            self._facts = Facts(loaded, index, list(self._profiles.values()))
        return self._facts

    def _fold(self, record: Record) -> None:
        evolve(self.session, record)
        if self.host is None and isinstance(record.event, Call) and record.event.via == generic.NAME:
            self.host = generic.named(self.host_name)
        if isinstance(event := record.event, RulesLoaded):
            self.loaded, self._facts = event, None
        elif isinstance(event, ProjectProfiled):
            self._profiles[event.package], self._facts = event, None

    def skip(self, group: list[Record]) -> None:
        """Takes a call as it was recorded, without deciding it again."""
        for record in group:
            self._fold(record)

    def context_for(self, call: Call, observed: Sequence[Fact] = (), abandoned: Iterable[str] = ()) -> MatchContext:
        """Sets a call against the facts now in force. `abandoned` are the searches that ran out of time then."""
        if self.host and is_command_result(call) and call.exit_code is None and self.facts.loaded.engine < 2:
            call = self.host.with_ending(call)
        time_budget = TimeBudget(time.thread_time, abandoned, SLACK)
        settings, root = self.facts.settings, self.facts.loaded.root or self.facts.project
        script = read_command(call, settings.user_home, time_budget, root, settings.hookledger_home)
        context = MatchContext(call, self.host.name if self.host else "", self.facts, script, observed, time_budget)
        context.branch = self.session.branch
        return context

    def _fold_facts(self, group: list[Record]) -> tuple[list[Fact], list[Record]]:
        """Folds a call and its facts. Returns the facts of this call alone, and its decisions, which are not folded."""
        observed, decisions = [], []
        for record in group:
            if isinstance(event := record.event, Decision):
                decisions.append(
                    structs.replace(record, event=codec.unpack(event, self._read_blob)) if event.blobs else record
                )
                continue
            self._fold(record)
            if isinstance(event, Fact) and not isinstance(event, RulesLoaded | ProjectProfiled | BranchObserved):
                observed.append(codec.unpack(event, self._read_blob))
        return observed, decisions

    def decide_again(self, group: list[Record]) -> RerunCall | None:
        """Decides one group from `by_call` again. Returns None for events that are not calls."""
        first = group[0]
        if not isinstance(first.event, Call):
            self.skip(group)
            return None
        observed, recorded = self._fold_facts(group)
        call = codec.unpack(first.event, self._read_blob)
        replayed = [record.event for record in recorded if isinstance(record.event, Decision)]
        context, matches, past = None, Matches(), recorded
        if self.host and not (call.spooled or call.fault):
            context = self.context_for(call, observed, (d.pattern for d in replayed if isinstance(d, MatchAbandoned)))
            matches = match_for(self.host, context)
            replayed = decide(self.session, first.index, context, matches, self.host)
            if self._own_past:
                past = [Record(0, self.session.length + n, first.time, one) for n, one in enumerate(replayed)]
        self.skip(past)
        engine = self.loaded.engine if self.loaded else ENGINE_VERSION
        return RerunCall(structs.replace(first, event=call), recorded, replayed, context, matches, engine)


def rerun(store: Store, stream: Stream) -> Iterator[RerunCall]:
    """Decides each call of a session again, against its recorded past."""
    return filter(None, map(Rerun(stream, store.blob).decide_again, by_call(records(store, stream))))
