"""Finds the rules that a prompt calls for: by their exact signals, and by retrieval over how they are described."""

import re
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from hookledger.engine.retrieval import word_lists
from hookledger.engine.retrieval.lexical import DocumentLine, DocumentMatch, Index, subjects
from hookledger.engine.retrieval.prompt_text import DENIALS, WORD, normalise, spoken
from hookledger.engine.retrieval.signals import Exact, SignalIndex
from hookledger.events.rules import Rule

__all__ = ["Exact", "PromptHit", "PromptIndex", "normalise", "spoken"]

_CONFIDENT = 1.15  # Evidence: about one specific word of a description, in a prompt that says little else.
_WARY = 1.3  # A further query, or a rule that says more than its description, is a further chance of a false alarm.
_WHOLE_SUBJECT = 0.75  # Coverage: one specific word beside two like "set" and "new", but not beside an everyday one.
_REQUEST = 120  # Characters.
_RIVAL = 0.9  # The share of the best score that counts as a tie.
_OWN_WORDS = 2.0  # The weight of a rule's name and description, against one line of its `retrieval`.
_SHOWN = 6  # Terms given as the reason for a hit.
_SENTENCE_END = re.compile(r"[.?!:] |```")
_COMPOUND_NAME = re.compile(r"[a-z][A-Z]|[A-Za-z][0-9]")
_RECURRENCE = re.compile(word_lists.RECURRENCE)
_DENIED = re.compile(rf"(?:{'|'.join(DENIALS)}) [^ ,]+")


class PromptHit(NamedTuple):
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
        """Scores the text by the rules' signals. Only rules with a score or a veto are in the result."""
        return self._signals.score(text)

    def choose(self, text: str, lexical: bool = True) -> list[PromptHit]:
        """The rules that the text calls for: those whose signals match, by score, and then those of retrieval."""
        exact = self.exact(text)
        hits = {
            rule.name: PromptHit(rule.name, found.score, found.terms, exact=True)
            for rule in self._rules
            if rule.signals and (found := exact.get(rule.name)) and not found.vetoed_by
            if found.score >= rule.signals.min_score
        }
        chosen = sorted(hits.values(), key=lambda hit: -hit.score)
        if lexical:
            vetoed = {name for name, found in exact.items() if found.vetoed_by}
            chosen += [hit for hit in self._retrieve(text, vetoed) if hit.rule not in hits]
        return chosen

    def _retrieve(self, text: str, vetoed: Container[str]) -> list[PromptHit]:
        """Finds the rules that retrieval is sure of. Those that rest on one word come last."""
        hits: list[PromptHit] = []
        answered: set[str] = set()
        # Matches on one word come last. They may yet be dropped, so they must not push a better one aside.
        for match in sorted(self._matches(_DENIED.sub(" ", text)), key=self._rests_on_one_word):
            name = self._rules[match.position].name
            if name in vetoed:
                continue
            # A runner-up must be as good as the best on more than one word, or be about another part of the prompt.
            fresh = sum(evidence for term, evidence in match.terms.items() if term not in answered)
            ties = bool(hits) and len(match.terms) > 1 and match.score >= _RIVAL * hits[0].score
            if not hits or ties or round(fresh, 4) >= _CONFIDENT:
                terms = tuple(match.terms)[:_SHOWN]
                hits.append(PromptHit(name, match.score, terms, one_word=self._rests_on_one_word(match)))
                answered.update(match.terms)
        return hits

    def _matches(self, text: str) -> list[DocumentMatch]:
        """The confident matches of the whole text. Failing that, of its ends, where a request stands beside a paste."""
        for query in (text, *_ends(text)):
            wordings = dict.fromkeys([query, _RECURRENCE.sub(word_lists.RECURRING, query)])
            found = (match for wording in wordings for match in self._index.search(wording))
            best: dict[int, DocumentMatch] = {}
            for match in sorted((m for m in found if self._is_sure(m, query is text)), key=lambda m: -m.score):
                best.setdefault(match.position, match)
            if best:
                return list(best.values())
        return []

    def _is_sure(self, match: DocumentMatch, whole: bool) -> bool:
        """Whether a match is strong enough to offer its rule. `whole` is false if only an end of the prompt matched."""
        rule = self._rules[match.position]
        if match.evidence < (_CONFIDENT if whole and not (rule.retrieval or rule.signals) else _WARY):
            return False
        if not (word := _only_word(match)):
            return True
        # One word alone must name the subject: "python" is not what "add a python backend" is about.
        return any(word in subjects(line.text) for line in _lines(rule) if line.label or line.weight == _OWN_WORDS)

    def _rests_on_one_word(self, match: DocumentMatch) -> bool:
        """Whether the match shares one word with a prompt that may well be about something else.

        That is not so if the prompt says little else, or if the rule spells the word as a compound name, such as
        `streamText` or `ESP32`, which seldom has a second meaning.
        """
        word = _only_word(match)
        if not word or match.coverage >= _WHOLE_SUBJECT:
            return False
        written = re.findall(WORD, " ".join(line.text for line in _lines(self._rules[match.position])))
        return word not in subjects(" ".join(filter(_COMPOUND_NAME.search, written)))


def _only_word(match: DocumentMatch) -> str:
    """The stem of the one word that a match shares, or "" if it shares several, or a pair of neighbours.

    Everyday words such as "table" count. Those that fit any request count only in a pair, such as "latest version".
    """
    shared = subjects(" ".join(match.terms))
    if len(shared) != 1 or any(" " in term for term in match.terms):
        return ""
    return shared.pop()


def _ends(text: str) -> tuple[str, ...]:
    """The first and the last sentence of a text that is longer than a request, each cut to a request's length."""
    if len(text) <= _REQUEST:
        return ()
    return _SENTENCE_END.split(text[:_REQUEST])[0], _SENTENCE_END.split(text[-_REQUEST:])[-1]


def _lines(rule: Rule) -> Iterator[DocumentLine]:
    """The text by which retrieval finds a rule. There is none unless the rule has a description or `retrieval`."""
    if not (rule.retrieval or rule.description):
        return
    yield DocumentLine(rule.name, _OWN_WORDS, label=True)
    yield DocumentLine(rule.description, _OWN_WORDS)
    if rule.retrieval:
        yield from (DocumentLine(text, label=True) for text in rule.retrieval.aliases + rule.retrieval.entities)
        yield from map(DocumentLine, rule.retrieval.intents + rule.retrieval.examples)
    yield DocumentLine("\n".join(rule.imports))
    if rule.signals:
        yield DocumentLine("\n".join(rule.signals.phrases))
        yield DocumentLine("\n".join(rule.signals.any_of))
