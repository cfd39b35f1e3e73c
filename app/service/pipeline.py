"""One call, from its payload to its reply. The service, the fallback and the testing kit all run this."""

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial

from msgspec import Struct, structs, to_builtins

from hookledger.engine.context import MatchContext
from hookledger.engine.match import Matches
from hookledger.engine.matching.candidates import Candidate
from hookledger.events import codec, limits
from hookledger.events.base import Event
from hookledger.events.calls import Call, HookRejected, ToolCall, ToolRequested
from hookledger.events.decisions import Decision, FindingsReported, SkillClaimed, StopHeld, ToolGuarded
from hookledger.events.facts import Fact, RecalledText
from hookledger.events.redaction.calls import redact_call
from hookledger.events.redaction.memory import SessionMemory
from hookledger.handlers.decide import decide, match_for
from hookledger.handlers.guarding import decide_guards
from hookledger.handlers.hosts import host_named
from hookledger.handlers.hosts.host import Host, Reply
from hookledger.handlers.reading import read_call
from hookledger.handlers.recalling import kinds_wanted
from hookledger.handlers.reply import compose
from hookledger.ledger.recalled import Recollection, keep_recalled, recalled_texts
from hookledger.ledger.sqlite import now
from hookledger.projections.audit import injection_line
from hookledger.service.faults import judge_after_fault, last_reply
from hookledger.service.log import Log, append_line
from hookledger.service.marks import fingerprint_of, marked_again, pairing_of
from hookledger.service.open_session import OpenSession
from hookledger.service.recorder import UNAVAILABLE, Key, Recorder
from hookledger.sources.config import Config, expand
from hookledger.sources.home import Home
from hookledger.sources.known_guards import KnownGuards
from hookledger.sources.observer import Observer, root_for
from hookledger.sources.project_config import Project
from hookledger.sources.token_counts import TokenCounts
from hookledger.sources.transcript_tail import complete_from_transcript

_SENT = (SkillClaimed, FindingsReported, ToolGuarded, StopHeld)  # Decisions that hold only if the reply arrives.


class Request(Struct, frozen=True):
    """One run of the hook. `host` is the one that the entry was installed for; `env` and `cwd` are the caller's."""

    host: str
    call_id: str
    payload: bytes
    env: Mapping[str, str]
    cwd: str = ""


class Answer(Struct, frozen=True):
    """What came of a request."""

    output: bytes = b""  # For the hook's stdout.
    reply: Reply = Reply()
    decisions: Sequence[Event] = ()
    config: Config = Config()
    # To be called if the output does not reach the host, with the verdict that the host got instead, if any.
    on_lost: Callable[..., None] | None = None


class Incoming(Struct, frozen=True):
    """A call that has been parsed and redacted."""

    host: Host
    key: Key
    call: Call
    payload: bytes  # These three are as they came.
    session_id: str
    raw: Call
    found: Sequence[Fact]  # In the host's transcript.
    project: Project
    log: Log
    started: float  # By `time.monotonic`.


class Matched(Struct, frozen=True):
    """A call with what it matched. Without `whole`, only the guards are decided, and no fact is recorded."""

    host: Host
    key: Key
    call: Call
    guards: Sequence[Candidate]
    log: Log
    config: Config = Config()
    project: str = ""
    whole: tuple[MatchContext, Matches] | None = None
    counts: Sequence[Fact] = ()  # Of tokens.
    started: float | None = None
    recalled: Sequence[Recollection] = ()


def _redact(raw: Call, host: Host, request: Request, project: Project) -> Call:
    """Returns a call as it may be stored, with the marks by which retries, twins and a tool's two sides are known."""
    call = redact_call(raw, project.redactor)
    if isinstance(call, ToolCall) and not call.tool_use_id:
        call = structs.replace(call, pairing=pairing_of(call))
    installed_for = host_named(request.host)
    via = "" if host is installed_for and host.wiring.files else installed_for.name
    if any(name.endswith("_PLUGIN_ROOT") for name in request.env):  # A plugin's entry runs beside the same in settings.
        via = via or "plugin"
    return structs.replace(call, call_id=request.call_id, fingerprint=fingerprint_of(call, host), via=via)


def _new_facts(context: MatchContext, session: OpenSession) -> Iterator[Fact]:
    """Yields the facts of a call that its session's stream does not have yet."""
    facts, state = context.facts, session.state
    if state.rules_digest != facts.loaded.digest:
        yield facts.loaded
    yield from (fact for fact in facts.profiles if state.profile_digests.get(fact.package) != fact.digest)
    if context.branch and context.branch != state.branch:
        yield context.branch
    if facts.index.for_devices:
        for signal in session.ledger.signals(facts.project, now() - limits.INCIDENT_MICROSECONDS):
            known = state.incidents.get((signal.device, signal.moment))
            if not (known and known.incident == signal.incident):
                yield signal
    yield from context.observed


class Pipeline:
    """Handles calls, on several threads at once. With `watching`, the system tells it of edits to rules."""

    def __init__(self, home: Home, *, watching: bool = False) -> None:
        self.home, self.recorder = home, Recorder(home)
        self.observer = Observer(home, watching=watching, known=KnownGuards(home))
        self._salt = os.urandom(16).hex()
        self._memory_of = lru_cache(limits.REMEMBERED_SESSIONS)(lambda _session_id: SessionMemory())
        self._tokens = TokenCounts()

    def close(self) -> None:
        self.recorder.close()
        self.observer.cache.close()

    def handle(self, request: Request, match: Callable[[Incoming], Matched | None] | None = None) -> Answer:
        """Answers one call. It never raises: this is the hook's outermost boundary, and it logs what it catches.

        `match` takes the place of that step, and returns None if the call has been answered in another way.
        """
        try:
            return self._handle(request, match or self.match)
        except Exception as error:  # noqa: BLE001
            fault, log = error, Log(self.home)
            log.fault("call failed", error)
        try:
            host, session_id, call, guards = judge_after_fault(
                self.observer, host_named(request.host), request.payload, request.env, request.cwd, fault
            )
            call = structs.replace(call, call_id=request.call_id)
            return self.answer(Matched(host, (host.name, session_id), call, guards, log))
        except Exception as error:  # noqa: BLE001
            log.fault("no reply", error)
            return Answer(last_reply(self.home, request.host, request.payload, request.env, request.cwd))

    def _handle(self, request: Request, match: Callable[[Incoming], Matched | None]) -> Answer:
        """Parses and redacts; observes and matches; decides, appends and renders."""
        started = time.monotonic()
        host, session_id, raw = read_call(host_named(request.host), request.payload, request.cwd)
        project = self.observer.project(root_for(raw.cwd or request.cwd, host, request.env, request.cwd), request.env)
        if project.excluded:
            return Answer(config=project.config)
        log = Log(self.home, project.config.log_level, project.redactor)
        key = host.name, project.redactor.text(session_id[: limits.PATH])[: limits.NAME]
        raw, found = complete_from_transcript(raw, host)
        project = structs.replace(project, redactor=project.redactor.for_session(self._memory_of(key[1])))
        call = _redact(raw, host, request, project)
        incoming = Incoming(host, key, call, request.payload, session_id, raw, found, project, log, started)
        if not (matched := match(incoming)):
            return Answer(config=project.config)
        answer = self.answer(matched)
        _write_logs(matched.call, key[1], answer.decisions, project, log, time.monotonic() - started)
        return answer

    def match(self, incoming: Incoming) -> Matched:
        """Observes and matches a call. This may be slow, and holds no lock."""
        host, key, call, project, log = incoming.host, incoming.key, incoming.call, incoming.project, incoming.log
        try:
            find_request, scopes = partial(self.recorder.find_request, key), self.recorder.obligation_scopes(key)
            context = self.observer.observe(call, host, project, incoming.found, incoming.raw, find_request, scopes)
            matches = match_for(host, context)
        except Exception as error:  # noqa: BLE001
            log.fault("matching failed", error)  # The guards that cover the tool then ask.
            context = self.observer.observe_after_fault(call, host, project, error)
            matches = match_for(host, context)
        call = context.call = marked_again(context.call, call, self._salt)
        counts = self._tokens.observe(call, host.name, incoming.session_id, incoming.payload, project.redactor)
        name, whole = context.facts.project, (context, matches)
        recalled = self._recall(incoming, context, kinds_wanted(matches, context, host))
        context.observed = [*context.observed, *(one.fact for one in recalled)]
        started = incoming.started
        return Matched(host, key, call, matches.guards, log, project.config, name, whole, counts, started, recalled)

    def _recall(self, incoming: Incoming, context: MatchContext, kinds: Sequence[str]) -> list[Recollection]:
        """Reads from the ledger what the rules that matched ask to have recalled. A fault costs only those rules."""
        if not kinds:
            return []
        from hookledger.sources.memory.recall import recall  # Most calls have no use for the stemmer.

        try:
            return recall(self.home, incoming.key, incoming.project, context, kinds)
        except Exception as error:  # noqa: BLE001
            incoming.log.fault("nothing recalled", error, expected=isinstance(error, UNAVAILABLE))
            return []

    def answer(self, matched: Matched) -> Answer:
        """Decides a call, appends or spools it, and renders the reply."""
        host, call = matched.host, matched.call
        recalled: Mapping[str, RecalledText] = {}
        try:
            decisions, is_own, recalled = self._record(matched)
        except Exception as error:  # noqa: BLE001
            decisions, is_own = _decide_without_state(matched), True  # Whatever went wrong, a deny still denies.
            spooled = self.recorder.spool_call(matched.key, matched.project, call, decisions)
            matched.log.fault(
                "call spooled" if spooled else "call lost", error, expected=isinstance(error, UNAVAILABLE)
            )
        rules = matched.whole[0].index.rules if matched.whole else {one.rule.name: one.rule for one in matched.guards}
        reply = compose(decisions, rules, host, recalled)
        envelope = host.render(call, reply)
        has_sent = any(isinstance(decision, _SENT) for decision in decisions)
        on_lost = None
        if is_own and (has_sent or isinstance(call, ToolRequested | HookRejected)):
            on_lost = partial(self._record_lost_reply, matched, has_sent)
        return Answer(b"" if envelope is None else codec.encode(envelope), reply, decisions, matched.config, on_lost)

    def _record(self, matched: Matched) -> tuple[Sequence[Decision], bool, Mapping[str, RecalledText]]:
        """Decides and appends a call in one transaction.

        Also returns whether the record is its own, not a twin's, and the recalled texts that its claims name.
        """
        with self.recorder.open(matched.key, matched.project, matched.config.durable, matched.started) as session:
            if earlier := session.earlier_answer(matched.call):
                return earlier[1], earlier[0] is not None, recalled_texts(session.ledger, earlier[1])
            if matched.whole:
                context, matches = matched.whole
                keep_recalled(session.ledger, matched.recalled)
                session.append(matched.call, *_new_facts(context, session), *matched.counts)
                decisions = decide(session.state, session.index, context, matches, matched.host)
            else:
                session.append(matched.call)
                decisions = _decide_without_state(matched)
            session.append(*decisions)
            recalled = recalled_texts(session.ledger, decisions)
        return decisions, True, recalled

    def _record_lost_reply(self, matched: Matched, has_sent: bool, told: str = "") -> None:
        """Records that a reply did not arrive, unless neither it nor what the host was `told` instead said anything."""
        key, project, durable = matched.key, matched.project, matched.config.durable
        if (has_sent or told) and not self.recorder.record_lost_reply(key, project, matched.call, told, durable):
            matched.log.fault("claims not released", OSError("neither ledger nor spool can be written"), expected=True)


def _decide_without_state(matched: Matched) -> list[Decision]:
    """Decides only a call's guards, and as if its session had no past."""
    guards = decide_guards(matched.guards, None, matched.host)
    return [structs.replace(guard, agent_id=matched.call.agent_id) for guard in guards]


def _write_logs(
    call: Call, session_id: str, decisions: Sequence[Event], project: Project, log: Log, seconds: float
) -> None:
    """Writes a call to the service's log and to the `audit_log_file`, as far as the config asks for them."""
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
