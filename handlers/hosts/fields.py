"""Reading a payload in which any field may be missing, null, empty or of another type."""

import json
import posixpath
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from hookledger.events import limits

_PLAIN = ("", "stdout", "text", "content", "llmContent")  # Fields of a result whose name adds nothing.


class Fields:
    """A JSON object whose fields are taken one by one. What is left over is kept as it came."""

    def __init__(self, value: object) -> None:
        self.remaining: dict[str, Any] = dict(value) if isinstance(value, dict) else {}

    def take(self, *names: str) -> Any:
        """Removes these fields, and returns the value of the first that has one."""
        found = None
        for name in reversed(names):
            if (value := self.remaining.pop(name, None)) is not None and value != "":
                found = value
        return found

    def text(self, *names: str) -> str:
        """Removes those of these fields that are strings, and returns the first that is not empty, or ""."""
        found = ""
        for name in reversed(names):
            if isinstance(self.remaining.get(name), str):
                found = self.remaining.pop(name) or found
        return found

    def rename(self, **names: str) -> None:
        """Moves each field that has a value to its new name."""
        for old, new in names.items():
            if (value := self.take(old)) is not None:
                self.remaining[new] = value

    def number(self, name: str) -> float | None:
        """Removes and returns a field if it is a number of a sane size."""
        value: Any = self.remaining.get(name)
        if type(value) not in (int, float) or not abs(value) < 1e15:
            return None
        number: float = self.remaining.pop(name)
        return number

    def rest(self) -> dict[str, Any]:
        """The fields that were not taken, without the empty ones."""
        return {name: value for name, value in self.remaining.items() if value not in (None, "", [], {})}


def decode_if_json(value: object) -> object:
    """Decodes a string that holds a JSON object, and returns anything else as it is.

    Some hosts send arguments and results that way.
    """
    if isinstance(value, str) and value.lstrip().startswith("{"):
        with suppress(ValueError, RecursionError):
            return json.loads(value, strict=False, parse_constant=str)
    return value


def absolute(path: str, cwd: str) -> str:
    """Resolves a path from a payload against `cwd` and normalises it. Backslashes count as slashes."""
    return posixpath.normpath(posixpath.join(cwd or "/", path.replace("\\", "/"))).replace("//", "/")


def _result_lines(value: object, name: str, depth: int) -> Iterator[str]:
    """Yields a JSON value as lines of text, most of them `name: value`.

    There is at least one item for each value, though it may be empty, so that counting them bounds the work.
    """
    yield ""
    if depth > limits.NESTING:
        yield "[cut: nested too deeply]"
    elif isinstance(value, list):
        for item in value:
            yield from _result_lines(item, name, depth + 1)
    elif isinstance(value, dict):
        for key, item in value.items():
            binary = key == "base64" or (key == "data" and value.get("type") in ("image", "audio", "base64"))
            yield from _result_lines("[cut: binary]" if binary else item, key, depth + 1)
    elif value is not None and value is not False and value != "":
        text = value if isinstance(value, str) else json.dumps(value)
        phrase = len(text) < 80 and " " in text and "\n" not in text  # Quoted, it is one value to the redactor.
        yield text if name in _PLAIN else f"{name}: {json.dumps(text, ensure_ascii=False) if phrase else text}"


def as_text(value: object) -> str:
    """A tool's result as plain text. Strings stay as they are, since secrets are found in their own syntax."""
    if value is None or isinstance(value, str):
        return value or ""
    lines = _result_lines(value, "", 0)
    kept = list(filter(None, islice(lines, limits.OUTPUT_VALUES)))
    if next(lines, None) is not None:
        kept.append("[cut: too many values]")
    return "\n".join(kept)
