"""Finds the turn of a past session that answers a prompt."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hookledger.engine.retrieval.lexical import DocumentLine, DocumentMatch, Index, subjects
from hookledger.events import limits

_SENTENCE_END = re.compile(r"\n|\. ")
_EVIDENCE = 2.0
_EVIDENCE_OF_ANSWER = 3.0  # An answer mentions much in passing, so it needs more if the request was on something else.
_COVERAGE = 0.5
_SUBJECTS = 2  # That a turn must share with the prompt. One word is not enough to bring up a session,
_IDENTIFIER = 16  # unless it has so many letters that it must be a name from the code.
# Nearly every session has these, so they do not tell one from another.
_ROUTINE = subjects("git commit push pull request pr branch merge status review change test unit lint build plan")


class PastTurn(NamedTuple):
    """A user's request, and the agent's last message before the next one."""

    request: str
    answer: str = ""


def _lines(turn: PastTurn) -> Iterator[DocumentLine]:
    return map(DocumentLine, _SENTENCE_END.split(f"{turn.request}\n{turn.answer}"))


def _worth_scoring(wanted: set[str], turns: Sequence[PastTurn]) -> list[int]:
    """Picks the turns that seem to have most of some stems. Looking for their letters is far quicker than stemming."""
    starts = [stem.removesuffix("i") for stem in wanted]  # The stem of "retry" is "retri".
    texts = (f"{turn.request}\n{turn.answer}".lower() for turn in turns)
    shared = [sum(start in text for start in starts) for text in texts]
    return sorted(filter(shared.__getitem__, range(len(turns))), key=lambda place: -shared[place])[
        : limits.RECALL_TURNS
    ]


def _is_strong(match: DocumentMatch, turn: PastTurn, wanted: set[str]) -> bool:
    """Whether a turn shares enough of the subjects of a prompt, `wanted`, to be worth the model's attention."""
    shared = wanted & subjects(" ".join(match.terms))
    if match.coverage < _COVERAGE:
        return False
    if any(len(stem) >= _IDENTIFIER for stem in shared):
        return True
    needed = _EVIDENCE if shared & subjects(turn.request) else _EVIDENCE_OF_ANSWER
    return len(shared) >= _SUBJECTS and match.evidence >= needed


def answering_turn(prompt: str, turns: Sequence[PastTurn]) -> int | None:
    """Returns the place of the turn that best answers a prompt, or None unless the match is strong."""
    prompt = prompt[: limits.RECALL_TURN_TEXT]
    wanted = subjects(prompt) - _ROUTINE
    places = _worth_scoring(wanted, turns)
    for match in Index(_lines(turns[place]) for place in places).search(prompt):
        if _is_strong(match, turns[places[match.position]], wanted):
            return places[match.position]
    return None
