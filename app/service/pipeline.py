"""One call, from its payload to its reply. The service, the fallback and the testing kit all run this."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from msgspec import Struct, structs, to_builtins

from hookledger.engine.scene import Matches
from hookledger.engine.time_budget import TimeBudget
from hookledger.events import codec, limits
from hookledger.events.base import Event
from hookledger.events.calls import Call, ToolCall
from hookledger.events.decisions import Decision, ReplyLost, SkillClaimed, ViolationFound
from hookledger.events.facts import Fact
from hookledger.events.redaction.calls import keep
from hookledger.handlers.decide import decide, match_for
from hookledger.handlers.guarding import decide_guards
from hookledger.handlers.hosts import host_named
from hookledger.handlers.hosts.host import Host, Reply
from hookledger.handlers.reading import read_call
from hookledger.handlers.reply import compose
from hookledger.ledger.sqlite import Ledger, now
from hookledger.projections.audit import injection_line
from hookledger.projections.session import Session
from hookledger.service.log import Log, append_line
from hookledger.service.recorder import UNAVAILABLE, Entry, Recorder
from hookledger.sources.config import Config, expand
from hookledger.sources.home import Home
from hookledger.sources.observer import Observation, Observer, root_for
from hookledger.sources.setup import Project

_IDENTITY = ("agent_id", "tool_use_id", "files", "command", "prompt", "written", "replaced", "source", "reason")


class Request(Struct, frozen=True):
    """`host` is the one that the entry was installed for. `env` and `cwd` are the calling host's."""

    host: str
    call_id: str
    payload: bytes
    env: Mapping[str, str]
    cwd: str = ""


class Answer(Struct, frozen=True):
    output: bytes = b""  # For the hook's stdout.
    reply: Reply = Reply()
    decisions: Sequence[Event] = ()
    config: Config = Config()
    on_lost: Callable[[], None] | None = None  # Releases the claims, should the output not reach the host.


def _fingerprint(call: Call, host: Host) -> str:
    """What two payloads for one call share, even in two hosts' shapes.

    Where one entry can run twice, a dot and a digest of the remaining fields follow, which tell a twin from a repeat.
    """
    identity = [getattr(call, name, None) for name in _IDENTITY]
    named = isinstance(call, ToolCall) and call.kind != "other"
    shared = codec.digest_of((call.type, identity, named or (call.hook, getattr(call, "input", None))))[:12]
    return f"{shared}.{codec.digest_of(call.extra)[:6]}" if host.runs_twice else shared


def _changed_facts(seen: Observation, session: Session, ledger: Ledger) -> list[Fact]:
    loaded = seen.around.loaded
    facts: list[Fact] = [] if session.rules_digest == loaded.digest else [loaded]
    facts += [fact for fact in seen.around.profiles if session.profile_digests.get(fact.package) != fact.digest]
    if seen.inquiry.index.for_devices:
        for signal in ledger.signals(loaded.project, now() - limits.INCIDENT_MICROSECONDS):
            known = session.incidents.get((signal.device, signal.moment))
            facts += [] if known and known.incident == signal.incident else [signal]
    return [*facts, *seen.inquiry.observed]


class Pipeline:
    """Safe for several threads. With `watching`, rule edits are noticed without a stat for each file."""

    def __init__(self, home: Home, *, watching: bool = False) -> None:
        self.home, self.observer, self.recorder = home, Observer(home, watching=watching), Recorder(home)

    def close(self) -> None:
        self.recorder.close()
        self.observer.cache.close()

    def handle(self, request: Request) -> Answer:
        """Never raises: this is the hook's outermost boundary, and it records what it catches."""
        try:
            return self._handle(request)
        except Exception as error:  # noqa: BLE001
            Log(self.home).fault("call failed", error)
            return Answer()

    def _handle(self, request: Request) -> Answer:
        started, installed_for = time.perf_counter(), host_named(request.host)
        host, session_id, raw = read_call(installed_for, request.payload, request.cwd)
        variables = self.observer.variables(request.env)
        project = self.observer.project(root_for(raw.cwd or request.cwd, host, request.env, request.cwd), variables)
        if project.excluded:
            return Answer(config=project.config)
        log = Log(self.home, project.config.log_level, project.redactor)
        call = keep(raw, project.redactor)
        via = "" if host is installed_for else installed_for.name
        call = structs.replace(call, call_id=request.call_id, fingerprint=_fingerprint(call, host), via=via)
        key = host.name, project.redactor.text(session_id[: limits.PATH])[: limits.NAME]
        try:
            seen = self.observer.observe(call, host, project, variables, TimeBudget(time.thread_time))
            matches = match_for(host, seen.inquiry)
        except Exception as error:  # noqa: BLE001
            log.fault("matching failed", error)  # The call is still recorded, less what might be a secret file's.
            bare = {name: type(getattr(call, name))() for name in call.BULKY}
            call = structs.replace(call, fault=type(error).__name__, **bare)
            self._record(Entry(key, "", call, lambda *_: (), lambda *_: ()), Matches(), host, log)
            return Answer(config=project.config)
        call = seen.inquiry.call
        deciding = partial(decide, inquiry=seen.inquiry, matches=matches, host=host)
        entry = Entry(
            key, seen.around.loaded.project, call, partial(_changed_facts, seen), deciding, project.config.durable
        )
        index, decisions = self._record(entry, matches, host, log)
        reply = compose(decisions, seen.inquiry.index.rules, host)
        envelope = host.render(call, reply)
        self._report(call, key[1], decisions, project, log, time.perf_counter() - started)
        on_lost = None
        if index is not None and any(isinstance(decision, SkillClaimed | ViolationFound) for decision in decisions):
            on_lost = partial(self._lost, entry, ReplyLost(call=index, agent_id=call.agent_id), log)
        return Answer(b"" if envelope is None else codec.encode(envelope), reply, decisions, project.config, on_lost)

    def _record(self, entry: Entry, matches: Matches, host: Host, log: Log) -> tuple[int | None, Sequence[Event]]:
        try:
            return self.recorder.record(entry)
        except Exception as error:  # noqa: BLE001
            guards = decide_guards(matches.guards, None, host)  # Whatever went wrong, a deny still denies.
            decisions: list[Decision] = [structs.replace(guard, agent_id=entry.call.agent_id) for guard in guards]
            outcome = "call spooled" if self.recorder.put_by(entry, decisions) else "call lost"
            log.fault(outcome, error, expected=isinstance(error, UNAVAILABLE))
            return None, decisions

    def _lost(self, entry: Entry, lost: ReplyLost, log: Log) -> None:
        try:
            self.recorder.release(entry.key, lost, entry.durable)
        except UNAVAILABLE as error:
            log.fault("claims not released", error, expected=True)

    def _report(
        self, call: Call, session_id: str, decisions: Sequence[Event], project: Project, log: Log, seconds: float
    ) -> None:
        if log.wants("summary"):
            claimed = [decision.skill for decision in decisions if isinstance(decision, SkillClaimed)]
            log.note("summary", call.type, session_id=session_id, claimed=claimed, ms=round(seconds * 1000, 2))
            log.note("debug", "decided", session_id=session_id, decisions=to_builtins(decisions))
            log.note("trace", "received", session_id=session_id, call=to_builtins(call))
        path = project.config.audit_log_file
        if path and path.lower() != "off" and (line := injection_line(call, decisions, now())):
            try:
                os.makedirs(os.path.dirname(path := expand(path, project.user_home, project.root)), exist_ok=True)
                append_line(path, codec.encode(line))
            except OSError as error:
                log.fault("audit log not written", error, expected=True)
