"""Says when a rule applies, by asking its conditions. `rules list`, `why`, lint and the static files all use this."""

import re
from collections.abc import Iterable

from hookledger.engine.conditions.base import Phrase, plain
from hookledger.engine.rules.lowering import Purpose, gates, lower
from hookledger.events.rules import Rule


def _merged(phrases: Iterable[Phrase]) -> list[Phrase]:
    """Joins the phrases that open alike, and drops the empty ones."""
    merged: dict[tuple[str, str], Phrase] = {}
    for phrase in phrases:
        if phrase.words:
            earlier = merged.get((phrase.words, phrase.topic), phrase)
            values = tuple(dict.fromkeys(earlier.values + phrase.values))
            merged[phrase.words, phrase.topic] = phrase._replace(values=values)
    return list(merged.values())


def role_words(rule: Rule, purpose: Purpose) -> list[str]:
    """Says in words each condition that a rule has for one purpose, such as each item of `need`."""
    return [plain(clause.trigger.describe()) for clause in lower(rule) if clause.purpose == purpose]


def held_words(rule: Rule) -> str:
    """Says what an obligation holds back, such as "finishing" or "running git commit"."""
    return re.sub(r"the moment is (subagent-)?stop\b", "finishing", role_words(rule, "before")[0])


def _obligation_words(rule: Rule) -> str:
    since = "".join(f", since {words}" for words in role_words(rule, "after"))
    return f"{held_words(rule)} without {' and '.join(role_words(rule, 'need'))}{since}"


def trigger_phrases(rule: Rule) -> list[Phrase]:
    """Lists what can bring a rule up. It is empty if only another rule can."""
    phrases = []
    for clause in lower(rule):
        phrase = clause.trigger.describe()
        if clause.purpose == "count" and rule.action == "inform":
            phrases.append(phrase._replace(words="changing", topic="edits"))
        elif clause.purpose == "before":
            phrases.append(Phrase(_obligation_words(rule), topic="obligation"))
        elif clause.purpose not in ("check", "count", "after", "need", "waive"):
            phrases.append(phrase._replace(topic=phrase.topic or "any tool"))
    return _merged(phrases)


def restriction_phrases(rule: Rule) -> list[Phrase]:
    """Lists what can keep a rule from applying although a trigger on files has matched."""
    on_files = [part for clause in lower(rule) if not clause.whole_call for part in clause.restrictions]
    conditions = [*on_files, *(gate.condition for gate in gates(rule, ""))]
    return [phrase for phrase in _merged(condition.describe() for condition in conditions) if phrase.values]


def trigger_words(rule: Rule) -> str:
    """Says in one line when a rule applies, such as "when working on app/**". It is empty if it has no trigger."""
    return ", or ".join(f"when {plain(phrase)}" for phrase in trigger_phrases(rule))


def trigger_topics(rule: Rule) -> list[str]:
    """Names the kinds of call that bring a rule up, such as "paths" or "session-start"."""
    topics: list[str] = []
    for phrase in trigger_phrases(rule):
        topics += phrase.values if phrase.topic == "moments" else [phrase.topic]
    return list(dict.fromkeys(topics))
