"""Finds the guards for a call whose payload, config, redaction or rules raised an error.

Any of the usual steps may be the broken one, so each has something cruder behind it. The caller has logged the error.
"""

import os
import re
from collections.abc import Mapping
from contextlib import suppress

from msgspec import structs

from hookledger.engine.matching.candidates import Candidate
from hookledger.events.calls import Call, HookRejected
from hookledger.events.decisions import Trigger
from hookledger.events.lazy_patterns import lazy_pattern
from hookledger.events.redaction.redactor import storable
from hookledger.events.rules import Rule
from hookledger.handlers.decide import match_for
from hookledger.handlers.hosts.host import Host
from hookledger.handlers.reading import NO_SESSION, salvage_rejected
from hookledger.service import unjudged
from hookledger.service.system_guards import system_only
from hookledger.sources.home import Home
from hookledger.sources.observer import Observer, root_for

_PLAIN_NAME = lazy_pattern(r"[\w.:@-]{1,128}", re.ASCII)


def _plain(name: str | None) -> str:
    """Returns an id or an event's name if it is plain enough to be stored without redaction, and otherwise nothing."""
    return name if name and _PLAIN_NAME.fullmatch(name) else ""


def _covering_guards(observer: Observer, host: Host, call: Call, env: Mapping[str, str], cwd: str) -> list[Candidate]:
    """Matches the guards that cover a call's kind of tool, in the usual way."""
    project = observer.project(root_for(call.cwd or cwd, host, env, cwd), env)
    if project.excluded:
        project = system_only(observer, project)
    return match_for(host, observer.observe_after_fault(call, host, project, RuntimeError())).guards


def _any_guard(home: str, payload: bytes, env: Mapping[str, str], cwd: str, fault: Exception) -> list[Candidate]:
    """Makes a guard that asks out of the first file that seems to hold one, if there is such a file."""
    if not (path := storable(unjudged.find_guard(payload, home, cwd, dict(env))).decode()):
        return []
    rule = Rule(os.path.basename(path).partition(".")[0], path, action="ask")
    return [Candidate(rule, Trigger("unchecked", target=f"hookledger failed with {type(fault).__name__}"), 0)]


def judge_after_fault(
    observer: Observer, host: Host, payload: bytes, env: Mapping[str, str], cwd: str, fault: Exception
) -> tuple[Host, str, Call, list[Candidate]]:
    """Returns a payload's host and session, a call that holds nothing to redact, and the guards that ask about it."""
    session_id, hook = unjudged.field(payload, "session_id"), unjudged.field(payload, "hook_event_name")
    rejected = HookRejected(reason="unreadable", detail="hookledger failed", size=len(payload), hook=hook)
    call: Call = rejected
    guards, installed_for = None, host
    with suppress(Exception):
        host, session_id, call = salvage_rejected(installed_for, payload, rejected)
        guards = _covering_guards(observer, host, call, env, cwd)
    if guards is None:
        is_request = unjudged.stand_in_reply(installed_for.name, payload)[0]
        guards = _any_guard(str(observer.home.folder), payload, env, cwd, fault) if is_request else []
    names = {"hook": _plain(call.hook), "agent_id": _plain(call.agent_id) or None, "agent_type": "", "cwd": ""}
    return host, _plain(session_id) or NO_SESSION, structs.replace(call, fault=type(fault).__name__, **names), guards


def last_reply(home: Home, host: str, payload: bytes, env: Mapping[str, str], cwd: str) -> bytes:
    """Returns what the client would say at its deadline, for a call to which no reply could be written."""
    output = unjudged.stand_in_reply(host, payload)[1]
    with suppress(Exception):
        if output and not unjudged.find_guard(payload, str(home.folder), cwd, dict(env)):
            return b""
    return output
