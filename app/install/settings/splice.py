"""Edits to JSON text that leave every other character alone, and write additions in the style around them."""

import json
import re
from collections.abc import Collection, Iterable
from typing import Any

from msgspec import Struct

from hookledger.events.json_text import BOM, NEWLINE, JsonNode

_BLANKS = re.compile(r"[ \t]*")
_LINE_END = re.compile(r"[ \t]*(?=[\r\n])")


class Splice(Struct, frozen=True, array_like=True):
    """`text` takes the place of the characters from `start` up to `end`."""

    start: int
    end: int
    text: str = ""


class JsonStyle(Struct, frozen=True):
    """How a document is laid out, so that additions can look the same."""

    newline: str = "\n"
    indent: str | None = "  "  # None: the document does not put its members on lines of their own.
    colon: str = ": "

    @property
    def comma(self) -> str:
        """The separator between items that share a line."""
        return ", " if self.colon.endswith(" ") else ","


def apply(text: str, splices: Iterable[Splice]) -> tuple[str, list[Splice]]:
    """Applies splices. Returns the edited text, and the splices that turn it back. Only deletions may overlap."""
    parts: list[str] = []
    undo: list[Splice] = []
    read = written = 0
    for splice in sorted(splices, key=lambda splice: splice.start):
        start, end = max(splice.start, read), max(splice.end, read)
        parts += text[read:start], splice.text
        written += start - read
        undo.append(Splice(written, written + len(splice.text), text[start:end]))
        written += len(splice.text)
        read = end
    return "".join([*parts, text[read:]]), undo


def style_of(text: str, root: JsonNode) -> JsonStyle:
    """Infers a document's line ending, indentation and spacing from its first member."""
    newline = _newline(text)
    if not root.children:
        return JsonStyle(newline)
    first = root.children[0]
    spacing = re.search(r'"( ?: ?)\Z', text[first.key_start : first.start])
    margin = _children_indent(text, root)
    indent = None if margin is None else margin.removeprefix(_indent_at(text, root.start) or "")
    return JsonStyle(newline, indent, spacing[1] if spacing else ": ")


def start_document(text: str) -> Splice:
    """Puts an empty object after whatever blanks and comments the text has."""
    newline = _newline(text)
    opening = "" if text in ("", BOM) or text.endswith(("\r", "\n")) else newline
    return Splice(len(text), len(text), opening + "{}" + newline)


def replace(text: str, node: JsonNode, value: Any, style: JsonStyle) -> Splice:
    """Returns the splice that writes `value` in place of a node. A one-line container stays on one line."""
    was_one_line = node.children and not NEWLINE.search(text, node.start, node.end)
    margin = None if was_one_line else _indent_at(text, node.key_start)
    return Splice(node.start, node.end, _render(value, style, margin))


def extend(text: str, node: JsonNode, more: dict[str, Any] | list[Any], style: JsonStyle) -> list[Splice]:
    """Adds members to the end of an object, or elements to the end of an array. Null counts as empty."""
    if not more:
        return []
    if node.value is None:
        return [replace(text, node, more, style)]
    closer = node.end - 1
    content_end = node.start + len(text[node.start : closer].rstrip(" \t\r\n"))
    if line_end := _LINE_END.match(text, content_end):
        content_end = line_end.end()  # Blanks and comments at the end of a line stay on that line.

    if node.children:
        last = node.children[-1].end
        margin = _children_indent(text, node)
        if margin is None:
            return [Splice(last, last, style.comma + _render_items(more, style, None))]
        return [Splice(last, last, ","), Splice(content_end, content_end, _render_items(more, style, margin))]

    margin = (_indent_at(text, node.key_start) or "") if node.key is None else _indent_at(text, node.key_start)
    if margin is None or style.indent is None:
        return [Splice(node.start + 1, node.start + 1, _render_items(more, style, None))]
    lines = _render_items(more, style, margin + style.indent)
    if line_end:
        return [Splice(content_end, content_end, lines)]
    return [Splice(content_end, closer, lines + style.newline + margin)]


def merge(text: str, node: JsonNode, more: dict[str, Any], style: JsonStyle) -> list[Splice]:
    """Adds to an object at any depth: arrays that it has already grow, and the other members are new."""
    splices, new = [], {}
    for key, value in more.items():
        member = node.member(key)
        if member is None:
            new[key] = value
        elif isinstance(value, dict):
            splices += merge(text, member, value, style)
        else:
            splices += extend(text, member, value, style)
    return splices + extend(text, node, new, style)


def remove(text: str, node: JsonNode, unwanted: Collection[JsonNode]) -> list[Splice]:
    """Takes children out of a container with their commas and, where they had lines to themselves, those lines."""
    kept = [child for child in node.children if child not in unwanted]
    if not kept and not node.commented:
        return [Splice(node.start + 1, node.end - 1)]
    cuts = []
    if kept and kept[-1].comma is not None:
        cuts.append(Splice(kept[-1].comma, kept[-1].comma + 1))
    for child in node.children:
        if child in unwanted:
            follows_kept = bool(kept) and kept[0].key_start < child.key_start
            cuts += _remove_child(text, child, follows_kept)
    return cuts


def _remove_child(text: str, child: JsonNode, follows_kept: bool) -> list[Splice]:
    """Deletes one child, its comma and the blanks that it would leave. A comment before the comma stays."""
    cuts = []
    start, end = child.key_start, child.end
    if child.comma is not None:
        if text[end : child.comma].strip():
            cuts.append(Splice(child.comma, child.comma + 1))
        else:
            end = child.comma + 1
    margin = _indent_at(text, start)
    if margin is not None and _LINE_END.match(text, end):
        start -= len(margin)
        start = max(start - (2 if text.endswith("\r\n", 0, start) else 1), 0)
    elif margin is None and follows_kept:
        start = _before_blanks(text, start)
    elif blanks := _BLANKS.match(text, end):
        end = blanks.end()
    cuts.append(Splice(start, end))
    return cuts


def _newline(text: str) -> str:
    """Returns the text's first line ending, or LF if it has none."""
    first = NEWLINE.search(text)
    return first[0] if first else "\n"


def _before_blanks(text: str, offset: int) -> int:
    """Moves an offset back over spaces and tabs."""
    while offset and text[offset - 1] in " \t":
        offset -= 1
    return offset


def _indent_at(text: str, offset: int) -> str | None:
    """The indentation of a token that opens its line, and None for any other."""
    start = _before_blanks(text, offset)
    return text[start:offset] if start == 0 or text[start - 1] in "\r\n" + BOM else None


def _children_indent(text: str, node: JsonNode) -> str | None:
    """Returns the indentation of the last child that opens a line, or None if none does."""
    margins = (_indent_at(text, child.key_start) for child in reversed(node.children))
    return next((margin for margin in margins if margin is not None), None)


def _render_items(more: dict[str, Any] | list[Any], style: JsonStyle, margin: str | None) -> str:
    """What stands between a container's brackets: a line for each item, or one line if there is no margin."""
    if isinstance(more, dict):
        items = [_render(key, style, None) + style.colon + _render(value, style, margin) for key, value in more.items()]
    else:
        items = [_render(value, style, margin) for value in more]
    if margin is None:
        return style.comma.join(items)
    return ",".join(style.newline + margin + item for item in items)


def _render(value: Any, style: JsonStyle, margin: str | None) -> str:
    """Writes a value as JSON in the document's style: indented from `margin`, or on one line if that is None."""
    indent = None if margin is None else style.indent
    separators = (style.comma if indent is None else ",", style.colon)
    spelled = json.dumps(value, ensure_ascii=False, allow_nan=False, indent=indent, separators=separators)
    # A path that is not UTF-8 holds lone surrogates, which a JSON file can carry only as escapes.
    return spelled.encode(errors="backslashreplace").decode().replace("\n", style.newline + (margin or ""))
