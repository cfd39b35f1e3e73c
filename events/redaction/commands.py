"""Keeps redaction from changing what a shell command would run.

Finding a secret takes guesses about quotes. So the shell analysis reads the command with and without each
replacement, and a replacement that makes a difference to it is not made.
"""

import re
from collections.abc import Callable, Collection, Iterator
from itertools import islice
from operator import itemgetter
from typing import Protocol

from hookledger.events import limits
from hookledger.events.lazy_patterns import lazy_pattern
from hookledger.events.redaction.secret_values import Span
from hookledger.events.redaction.spans import outside_placeholders, replace_spans

Comparer = Callable[[str], bool]  # Whether a changed command still runs the same. It may raise TimeoutError.

_PLAIN = rb"(?:[^\s\"'`;&|<>()\\$]++|\$(?![({]))"
_FIRST_WORD = lazy_pattern(b"(?>" + _PLAIN + b"+)")
_ASSIGNMENT = lazy_pattern(rb"(?<![\w-])\w++[ \t]?=[ \t]?[\"']?((?>" + _PLAIN + b"+))")
_PIECE = lazy_pattern(rb"[^\s\"'`\\]++")
_WORD_START = lazy_pattern(rb"(?<![\w-])|(?<=\\n)")
_NAME = lazy_pattern(rb"(?:export +)?[\"']?[\w.-]+[\"']? *[=:] *")


class ShellAnalysis(Protocol):
    """What redaction asks about a command."""

    def comparer(self, command: str) -> Comparer:
        """Returns a test of whether a changed command runs the same programs, with as many words each."""

    def writing(self, command: str, cwd: str, paths: Collection[str]) -> tuple[list[str], Comparer]:
        """Returns the texts that a command writes to these files, and a test that nothing else in it has changed."""


def comparer_for(command: bytes, shell: ShellAnalysis | None) -> Comparer | None:
    """A test of whether a changed command runs the same. None without an analysis, or if that runs out of time."""
    try:
        return shell.comparer(command.decode("utf-8", "replace")) if shell else None
    except TimeoutError:
        return None


def harmless_spans(command: bytes, spans: list[Span], is_same: Comparer | None) -> list[Span]:
    """The spans, or their first words, that can be replaced without changing what the command runs.

    It tries all spans at once, and halves a group that fails. Of a single span that fails, the first word is tried.
    Where the analysis is missing or runs out of time, the first word of each is taken, since it holds no syntax.
    """
    kept: list[Span] = []
    waiting = [sorted(dict.fromkeys(spans), key=itemgetter(0))]
    try:
        while waiting and is_same:
            if is_same(replace_spans(command, kept + waiting[-1]).decode("utf-8", "replace")):
                kept += waiting.pop()
            elif len(group := waiting.pop()) > 1:
                waiting += group[len(group) // 2 :], group[: len(group) // 2]
            elif (word := _first_words(command, group)) and word != group:
                waiting.append(word)
    except TimeoutError:
        pass
    return kept + _first_words(command, [span for group in waiting for span in group])


def _first_words(command: bytes, spans: list[Span]) -> list[Span]:
    match = _FIRST_WORD.match
    return [(start, word.end(), kind) for start, end, kind in spans if (word := match(command, start, end))]


def written_spans(command: str, cwd: str, paths: Collection[str], shell: ShellAnalysis | None) -> list[Span]:
    """The places in an encoded command of what it writes to these files. Names before `=` or `:` stay.

    Without an analysis, they are the values of all its assignments.
    """
    data = command.encode()
    try:
        texts, is_same = shell.writing(command, cwd, paths) if shell else ([], None)
    except TimeoutError:
        texts, is_same = [], None
    if not is_same:
        return outside_placeholders([(*value.span(1), "secret-file") for value in _ASSIGNMENT.finditer(data)], data)
    lines = (line.strip().encode() for text in texts for line in re.split(r"\n|\\n", text))
    spans: list[Span] = []
    searches = limits.WRITTEN_SECRET_SEARCH // len(data)
    needles = dict.fromkeys(
        needle
        for number, line in enumerate(filter(None, lines))
        for needle in _needles_of(line, data, number < searches)
    )
    for needle in islice(needles, searches):
        spans += _places_of(*needle, data)
    if len(needles) > searches:
        spans += [(*value.span(1), "secret-file") for value in _ASSIGNMENT.finditer(data)]
    return harmless_spans(data, outside_placeholders(spans, data), is_same)


def _needles_of(line: bytes, command: bytes, may_search: bool) -> list[tuple[bytes, int, int]]:
    """What to search the command for, to find a written line's value: texts, with the value's offset and size in each.

    If the line is quoted in another way there, they are the pieces of its value.
    """
    name = _NAME.match(line)
    skipped = name.end() if name and line[name.end() :].strip(b"=") else 0
    value = line[skipped:].strip(b"\"',")
    if value and (not may_search or line in command):
        return [(line, line.index(value, skipped), len(value))]
    return [(piece, 0, len(piece)) for piece in _PIECE.findall(line, skipped)]


def _places_of(needle: bytes, offset: int, size: int, command: bytes) -> Iterator[Span]:
    """Yields the value's place wherever the needle stands in the command, and is not part of a longer word."""
    start = command.find(needle)
    while start >= 0:
        end = start + len(needle)
        if _WORD_START.match(command, start) and not command[end : end + 1].isalnum():
            yield start + offset, start + offset + size, "secret-file"
        start = command.find(needle, end)
