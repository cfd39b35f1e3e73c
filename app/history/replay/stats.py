"""Rule health over many sessions: from their recorded decisions or, where there are none, by deciding now."""

from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping, Sequence

from msgspec import Struct

from hookledger.engine.index import RuleIndex
from hookledger.engine.rules.describe import trigger_words
from hookledger.events import codec, limits
from hookledger.events.base import Event, Record
from hookledger.events.calls import Call
from hookledger.events.decisions import ReplyLost, SkillClaimed, ToolGuarded
from hookledger.events.facts import Fact, RulesLoaded
from hookledger.events.rules import Rule
from hookledger.handlers.hosts.host import utf8_bytes
from hookledger.handlers.reply import guard_words
from hookledger.history.replay.rerun import Rerun, Swap
from hookledger.ledger.store import TRANSCRIPT, Store, Stream, records
from hookledger.projections import health as projection
from hookledger.projections.call_groups import by_call
from hookledger.projections.health import Health, RuleHealth
from hookledger.projections.report_conduct import Conduct
from hookledger.sources.work import SessionWork


class Stats(Struct, frozen=True):
    """The result of `rules stats`. The four lists name rules, worst first; `waits_for` says when idle ones apply."""

    sessions: int
    calls: int
    imported: int  # Calls from transcripts.
    never_fires: list[str]
    fires_everywhere: list[str]
    costs_most: list[str]
    most_withheld: list[str]
    waits_for: dict[str, str]
    rules: list[RuleHealth]


def _decided(
    store: Store, stream: Stream, run: Rerun, anew: bool
) -> Iterator[tuple[Record, Call | ReplyLost, Sequence[Event]]]:
    """Yields each call of a stream with its facts and decisions: the recorded ones or, with `anew`, those made now.

    A lost reply comes in its place among them, without decisions.
    """
    for group in by_call(records(store, stream)):
        step = run.decide_again(group) if anew else None
        if not anew:
            run.skip(group)
        if isinstance(call := (step.record if step else group[0]).event, Call):
            decisions = [record.event for record in group[1:]]
            if step:
                decisions = [*(one for one in decisions if isinstance(one, Fact)), *step.replayed]
            yield group[0], codec.unpack(call, store.blob, ("prompt",)) if decisions else call, decisions
        elif isinstance(call, ReplyLost):
            yield group[0], call, ()


def _denial_sizes(decisions: Sequence[Event], rules: Mapping[str, Rule]) -> dict[str, int]:
    """Measures the reasons for a call's denials, by rule. One that counts as a delivery has its size already."""
    sizes = {
        one.skill: utf8_bytes(guard_words(one, rules.get(one.skill) or Rule(one.skill, one.source)))
        for one in decisions
        if isinstance(one, ToolGuarded) and one.verdict == "deny"
    }
    for one in decisions if sizes else ():
        if isinstance(one, SkillClaimed):
            sizes.pop(one.skill, None)
    return sizes


def stats(
    store: Store,
    streams: Sequence[Stream],
    current: Callable[[], RulesLoaded],
    swap: Swap | None = None,
    since: int = 0,
    progress: Callable[[int], None] = lambda calls: None,
) -> Stats:
    """Measures each rule over some streams, which come newest first.

    A rule counts as never firing only if its project's newest session still had it.
    """
    health, sessions, imported = Health(), 0, 0
    latest: dict[str, dict[str, str]] = {}  # By project and rule: what it waits for.
    for stream in streams:
        run, transcript = Rerun(stream, store.blob, swap, own_past=True), stream.origin == TRANSCRIPT
        if transcript:
            run.assume(current())
        index, occasions, before = None, 0, health.calls
        anew = transcript or swap is not None
        work = SessionWork(stream.project, store.blob)
        conduct = work.conduct = Conduct(stream.project, enforced=not anew)
        # By a call's index: its decisions, and the sizes of its denials.
        recent: OrderedDict[int, tuple[Sequence[Event], dict[str, int]]] = OrderedDict()
        for record, call, decisions in _decided(store, stream, run, anew):
            if isinstance(call, ReplyLost):
                sent, sizes = recent.pop(call.call, ((), {}))
                projection.reply_lost(health, sent)
                projection.refused(health, sizes, -1)
                conduct.reply_lost(call.call)
                continue
            progress(1)
            if record.time >= since:
                if index is not run.facts.index:
                    projection.loaded(health, index.rules.values() if index else (), occasions)
                    index, occasions = run.facts.index, 0
                occasions += projection.is_occasion(call)
                projection.evolve(health, call, decisions, stream.project)
                projection.refused(health, sizes := _denial_sizes(decisions, run.facts.index.rules))
                conduct.take(record.index, record.position, call, decisions, run.facts.index.rules)
                if conduct.violations.has_findings:  # Only then is it worth parsing commands, for what they delete.
                    work.settings = run.facts.settings
                    work.take_effects(codec.unpack(call, store.blob, ("command",)), decisions, record)
                recent[record.index] = decisions, sizes
                if len(recent) > limits.LOST_REPLY_CALLS:
                    recent.popitem(last=False)
        if index:
            projection.loaded(health, index.rules.values(), occasions)
            projection.session_ended(health, conduct)
            latest[stream.project] = latest.get(stream.project) or _triggers(index)
            sessions, imported = sessions + 1, imported + (health.calls - before) * transcript
    waits = {name: words for rules in latest.values() for name, words in rules.items() if not health.rule(name).fired}
    rankings = (projection.fires_everywhere, projection.costs_most, projection.most_withheld)
    everywhere, costly, withheld = ([rule.name for rule in ranking(health)] for ranking in rankings)
    rules = sorted(health.rules.values(), key=lambda rule: rule.name)
    return Stats(sessions, health.calls, imported, sorted(waits), everywhere, costly, withheld, waits, rules)


def _triggers(index: RuleIndex) -> dict[str, str]:
    """Says when each rule applies. Presets' rules are left out, and so are `allow` rules, which leave no trace."""
    rules = (rule for rule in index.rules.values() if rule.action != "allow" and rule.format != "preset")
    return {rule.name: trigger_words(rule) for rule in rules}
