"""Matches the system's guards by themselves, where a user's settings could hide a call from them.

`redact` can take the very word that a guard looks for, and `allowed_roots` and `project_facts` change what its
conditions mean. This match reads no config, and stores nothing.
"""

import os
from collections.abc import Sequence

from hookledger.engine.matching.candidates import Candidate
from hookledger.events import codec
from hookledger.events.calls import Call, ToolRequested
from hookledger.events.redaction.calls import redact_call
from hookledger.handlers.decide import match_for
from hookledger.handlers.guarding import decide_guards
from hookledger.handlers.hosts.host import Host
from hookledger.handlers.reply import compose
from hookledger.service.answering import Answer
from hookledger.sources.config import Config
from hookledger.sources.observer import Observer
from hookledger.sources.project_config import Project
from hookledger.sources.system_folder import STAND_IN, SYSTEM_ONLY, system_folder


def has_system_rules(project: Project) -> bool:
    """Whether the machine has a system folder."""
    return os.path.exists(system_folder(dict(project.variables)))


def system_only(observer: Observer, project: Project) -> Project:
    """Returns a project as it is with the default settings, and with no rules but the system's."""
    kept = {name: value for name, value in project.variables if name in ("HOME", "PATH", STAND_IN)}
    return observer.project(project.root, kept | {SYSTEM_ONLY: "1"})


def system_answer(observer: Observer, host: Host, raw: Call, project: Project, usual: Sequence[Candidate]) -> Answer:
    """Answers a call by the system's guards alone. It says nothing if the `usual` match has surely found them all."""
    silence = Answer(config=project.config)
    if not (isinstance(raw, ToolRequested) and has_system_rules(project)):
        return silence
    if SYSTEM_ONLY in dict(project.variables):
        return silence
    is_in_doubt = any(guard.trigger.kind == "unchecked" for guard in usual)  # Others' patterns may have used the time.
    if project.config == Config() and not is_in_doubt:
        return silence
    plain = system_only(observer, project)
    context = observer.observe(redact_call(raw, plain.redactor), host, plain, raw)
    guards = [guard for guard in match_for(host, context).guards if guard.rule.system and not guard.rule.once]
    reply = compose(decide_guards(guards, None, host), context.index.rules, host, {})
    if not reply.verdict:
        return silence
    return Answer(codec.encode(host.render(raw, reply)), reply, config=project.config)


def stricter_answer(usual: Answer, system: Answer) -> Answer:
    """Returns the system's answer if it is the stricter, and then records that the host was told that instead."""
    verdict = system.reply.verdict
    if not verdict or usual.reply.verdict in (verdict, "deny"):
        return usual
    if usual.on_lost:
        usual.on_lost(verdict)
    return system
