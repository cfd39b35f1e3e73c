"""Exact prompt signals: phrases, allOf groups, anyOf terms and noneOf vetoes, on whole words."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hookledger.engine.retrieval.prompt_text import DENIALS, WORD, normalise
from hookledger.events import limits
from hookledger.events.rules import Rule, Signals

_PHRASE = 6
_GROUP = 4
_MOST_ANY_OF = 2

_TOKEN = re.compile(rf"{WORD}|\S")
_DENIALS = [_TOKEN.findall(denial) for denial in DENIALS]
# Endings, not stems: a stemmer would take "routing" for "routes". Authors also write a word's start, as in "escalat".
_ENDINGS = ("s", "es", "d", "ed", "ing", "er", "ers", "ly", "ment", "ments", "e", "ion", "ions")
_SHORTEST_BASE = 3


class Exact(NamedTuple):
    """A prompt's score by one rule's signals. If vetoed, it is 0, with `terms` only if the rule would have matched."""

    score: float
    vetoed_by: str
    terms: tuple[str, ...]


class _Node:
    """A trie of terms, by token."""

    __slots__ = ("following", "terms")

    def __init__(self) -> None:
        self.following: dict[str, _Node] = {}
        self.terms: list[str] = []


class SignalIndex:
    """The signals of many rules, found in one pass over a prompt."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = [(rule.name, _normalised(rule.signals)) for rule in rules if rule.signals]
        self._users: dict[str, list[int]] = {}
        for position, (_, signals) in enumerate(self._rules):
            grouped = (term for group in signals.all_of for term in group)
            for term in (*signals.phrases, *grouped, *signals.any_of, *signals.none_of):
                self._users.setdefault(term, []).append(position)
        self._root = _Node()
        self._tokens: set[str] = set()
        for term in self._users:
            node = self._root
            for token in _TOKEN.findall(term)[: limits.SIGNAL_TOKENS]:
                self._tokens.add(token)
                node = node.following.setdefault(token, _Node())
            node.terms.append(term)

    def score(self, text: str) -> dict[str, Exact]:
        """Scores a normalised text. The result has each rule with a score or a veto, in the order of the rules."""
        if not self._rules:
            return {}
        tokens = _TOKEN.findall(text)
        places, verbatim = self._find(tokens)
        scores = {}
        for position in sorted({position for term in places for position in self._users[term]}):
            name, signals = self._rules[position]
            phrases = [term for term in signals.phrases if any(not _denied(tokens, at) for at in places.get(term, ()))]
            groups = [" + ".join(group) for group in signals.all_of if _together(group, places)]
            loose = [term for term in signals.any_of if term in places][:_MOST_ANY_OF]
            score = _PHRASE * len(phrases) + _GROUP * len(groups) + len(loose)
            terms = tuple(dict.fromkeys(phrases + groups + loose))
            if veto := next((term for term in signals.none_of if term in verbatim), ""):
                scores[name] = Exact(0, veto, terms if score >= signals.min_score else ())
            elif score:
                scores[name] = Exact(score, "", terms)
        return scores

    def _find(self, tokens: list[str]) -> tuple[dict[str, list[int]], set[str]]:
        """Finds the terms. Returns where each starts, in any inflection, and which of them stand exactly as written."""
        forms = {token: [base for base in _bases(token) if base in self._tokens] for token in set(tokens)}
        openers = {token for token, bases in forms.items() if any(base in self._root.following for base in bases)}
        places: dict[str, list[int]] = {}
        verbatim: set[str] = set()
        walks: list[tuple[_Node, int, bool]] = []
        for at, token in enumerate(tokens):
            if not walks and token not in openers:
                continue
            walks = [
                (child, start, plain and base == token)
                for node, start, plain in (*walks, (self._root, at, True))
                for base in forms[token]
                if (child := node.following.get(base))
            ]
            for node, start, plain in walks:
                if plain:
                    verbatim.update(node.terms)
                for term in node.terms:
                    places.setdefault(term, []).append(start)
        return places, verbatim


def _normalised(signals: Signals) -> Signals:
    """The signals with their terms spelt as prompts are, and without empty ones."""

    def terms(written: Sequence[str]) -> tuple[str, ...]:
        return tuple(filter(None, map(normalise, written)))

    groups = tuple(filter(None, map(terms, signals.all_of)))
    return Signals(
        phrases=terms(signals.phrases), all_of=groups, any_of=terms(signals.any_of), none_of=terms(signals.none_of)
    )


def _bases(token: str) -> Iterator[str]:
    """The token, and each word of which it could be an inflection."""
    yield token
    for ending in _ENDINGS:
        base = token.removesuffix(ending)
        if base != token and len(base) >= _SHORTEST_BASE:
            yield base


def _denied(tokens: list[str], start: int) -> bool:
    """Whether a denial, such as "we do not use", comes right before the token at `start`."""
    return any(tokens[max(start - len(denial), 0) : start] == denial for denial in _DENIALS)


def _together(group: tuple[str, ...], places: dict[str, list[int]]) -> bool:
    """Whether every term of the group is found near one place."""
    if not all(term in places for term in group):
        return False
    rarest, *others = sorted((places[term] for term in group), key=len)
    reach = limits.SIGNAL_REACH
    return any(
        all(bisect_left(starts, at - reach) < bisect_right(starts, at + reach) for starts in others) for at in rarest
    )
