"""`adds` and `removes`: a pattern, some match of which a write makes more or less frequent in its file."""

from collections import Counter
from collections.abc import Iterator

from hookledger.engine.actions import Action
from hookledger.engine.conditions.base import (
    MISS,
    Condition,
    Hit,
    Miss,
    Needle,
    Outcome,
    Phrase,
    Shape,
    Unknown,
    out_of_time,
    shapes_with,
    some,
)
from hookledger.engine.conditions.keys import Key
from hookledger.engine.conditions.text_change import EARLIER_UNKNOWN, Change, OnText, changed_texts
from hookledger.engine.context import MatchContext
from hookledger.engine.patterns import match_spans
from hookledger.events import limits
from hookledger.events.decisions import Trigger
from hookledger.events.display import cut

_TOO_MANY = Unknown((), f"its pattern matches more than {limits.CHECK_MATCHES:,} times in the file")
_SHOWN = 120  # Characters of the line that a reply quotes.


def _lines_at(text: str, start: int, end: int) -> str:
    """Returns the whole lines of a match, without the white space around them."""
    match = text[start:end]
    start, end = end - len(match.lstrip() or match), start + len(match.rstrip() or match)
    first, last = text.rfind("\n", max(0, start - _SHOWN), start), text.find("\n", end, end + _SHOWN)
    return text[first + 1 if first >= 0 else max(0, start - _SHOWN) : last if last >= 0 else end + _SHOWN].strip()


def _surplus_line(more: str, spans: list[tuple[int, int]], less: str, known: list[tuple[int, int]]) -> str | None:
    """Finds the line of a match that `more` has more often than `less`. A line that `less` lacks goes first."""
    surplus = Counter(more[start:end] for start, end in spans) - Counter(less[start:end] for start, end in known)
    lines = Counter(_lines_at(more, start, end) for start, end in spans if more[start:end] in surplus)
    return next(iter(lines - Counter(_lines_at(less, *span) for span in known) or lines), None)


class MatchesChange(OnText):
    """Holds for a file that gains (`adds`) or loses (`removes`) a match of one of the patterns."""

    def __init__(self, key: Key) -> None:
        super().__init__(key, key.patterns())
        self._adds = key.name == "adds"

    def test(self, action: Action, context: MatchContext) -> Outcome:
        if not isinstance(change := self.change(action, context), Change):
            return change
        unknown = None
        # One pass over the text tells which patterns of all rules occur at all.
        occurring = context.search(changed_texts, self.key.rule.owner, action).possible()
        is_known = change.before is not None and not change.is_fragment
        searched = context.index.patterns(changed_texts, self.key.rule.owner).together
        for pattern in self.patterns:
            if is_known and f"(?m){pattern}" in searched and f"(?m){pattern}" not in occurring:
                continue
            found = self._changed_line(pattern, change, context)
            if isinstance(found, str) and action.file:
                line = cut(" ".join(found.split()), _SHOWN)
                detail = f"{'gains' if self._adds else 'loses'} the line `{line}`"
                return Hit(Trigger("path", pattern, action.file.shown, detail), (action.file.path,))
            if isinstance(found, Unknown):
                unknown = found
        if unknown or not context.explains:
            return unknown or MISS
        return Miss(f"it {self.key.name} no match of {some(self.patterns)}")

    def _changed_line(self, pattern: str, change: Change, context: MatchContext) -> str | Unknown | None:
        owner, budget, before = self.key.rule.owner, context.time_budget, change.before or ""
        more, less = (change.after, before) if self._adds else (before, change.after)
        spans = match_spans(owner, pattern, more, budget)
        known = match_spans(owner, pattern, less, budget) if spans else []
        if budget.gave_up(owner, pattern):
            return out_of_time(pattern)
        if change.before is None:
            return EARLIER_UNKNOWN if spans or not self._adds else None
        if len(known) > limits.CHECK_MATCHES:
            return _TOO_MANY
        if spans and (line := _surplus_line(more, spans, less, known)) is not None:
            return line
        if len(spans) > limits.CHECK_MATCHES:
            return _TOO_MANY
        return EARLIER_UNKNOWN if change.is_fragment and r"\n" in pattern else None

    def needles(self) -> Iterator[Needle]:
        yield from (Needle(changed_texts, f"(?m){pattern}") for pattern in self.patterns)
        yield Needle(changed_texts, r"\x00")

    def shapes(self) -> frozenset[Shape]:
        return shapes_with("edit", "create" if self._adds else "delete")

    def describe(self) -> Phrase:
        return Phrase("adding" if self._adds else "removing", self.patterns, "text")


def read_adds(key: Key) -> Condition:
    """A regular expression, some match of which is in the file more often after the write than before."""
    return MatchesChange(key)


def read_removes(key: Key) -> Condition:
    """A regular expression, some match of which is in the file less often after the write than before."""
    return MatchesChange(key)
