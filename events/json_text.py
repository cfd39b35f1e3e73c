"""A JSON parser that remembers where each value stands: to edit settings in place, and to give rules their lines."""

import json
import re
from typing import Any

from msgspec import Struct

from hookledger.events import limits
from hookledger.events.lazy_patterns import lazy_pattern

BOM = "\ufeff"
NEWLINE = lazy_pattern(r"\r\n|\n|\r")

_SPACE = lazy_pattern(r"[ \t\r\n]*")
_COMMENT = lazy_pattern(r"//[^\r\n]*|/\*.*?\*/", re.DOTALL)
_STRING_BODY = lazy_pattern(r'(?>(?:[^"\\\x00-\x1f]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*)')
_WORD = lazy_pattern(r"[\w.+-]+")
_NUMBER = lazy_pattern(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?")
_LITERALS = {"true": True, "false": False, "null": None}


class MalformedJson(Exception):
    """The text cannot be used, because of the token at `offset`."""

    def __init__(self, offset: int, cause: str, cure: str) -> None:
        super().__init__(cause)
        self.offset, self.cause, self.cure = offset, cause, cure


class JsonNode(Struct, eq=False):
    """One JSON value and its place in the text: it is spelled `text[start:end]`."""

    value: Any
    start: int
    end: int
    key_start: int  # Where its key starts, or `start` if it has none.
    key: str | None = None
    comma: int | None = None  # The comma that follows it.
    children: "tuple[JsonNode, ...]" = ()
    commented: bool = False  # A comment stands directly between its brackets.

    def member(self, key: str) -> "JsonNode | None":
        """Returns this object's member with that key, or None."""
        return next((child for child in self.children if child.key == key), None)


def parse(
    text: str, *, comments: bool = False, lenient: bool = False, max_depth: int = limits.SETTINGS_NESTING
) -> JsonNode | None:
    """Parses JSON text into its root node, or None if the text is blank. Raises MalformedJson at the first mistake.

    `lenient` also accepts what Python's own parser does: duplicate keys, NaN and Infinity.
    """
    parser = _JsonParser(text, comments, lenient, max_depth)
    if not parser.peek():
        return None
    root = parser.value(depth=0)
    if parser.peek():
        raise parser.unexpected("the end of the file")
    return root


def line_and_column(text: str, offset: int) -> tuple[int, int]:
    """Turns an offset into a line and a column. Both count from 1, as in an editor."""
    lines = NEWLINE.split(text[:offset].removeprefix(BOM))
    return len(lines), len(lines[-1]) + 1


class _JsonParser:
    """A recursive-descent parser. Each method that reads something leaves `offset` just past it."""

    def __init__(self, text: str, comments: bool, lenient: bool, max_depth: int) -> None:
        self.lenient = lenient
        self.max_depth = max_depth
        self.text = text
        self.comments = comments
        self.offset = 1 if text.startswith(BOM) else 0
        self.comments_here = False

    def peek(self) -> str:
        """Moves to the next token and gives its first character, or "" at the end."""
        while True:
            self.offset = self.end_of(_SPACE, self.offset)
            if not self.text.startswith(("//", "/*"), self.offset):
                return self.text[self.offset : self.offset + 1]
            if not self.comments:
                raise MalformedJson(self.offset, "comment, which this file may not have", "Remove it")
            comment = _COMMENT.match(self.text, self.offset)
            if not comment:
                raise MalformedJson(self.offset, "comment that is never closed", "End it with */")
            self.offset, self.comments_here = comment.end(), True

    def end_of(self, pattern: re.Pattern[str], start: int) -> int:
        """Returns where a match of `pattern` at `start` ends, or `start` if there is none."""
        match = pattern.match(self.text, start)
        return match.end() if match else start

    def unexpected(self, expected: str) -> MalformedJson:
        """Builds the error for finding the current token in place of `expected`."""
        token = self.text[self.offset : max(self.end_of(_WORD, self.offset), self.offset + 1)]
        found = ascii(token[:20]) if token else "the end of the file"
        return MalformedJson(self.offset, f"expected {expected}, found {found}", "Correct it")

    def value(self, depth: int) -> JsonNode:
        """Reads any value. `depth` counts the containers around it."""
        first = self.peek()
        if first in ("{", "["):
            return self.container(depth + 1)
        start = self.offset
        value = self.string() if first == '"' else self.word()
        return JsonNode(value, start, self.offset, start)

    def word(self) -> Any:
        """Reads a number, `true`, `false` or `null`."""
        word = self.text[self.offset : self.end_of(_WORD, self.offset)]
        is_number = _NUMBER.fullmatch(word) or (self.lenient and word in ("NaN", "Infinity", "-Infinity"))
        if word not in _LITERALS and not is_number:
            raise self.unexpected("a JSON value")
        self.offset += len(word)
        if word in _LITERALS:
            return _LITERALS[word]
        try:
            return int(word)
        except ValueError:  # A fraction, an exponent, or more digits than int() takes.
            return float(word)

    def string(self) -> str:
        """Reads a quoted string and decodes its escapes."""
        start = self.offset
        end = self.end_of(_STRING_BODY, start + 1)
        stop = self.text[end : end + 1]
        if stop == "\\":
            raise MalformedJson(end, "invalid escape", "Write a backslash as \\\\")
        if stop in ("", "\r", "\n"):
            raise MalformedJson(start, "string that is not closed on its line", "Add the closing quote")
        if stop != '"':
            raise MalformedJson(end, "control character in a string", f"Write it as {json.dumps(stop)[1:-1]}")
        self.offset = end + 1
        return str(json.loads(self.text[start : self.offset]))

    def key(self, taken: dict[str, Any]) -> str:
        """Reads an object's key and the colon after it. One already in `taken` is an error, unless lenient."""
        if self.peek() != '"':
            raise self.unexpected("a key in double quotes")
        start = self.offset
        key = self.string()
        if key in taken and not self.lenient:
            raise MalformedJson(start, f"duplicate key {json.dumps(key[: limits.NAME])}", "Merge the two")
        if self.peek() != ":":
            raise self.unexpected("':'")
        self.offset += 1
        return key

    def container(self, depth: int) -> JsonNode:
        """Reads an object or an array, noting where its commas are and whether it holds a comment."""
        start = self.offset
        if depth > self.max_depth:
            raise MalformedJson(start, f"nested more than {self.max_depth} levels deep", "Flatten it")
        closer = "}" if self.text[start] == "{" else "]"
        comments_outside, self.comments_here = self.comments_here, False
        children: list[JsonNode] = []
        members: dict[str, Any] = {}
        self.offset += 1
        while (first := self.peek()) != closer:
            if not first:
                raise MalformedJson(start, f"'{self.text[start]}' that is never closed", f"Add the '{closer}'")
            if children:
                if first != ",":
                    raise self.unexpected(f"',' or '{closer}'")
                comma = children[-1].comma = self.offset
                self.offset += 1
                if self.peek() == closer:
                    raise MalformedJson(comma, "trailing comma", "Remove it")
            key_start = self.offset
            key = self.key(members) if closer == "}" else None
            child = self.value(depth)
            child.key_start, child.key = key_start, key
            children.append(child)
            if key is not None:
                members[key] = child.value
        self.offset += 1
        commented, self.comments_here = self.comments_here, comments_outside
        value = members if closer == "}" else [child.value for child in children]
        return JsonNode(value, start, self.offset, start, children=tuple(children), commented=commented)
