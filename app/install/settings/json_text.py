"""A strict JSON parser that remembers where each value stands, so that the text can be edited in place."""

import json
import re
from typing import Any

from msgspec import Struct

from hookledger.events import limits

BOM = "\ufeff"
NEWLINE = re.compile(r"\r\n|\n|\r")

_SPACE = re.compile(r"[ \t\r\n]*")
_COMMENT = re.compile(r"//[^\r\n]*|/\*.*?\*/", re.DOTALL)
_STRING_BODY = re.compile(r'(?>(?:[^"\\\x00-\x1f]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*)')
_WORD = re.compile(r"[\w.+-]+")
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?")
_LITERALS = {"true": True, "false": False, "null": None}


class Malformed(Exception):
    """The text cannot be used, because of the token at `offset`."""

    def __init__(self, offset: int, cause: str, cure: str) -> None:
        super().__init__(cause)
        self.offset, self.cause, self.cure = offset, cause, cure


class Node(Struct, eq=False):
    """One value, spelled `text[start:end]`."""

    value: Any
    start: int
    end: int
    lead: int  # Where its key starts, or `start` if it has none.
    key: str | None = None
    comma: int | None = None  # The comma that follows it.
    children: "tuple[Node, ...]" = ()
    commented: bool = False  # A comment stands directly between its brackets.

    def member(self, key: str) -> "Node | None":
        return next((child for child in self.children if child.key == key), None)


def parse(text: str, *, comments: bool = False) -> Node | None:
    """The root value, or None if the text is blank."""
    parser = _Parser(text, comments)
    if not parser.peek():
        return None
    root = parser.value(depth=0)
    if parser.peek():
        raise parser.unexpected("the end of the file")
    return root


def line_and_column(text: str, offset: int) -> tuple[int, int]:
    """Both count from 1, as in an editor."""
    lines = NEWLINE.split(text[:offset].removeprefix(BOM))
    return len(lines), len(lines[-1]) + 1


class _Parser:
    def __init__(self, text: str, comments: bool) -> None:
        self.text = text
        self.comments = comments
        self.at = 1 if text.startswith(BOM) else 0
        self.comments_here = False

    def peek(self) -> str:
        """Moves to the next token and gives its first character, or "" at the end."""
        while True:
            self.at = self.end_of(_SPACE, self.at)
            if not self.text.startswith(("//", "/*"), self.at):
                return self.text[self.at : self.at + 1]
            if not self.comments:
                raise Malformed(self.at, "comment, which this file may not have", "Remove it")
            comment = _COMMENT.match(self.text, self.at)
            if not comment:
                raise Malformed(self.at, "comment that is never closed", "End it with */")
            self.at, self.comments_here = comment.end(), True

    def end_of(self, pattern: re.Pattern[str], start: int) -> int:
        match = pattern.match(self.text, start)
        return match.end() if match else start

    def unexpected(self, expected: str) -> Malformed:
        token = self.text[self.at : max(self.end_of(_WORD, self.at), self.at + 1)]
        found = ascii(token[:20]) if token else "the end of the file"
        return Malformed(self.at, f"expected {expected}, found {found}", "Correct it")

    def value(self, depth: int) -> Node:
        first = self.peek()
        if first in ("{", "["):
            return self.container(depth + 1)
        start = self.at
        value = self.string() if first == '"' else self.word()
        return Node(value, start, self.at, start)

    def word(self) -> Any:
        word = self.text[self.at : self.end_of(_WORD, self.at)]
        if word not in _LITERALS and not _NUMBER.fullmatch(word):
            raise self.unexpected("a JSON value")
        self.at += len(word)
        if word in _LITERALS:
            return _LITERALS[word]
        try:
            return int(word)
        except ValueError:  # A fraction, an exponent, or more digits than int() takes.
            return float(word)

    def string(self) -> str:
        start = self.at
        end = self.end_of(_STRING_BODY, start + 1)
        stop = self.text[end : end + 1]
        if stop == "\\":
            raise Malformed(end, "invalid escape", "Write a backslash as \\\\")
        if stop in ("", "\r", "\n"):
            raise Malformed(start, "string that is not closed on its line", "Add the closing quote")
        if stop != '"':
            raise Malformed(end, "control character in a string", f"Write it as {json.dumps(stop)[1:-1]}")
        self.at = end + 1
        return str(json.loads(self.text[start : self.at]))

    def key(self, taken: dict[str, Any]) -> str:
        if self.peek() != '"':
            raise self.unexpected("a key in double quotes")
        start = self.at
        key = self.string()
        if key in taken:
            raise Malformed(start, f"duplicate key {json.dumps(key[: limits.NAME])}", "Merge the two")
        if self.peek() != ":":
            raise self.unexpected("':'")
        self.at += 1
        return key

    def container(self, depth: int) -> Node:
        start = self.at
        if depth > limits.SETTINGS_NESTING:
            raise Malformed(start, f"nested more than {limits.SETTINGS_NESTING} levels deep", "Flatten it")
        closer = "}" if self.text[start] == "{" else "]"
        comments_outside, self.comments_here = self.comments_here, False
        children: list[Node] = []
        members: dict[str, Any] = {}
        self.at += 1
        while (first := self.peek()) != closer:
            if not first:
                raise Malformed(start, f"'{self.text[start]}' that is never closed", f"Add the '{closer}'")
            if children:
                if first != ",":
                    raise self.unexpected(f"',' or '{closer}'")
                comma = children[-1].comma = self.at
                self.at += 1
                if self.peek() == closer:
                    raise Malformed(comma, "trailing comma", "Remove it")
            lead = self.at
            key = self.key(members) if closer == "}" else None
            child = self.value(depth)
            child.lead, child.key = lead, key
            children.append(child)
            if key is not None:
                members[key] = child.value
        self.at += 1
        commented, self.comments_here = self.comments_here, comments_outside
        value = members if closer == "}" else [child.value for child in children]
        return Node(value, start, self.at, start, children=tuple(children), commented=commented)
