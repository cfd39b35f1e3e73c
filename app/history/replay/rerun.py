"""Deciding a session's recorded calls again, from its stream alone, with the pipeline's own matcher and deciders."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec import Struct, structs

from hookledger.engine.index import ENGINE_VERSION, RuleIndex
from hookledger.engine.inquiry import Inquiry, read_command
from hookledger.engine.scene import Matches, Scene
from hookledger.engine.time_budget import TimeBudget
from hookledger.events import codec, limits
from hookledger.events.base import Consequence, Record
from hookledger.events.calls import Call
from hookledger.events.decisions import Decision, MatchAbandoned, ReplyLost, SkillClaimed
from hookledger.events.facts import Fact, ProjectProfiled, RulesLoaded, Settings
from hookledger.events.rules import RuleSet
from hookledger.handlers.decide import decide, match_for
from hookledger.handlers.hosts import HOSTS
from hookledger.ledger.store import Store, Stream, records
from hookledger.projections.session import Session, evolve
from hookledger.sources.setup import index_for

SLACK = 50  # Times the live allowance. What finished then must finish now, even on a slow machine.
Swap = Callable[[RuleIndex, Settings], tuple[RuleIndex, Settings]]


class Step(Struct, frozen=True):
    """One recorded call. `inquiry` is None if its decisions stand as recorded, as for a spooled call."""

    record: Record
    recorded: list[Record]  # Its decisions.
    replayed: list[Decision]
    inquiry: Inquiry | None
    matches: Matches
    engine: int  # The version that made the recorded decisions.


def by_call(stream_records: Iterable[Record]) -> Iterator[list[Record]]:
    """Each call with the facts and decisions of its transaction. Any other event comes alone."""
    group: list[Record] = []
    for record in stream_records:
        event = record.event
        if group and not (
            isinstance(event, Consequence) and event.call == group[0].index and type(event) is not ReplyLost
        ):
            yield group
            group = []
        group.append(record)
    if group:
        yield group


class Rerun:
    """Takes a stream's events, call by call. `swap` gives the rules and settings that stand in for recorded ones.

    With `own_past`, later calls see the decisions that were made here. Otherwise they see the recorded ones, so that
    one difference does not cause others.
    """

    def __init__(
        self, stream: Stream, read_blob: codec.BlobReader, swap: Swap | None = None, *, own_past: bool = False
    ) -> None:
        self.session, self.host = Session(), HOSTS.get(stream.host)
        self.loaded: RulesLoaded | None = None
        self._project, self._read_blob, self._swap, self._own_past = stream.project, read_blob, swap, own_past
        self._profiles: dict[str, ProjectProfiled] = {}
        self._scene: Scene | None = None

    def assume(self, loaded: RulesLoaded) -> None:
        """Puts rules in force for a stream that recorded none."""
        self.loaded, self._scene = structs.replace(loaded, project=self._project), None

    @property
    def scene(self) -> Scene:
        """Built when it is needed, so that passing over calls compiles no rules."""
        if self._scene is None:
            project, index, settings = self._project, RuleIndex(RuleSet()), Settings()
            if fact := self.loaded:
                name = fact.blobs.get("rules") or codec.digest_of(fact.rules)
                index = index_for(name, lambda: codec.unpack(fact, self._read_blob).rules)
                project, settings = fact.project, fact.settings
                if self._swap:
                    index, settings = self._swap(index, settings)
            self._profiles = {name: codec.unpack(one, self._read_blob) for name, one in self._profiles.items()}
            self._scene = Scene(project, index, settings, {name: one.profile for name, one in self._profiles.items()})
        return self._scene

    def _fold(self, record: Record) -> None:
        evolve(self.session, record)
        if isinstance(event := record.event, RulesLoaded):
            self.loaded, self._scene = event, None
        elif isinstance(event, ProjectProfiled):
            self._profiles[event.package], self._scene = event, None

    def skip(self, group: list[Record]) -> None:
        """Takes a call as it was recorded, without deciding it again."""
        for record in group:
            self._fold(record)

    def inquire(self, call: Call, observed: Sequence[Fact] = (), abandoned: Iterable[str] = ()) -> Inquiry:
        time_budget = TimeBudget(time.thread_time, abandoned, SLACK)
        script = read_command(call, self.scene.settings.user_home, time_budget)
        return Inquiry(call, self.host.name if self.host else "", self.scene, script, observed, time_budget)

    def step(self, group: list[Record]) -> Step | None:
        """`group` is from by_call. None if it is no call."""
        first = group[0]
        if not isinstance(first.event, Call):
            self.skip(group)
            return None
        observed, recorded, made = [], [], []
        for record in group:
            if isinstance(event := record.event, Decision):
                made.append(decision := codec.unpack(event, self._read_blob))
                recorded.append(record if decision is event else structs.replace(record, event=decision))
                continue
            self._fold(record)
            if isinstance(event, Fact) and not isinstance(event, RulesLoaded | ProjectProfiled):
                observed.append(codec.unpack(event, self._read_blob))
        call = codec.unpack(first.event, self._read_blob)
        inquiry, matches, replayed, session = None, Matches(), made, self.session
        if self.host and not (call.spooled or call.fault):
            inquiry = self.inquire(call, observed, (d.pattern for d in made if isinstance(d, MatchAbandoned)))
            matches = match_for(self.host, inquiry)
            session = session if self._own_past else _scratch(session, call.agent_id)
            replayed = decide(session, first.index, inquiry, matches, self.host)
        if session is not self.session or inquiry is None:
            self.skip(recorded)
        self._thin_claims(call.agent_id, replayed)
        engine = self.loaded.engine if self.loaded else ENGINE_VERSION
        return Step(structs.replace(first, event=call), recorded, replayed, inquiry, matches, engine)

    def _thin_claims(self, agent_id: str | None, decisions: Iterable[Decision]) -> None:
        """Without dedup a rule is claimed without end. No decider then looks at more than the latest claims."""
        for decision in decisions:
            if isinstance(decision, SkillClaimed) and not self.scene.settings.dedup:
                del self.session.context(agent_id).claims.get(decision.skill, [])[: -limits.RECENT_CALLS]


def _scratch(session: Session, agent_id: str | None) -> Session:
    """A copy of as much of a session as one call's decisions can change."""
    old = session.context(agent_id)
    changing = {name: dict(getattr(old, name)) for name in ("told", "edits", "stopped_by", "reported")}
    claims = {skill: claims[:] for skill, claims in old.claims.items()}
    context = structs.replace(old, claims=claims, **changing)
    launches = deque((structs.replace(one, skills=one.skills[:]) for one in session.launches), limits.RECENT_CALLS)
    return structs.replace(session, contexts={agent_id: context}, launches=launches)


def rerun(store: Store, stream: Stream) -> Iterator[Step]:
    """Each call of a session, decided again against its recorded past."""
    return filter(None, map(Rerun(stream, store.blob).step, by_call(records(store, stream))))
