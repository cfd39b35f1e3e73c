"""One call, from its payload to its reply. The service, the fallback and the testing kit all run this."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial

from msgspec import Struct, structs, to_builtins

from hookledger.engine.context import MatchContext
from hookledger.engine.match import Matches
from hookledger.events import codec, limits
from hookledger.events.base import Event
from hookledger.events.calls import Call
from hookledger.events.decisions import SkillClaimed
from hookledger.events.redaction.calls import redact_call
from hookledger.events.redaction.memory import SessionMemory
from hookledger.handlers.decide import match_for
from hookledger.handlers.hosts import host_named
from hookledger.handlers.reading import read_call
from hookledger.handlers.recalling import kinds_wanted
from hookledger.ledger.recalled import Recollection
from hookledger.ledger.sqlite import now
from hookledger.projections.audit import injection_line
from hookledger.service.answering import Answer, Matched, decide_and_append, render
from hookledger.service.faults import judge_after_fault, last_reply
from hookledger.service.fingerprints import with_fingerprint, with_salted_fingerprint
from hookledger.service.log import Log, append_line
from hookledger.service.recorder import UNAVAILABLE, Key, MemoryRecorder, Recorder
from hookledger.service.system_guards import has_system_rules, stricter_answer, system_answer, system_only
from hookledger.sources.config import expand
from hookledger.sources.home import Home
from hookledger.sources.known_guards import KnownGuards
from hookledger.sources.observer import Observer, SessionPast, root_for
from hookledger.sources.parse_cache import ParseCache
from hookledger.sources.project_config import Project
from hookledger.sources.token_counts import TokenCounts
from hookledger.sources.transcript_tail import complete_from_transcript

__all__ = ["Answer", "Pipeline", "Request"]

# Sees a call once it is matched. It returns what is to be decided, or None if the call is answered in another way.
# slow_rules.py uses it to let only one of two runs answer.
Intercept = Callable[[Matched], Matched | None]


class Request(Struct, frozen=True):
    """One run of the hook. `host` is the one that the entry was installed for; `env` and `cwd` are the caller's."""

    host: str
    call_id: str
    payload: bytes
    env: Mapping[str, str]
    cwd: str = ""


class Pipeline:
    """Handles calls, on several threads at once. With `watching`, the system tells it of edits to rules."""

    def __init__(self, home: Home, *, watching: bool = False, parses: ParseCache | None = None) -> None:
        self.home, self.recorder = home, Recorder(home)
        self._unrecorded = MemoryRecorder(home)  # For the system's rules, where the user has switched recording off.
        self.observer = Observer(home, watching=watching, known=KnownGuards(home), parses=parses)
        self._salt = os.urandom(16).hex()
        self._memory_of = lru_cache(limits.REMEMBERED_SESSIONS)(lambda _session_id: SessionMemory())
        self._tokens = TokenCounts()

    def close(self) -> None:
        self.recorder.close()
        self._unrecorded.close()
        self.observer.cache.close()

    def handle(self, request: Request, intercept: Intercept | None = None) -> Answer:
        """Answers one call. It never raises: this is the hook's outermost boundary, and it logs what it catches."""
        log = Log(self.home)
        try:
            return self.run(request, intercept)
        except Exception as error:  # noqa: BLE001
            fault = error
            log.fault("call failed", error)
        try:
            return self._answer_after_fault(request, fault, log)
        except Exception as error:  # noqa: BLE001
            log.fault("no reply", error)
            return Answer(last_reply(self.home, request.host, request.payload, request.env, request.cwd))

    def run(self, request: Request, intercept: Intercept | None = None) -> Answer:
        """Takes one call through every step: parse, redact, observe, match, decide, append, render."""
        started = time.monotonic()
        host, session_id, raw = read_call(host_named(request.host), request.payload, request.cwd)
        project = self.observer.project(root_for(raw.cwd or request.cwd, host, request.env, request.cwd), request.env)
        config, recorder = project.config, self.recorder
        if project.excluded:
            if not has_system_rules(project):
                return Answer(config=config)
            project, recorder = system_only(self.observer, project), self._unrecorded
        raw, from_transcript = complete_from_transcript(raw, host)

        log = Log(self.home, project.config.log_level, project.redactor)
        key = host.name, project.redactor.text(session_id[: limits.PATH])[: limits.NAME]
        project = structs.replace(project, redactor=project.redactor.for_session(self._memory_of(key[1])))
        call = with_fingerprint(redact_call(raw, project.redactor), host, request.call_id, request.host, request.env)
        call = recorder.with_agent(key, call)

        try:  # These two steps may be slow, and hold no lock.
            past = SessionPast(partial(recorder.find_request, key), recorder.obligation_scopes(key))
            context = self.observer.observe(call, host, project, raw, past, from_transcript)
            matches = match_for(host, context)
        except Exception as error:  # noqa: BLE001
            log.fault("matching failed", error)  # The guards that cover the tool then ask.
            context = self.observer.observe_after_fault(call, host, project, error)
            matches = match_for(host, context)
        call = context.call = with_salted_fingerprint(context.call, call, self._salt)
        counts = self._tokens.observe(call, host.name, session_id, request.payload, project.redactor)
        recalled = self._recall(key, project, context, kinds_wanted(matches, context, host), log)
        context.observed = [*context.observed, *(one.fact for one in recalled)]
        found = Matched(
            host, key, call, matches, log, context, config, context.facts.project, counts, recalled, started
        )
        system = Answer() if call.fault else system_answer(self.observer, host, raw, project, matches.guards)
        if not (matched := intercept(found) if intercept else found):
            return Answer(config=config)

        decided = decide_and_append(recorder, matched)
        _write_logs(matched.call, key[1], decided.decisions, project, log, time.monotonic() - started)
        return stricter_answer(render(recorder, matched, decided), system)

    def _recall(
        self, key: Key, project: Project, context: MatchContext, kinds: Sequence[str], log: Log
    ) -> list[Recollection]:
        """Reads from the ledger what the rules that matched ask to have recalled. A fault costs only those rules."""
        if not kinds:
            return []
        from hookledger.sources.memory.recall import recall  # Most calls have no use for the stemmer.

        try:
            return recall(self.home, key, project, context, kinds)
        except Exception as error:  # noqa: BLE001
            log.fault("nothing recalled", error, expected=isinstance(error, UNAVAILABLE))
            return []

    def _answer_after_fault(self, request: Request, fault: Exception, log: Log) -> Answer:
        """Records a call that could not be taken through the steps, and has the guards that cover its tool ask."""
        host, session_id, call, guards = judge_after_fault(
            self.observer, host_named(request.host), request.payload, request.env, request.cwd, fault
        )
        call = structs.replace(call, call_id=request.call_id)
        matched = Matched(host, (host.name, session_id), call, Matches(guards=list(guards)), log)
        return render(self.recorder, matched, decide_and_append(self.recorder, matched))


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
