"""Working with the places of secrets in a text: seeing past escapes and colour codes, and putting in placeholders."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable

from hookledger.events.lazy_patterns import lazy_pattern
from hookledger.events.redaction.secret_values import PLACEHOLDER, Span

_PLACEHOLDERS = lazy_pattern(rb"\[REDACTED:[a-z-]+\]")
_ESCAPE = lazy_pattern(rb"\\[nrt]")
_WRITTEN_ESCAPE = lazy_pattern(rb"\\(?:u001|x1|033)")
_COLOUR = lazy_pattern(rb"(?:\x1b|\\u001[bB]|\\x1[bB]|\\033)(?:\[[\d;:]{0,32}[mK]|\(B)")


def may_have_colour(data: bytes) -> bool:
    """A quick test, which is true of all text with a colour code, written out or not."""
    return b"\x1b" in data or (b"\\" in data and bool(_WRITTEN_ESCAPE.search(data)))


def without_escapes(data: bytes) -> bytes:
    r"""Blanks escapes such as `\n` and colour codes, whose last letter is no part of the next word. Offsets stay.

    A carriage return stands in: it separates words, and ends neither a line nor a quoted value.
    """
    if b"\\" in data:
        data = _ESCAPE.sub(b"\r\r", data)
    if may_have_colour(data):
        data = _COLOUR.sub(lambda code: b"\r" * len(code[0]), data)
    return data


def find_through_colour(data: bytes, find: Callable[[bytes], list[Span]]) -> list[Span]:
    """Searches the text as a terminal would show it, and returns the spans as places in `data`."""
    places, removed = [], [0]  # Where each code stood in the plain text, and how much had been removed by then.
    for code in _COLOUR.finditer(data):
        places.append(code.start() - removed[-1])
        removed.append(removed[-1] + len(code[0]))
    return [
        (start + removed[bisect_right(places, start)], end + removed[bisect_left(places, end)], kind)
        for start, end, kind in (find(_COLOUR.sub(b"", data)) if places else ())
    ]


def outside_placeholders(spans: list[Span], data: bytes) -> list[Span]:
    """The spans that are not empty and overlap no placeholder, so that redacting twice changes nothing."""
    spans = [span for span in spans if span[0] < span[1]]
    if not spans or PLACEHOLDER not in data:
        return spans
    taken = bytearray(len(data))
    for placeholder in _PLACEHOLDERS.finditer(data):
        taken[placeholder.start() : placeholder.end()] = b"\1" * len(placeholder[0])
    return [span for span in spans if taken.find(1, span[0], span[1]) < 0]


def replace_spans(data: bytes, spans: list[Span]) -> bytes:
    """Puts a placeholder in place of each span, or of several that overlap. Line ends within them are kept."""
    pieces, done = [], 0
    for start, end, kind in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start >= done:
            pieces += [data[done:start], b"%s%s]" % (PLACEHOLDER, kind.encode())]
            done = start
        if end > done:
            pieces.append(b"\n" * data.count(b"\n", done, end))
            done = end
    return b"".join([*pieces, data[done:]])
