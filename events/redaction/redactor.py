"""Replacing secrets with placeholders. Deterministic, idempotent and linear in the text."""

import re
from collections.abc import Container, Sequence
from typing import Any

import re2

from hookledger.events import limits
from hookledger.events.errors import BadInput
from hookledger.events.redaction.secret_context import FINDERS, PLACEHOLDER, Span, is_reference, is_secret, kind_of_name
from hookledger.events.redaction.secret_shapes import PLACES, PLACES_OUTSIDE_COMMANDS, TOKENS

_PLACEHOLDERS = re.compile(rb"\[REDACTED:[a-z-]+\]")
_COLOUR = re.compile(rb"(?:\x1b|\\u001[bB])\[[\d;]{0,32}[mK]")
_REMEMBERED = 4096
_PASSES = 4  # A placeholder can bring a neighbour into a secret's context. Real text settles in the second pass.


def re2_options() -> Any:
    options = re2.Options()
    options.log_errors = False
    options.max_mem = limits.PATTERN_SET_BYTES
    return options


def storable(text: str) -> bytes:
    """UTF-8 without what a database or a JSON reader refuses: lone surrogates and NUL become question marks."""
    return text.encode("utf-8", "replace").replace(b"\0", b"?")


class Redactor:
    """The built-in patterns and a user's own. In a user's pattern the secret is the last group, or else all of it."""

    def __init__(self, patterns: Sequence[str] = ()) -> None:
        self._shapes = [*TOKENS, *(("custom", pattern) for pattern in patterns)]
        self._tokens = len(self._shapes)
        self._shapes += [*PLACES, *PLACES_OUTSIDE_COMMANDS]
        self._sources = [pattern for _, pattern in self._shapes] + [pattern for pattern, _ in FINDERS]
        self._clean: set[str] = set()  # Most strings of a call are names and paths that the last one had too.
        self._compiled: dict[int, Any] = {}
        # One pass tells which patterns occur at all. The empty one always does, unless RE2 ran out of memory.
        self._present = re2.Set.SearchSet(re2_options())
        for pattern in (*self._sources, ""):
            try:
                self._present.Add(pattern.encode())
            except re2.error:
                raise BadInput(f"the redaction pattern {pattern!r} is not valid RE2 syntax") from None
        self._present.Compile()

    def command(self, command: str) -> str:
        """Leaves all that a shell would act on, even where that may be part of a secret, so that guards see it."""
        return self._redact(command, range(self._tokens + len(PLACES), len(self._shapes)))

    def text(self, text: str) -> str:
        if len(text) <= limits.NAME and text in self._clean:
            return text
        if (redacted := self._redact(text)) == text and len(text) <= limits.NAME:
            if len(self._clean) > _REMEMBERED:
                self._clean.clear()
            self._clean.add(text)
        return redacted

    def _redact(self, text: str, unused: Container[int] = ()) -> str:
        data = storable(text)
        for _ in range(_PASSES):
            if not (spans := self._spans(_without_escapes(data), unused)):
                break
            data = _replace(data, spans)
        return data.decode("utf-8", "replace")

    def json(self, value: Any, name: str = "", depth: int = 0) -> Any:
        """Every string in a JSON value, keys included. A value under a secret's name goes whole."""
        if depth > limits.NESTING:
            return "[cut: nested too deeply]"
        if isinstance(value, dict):
            label = value.get("name", value.get("key"))  # As in {"name": "DB_PASSWORD", "value": "…"}.
            return {
                self.text(key): self.json(item, label if key == "value" and isinstance(label, str) else key, depth + 1)
                for key, item in value.items()
            }
        if isinstance(value, list | tuple):
            return [self.json(item, name, depth + 1) for item in value]
        if isinstance(value, str):
            value = self.text(value)
        kind = "cookie" if name.lower() in ("cookie", "set-cookie") else kind_of_name(name[-80:])
        if kind and isinstance(value, str | int) and is_secret(kind, str(value).encode()):
            return f"[REDACTED:{kind}]"
        return value

    def _matches(self, index: int, data: bytes) -> Any:
        if index not in self._compiled:
            self._compiled[index] = re2.compile(self._sources[index].encode(), re2_options())
        return self._compiled[index].finditer(data)

    def _spans(self, data: bytes, unused: Container[int]) -> list[Span]:
        everything = len(self._sources)
        present = self._present.Match(data) or range(everything)
        tokens: dict[tuple[int, int], Span] = {}  # By the extent of the whole token, public prefix included.
        spans: list[Span] = []
        for index in sorted(index for index in present if index not in unused):
            if index < len(self._shapes):
                for match in self._matches(index, data):
                    start, end = match.span(match.lastindex or 0)
                    if index < self._tokens:
                        tokens.setdefault(match.span(), (start, end, self._shapes[index][0]))
                    elif not is_reference(data[start:end]):
                        spans.append((start, end, self._shapes[index][0]))
            elif index < everything:
                find, reached = FINDERS[index - len(self._shapes)][1], 0
                for match in self._matches(index, data):
                    start, end = match.span()
                    if end > reached:
                        for span in find(data, start, end):
                            spans.append(span)
                            reached = span[1]
        found = [*tokens.values(), *(span for span in spans if span[:2] not in tokens)]
        if found and PLACEHOLDER in data:
            taken = bytearray(len(data))
            for placeholder in _PLACEHOLDERS.finditer(data):
                taken[placeholder.start() : placeholder.end()] = b"\1" * len(placeholder[0])
            found = [span for span in found if taken.find(1, span[0], span[1]) < 0]
        return [span for span in found if span[0] < span[1]]


def _without_escapes(data: bytes) -> bytes:
    r"""The text to search, of the same length. The letter that ends `\n` or a colour code is no part of the next word.

    A carriage return stands in: it separates words, and ends neither a line nor a quoted value.
    """
    escaped = b"\\" in data
    if escaped:
        data = data.replace(rb"\n", b"\r\r").replace(rb"\r", b"\r\r").replace(rb"\t", b"\r\r")
    if b"\x1b" in data or (escaped and rb"\u001" in data):
        data = _COLOUR.sub(lambda code: b"\r" * len(code[0]), data)
    return data


def _replace(data: bytes, spans: list[Span]) -> bytes:
    pieces, done = [], 0
    for start, end, kind in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start >= done:
            pieces += [data[done:start], b"%s%s]" % (PLACEHOLDER, kind.encode())]
        pieces.append(b"\n" * data.count(b"\n", max(start, done), end))
        done = max(done, end)
    return b"".join([*pieces, data[done:]])
