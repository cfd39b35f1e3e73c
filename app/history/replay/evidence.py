"""Where some rules would have acted in a project's past sessions."""

from collections.abc import Callable, Sequence

from msgspec import Struct, structs

from hookledger.engine.index import RuleIndex
from hookledger.events import limits
from hookledger.events.decisions import SkillClaimed, StopHeld, ToolGuarded
from hookledger.events.facts import RulesLoaded, Settings
from hookledger.events.rules import RuleSet
from hookledger.history.replay.rerun import Rerun, RerunCall
from hookledger.history.scope import in_project
from hookledger.ledger.store import TRANSCRIPT, Store, Stream, records
from hookledger.projections.call_groups import by_call
from hookledger.projections.describe import describe_call


class RuleEvidence(Struct):
    """What one rule would have done. `undecided` counts the calls for which the ledger lacks a fact that it needs."""

    calls: int = 0
    sessions: int = 0
    undecided: int = 0
    positions: list[int] = []
    samples: list[str] = []  # The first few of those calls, in words.


def recent_sessions(store: Store, root: str, since: int | None = None) -> list[Stream]:
    """Lists the project's sessions, newest first: those since a time or, without one, the last ones."""
    belongs = in_project(store, root)
    own = [stream for stream in store.streams() if stream.calls and belongs(stream)]
    own.sort(key=lambda stream: -stream.updated)
    return own[: limits.TRIED_SESSIONS] if since is None else [stream for stream in own if stream.updated >= since]


def _acting(call: RerunCall) -> dict[str, bool]:
    """Names the rules that acted on a call, each with whether that is certain.

    A guard that matched counts even if another one answered first, so that no rule's figure depends on the others.
    """
    guards = (one for one in call.matches.candidates if one.rule.is_guard and not (one.barred or one.rule.once))
    triggers = {one.rule.name: one.trigger for one in guards if one.rule.need is None}
    triggers |= {
        one.skill: one.trigger for one in call.replayed if isinstance(one, ToolGuarded | StopHeld | SkillClaimed)
    }
    return {name: trigger.kind != "unchecked" for name, trigger in triggers.items()}


def _sample(call: RerunCall, rule: str, project: str) -> str:
    """Says in a few words what the agent did. For a stop, that is what the rule found missing."""
    missing = (one.missing for one in call.replayed if isinstance(one, StopHeld) and one.skill == rule)
    return next(missing, "").replace("\n", "; ") or describe_call(call.record.event, project)


def try_on_history(
    store: Store,
    streams: Sequence[Stream],
    rules: RuleSet,
    current: RulesLoaded,
    progress: Callable[[int], None] = lambda calls: None,
    since: int = 0,
) -> dict[str, RuleEvidence]:
    """Decides the sessions again by these rules alone, and counts the calls from `since` on. Nothing is written.

    `current` gives the settings for imported transcripts, which recorded none.
    """
    index = RuleIndex(rules)
    found = {rule.name: RuleEvidence() for rule in rules.rules}

    def swap(recorded: RuleIndex, settings: Settings) -> tuple[RuleIndex, Settings]:
        return index, structs.replace(settings, mute=(), briefings={})

    for stream in streams:
        rerun, acted = Rerun(stream, store.blob, swap, own_past=True), set()
        if stream.origin == TRANSCRIPT:
            rerun.assume(current)
        for call in filter(None, map(rerun.decide_again, by_call(records(store, stream)))):
            progress(1)
            if not call.context or call.record.time < since:
                continue
            for name, is_certain in _acting(call).items():
                evidence = found.setdefault(name, RuleEvidence())
                if not is_certain:
                    evidence.undecided += 1
                    continue
                acted.add(name)
                evidence.calls += 1
                evidence.positions.append(call.record.position)
                if len(evidence.samples) < limits.EVIDENCE_SAMPLES:
                    evidence.samples.append(_sample(call, name, stream.project))
        for name in acted:
            found[name].sessions += 1
    return found
