"""Secrets that are known by the document around them: a marked JSON object, a Kubernetes Secret, or a table.

Each finder reads the whole text once, and only if its pattern in `STRUCTURES` occurs in it.
"""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

from msgspec import Struct

from hookledger.events import limits
from hookledger.events.lazy_patterns import lazy_pattern
from hookledger.events.redaction.secret_files import FILE_SECTION, find_file_sections
from hookledger.events.redaction.secret_values import (
    SECRET_ENDING,
    Span,
    is_reference,
    is_secret,
    is_unlike_words,
    kind_of_name,
)

_JSON_TOKEN = lazy_pattern(rb'"((?>(?:[^"\\\n]++|\\.)*))\\?"?(\s*+:)?|[{}]|\btrue\b')
_VALUE_KEYS = ("value", "parametervalue", "outputvalue")
_NAME_KEYS = ("name", "key", "parameterkey", "outputkey")
_SECRET_KEYS = ("secretstring", "secretbinary")  # What is under these is secret, whatever stands beside them.


def _keys_marked_by(key: str, value: str) -> tuple[str, ...]:
    """The keys of an object that hold secrets, given one of its members. Keys are in lower case."""
    if (key, value) == ("kind", "Secret"):
        return "data", "stringdata"
    if (key, value) in (("sensitive", "true"), ("type", "SecureString")):
        return _VALUE_KEYS
    if (key == "id" and ".vault.azure.net/secrets/" in value) or (key in _NAME_KEYS and _is_secret_name(value)):
        return _VALUE_KEYS
    return ()


def secret_keys_of(members: dict[str, Any]) -> set[str]:
    """The keys, in lower case, under which a decoded JSON object holds secrets."""
    marked: set[str] = set(_SECRET_KEYS)
    for key, value in members.items():
        if value is True or isinstance(value, str):
            marked.update(_keys_marked_by(key.lower(), "true" if value is True else value))
    return marked


def _is_secret_name(text: str) -> bool:
    return " " not in text and kind_of_name(text[-80:]) is not None


class _OpenObject(Struct):
    """A JSON object that is being read. `members` has each key, with the number of strings that came before it."""

    members: list[tuple[str, int]] = []
    marked: set[str] = set()

    def secret_ranges(self, strings_read: int) -> Iterator[tuple[int, int]]:
        """The ranges of strings that lie under its marked keys."""
        ends = [*(first for _, first in self.members[1:]), strings_read]
        for (key, first), end in zip(self.members, ends, strict=False):
            if key in self.marked or key in _SECRET_KEYS:
                yield first, end


def _find_in_json(text: bytes, offset: int = 0) -> Iterator[Span]:
    """Finds the values that an object marks as secret. The JSON may be cut off, among other text, or in a string."""
    strings: list[Span] = []
    ranges: list[tuple[int, int]] = []
    objects = [_OpenObject()]
    for token in _JSON_TOKEN.finditer(text):
        current, content = objects[-1], token[1] or b""
        if token[0] == b"{" and len(objects) < limits.NESTING:
            objects.append(_OpenObject())
        elif token[0] == b"}" and len(objects) > 1:
            ranges += objects.pop().secret_ranges(len(strings))
        elif token[2]:
            current.members.append((content.decode("latin-1").lower(), len(strings)))
        elif current.members:
            current.marked.update(_keys_marked_by(current.members[-1][0], (content or token[0]).decode("latin-1")))
            if content and (b'\\"' in content or not is_reference(content)):
                strings.append((offset + token.start(1), offset + token.end(1), "secret"))
        if not offset and b'\\"' in content:  # Each escaped quote becomes a quote and a space, so that offsets stay.
            inner = re.sub(rb'\\"(.*?)\\"', rb' "\1" ', content)
            yield from _find_in_json(inner, token.start(1))
    for unclosed in objects[1:]:
        ranges += unclosed.secret_ranges(len(strings))
    done = 0
    for first, end in sorted(ranges):  # Those of nested objects overlap.
        yield from strings[max(first, done) : end]
        done = max(done, end)


_YAML_DOCUMENT = lazy_pattern(rb"^(?=---|- apiVersion:)", re.M)
_SECRET_KIND = lazy_pattern(rb"\bkind: [\"']?Secret\b")
# A line, after its number or its mark in a diff: indentation, key, value.
_YAML_LINE = lazy_pattern(rb"^(?: *+\d++(?:\t|\xe2\x86\x92))?([ +-]*+)(?:([\w./-]++):(?: ++|\r*+$))?(.*)", re.M)


def _find_in_yaml_secret(text: bytes) -> Iterator[Span]:
    """Finds the values under `data` and `stringData` in each YAML document that is a Kubernetes Secret."""
    offset = 0
    for document in _YAML_DOCUMENT.split(text.replace(b"\r\r", b" \n")):
        data_indent = None
        for line in _YAML_LINE.finditer(document) if _SECRET_KIND.search(document) else ():
            indent, key, value = len(line[1]), line[2], line[3].rstrip()
            if data_indent is not None and (indent > data_indent or not (key or value)):
                bare = value.strip(b"\"'")
                if bare.strip(b"|>-") and not is_reference(bare):
                    start = offset + line.start(3) + value.index(bare)
                    yield start, start + len(bare), "secret"
            else:
                data_indent = indent if key in (b"data", b"stringData") and not value else None
        offset += len(document)


_BAR = lazy_pattern(r"\||│|║|┃".encode())
_SEPARATORS = (_BAR, lazy_pattern(rb"\t"), lazy_pattern(rb" {2,}"), lazy_pattern(rb"[,;](?=\S)"))
_HEADING = lazy_pattern(rb"[A-Za-z_][\w .()-]{0,40}|#?")
_RULE = lazy_pattern(rb"[-+=|: \r\x80-\xff]+")
_TYPE = lazy_pattern(
    rb"(?i)[a-z]+\(\d+\)|(?:u?int|float|bytes|varchar|nvarchar)\d+|\d{4}-\d\d-\d\d.*|[\d.,]+[a-z%]{0,2}"
)
# Only a name's last word is sought: a pattern for whole lines doubles the states that RE2 must build for every text.
_TABLE = (
    rf"(?i){SECRET_ENDING}\"?(?: *[|│║┃\t][^|]|  +[^\s=#]|[,;][\"\w]| *[|│║┃]$)"
    rf"|(?:[|│║┃\t] *|\w\"?[,;]\"?|\w  +)\w*{SECRET_ENDING}\"? *\r?\n"
)
_MENTIONS_SECRET = lazy_pattern(rb"pass|pwd|psk|secret|token|key|credential|auth")


def _cells(line: bytes, separator: re.Pattern[bytes]) -> list[bytes]:
    return [cell.strip(b' \r"') for cell in separator.split(line.strip(b" \r"))]


def _is_secret_cell(kind: str, cell: bytes) -> bool:
    return bool(cell) and is_secret(kind, cell) and not _TYPE.fullmatch(cell)


def _secret_columns(cells: list[bytes]) -> dict[int, str]:
    """The kind of secret in each column that holds one, if these cells are a table's headings."""
    if sum(map(bool, cells)) < 2 or not all(_HEADING.fullmatch(cell) for cell in cells):
        return {}
    return {number: kind for number, cell in enumerate(cells) if (kind := kind_of_name(cell.decode()))}


def _find_in_tables(text: bytes) -> Iterator[Span]:
    """Finds the cell after one that names a secret, and the cells of a column that is headed by such a name."""
    columns: dict[int, str] = {}
    separator, width, at = _BAR, 0, 0
    for line in text.split(b"\n"):
        start, at = at, at + len(line) + 1
        if len(line) > limits.PATH or (columns and _RULE.fullmatch(line)):
            continue
        found: list[tuple[bytes, str]] = []
        if columns and len(cells := _cells(line, separator)) == width:
            found = [(cells[number], kind) for number, kind in columns.items() if b" " not in cells[number]]
        elif _MENTIONS_SECRET.search(line.lower()):
            separator = next((each for each in _SEPARATORS if each.search(line.strip())), _BAR)
            cells = _cells(line, separator)
            found = list(_cells_after_names(cells)) if separator is not _SEPARATORS[-1] else []
            is_row = found or _is_within_table(text, start)
            columns, width = {} if is_row else _secret_columns(cells), len(cells)
        else:
            columns = {}
        for cell, kind in found:
            if _is_secret_cell(kind, cell):
                yield start + line.rindex(cell), start + line.rindex(cell) + len(cell), kind


def _is_within_table(text: bytes, start: int) -> bool:
    """Whether a line has a table's cells two lines above it, and so is a row and not the headings."""
    before = text[max(0, start - limits.KB) : start].split(b"\n")[-3:-1]
    return len(before) == 2 and bool(_BAR.search(before[0])) and bool(before[1].strip())


def _cells_after_names(cells: list[bytes]) -> Iterator[tuple[bytes, str]]:
    """Yields each cell that follows a secret's name and does not read as words, with the kind of secret."""
    for name, cell in pairwise(cells):
        if is_unlike_words(cell) and re.fullmatch(rb"[\w.-]+", name) and (kind := kind_of_name(name.decode())):
            yield cell, kind


STRUCTURES: tuple[tuple[str, Callable[[bytes], Iterator[Span]]], ...] = (
    (
        r'"(?:Secret|SecureString|SecretString|SecretBinary)\\?"|"sensitive\\?": ?true|\.vault\.azure\.net/secrets/'
        rf'|(?i:(?:name|key)\\?": ?\\?"[\w./-]*{SECRET_ENDING}\\?")',
        _find_in_json,
    ),
    (r"\bkind: [\"']?Secret\b", _find_in_yaml_secret),
    (_TABLE, _find_in_tables),
    (FILE_SECTION, find_file_sections),
)
