"""Frontmatter as people write it: YAML where it is YAML, and otherwise as much of each key as can be read."""

import re
from typing import Any

from msgspec import Struct

from hookledger.events import limits
from hookledger.events.lazy_patterns import lazy_pattern

_FENCED = lazy_pattern(r"\A\s*?---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_KEY = lazy_pattern(r"([A-Za-z_][\w-]*)[ \t]*:(.*)")
_QUOTED_OR_NO_BREAK = lazy_pattern(r"""("[^"\n]*"|'[^'\n]*')|\xa0""")  # Text copied from a page has no-break spaces.
_SCALAR_LINE = lazy_pattern(r"( *(?:- +)?[A-Za-z_][\w-]* *: +| *- +)(\S.*)")
_QUOTED_ITEMS = lazy_pattern(r"""(?:"[^"]*"|'[^']*') *,.*""")  # A list without its brackets.
CURLY = lazy_pattern(r"[\u2018\u201c]([^\u2018\u2019\u201c\u201d]+)[\u2019\u201d]")


class Node(Struct):
    """A value and its line in the file. Scalars stay text, so that `no` and `1.10` mean what was written."""

    value: "str | list[Node] | dict[str, Node]"
    line: int = 0


def plain_value(node: Node) -> Any:
    """Strips a node of its line numbers, which leaves text, lists and mappings."""
    if isinstance(node.value, dict):
        return {key: plain_value(value) for key, value in node.value.items()}
    return [plain_value(item) for item in node.value] if isinstance(node.value, list) else node.value


class Document(Struct):
    """A Markdown file, split into its frontmatter's fields and its body."""

    fields: dict[str, Node]
    body: str
    body_line: int = 1
    damage: list[tuple[int, str]] = []  # What was lost, by line.
    repairs: list[tuple[int, str]] = []  # What was not YAML, but could be read.


class Unreadable(Exception):
    """Raised for text that cannot be read, with the line and the reason to show the user."""

    def __init__(self, line: int, reason: str) -> None:
        self.line, self.reason = line, reason


def _parse_yaml(lines: list[str], first_line: int, document: Document) -> dict[str, Node]:
    from hookledger.engine.rules.formats.yaml_nodes import parse_yaml  # A hook whose rules are cached needs no YAML.

    return parse_yaml(lines, first_line, document)


def _quote(text: str) -> str:
    """Puts a value in YAML's single quotes, in place of any quotes that it has."""
    text = text.strip()
    text = text[1:-1] if len(text) > 1 and text[0] == text[-1] in "\"'" else text
    return "'" + text.replace("'", "''") + "'"


def split_list(text: str) -> list[str]:
    """Splits text at commas, except those within braces or quotes."""
    items, depth = [""], 0
    for token in re.findall(r"\"[^\"]*\"|'[^']*'|[{},]|[^{},\"']+|.", text):
        if token == "{":
            depth += 1
        elif token == "}":
            depth -= 1
        if token == "," and depth <= 0:
            items.append("")
        else:
            items[-1] += token
    return [item.strip() for item in items if item.strip()]


def requoted(line: str) -> str | None:
    """Rewrites a line with its value in single quotes, which take anything. None if that cannot help."""
    if not (found := _SCALAR_LINE.fullmatch(line)):
        return None
    if not found[1].rstrip().endswith("-") and _QUOTED_ITEMS.fullmatch(found[2]):
        return f"{found[1]}[{', '.join(map(_quote, split_list(found[2])))}]"
    if found[2].startswith(("'", "['")):
        return None
    value = re.sub(r"\s+#.*", "", found[2]).strip()
    if value[0] == "[" and value[-1] == "]":
        return f"{found[1]}[{', '.join(map(_quote, split_list(value[1:-1])))}]"
    unclosed = (value[0] == "[" and "]" not in value) or (value[0] == '"' and value.count('"') == 1)
    return None if unclosed else found[1] + _quote(value)


def _parse_key(lines: list[str], first_line: int, document: Document) -> dict[str, Node]:
    """Parses one top-level key. A line that is not YAML is quoted or, if that does not help, ends the key."""
    repairs: dict[int, str] = {}
    for _ in range(limits.FRONTMATTER_REPAIRS):
        try:
            fields = _parse_yaml(lines, first_line, document) if lines else {}
        except Unreadable as error:
            at = min(error.line - first_line, len(lines) - 1)
            if quoted := requoted(lines[at]):
                lines = [*lines[:at], quoted, *lines[at + 1 :]]
                repairs[at] = f"not YAML ({error.reason}), so it was read as plain text"
                continue
            last = len(lines) - 1
            lost = "this line was" if at == last else f"lines {first_line + at} to {first_line + last} were"
            document.damage.append((first_line + at, f"not YAML ({error.reason}), so {lost} left out"))
            lines = lines[:at]
        else:
            document.repairs += [(first_line + at, repair) for at, repair in repairs.items() if at < len(lines)]
            return fields
    document.damage.append((first_line, "too many lines of this key are not YAML, so it was left out"))
    return {}


def frontmatter_of(text: str) -> str:
    """The text from a file's start to the end of its frontmatter, or of the file if that never closes."""
    text = _normalise_line_ends(text)
    if fenced := _FENCED.match(text):
        return fenced[0]
    return text if text.lstrip().startswith("---") else ""


def _normalise_line_ends(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_document(text: str) -> Document:
    """Splits a file into frontmatter and body. If the frontmatter is not YAML, each key is read by itself.

    Raises Unreadable if the frontmatter never closes or is too large.
    """
    text = _normalise_line_ends(text)
    if not (fenced := _FENCED.match(text)):
        if re.match(r"\s*---[ \t]*\n[ \t\n]*[\w-]+[ \t]*:", text):
            raise Unreadable(1, "the frontmatter has no closing `---` line")
        return Document({}, text.strip())
    if len(fenced[1]) > limits.FRONTMATTER:
        raise Unreadable(1, f"the frontmatter is larger than {limits.FRONTMATTER // limits.KB} KB")
    first_line = text.count("\n", 0, fenced.start(1)) + 1
    spaced = _QUOTED_OR_NO_BREAK.sub(lambda found: found[1] or " ", fenced[1])
    lines = re.sub(r"(?m)^[ \t]+", lambda indent: indent[0].replace("\t", "  "), spaced).rstrip().split("\n")
    document = Document({}, text[fenced.end() :].strip(), text.count("\n", 0, fenced.end()) + 1)
    try:
        document.fields = _parse_yaml(lines, first_line, document)
    except Unreadable:
        starts = sorted({0, *(at for at, line in enumerate(lines) if _KEY.match(line))})
        for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
            block = lines[start:end]
            if (key := _KEY.match(block[0])) and key[2].strip():
                block[0] = f"{key[1]}: {key[2].strip()}"  # As in `globs:*.ts`.
            document.fields |= _parse_key(block, first_line + start, document)
    return document
