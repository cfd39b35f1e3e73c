"""Replacing secrets with placeholders. Deterministic, idempotent and linear in the text."""

import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from typing import Any

import re2

from hookledger.events import limits
from hookledger.events.errors import BadInput
from hookledger.events.redaction.commands import ShellAnalysis, comparer_for, harmless_spans
from hookledger.events.redaction.memory import SessionMemory
from hookledger.events.redaction.secret_context import FINDERS
from hookledger.events.redaction.secret_files import SEARCH_HIT, find_search_hit
from hookledger.events.redaction.secret_neighbours import NEIGHBOURS
from hookledger.events.redaction.secret_shapes import POSITIONS, POSITIONS_OUTSIDE_COMMANDS, TOKENS
from hookledger.events.redaction.secret_structures import STRUCTURES, secret_keys_of
from hookledger.events.redaction.secret_values import Span, is_reference, is_secret, kind_of_name
from hookledger.events.redaction.spans import (
    find_through_colour,
    may_have_colour,
    outside_placeholders,
    replace_spans,
    without_escapes,
)

_FINDERS = (*FINDERS, *NEIGHBOURS, (SEARCH_HIT, find_search_hit))
_FLAG = re.compile(r"--[\w-]+")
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

    In a user's pattern the secret is the last group, or else all of it. Without `shell`, only the first word of a
    secret is taken out of a command.
    """

    def __init__(self, patterns: Sequence[str] = (), shell: ShellAnalysis | None = None) -> None:
        self.custom_patterns, self.shell = tuple(patterns), shell
        self.memory: SessionMemory | None = None
        self._shapes = [*TOKENS, *(("custom", pattern) for pattern in patterns)]
        self._token_count = len(self._shapes)
        self._shapes += [*POSITIONS, *POSITIONS_OUTSIDE_COMMANDS]
        self._patterns = [pattern for _, pattern in self._shapes] + [pattern for pattern, _ in (*_FINDERS, *STRUCTURES)]
        outside = range(self._token_count + len(POSITIONS), len(self._shapes))
        self._in_commands = frozenset(range(len(self._patterns))).difference(outside)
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

    def for_session(self, memory: SessionMemory | None) -> "Redactor":
        """A redactor that notes in `memory` each value that it removes, and removes those wherever they stand."""
        bound = object.__new__(Redactor)  # It shares the compiled patterns. `copy.copy` takes several times as long.
        bound.__dict__.update(self.__dict__, memory=memory)
        return bound

    def command(self, command: str) -> str:
        """Redacts a shell command.

        It leaves all that a shell would act on, even where that may be part of a secret, so that guards see it.
        """
        data, shell = storable(command), self.shell
        for _ in range(_PASSES):
            if not (spans := self._find(data, self._in_commands)):
                break
            if certain := self._find_secrets(without_escapes(data), range(self._token_count)):
                data = self._remove(data, certain)  # Tokens go wherever they stand.
                continue
            if not (is_same := comparer_for(data, shell)):
                shell = None  # A later pass would only run out of time again.
            if not (harmless := harmless_spans(data, spans, is_same)):
                break
            data = self._remove(data, harmless)
        return data.decode("utf-8", "replace")

    def text(self, text: str) -> str:
        """Redacts any text that is not a command."""
        is_short = len(text) <= limits.NAME
        if is_short and text in self._known_clean and not (self.memory and self.memory.find(storable(text))):
            return text
        data = storable(text)
        for _ in range(_PASSES):
            if not (spans := self._find(data, range(len(self._patterns)))):
                break
            data = self._remove(data, spans)
        if (redacted := data.decode("utf-8", "replace")) == text and is_short:
            if len(self._known_clean) > _KNOWN_CLEAN_LIMIT:
                self._known_clean.clear()
            self._known_clean.add(text)
        return redacted

    def tokens(self, text: str) -> Counter[bytes]:
        """Counts the secrets in a text that are known by their own shape, and not by a name beside them."""
        data = without_escapes(storable(text))
        kinds = {kind for kind, _ in self._shapes[: self._token_count]}
        spans = self._find_secrets(data, range(len(self._shapes) + len(FINDERS)))
        return Counter(data[start:end] for start, end, kind in set(spans) if kind in kinds)

    def json(self, value: Any, name: str = "", depth: int = 0, is_marked: bool = False) -> Any:
        """Redacts every string in a JSON value, keys included.

        A value is replaced whole if it is under a secret's name, follows such a flag, or `is_marked` by its object.
        """
        if depth > limits.NESTING:
            return "[cut: nested too deeply]"
        if isinstance(value, dict):
            label = value.get("name", value.get("key"))  # As in {"name": "DB_PASSWORD", "value": "…"}.
            marked = secret_keys_of(value)
            return {
                self.text(key): self.json(
                    item,
                    label if key == "value" and isinstance(label, str) else key,
                    depth + 1,
                    is_marked or key.lower() in marked,
                )
                for key, item in value.items()
            }
        if isinstance(value, list | tuple):
            names = [name, *(item if isinstance(item, str) and _FLAG.fullmatch(item) else name for item in value)]
            return [self.json(item, label, depth + 1, is_marked) for item, label in zip(value, names, strict=False)]
        if isinstance(value, str):
            value = self.text(value)
        kind = "cookie" if name.lower() in ("cookie", "set-cookie") else kind_of_name(name[-80:])
        kind = kind or ("secret" if is_marked else None)
        if kind and isinstance(value, str | int) and is_secret(kind, data := storable(str(value))):
            return self._remove(data.replace(b"\n", b" "), [(0, len(data), kind)]).decode()
        return value

    def _remove(self, data: bytes, spans: list[Span]) -> bytes:
        """Replaces the spans, and remembers what they held."""
        if self.memory:
            self.memory.remember((data[start:end], kind) for start, end, kind in spans)
        return replace_spans(data, spans)

    def _find(self, data: bytes, wanted: Container[int]) -> list[Span]:
        """Every secret that the `wanted` patterns find, with colour codes and without. Remembered ones come last."""
        spans = self._find_secrets(without_escapes(data), wanted)
        if may_have_colour(data):
            spans += find_through_colour(data, lambda plain: self._find_secrets(without_escapes(plain), wanted))
        if self.memory:
            spans += self.memory.find(data)
        return outside_placeholders(spans, data)

    def _matches(self, index: int, data: bytes) -> Any:
        """The matches of one pattern, which is compiled when first needed."""
        if index not in self._compiled:
            self._compiled[index] = re2.compile(self._patterns[index].encode(), re2_options())
        return self._compiled[index].finditer(data)

    def _find_secrets(self, data: bytes, wanted: Container[int]) -> list[Span]:
        """The span and kind of every secret in the data. Spans may overlap, and are in no order."""
        everything = len(self._patterns)
        present = self._present.Match(data) or range(everything)
        tokens: dict[tuple[int, int], Span] = {}  # By the extent of the whole token, public prefix included.
        spans: list[Span] = []
        for index in sorted(index for index in present if index in wanted):
            if index < len(self._shapes):
                for match in self._matches(index, data):
                    start, end = match.span(match.lastindex or 0)
                    if index < self._token_count:
                        tokens.setdefault(match.span(), (start, end, self._shapes[index][0]))
                    elif not is_reference(data[start:end]):
                        spans.append((start, end, self._shapes[index][0]))
            elif index < everything - len(STRUCTURES):
                spans += self._run_finder(index, data)
            else:
                spans += STRUCTURES[index - everything][1](data)
        if tokens:
            spans = [*tokens.values(), *(span for span in spans if span[:2] not in tokens)]
        return outside_placeholders(spans, data)

    def _run_finder(self, index: int, data: bytes) -> Iterator[Span]:
        """Yields the secrets that one of _FINDERS sees after each match of its opening pattern."""
        find, reached = _FINDERS[index - len(self._shapes)][1], 0
        for match in self._matches(index, data):
            start, end = match.span()
            if end > reached:
                for span in find(data, start, end):
                    yield span
                    reached = span[1]
