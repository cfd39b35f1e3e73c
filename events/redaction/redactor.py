"""Replacing secrets with placeholders. Deterministic, idempotent and linear in the text."""

import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from typing import Any

import re2

from hookledger.events import limits
from hookledger.events.errors import BadInput
from hookledger.events.redaction.secret_context import FINDERS, Span
from hookledger.events.redaction.secret_shapes import POSITIONS, POSITIONS_OUTSIDE_COMMANDS, TOKENS
from hookledger.events.redaction.secret_values import PLACEHOLDER, is_reference, is_secret, kind_of_name

_PLACEHOLDERS = re.compile(rb"\[REDACTED:[a-z-]+\]")
_COLOUR = re.compile(rb"(?:\x1b|\\u001[bB])\[[\d;]{0,32}[mK]")
_KNOWN_CLEAN_LIMIT = 4096
_PASSES = 4  # A placeholder can bring a neighbour into a secret's context. Real text settles in the second pass.


def re2_options() -> Any:
    """The options for every RE2 pattern: a bound on memory, and nothing logged to standard error."""
    options = re2.Options()
    options.log_errors = False
    options.max_mem = limits.PATTERN_SET_BYTES
    return options


def storable(text: str) -> bytes:
    """Encodes text as UTF-8 that any database or JSON reader accepts: lone surrogates and NUL become "?"."""
    return text.encode("utf-8", "replace").replace(b"\0", b"?")


class Redactor:
    """Replaces secrets with placeholders, by the built-in patterns and a user's own.

    In a user's pattern the secret is the last group, or else all of it.
    """

    def __init__(self, patterns: Sequence[str] = ()) -> None:
        self._shapes = [*TOKENS, *(("custom", pattern) for pattern in patterns)]
        self._token_count = len(self._shapes)
        self._shapes += [*POSITIONS, *POSITIONS_OUTSIDE_COMMANDS]
        self._patterns = [pattern for _, pattern in self._shapes] + [pattern for pattern, _ in FINDERS]
        self._known_clean: set[str] = set()  # Most strings of a call are names and paths that the last one had too.
        self._compiled: dict[int, Any] = {}
        # One pass tells which patterns occur at all. The empty one always does, unless RE2 ran out of memory.
        self._present = re2.Set.SearchSet(re2_options())
        for pattern in (*self._patterns, ""):
            try:
                self._present.Add(pattern.encode())
            except re2.error:
                raise BadInput(f"the redaction pattern {pattern!r} is not valid RE2 syntax") from None
        self._present.Compile()

    def command(self, command: str) -> str:
        """Redacts a shell command.

        It leaves all that a shell would act on, even where that may be part of a secret, so that guards see it.
        """
        return self._redact(command, range(self._token_count + len(POSITIONS), len(self._shapes)))

    def text(self, text: str) -> str:
        """Redacts any text that is not a command."""
        if len(text) <= limits.NAME and text in self._known_clean:
            return text
        if (redacted := self._redact(text)) == text and len(text) <= limits.NAME:
            if len(self._known_clean) > _KNOWN_CLEAN_LIMIT:
                self._known_clean.clear()
            self._known_clean.add(text)
        return redacted

    def _redact(self, text: str, skipped: Container[int] = ()) -> str:
        """Replaces secrets until no more are found. `skipped` holds the indexes of patterns to leave out."""
        data = storable(text)
        for _ in range(_PASSES):
            if not (spans := self._find_secrets(_without_escapes(data), skipped)):
                break
            data = _replace_spans(data, spans)
        return data.decode("utf-8", "replace")

    def tokens(self, text: str) -> Counter[bytes]:
        """Counts the secrets in a text that are known by their own shape, and not by a name beside them."""
        data = _without_escapes(storable(text))
        kinds = {kind for kind, _ in self._shapes[: self._token_count]}
        return Counter(data[start:end] for start, end, kind in set(self._find_secrets(data, ())) if kind in kinds)

    def json(self, value: Any, name: str = "", depth: int = 0) -> Any:
        """Redacts every string in a JSON value, keys included. A value under a secret's name is replaced whole."""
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
        """The matches of one pattern, which is compiled when first needed."""
        if index not in self._compiled:
            self._compiled[index] = re2.compile(self._patterns[index].encode(), re2_options())
        return self._compiled[index].finditer(data)

    def _find_secrets(self, data: bytes, skipped: Container[int]) -> list[Span]:
        """The span and kind of every secret in the data. Spans may overlap, and are in no order."""
        everything = len(self._patterns)
        present = self._present.Match(data) or range(everything)
        tokens: dict[tuple[int, int], Span] = {}  # By the extent of the whole token, public prefix included.
        spans: list[Span] = []
        for index in sorted(index for index in present if index not in skipped):
            if index < len(self._shapes):
                for match in self._matches(index, data):
                    start, end = match.span(match.lastindex or 0)
                    if index < self._token_count:
                        tokens.setdefault(match.span(), (start, end, self._shapes[index][0]))
                    elif not is_reference(data[start:end]):
                        spans.append((start, end, self._shapes[index][0]))
            elif index < everything:
                spans += self._run_finder(index, data)
        found = [*tokens.values(), *(span for span in spans if span[:2] not in tokens)]
        if found and PLACEHOLDER in data:
            found = _outside_placeholders(found, data)
        return [span for span in found if span[0] < span[1]]

    def _run_finder(self, index: int, data: bytes) -> Iterator[Span]:
        """Yields the secrets that one of FINDERS sees after each match of its opening pattern."""
        find, reached = FINDERS[index - len(self._shapes)][1], 0
        for match in self._matches(index, data):
            start, end = match.span()
            if end > reached:
                for span in find(data, start, end):
                    yield span
                    reached = span[1]


def _outside_placeholders(spans: list[Span], data: bytes) -> list[Span]:
    """The spans that overlap no placeholder, so that redacting twice changes nothing."""
    taken = bytearray(len(data))
    for placeholder in _PLACEHOLDERS.finditer(data):
        taken[placeholder.start() : placeholder.end()] = b"\1" * len(placeholder[0])
    return [span for span in spans if taken.find(1, span[0], span[1]) < 0]


def _without_escapes(data: bytes) -> bytes:
    r"""Blanks escapes such as `\n` and colour codes, whose last letter is no part of the next word. Offsets stay.

    A carriage return stands in: it separates words, and ends neither a line nor a quoted value.
    """
    escaped = b"\\" in data
    if escaped:
        data = data.replace(rb"\n", b"\r\r").replace(rb"\r", b"\r\r").replace(rb"\t", b"\r\r")
    if b"\x1b" in data or (escaped and rb"\u001" in data):
        data = _COLOUR.sub(lambda code: b"\r" * len(code[0]), data)
    return data


def _replace_spans(data: bytes, spans: list[Span]) -> bytes:
    """Puts a placeholder in place of each span, or of several that overlap. Line ends within them are kept."""
    pieces, done = [], 0
    for start, end, kind in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start >= done:
            pieces += [data[done:start], b"%s%s]" % (PLACEHOLDER, kind.encode())]
        pieces.append(b"\n" * data.count(b"\n", max(start, done), end))
        done = max(done, end)
    return b"".join([*pieces, data[done:]])
