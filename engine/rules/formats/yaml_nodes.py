"""YAML to nodes, within limits. This is the only part of reading frontmatter that needs the YAML library."""

from collections.abc import Iterator
from typing import Any

import yaml

from hookledger.engine.rules.formats.frontmatter import CURLY, Document, Node, Unreadable
from hookledger.events import limits

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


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


def parse_yaml(lines: list[str], first_line: int, document: Document) -> dict[str, Node]:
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
