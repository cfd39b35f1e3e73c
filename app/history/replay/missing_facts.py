"""What rules on trial need to know about a call that the ledger never recorded."""

from collections.abc import Iterator

from hookledger.engine.index import RuleIndex
from hookledger.engine.inquiry import Inquiry
from hookledger.engine.retrieval.prompt_text import spoken
from hookledger.engine.scene import Candidate
from hookledger.engine.tool_triggers import path_hits
from hookledger.events import limits
from hookledger.events.calls import PromptSubmitted, ToolCall, ToolCompleted, ToolRequested
from hookledger.events.facts import FileObserved
from hookledger.events.rules import Evidence, Rule
from hookledger.history.replay.rerun import Step

Doubt = tuple[str, str]  # A rule and a fact that it needs. Without a rule, the fact bears on ranks or companions.
_UNREAD = {"secret": "a file of secrets", "too-large": "too large", "outside": "outside the project"}


def _unanswered(inquiry: Inquiry, evidence: Evidence | None) -> set[str]:
    unknown: set[str] = set()
    if evidence is None:
        return unknown
    holds = inquiry.scene.witness(inquiry.call.packages).holds(evidence, unknown)
    settled = holds != evidence.absent and not (evidence.groups or evidence.facts)  # Enough was found without it.
    return set() if settled else unknown


def _conditions(inquiry: Inquiry, candidate: Candidate) -> Iterator[Doubt]:
    rule = candidate.rule
    if candidate.barred in (None, "no_evidence"):
        for evidence in (rule.requires, rule.unless, rule.paths_require if candidate.trigger.kind == "path" else None):
            yield from ((rule.name, fact) for fact in _unanswered(inquiry, evidence))


def _contents(inquiry: Inquiry, call: ToolCompleted, edited: dict[str, Rule]) -> Iterator[Doubt]:
    seen = {fact.path: fact.status for fact in inquiry.observed if isinstance(fact, FileObserved)}
    for place in [place for place in inquiry.places if place.access == "write"][: limits.OBSERVED_FILES]:
        status = seen.get(place.path, "missing")
        whole = place.path in call.written and not call.replaced and not {"written", "secret-file"} & {*call.cut}
        if status in _UNREAD or (not seen and not whole):
            fact = f"the contents of {place.shown} ({_UNREAD[status]})" if seen else "the contents of edited files"
            readers = (rule for rule, _ in path_hits(inquiry, place) if rule.checks or rule.chains)
            yield from ((rule.name, fact) for rule in readers if rule.name in edited)


def _cut(inquiry: Inquiry, edited: dict[str, Rule]) -> Iterator[Doubt]:
    call = inquiry.call
    for rule in edited.values() if call.cut else ():
        if isinstance(call, ToolRequested):
            if rule.commands and "command" in call.cut:
                yield rule.name, "the whole of a command that was cut"
            if rule.imports and call.written and {"written", "secret-file"} & {*call.cut}:
                yield rule.name, "written text that was cut or secret"
        elif isinstance(call, PromptSubmitted) and rule.signals and "prompt" in call.cut and spoken(call.prompt):
            yield rule.name, "the whole of a prompt that was cut"


def edited_rules(old: RuleIndex, new: RuleIndex) -> dict[str, Rule]:
    return {} if old is new else {name: rule for name, rule in new.rules.items() if old.rules.get(name) != rule}


def unobserved_devices(old: RuleIndex, new: RuleIndex) -> set[Doubt]:
    """Devices are observed only while some rule waits for them."""
    return set() if old.for_devices else {(rule.name, "what devices did") for rule in new.for_devices}


def doubts(step: Step, old: RuleIndex, edited: dict[str, Rule]) -> set[Doubt]:
    """`step` was decided with the rules on trial. An unedited rule lacks what it always did, which is no news."""
    if not (inquiry := step.inquiry) or not edited:
        return set()
    call, matches = inquiry.call, step.matches
    found = set(_cut(inquiry, edited))
    if isinstance(call, ToolCompleted):
        found.update(_contents(inquiry, call, edited))
    candidates = [*matches.guards, *matches.advice, *matches.chained, *matches.launch]
    if inquiry.unknown and isinstance(call, ToolCompleted):
        written = (place for place in inquiry.places if place.access == "write")
        checking = (rule for place in written for rule, _ in path_hits(inquiry, place) if rule.checks or rule.chains)
        found.update((r.name, f) for r in checking if r.name in edited for f in _unanswered(inquiry, r.requires))
    for candidate in candidates:
        if (rule := candidate.rule).name not in edited:
            continue
        found.update(_conditions(inquiry, candidate))
        if rule.query and inquiry.settings.notes and rule.query != old.rules.get(rule.name, Rule("")).query:
            found.add((rule.name, f"what the notes say about {rule.query!r}"))
        if any(getattr(decision, "lost_to", None) for decision in step.replayed):
            found.update(("", fact) for fact in inquiry.unknown)
    for rule in edited.values() if inquiry.unknown else ():
        conditions = [cue.when for cue in rule.cues] if isinstance(call, ToolCall) else []
        conditions += [rule.likely] if call.type == "subagent.started" else []
        found.update((rule.name, f) for when in conditions for f in _unanswered(inquiry, when) & inquiry.unknown)
    return found
