"""Secrets that stand a step away from their name: on the next line, as the next item of a list, or as a default."""

import re
from collections.abc import Iterator

from hookledger.events.lazy_patterns import lazy_pattern
from hookledger.events.redaction.secret_context import Finder, find_argument, value_span
from hookledger.events.redaction.secret_values import SECRET_ENDING, Span, is_secret, is_unlike_words, kind_of_name

_NAME = rf"[\w.-]*{SECRET_ENDING}(?:_base)?"
_WORDS = lazy_pattern(rb"[\w.-]+")
_REST_OF_LINE = lazy_pattern(rb"[\"'`]?[,;)]*[ \r]*(?:\n|$)")


def _kind_of_first_name(text: bytes, start: int, end: int) -> str | None:
    name = _WORDS.search(text, start, end)
    return kind_of_name(name[0][-80:].decode()) if name else None


def _find_next_item(text: bytes, start: int, end: int) -> Iterator[Span]:
    """Finds the value in `"--token", "value"`, also where each item has a line of its own."""
    if kind := _kind_of_first_name(text, start, end):
        yield from find_argument(text, end, kind)


def _find_default(text: bytes, start: int, end: int) -> Iterator[Span]:
    """Finds the value in `${TOKEN:-value}` or `PASSWORD=${OTHER:-value}`."""
    if kind := _kind_of_first_name(text, start, end):
        for first, last, _ in find_argument(text, end, kind):
            closing = text.find(b"}", first, last)
            yield first, last if closing < 0 else closing, kind


def _find_fallback(text: bytes, start: int, end: int) -> Iterator[Span]:
    """Finds the quoted value in `env.TOKEN || "value"`, and the same with `??` or `or`."""
    if kind := _kind_of_first_name(text, start, end):
        yield from find_argument(text, end - 1, kind)


def _find_on_next_line(text: bytes, start: int, end: int) -> Iterator[Span]:
    """Finds a value that has the line after its name to itself, and is quoted or does not read as a word."""
    label = re.split(rb"[\"']?(?: is)? ?[:=]", text[start:end], maxsplit=1)[0]
    if kind := kind_of_name(label[-80:].decode("latin-1")):
        first, last, quoted = value_span(text, end)
        value = text[first:last]
        is_literal = (quoted and b" " not in value) or (is_unlike_words(value) and not re.search(rb":|=\w", value))
        if is_literal and is_secret(kind, value) and _REST_OF_LINE.match(text, last):
            yield first, last, kind


NEIGHBOURS: tuple[tuple[str, Finder], ...] = (
    (rf"(?i)--{_NAME}(?:\\*[\"'],\s*|[\"']?\r?\n[ \t]*(?:-|args:) +)", _find_next_item),
    (rf"(?i)\$\{{{_NAME}(?::[-=]|:\b)", _find_default),
    (rf"(?i){_NAME}[\"']?[ \t]*[:=][ \t]*[\"']?\$\{{\w+:[-=]", _find_default),
    (rf"(?i){_NAME}(?:[\"'][\])]|[\"']?[ \t]*[:=][ \t]*[\w.]+)?\s+(?:\|\||\?\?|\?:|or)\s+[\"']", _find_fallback),
    (
        rf"(?i)(?:{_NAME}|(?:api|access|secret) key)[\"']?(?: is)? ?[:=][ \t\\]*(?:\r?\n){{1,2}}(?:```\w*\r?\n)?[ \t]*",
        _find_on_next_line,
    ),
)
