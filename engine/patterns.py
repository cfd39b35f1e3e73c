"""Rules' regular expressions: RE2 wherever it takes them, and otherwise `regex` with a timeout."""

import math
import re
from collections.abc import Iterable
from functools import lru_cache, partial
from typing import Any

import re2

from hookledger.engine.time_budget import TimeBudget
from hookledger.events import limits
from hookledger.events.redaction.redactor import re2_options

_REPEATS = re.compile(r"(\)?)\{(\d+)")


@lru_cache(maxsize=1024)
def compile_linear(pattern: str, within_line: bool = False) -> Any:
    """The pattern in RE2, or None if it needs more than RE2 has."""
    options = re2_options()
    options.never_nl, options.never_capture, options.max_mem = within_line, True, 2 * limits.MB
    try:
        return re2.compile(pattern, options)
    except re2.error:
        return None


@lru_cache(maxsize=1024)
def _compile_backtracking(pattern: str) -> Any:
    """The pattern in `regex`, or the reason why not."""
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
    """Why a pattern cannot be used, if it cannot."""
    if not pattern or len(pattern) > limits.PATTERN:
        return f"it is longer than {limits.PATTERN:,} characters" if pattern else "it is empty"
    if compile_linear(pattern) is None and isinstance(compiled := _compile_backtracking(pattern), str):
        return compiled
    return None


def _search(compiled: Any, text: str, start: int, timeout: float | None) -> Any:
    if isinstance(compiled, re2._Regexp):
        return compiled.search(text, start)
    return compiled.search(text, start, concurrent=True, timeout=timeout)


def _search_any(pattern: str, texts: tuple[str, ...], timeout: float | None) -> list[int]:
    compiled = compile_linear(pattern) or _compile_backtracking(pattern)
    if isinstance(compiled, str):
        return []
    if len(texts) > limits.TOUCHES and not compile_linear(pattern):  # Each search has a timeout, but not their sum.
        if not _search(_compile_backtracking(f"(?m){pattern}"), "\n".join(texts), 0, timeout):
            return []
        timeout = timeout and timeout * limits.TOUCHES / len(texts)
    return [index for index, text in enumerate(texts) if _search(compiled, text, 0, timeout)]


class PatternSet:
    """One owner's patterns for one purpose, searched for together. Broken ones match nothing."""

    def __init__(self, owner: str, patterns: Iterable[str], flags: str = "") -> None:
        self._owner, self._flags = owner, flags
        self._together: list[str] = []
        self._apart: list[str] = []
        self._set = re2.Set.SearchSet(re2_options())
        self._match_short = lru_cache(maxsize=512)(self._set.Match)  # An agent keeps coming back to a few files.
        for pattern in dict.fromkeys(filter(None, patterns)):
            try:
                self._set.Add(flags + pattern)
                self._together.append(pattern)
            except re2.error:
                self._apart.append(pattern)
        try:
            self._set.Add("")  # Always matches, so an empty result means that RE2 ran out of memory.
            self._set.Compile()
        except re2.error:
            self._apart, self._together = self._together + self._apart, []

    def search(self, texts: tuple[str, ...], time_budget: TimeBudget) -> dict[str, list[int]]:
        """For each pattern that occurs, the indexes of the texts in which it does."""
        found: dict[str, list[int]] = {}
        apart, together = self._apart, self._together
        for index, text in enumerate(texts if together else ()):
            if not (hits := self._match_short(text) if len(text) <= limits.NAME else self._set.Match(text)):
                found, apart = {}, together + apart
                break
            for hit in hits:
                if hit < len(together):
                    found.setdefault(together[hit], []).append(index)
        for pattern in apart:
            whole = self._flags + pattern
            if where := time_budget.run(self._owner, pattern, (whole, texts), partial(_search_any, whole, texts)):
                found[pattern] = where
        return found


def matching_lines(owner: str, pattern: str, text: str, time_budget: TimeBudget) -> list[int]:
    """The numbers, from 1, of the first lines that match by themselves."""
    compiled = compile_linear(f"(?m){pattern}", within_line=True) or _compile_backtracking(f"(?m){pattern}")

    def find(timeout: float | None) -> list[int]:
        lines: list[int] = []
        start, number, misses = 0, 1, 0
        while len(lines) < limits.FINDINGS and start <= len(text) and (hit := _search(compiled, text, start, timeout)):
            first = text.rfind("\n", 0, hit.start()) + 1
            last = len(text) if (end := text.find("\n", hit.start())) < 0 else end
            number += text.count("\n", start, first)
            if hit.end() <= last or _search(compiled, text[first:last], 0, timeout):
                lines.append(number)
            elif (misses := misses + 1) > limits.FINDINGS:
                break
            start, number = last + 1, number + 1
        return lines

    return [] if isinstance(compiled, str) else time_budget.run(owner, pattern, ("lines", text), find)
