"""Frontmatter as people write it: YAML where it is YAML, and otherwise as much of each key as can be read."""

import re
from collections.abc import Iterator
from typing import Any

import yaml
from msgspec import Struct

from hookledger.events import limits

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_FENCED = re.compile(r"\A\s*?---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_KEY = re.compile(r"([A-Za-z_][\w-]*)[ \t]*:(.*)")
_QUOTED_OR_NO_BREAK = re.compile(r"""("[^"\n]*"|'[^'\n]*')|\xa0""")  # Text copied from a page has no-break spaces.
_SCALAR_LINE = re.compile(r"( *(?:- +)?[A-Za-z_][\w-]* *: +| *- +)(\S.*)")
_QUOTED_ITEMS = re.compile(r"""(?:"[^"]*"|'[^']*') *,.*""")  # A list without its brackets.
CURLY = re.compile(r"[\u2018\u201c]([^\u2018\u2019\u201c\u201d]+)[\u2019\u201d]")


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


class _NodeBuilder:
    """Builds nodes from the parser's events, since its own composer has no bound on nesting or aliases."""

    def __init__(self, text: str, first_line: int) -> None:
        self.events: Iterator[Any] = yaml.parse(text, _LOADER)
        self.first_line = first_line
        self.anchors: dict[str, tuple[Node, int]] = {}
        self.size = 0
        self.damage: list[tuple[int, str]] = []
        self.repairs: list[tuple[int, str]] = []

    def node(self, event: Any, depth: int) -> Node:
        """Builds the node that starts with `event`, consuming the events of all that it holds."""
        line, before = self.first_line + event.start_mark.line, self.size
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise Unreadable(line, "a value that starts with * needs quotes")
            node, size = self.anchors[event.anchor]
            self.size += size
        elif depth > limits.NESTING:
            raise Unreadable(line, f"it is nested more than {limits.NESTING} levels deep")
        elif event.tag:
            raise Unreadable(line, "a value that starts with ! needs quotes")
        elif isinstance(event, yaml.ScalarEvent):
            node = Node("" if not event.style and event.value in ("null", "~") else event.value, line)
            if not event.style and (curly := CURLY.fullmatch(event.value)):
                node.value = curly[1]
                self.repairs.append((line, "these curly quotes were read as straight ones"))
            self.size += len(event.value)
        else:
            items = []
            while not isinstance(item := next(self.events), yaml.CollectionEndEvent):
                items.append(self.node(item, depth + 1))
            node = Node(items if isinstance(event, yaml.SequenceStartEvent) else self.mapping(items), line)
        self.size += 1
        if self.size > 2 * limits.FRONTMATTER:
            raise Unreadable(line, "its aliases expand too far")
        if event.anchor:
            self.anchors[event.anchor] = node, self.size - before
        return node

    def mapping(self, items: list[Node]) -> dict[str, Node]:
        """Pairs up alternating keys and values. A value takes the line of its key."""
        fields: dict[str, Node] = {}
        for key, value in zip(items[::2], items[1::2], strict=True):
            if not isinstance(key.value, str):
                raise Unreadable(key.line, "a value that starts with { or [ needs quotes")
            if key.value in fields:
                self.damage.append((key.line, f"{key.value} is given twice, and only this one counts"))
            fields[key.value] = Node(value.value, key.line)
        return fields


def _parse_yaml(lines: list[str], first_line: int, document: Document) -> dict[str, Node]:
    """Parses lines as a YAML mapping, and adds any damage and repairs to `document`. Raises Unreadable."""
    builder = _NodeBuilder("\n".join(lines), first_line)
    try:
        root = next((builder.node(event, 0) for event in builder.events if isinstance(event, yaml.NodeEvent)), Node({}))
        if any(isinstance(event, yaml.NodeEvent) for event in builder.events):
            raise Unreadable(first_line, "it holds more than one document")
    except yaml.MarkedYAMLError as error:
        opened = "quoted" in (error.context or "") or "flow" in (error.context or "")
        mark = error.context_mark if opened else error.problem_mark
        raise Unreadable(first_line + (mark.line if mark else 0), error.problem or "it is not YAML") from None
    except yaml.YAMLError:
        raise Unreadable(first_line, "it holds a control character") from None
    if not isinstance(root.value, dict):
        raise Unreadable(first_line, "it is not of the form `key: value`")
    document.damage += builder.damage
    document.repairs += builder.repairs
    return root.value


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
