"""Finds what rules on trial need to know about a call, and the ledger never recorded."""

from hookledger.engine.index import RuleIndex
from hookledger.events.rules import Rule
from hookledger.history.replay.rerun import RerunCall

MissingFact = tuple[str, str]  # A rule and a fact that it needs. Without a rule, the fact bears on ranks or companions.


def edited_rules(old: RuleIndex, new: RuleIndex) -> dict[str, Rule]:
    """Returns the rules of `new` that are not in `old` just as they are."""
    return {} if old is new else {name: rule for name, rule in new.rules.items() if old.rules.get(name) != rule}


def unobserved_devices(old: RuleIndex, new: RuleIndex) -> set[MissingFact]:
    """Names the rules that wait for a device, if no recorded rule did, and those with a limit that nobody watched."""
    if not old.for_devices:
        return {(rule.name, "what devices did") for rule in new.for_devices}
    unwatched = new.reading_limits.keys() - old.reading_limits.keys()
    return {(name, f"when a device read {limit}") for limit in unwatched for name in new.reading_limits[limit]}


def missing_facts(call: RerunCall, old: RuleIndex, edited: dict[str, Rule]) -> set[MissingFact]:
    """Collects what the edited rules lacked at a call. An unedited rule lacks what it always did, which is no news."""
    if not (context := call.context) or not edited:
        return set()
    found = {(rule, fact) for rule, fact in context.missing if rule in edited}
    matched = [candidate.rule for candidate in call.matches.candidates if candidate.rule.name in edited]
    for rule in matched:
        if rule.query and context.settings.notes and rule.query != old.rules.get(rule.name, Rule("")).query:
            found.add((rule.name, f"what the notes say about {rule.query!r}"))
    if matched and call.is_crowded:
        found.update((rule, fact) for rule, fact in context.missing if not rule)
    return found
