"""The end of a call: its decisions are made and stored together, and then rendered as the host's reply."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from msgspec import Struct, structs

from hookledger.engine.context import MatchContext
from hookledger.engine.match import Matches
from hookledger.events import codec, limits
from hookledger.events.base import Event
from hookledger.events.calls import Call, HookRejected, ToolRequested
from hookledger.events.decisions import Decision, FindingsReported, SkillClaimed, StopHeld, ToolGuarded
from hookledger.events.facts import Fact, RecalledText
from hookledger.handlers.decide import decide
from hookledger.handlers.guarding import decide_guards
from hookledger.handlers.hosts.host import Host, Reply
from hookledger.handlers.reply import compose
from hookledger.ledger.recalled import Recollection, keep_recalled, recalled_texts
from hookledger.ledger.sqlite import now
from hookledger.service.log import Log
from hookledger.service.open_session import OpenSession
from hookledger.service.recorder import UNAVAILABLE, Key, Recorder
from hookledger.sources.config import Config

_SENT = (SkillClaimed, FindingsReported, ToolGuarded, StopHeld)  # Decisions that hold only if the reply arrives.


class Answer(Struct, frozen=True):
    """What came of a request."""

    output: bytes = b""  # For the hook's stdout.
    reply: Reply = Reply()
    decisions: Sequence[Event] = ()
    config: Config = Config()
    # To be called if the output does not reach the host, with the verdict that the host got instead, if any.
    on_lost: Callable[..., None] | None = None


class Matched(Struct, frozen=True):
    """A call with what it matched. Without a `context`, only its guards are decided, and no fact is recorded."""

    host: Host
    key: Key
    call: Call
    matches: Matches
    log: Log
    context: MatchContext | None = None
    config: Config = Config()
    project: str = ""
    counts: Sequence[Fact] = ()  # Of tokens.
    recalled: Sequence[Recollection] = ()
    started: float | None = None  # By `time.monotonic`.


class Decided(Struct, frozen=True):
    """A call's decisions, with the recalled texts that they name."""

    decisions: Sequence[Decision]
    recalled: Mapping[str, RecalledText] = {}
    is_twin: bool = False  # The call also came through another entry, and is recorded as that one's.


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
            known = state.incidents.get((signal.device, signal.topic))
            if not (known and known.incident == signal.incident):
                yield signal
    yield from context.observed


def decide_without_state(matched: Matched) -> list[Decision]:
    """Decides only a call's guards, and as if its session had no past."""
    guards = decide_guards(matched.matches.guards, None, matched.host)
    return [structs.replace(guard, agent_id=matched.call.agent_id) for guard in guards]


def _decide_in(session: OpenSession, matched: Matched) -> Decided:
    """Appends a call, its facts and its decisions to its session. One that is there already is not decided again."""
    if earlier := session.earlier_answer(matched.call):
        index, decisions = earlier
        return Decided(decisions, recalled_texts(session.ledger, decisions), is_twin=index is None)
    session.append(matched.call)
    if context := matched.context:
        keep_recalled(session.ledger, matched.recalled)
        session.append(*_new_facts(context, session), *matched.counts)
        decisions = decide(session.state, session.index, context, matched.matches, matched.host)
    else:
        decisions = decide_without_state(matched)
    session.append(*decisions)
    return Decided(decisions, recalled_texts(session.ledger, decisions))


def decide_and_append(recorder: Recorder, matched: Matched) -> Decided:
    """Decides a call and stores it, in one transaction. If that fails, the call is spooled, and a deny still denies."""
    try:
        with recorder.open(matched.key, matched.project, matched.config.durable, matched.started) as session:
            return _decide_in(session, matched)
    except Exception as error:  # noqa: BLE001
        decisions = decide_without_state(matched)
        spooled = recorder.spool_call(matched.key, matched.project, matched.call, decisions)
        matched.log.fault("call spooled" if spooled else "call lost", error, expected=isinstance(error, UNAVAILABLE))
        return Decided(decisions)


def _record_lost_reply(recorder: Recorder, matched: Matched, has_sent: bool, told: str = "") -> None:
    """Records that a reply did not arrive, unless neither it nor what the host was `told` instead said anything."""
    key, project, durable = matched.key, matched.project, matched.config.durable
    if (has_sent or told) and not recorder.record_lost_reply(key, project, matched.call, told, durable):
        matched.log.fault("claims not released", OSError("neither ledger nor spool can be written"), expected=True)


def render(recorder: Recorder, matched: Matched, decided: Decided) -> Answer:
    """Words a call's decisions as its host's reply. The answer can tell `recorder` if it is lost."""
    host, call, decisions = matched.host, matched.call, decided.decisions
    if matched.context:
        rules = matched.context.index.rules
    else:
        rules = {guard.rule.name: guard.rule for guard in matched.matches.guards}
    reply = compose(decisions, rules, host, decided.recalled)
    envelope = host.render(call, reply)
    has_sent = any(isinstance(decision, _SENT) for decision in decisions)
    on_lost = None
    if not decided.is_twin and (has_sent or isinstance(call, ToolRequested | HookRejected)):
        on_lost = partial(_record_lost_reply, recorder, matched, has_sent)
    return Answer(b"" if envelope is None else codec.encode(envelope), reply, decisions, matched.config, on_lost)
