"""Stemmed lexical retrieval whose confidence does not depend on how many documents there are.

What a document shares with a query is measured twice. *Evidence* adds up the shared words and word pairs, by how
specific they are in the language and how central to the document. No other document has a part in it, so one threshold
serves three documents and five thousand; 1 is about one specific word of a short query. The *score* also favours what
few documents have, and orders the results.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import Stemmer

from hookledger.engine.retrieval import word_lists
from hookledger.engine.retrieval.prompt_text import WORD
from hookledger.events import limits

_WORD = re.compile(WORD)
_COMPOUND = re.compile(r"(?<![^\W_])[^\W_]++(?:[._/-][^\W_]++)+")
_CLAUSE_END = re.compile(r"[\n,;:|]|\. ")
_GRAMMAR = frozenset(word_lists.GRAMMAR.split())

_FILLER = 0.15  # The specificity of a word, where a word in no list has 1.
_EVERYDAY = 0.5
_PAIR = 0.5  # What standing together adds to two words, as a share of their specificity.
_SATURATION = 0.5  # The weight of mentions that takes a term half way to its greatest strength.
_SENTENCE = 12  # Words. Each word of a longer line says less about the subject.
_SHORT_QUERY = 2  # In specific words. A longer query shares more by chance, and its evidence is discounted...
_CHANCE = 0.25  # ...by this power of its length.
_COVERAGE = 0.2  # Evidence falls by this power of the coverage: a query is mostly about what most of it says.
_RARITY = 0.3  # The score of a term falls by this power of the number of documents that have it.


def _roots(words: Sequence[str]) -> list[str]:
    """The English stem of each word."""
    # A stemmer cannot be shared between threads. Without its cache, making one costs a microsecond.
    return list(Stemmer.Stemmer("english", 0).stemWords(words))


def _stems(words: Sequence[str]) -> list[str]:
    """The stem by which each word is searched. Short forms share one with their long form: "db" and "database"."""
    return [_SAME.get(root, root) for root in _roots(words)]


_SAME = {roots[0]: roots[1] for entry in word_lists.SAME.split() if (roots := _roots(entry.split(":")))}
_SPECIFICITY = {
    **dict.fromkeys(_stems(f"{word_lists.EVERYDAY} {word_lists.AMBIGUOUS}".split()), _EVERYDAY),
    **dict.fromkeys(_stems(word_lists.FILLER.split()), _FILLER),
}


class DocumentLine(NamedTuple):
    """A line of a document to index. A `label` names its subject, so a query that has all of it counts for more."""

    text: str
    weight: float = 1
    label: bool = False


class DocumentMatch(NamedTuple):
    """A document that a search found, by its `position` in the index, and what it shares with the query."""

    position: int
    score: float
    evidence: float
    coverage: float  # The share of the query's words that the document has, by specificity, from 0 to 1.
    terms: dict[str, float]  # The evidence of each term, as the query spells it, the greatest first.


class Index:
    """Documents, searchable by the stems of their words and of neighbouring pairs."""

    def __init__(self, documents: Iterable[Iterable[DocumentLine]]) -> None:
        self._postings: dict[str, dict[int, float]] = {}
        for position, lines in enumerate(documents):
            for term, strength in _strengths(lines).items():
                self._postings.setdefault(term, {})[position] = strength

    def search(self, query: str) -> Iterator[DocumentMatch]:
        """Every document that shares a word with the query, best first; equals come in the order they were given."""
        words, spellings = _query_terms(query)
        length = sum(map(_specificity, words))
        discount = (_SHORT_QUERY / max(length, _SHORT_QUERY)) ** _CHANCE
        scores: dict[int, float] = {}
        shared: dict[int, list[str]] = {}
        for term in spellings:
            postings = self._postings.get(term, {})
            rarity = max(len(postings), 1) ** -_RARITY
            for position, strength in postings.items():
                scores[position] = scores.get(position, 0) + strength * rarity
                shared.setdefault(position, []).append(term)
        for position in sorted(scores, key=lambda position: (-round(scores[position], 4), position)):
            coverage = min(sum(_specificity(term) for term in shared[position] if " " not in term) / length, 1)
            scale = discount * coverage**_COVERAGE
            terms = {spellings[term]: self._postings[term][position] * scale for term in shared[position]}
            yield DocumentMatch(
                position,
                round(scores[position], 4),
                round(sum(terms.values()), 4),
                round(coverage, 4),
                dict(sorted(terms.items(), key=lambda item: -item[1])),
            )


def covers_label(label: str, terms: Iterable[str]) -> bool:
    """Whether a match's terms hold every word of the label."""
    words, _ = _query_terms(label)
    return bool(words) and set(words) <= set(_query_terms(" ".join(terms))[0])


def subjects(text: str) -> set[str]:
    """The stems of a text's words, less those that could be in a request on any subject."""
    words = [word for word in _WORD.findall(text.lower()) if word not in _GRAMMAR]
    return {stem for stem in _stems(words) if _specificity(stem) > _FILLER}


def _query_terms(query: str) -> tuple[list[str], dict[str, str]]:
    """The distinct stems of a query's words, and all of its terms, each with its spelling."""
    if len(query) > 2 * limits.QUERY_END:
        query = f"{query[: limits.QUERY_END]} {query[-limits.QUERY_END :]}"
    written = _WORD.findall(query.lower())
    kept = [word for word in written if word not in _GRAMMAR]
    stems = _stems(kept)
    words = dict(zip(stems, kept, strict=True))
    # Run together, "roll back" finds "rollback".
    neighbours = [(left, right) for left, right in pairwise(written) if left not in _GRAMMAR]
    joined = zip(_stems(["".join(pair) for pair in neighbours]), map(" ".join, neighbours), strict=True)
    pairs = zip(_pairs(stems), map(" ".join, pairwise(kept)), strict=True)
    return list(words), {**dict(joined), **dict(pairs), **words}


def _pairs(stems: Sequence[str]) -> list[str]:
    """A term for each two neighbouring stems. Order is ignored, since "rotate the keys" asks for "key rotation"."""
    return [f"{left} {right}" if left < right else f"{right} {left}" for left, right in pairwise(stems)]


def _specificity(stem: str) -> float:
    """How much a word says about a subject, up to 1 for one that is in no list of common words."""
    return _SPECIFICITY.get(stem, _FILLER if len(stem) == 1 or stem.isdigit() else 1.0)


def _strengths(lines: Iterable[DocumentLine]) -> dict[str, float]:
    """The evidence that each term of a document gives when a query has it."""
    mentions: dict[str, float] = {}
    labels: dict[str, float] = {}
    for line in lines:
        text = line.text.lower()
        words: list[str] = []
        pairs: list[str] = []
        for clause in _CLAUSE_END.split(text):
            stems = _stems([word for word in _WORD.findall(clause) if word not in _GRAMMAR])
            words += stems
            pairs += _pairs(stems)
        joined = _stems(["".join(_WORD.findall(compound)) for compound in _COMPOUND.findall(text)])
        weight = line.weight * (_SENTENCE / max(len(words), _SENTENCE)) ** 0.5
        for term in dict.fromkeys(words + joined + pairs):
            mentions[term] = mentions.get(term, 0) + weight
        if line.label:
            for term in pairs or words:
                labels[term] = max(labels.get(term, 0), 1 / len(pairs or words))
    strengths = {}
    for term, weight in mentions.items():
        left, _, right = term.partition(" ")
        specificity = _PAIR * (_specificity(left) + _specificity(right)) if right else _specificity(term)
        strengths[term] = specificity * (2 * weight / (weight + _SATURATION) + labels.get(term, 0))
    return strengths
