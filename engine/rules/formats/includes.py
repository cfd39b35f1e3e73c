"""`{{include:skill:NAME:TARGET}}` markers, which stand for a section, a frontmatter field or a file of another rule."""

import re
from collections.abc import Callable
from functools import lru_cache

from hookledger.engine.rules.formats.frontmatter import Node, Unreadable, read_document
from hookledger.events import limits
from hookledger.events.lazy_patterns import lazy_pattern

# Takes a rule's name and a path beside it, or "" for the rule's own file. Raises OSError, with a `strerror`.
ReadSource = Callable[[str, str], str]

MARKER = lazy_pattern(r"\{\{[ \t]*include:([^{}\n]*)\}\}")
_FENCE_OR_HEADING = lazy_pattern(r"(?m)^ {0,3}(?:(`{3,}|~{3,})(.*)|(#{1,6})[ \t]+(.*))$")
_cached_document = lru_cache(maxsize=16)(read_document)


class _Unresolved(Exception):
    """Raised for a marker that stands for nothing, with the reason to show the user."""


@lru_cache(maxsize=16)
def _headings(body: str) -> list[tuple[int, str, int, int]]:
    """Each heading outside fenced code: its level, its title, and where its line starts and ends."""
    headings, fence = [], ""
    for found in _FENCE_OR_HEADING.finditer(body):
        if fence:
            if (found[1] or "").startswith(fence) and not found[2].strip():
                fence = ""
        elif found[1]:
            fence = found[1]
        else:
            title = " ".join(word for word in found[4].casefold().split() if word.strip("#"))
            headings.append((len(found[3]), title, *found.span()))
    return headings


def _section(body: str, path: str) -> str:
    """The text under a heading. `path` is a title, or nested titles as in "Setup > Linux"."""
    headings, start, end = _headings(body), 0, len(body)
    whole = " ".join(path.casefold().split())
    for wanted in [whole] if any(title == whole for _, title, _, _ in headings) else whole.split(">"):
        at = next((n for n, heading in enumerate(headings) if heading[1] == wanted.strip(" #")), None)
        if at is None:
            raise _Unresolved(f"there is no heading {wanted.strip()!r}")
        level, _, _, start = headings[at]
        after = next((n for n in range(at + 1, len(headings)) if headings[n][0] <= level), len(headings))
        end = headings[after][2] if after < len(headings) else end
        headings = headings[at + 1 : after]
    return body[start:end].strip()


def _field(fields: dict[str, Node], path: str) -> str:
    """The text of a frontmatter field, by its dotted path. A list is joined with commas."""
    node = Node(fields)
    for key in path.split("."):
        if not isinstance(node.value, dict) or key not in node.value:
            raise _Unresolved(f"there is no field {path}")
        node = node.value[key]
    values = [item.value for item in node.value] if isinstance(node.value, list) else [node.value]
    if not all(isinstance(value, str) for value in values):
        raise _Unresolved(f"the field {path} is not text")
    return ", ".join(map(str, values))


def _included_text(marker: str, read: ReadSource) -> str:
    """The text that one marker stands for, with any markers within it still unresolved."""
    kind, name, target = (*map(str.strip, marker.split(":", 2)), "", "")[:3]
    if kind != "skill" or not name or not target:
        raise _Unresolved("write it as {{include:skill:NAME:HEADING}}")
    try:
        if target.startswith("file:"):
            path, _, heading = target.removeprefix("file:").partition(":")
            text = read(name, path.strip()).replace("\r\n", "\n")
            return _section(text, heading) if heading else text.strip()
        document = _cached_document(read(name, ""))
    except OSError as error:
        raise _Unresolved(error.strerror) from None
    except Unreadable as error:
        raise _Unresolved(error.reason) from None
    if target.startswith("frontmatter:"):
        return _field(document.fields, target.removeprefix("frontmatter:").strip())
    return _section(document.body, target)


def expand(text: str, read: ReadSource) -> tuple[str, list[tuple[int, str]]]:
    """The text with its markers resolved, and the line and cause of each that was dropped instead."""
    complaints: list[tuple[int, str]] = []
    markers_left, characters_left = limits.INCLUDES, limits.RULE_FILE_BYTES - len(text)

    def resolve(marker: str, chain: tuple[str, ...]) -> str:
        """The text for a marker, with its own markers resolved. `chain` holds the markers that led here."""
        nonlocal markers_left, characters_left
        if marker in chain:
            raise _Unresolved(f"it is a cycle: {' > '.join([*chain[chain.index(marker) :], marker])}")
        if len(chain) >= limits.INCLUDE_DEPTH:
            raise _Unresolved(f"includes are nested more than {limits.INCLUDE_DEPTH} deep")
        markers_left -= 1
        if markers_left < 0:
            raise _Unresolved(f"a file can have {limits.INCLUDES} includes at most")
        piece = _included_text(marker, read) if characters_left >= 0 else ""
        characters_left -= len(piece)
        if characters_left < 0:
            raise _Unresolved(f"the rule would be larger than {limits.RULE_FILE_BYTES // limits.MB} MB")
        return MARKER.sub(lambda inner: resolve(inner[1].strip(), (*chain, marker)), piece)

    def replace(found: re.Match[str]) -> str:
        try:
            return resolve(found[1].strip(), ())
        except _Unresolved as error:
            if len(complaints) < limits.FINDINGS:
                complaints.append((text.count("\n", 0, found.start()) + 1, f"{found[0][:200]} was left out: {error}"))
            return ""

    return MARKER.sub(replace, text), complaints
