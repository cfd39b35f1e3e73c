"""Rules' regular expressions: RE2 wherever it takes them, and otherwise `regex` with a timeout."""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from itertools import islice
from typing import Any

import re2

from hookledger.engine.time_budget import TimeBudget
from hookledger.events import limits
from hookledger.events.lazy_patterns import lazy_pattern
from hookledger.events.redaction.redactor import re2_options

_REPEATS = lazy_pattern(r"(\)?)\{(\d+)")


@lru_cache(maxsize=1024)
def compile_linear(pattern: str, within_line: bool = False) -> Any:
    """Compiles a pattern with RE2. Returns None if it needs more than RE2 has."""
    options = re2_options()
    options.never_nl, options.never_capture, options.max_mem = within_line, True, 2 * limits.MB
    try:
        return re2.compile(pattern, options)
    except re2.error:
        return None


@lru_cache(maxsize=1024)
def _compile_backtracking(pattern: str) -> Any:
    """Compiles a pattern with `regex`. If that fails, it returns the reason as a string."""
    import regex  # Few rule sets need it, and a hook without the service pays for every import.

    repeats = [(bool(group), max(1, int(count[:9]))) for group, count in _REPEATS.findall(pattern)]
    copies = math.prod(n for group, n in repeats if group) * max((n for group, n in repeats if not group), default=1)
    if copies > limits.PATTERN_REPEATS:
        return f"it repeats more than {limits.PATTERN_REPEATS:,} times"
    try:
        return regex.compile(pattern, regex.ASCII)
    except (regex.error, RecursionError, OverflowError, ValueError) as error:
        return str(error)


def pattern_problem(pattern: str) -> str | None:
    """Says why a pattern cannot be used, or returns None if it can."""
    if not pattern or len(pattern) > limits.PATTERN:
        return f"it is longer than {limits.PATTERN:,} characters" if pattern else "it is empty"
    if compile_linear(pattern) is None and isinstance(compiled := _compile_backtracking(pattern), str):
        return compiled
    return None


def _within(compiled: Any, timeout: float | None) -> dict[str, Any]:
    """Returns the options that bound a search in time. RE2 is linear, and takes none."""
    return {} if isinstance(compiled, re2._Regexp) else {"concurrent": True, "timeout": timeout}


def _search_each(pattern: str, texts: tuple[str, ...], timeout: float | None) -> list[int]:
    """Returns the indexes of the texts in which a pattern occurs."""
    compiled = compile_linear(pattern) or _compile_backtracking(pattern)
    if isinstance(compiled, str):
        return []
    if len(texts) > limits.TOUCHES and not compile_linear(pattern):  # Each search has a timeout, but not their sum.
        if not _compile_backtracking(f"(?m){pattern}").search("\n".join(texts), **_within(compiled, timeout)):
            return []
        timeout = timeout and timeout * limits.TOUCHES / len(texts)
    options = _within(compiled, timeout)
    return [index for index, text in enumerate(texts) if compiled.search(text, **options)]


def search_texts(owner: str, pattern: str, texts: tuple[str, ...], time_budget: TimeBudget) -> Sequence[int]:
    """Returns the indexes of the texts in which one pattern occurs. There are none if the search is abandoned."""
    return time_budget.run(owner, pattern, (pattern, texts), partial(_search_each, pattern, texts)) if texts else ()


class PatternSet:
    """Patterns that are searched for together, in one pass over a text. Broken ones match nothing."""

    def __init__(self, patterns: Iterable[str], flags: str = "") -> None:
        self.flags = flags
        self.together: dict[str, None] = {}
        self.apart: list[str] = []  # Those that RE2 refuses.
        self._set = re2.Set.SearchSet(re2_options())
        self._scan_short = lru_cache(maxsize=512)(self._scan)  # An agent keeps coming back to a few files and commands.
        for pattern in dict.fromkeys(filter(None, patterns)):
            try:
                self._set.Add(flags + pattern)
                self.together[pattern] = None
            except re2.error:
                self.apart.append(pattern)
        try:
            self._set.Add("")  # Always matches, so an empty result means that RE2 ran out of memory.
            self._set.Compile()
        except re2.error:
            self.apart, self.together = [*self.together, *self.apart], {}
        self._numbered = list(self.together)

    def scan(self, texts: tuple[str, ...]) -> dict[str, list[int]] | None:
        """Maps each of `together` that occurs to the indexes of its texts. Returns None if RE2 ran out of memory."""
        return self._scan_short(texts) if sum(map(len, texts)) <= limits.PATH else self._scan(texts)

    def _scan(self, texts: tuple[str, ...]) -> dict[str, list[int]] | None:
        found: dict[str, list[int]] = {}
        numbered = self._numbered
        for index, text in enumerate(texts if numbered else ()):
            if not (hits := self._set.Match(text)):
                return None
            for hit in hits:
                if hit < len(numbered):
                    found.setdefault(numbered[hit], []).append(index)
        return found


class Occurrences:
    """Where one owner's patterns occur in some texts.

    Those of a set are found at once. Any other is searched for when it is asked about, within the time budget.
    """

    def __init__(self, texts: tuple[str, ...], patterns: PatternSet, owner: str, time_budget: TimeBudget) -> None:
        self.texts, self._patterns, self._owner, self._time_budget = texts, patterns, owner, time_budget
        self._scanned = patterns.scan(texts)

    def possible(self) -> list[str]:
        """Lists the set's patterns that occur, and those of which that is not known yet."""
        found = self._patterns.together if self._scanned is None else self._scanned
        return [*found, *self._patterns.apart] if self.texts else []

    def of(self, pattern: str) -> Sequence[int]:
        """Returns the indexes of the texts in which a pattern occurs. There are none if the search is abandoned."""
        if self._scanned is not None and pattern in self._patterns.together:
            return self._scanned.get(pattern, ())
        if not (pattern and self.texts):
            return ()
        whole = self._patterns.flags + pattern
        search = partial(_search_each, whole, self.texts)
        return self._time_budget.run(self._owner, pattern, (whole, self.texts), search)


def matching_lines(owner: str, pattern: str, text: str, time_budget: TimeBudget) -> list[int]:
    """Returns the numbers, from 1, of the lines that match a pattern by themselves."""
    compiled = compile_linear(f"(?m){pattern}", within_line=True) or _compile_backtracking(f"(?m){pattern}")

    def find(timeout: float | None) -> list[int]:
        options = _within(compiled, timeout)
        lines: dict[int, None] = {}
        position, number = 0, 1
        for hit in islice(compiled.finditer(text, **options), limits.CHECK_MATCHES):
            number += text.count("\n", position, hit.start())
            position = hit.start()
            if "\n" not in hit[0]:
                lines[number] = None
                continue
            # Only a backtracking pattern can cross lines. Each line that it covers gets a try of its own.
            first, last = text.rfind("\n", 0, position) + 1, text.find("\n", hit.end())
            for offset, line in enumerate(text[first : last if last >= 0 else None].split("\n")):
                if compiled.search(line, **options):
                    lines[number + offset] = None
        return list(lines)

    return [] if isinstance(compiled, str) else time_budget.run(owner, pattern, ("lines", text), find)


def match_spans(owner: str, pattern: str, text: str, time_budget: TimeBudget) -> list[tuple[int, int]]:
    """Returns where a pattern matches, up to one more than `CHECK_MATCHES` times. `^` and `$` match at each line."""
    compiled = compile_linear(f"(?m){pattern}") or _compile_backtracking(f"(?m){pattern}")

    def find(timeout: float | None) -> list[int]:
        hits = islice(compiled.finditer(text, **_within(compiled, timeout)), limits.CHECK_MATCHES + 1)
        return [offset for hit in hits for offset in hit.span()]

    offsets = time_budget.run(owner, pattern, ("spans", text), find) if text and not isinstance(compiled, str) else []
    return list(zip(offsets[::2], offsets[1::2], strict=True))
