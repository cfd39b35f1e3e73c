"""Which rules a prompt calls for: by their exact signals, and by retrieval over what they say about themselves."""

import re
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from hookledger.engine.retrieval import word_lists
from hookledger.engine.retrieval.lexical import Index, Line, Match, subjects
from hookledger.engine.retrieval.prompt_text import DENIALS, normalise, spoken
from hookledger.engine.retrieval.signals import Exact, SignalIndex
from hookledger.events.rules import Rule

__all__ = ["Exact", "Hit", "PromptIndex", "normalise", "spoken"]

_CONFIDENT = 1.15  # Evidence: about one specific word of a description, in a prompt that says little else.
_WARY = 1.3  # A further query, or a rule that says more than its description, is a further chance of a false alarm.
_REQUEST = 120  # Characters.
_RIVAL = 0.9  # The share of the best score that counts as a tie.
_OWN_WORDS = 2.0  # The weight of a rule's name and description, against one line of its `retrieval`.
_SHOWN = 6  # Terms given as the reason for a hit.
_SENTENCE_END = re.compile(r"[.?!:] |```")
_RECURRENCE = re.compile(word_lists.RECURRENCE)
_DENIED = re.compile(rf"(?:{'|'.join(DENIALS)}) [^ ,]+")


class Hit(NamedTuple):
    """A rule that a prompt calls for. With `exact`, the score and the terms are those of its signals."""

    rule: str
    score: float
    terms: tuple[str, ...]
    exact: bool = False
    one_word: bool = False  # Retrieval found it by a single shared word, which may be there by chance.


class PromptIndex:
    """The rules of one rule set, ready to be matched against normalised prompts."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = sorted(rules, key=lambda rule: (-rule.priority, rule.name))
        self._signals = SignalIndex(self._rules)
        self._index = Index(_lines(rule) for rule in self._rules)

    def exact(self, text: str) -> dict[str, Exact]:
        """Each rule whose signals give a score or a veto."""
        return self._signals.score(text)

    def choose(self, text: str, lexical: bool = True) -> list[Hit]:
        """Every rule that could be delivered, best first."""
        exact = self.exact(text)
        hits = {
            rule.name: Hit(rule.name, found.score, found.terms, exact=True)
            for rule in self._rules
            if rule.signals and (found := exact.get(rule.name)) and not found.vetoed_by
            if found.score >= rule.signals.min_score
        }
        chosen = sorted(hits.values(), key=lambda hit: -hit.score)
        if lexical:
            vetoed = {name for name, found in exact.items() if found.vetoed_by}
            chosen += [hit for hit in self._retrieve(text, vetoed) if hit.rule not in hits]
        return chosen

    def _retrieve(self, text: str, vetoed: Container[str]) -> list[Hit]:
        """The rules that retrieval is confident of, best first."""
        hits: list[Hit] = []
        answered: set[str] = set()
        for match in self._matches(_DENIED.sub(" ", text)):
            name = self._rules[match.position].name
            if name in vetoed:
                continue
            # A runner-up must be as good as the best on more than one word, or be about another part of the prompt.
            fresh = sum(evidence for term, evidence in match.terms.items() if term not in answered)
            ties = bool(hits) and len(match.terms) > 1 and match.score >= _RIVAL * hits[0].score
            if not hits or ties or round(fresh, 4) >= _CONFIDENT:
                hits.append(Hit(name, match.score, tuple(match.terms)[:_SHOWN], one_word=_is_one_word(match)))
                answered.update(match.terms)
        return hits

    def _matches(self, text: str) -> list[Match]:
        """The confident matches of the whole text. Failing that, of its ends, where a request stands beside a paste."""
        for query in (text, *_ends(text)):
            wordings = dict.fromkeys([query, _RECURRENCE.sub(word_lists.RECURRING, query)])
            found = (match for wording in wordings for match in self._index.search(wording))
            best: dict[int, Match] = {}
            for match in sorted((m for m in found if self._is_sure(m, query is text)), key=lambda m: -m.score):
                best.setdefault(match.position, match)
            if best:
                return list(best.values())
        return []

    def _is_sure(self, match: Match, whole: bool) -> bool:
        rule = self._rules[match.position]
        if match.evidence < (_CONFIDENT if whole and not (rule.retrieval or rule.signals) else _WARY):
            return False
        if not _is_one_word(match):
            return True
        shared = subjects(" ".join(match.terms))
        # One word alone must name the subject: "python" is not what "add a python backend" is about.
        return any(shared <= subjects(line.text) for line in _lines(rule) if line.label or line.weight == _OWN_WORDS)


def _is_one_word(match: Match) -> bool:
    """Whether the match rests on a single word, apart from those that could be in a request on any subject."""
    return len(subjects(" ".join(match.terms))) == 1 and not any(" " in term for term in match.terms)


def _ends(text: str) -> tuple[str, ...]:
    """The first and the last sentence of a text that is longer than a request, each cut to a request's length."""
    if len(text) <= _REQUEST:
        return ()
    return _SENTENCE_END.split(text[:_REQUEST])[0], _SENTENCE_END.split(text[-_REQUEST:])[-1]


def _lines(rule: Rule) -> Iterator[Line]:
    """What a rule says about itself. One with only patterns or signals has asked for nothing looser."""
    if not (rule.retrieval or rule.description):
        return
    yield Line(rule.name, _OWN_WORDS, label=True)
    yield Line(rule.description, _OWN_WORDS)
    if rule.retrieval:
        yield from (Line(text, label=True) for text in rule.retrieval.aliases + rule.retrieval.entities)
        yield from map(Line, rule.retrieval.intents + rule.retrieval.examples)
    yield Line("\n".join(rule.imports))
    if rule.signals:
        yield Line("\n".join(rule.signals.phrases))
        yield Line("\n".join(rule.signals.any_of))
