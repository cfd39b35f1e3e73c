"""What a write does to a file's text: applying edits, and keeping only the lines that tell the difference."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, takewhile

from hookledger.engine.patterns import PatternSet, compile_linear
from hookledger.engine.shell.patches import absolute_path
from hookledger.events import limits
from hookledger.events.calls import Edit
from hookledger.events.lazy_patterns import lazy_pattern

_MAY_SPAN_LINES = lazy_pattern(r"\\[nrsvxpPDW0]|\[\^|\[:|\(\?[a-zA-Z]*s|\n")
_NEEDS_THE_ENDS = lazy_pattern(r"\\[AzZ]|\(\?[a-zA-Z]*-[a-zA-Z]*m")
_PATCH_FILE = lazy_pattern(r"^\*\*\* (?=(?:Add|Update|Delete) File: )", re.M)


def plain_text(text: str) -> str:
    """Drops a byte order mark, and makes all line ends alike."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


def apply_edits(before: str, edits: Iterable[Edit]) -> tuple[str, str]:
    """Returns a text before and after some edits.

    Hosts match loosely, so an edit whose old text is not found may still succeed. It is taken to be at the end.
    """
    after = before
    for edit in edits:
        old, new = plain_text(edit.old), plain_text(edit.new)
        if old and old in after:
            count = after.count(old) if edit.everywhere else 1
            after = after.replace(old, new, count if count * len(new) <= limits.WHOLE_TEXT else 1)
        elif old:
            before, after = f"{before}\n{old}", f"{after}\n{new}"
        elif new:
            after = f"{after}\n{new}" if after and not after.endswith("\n") else after + new
    return before, after


def patch_edits(patch: str, cwd: str) -> Iterator[Edit]:
    """Yields each hunk of the files that a patch in the `apply_patch` format updates."""
    for section in _PATCH_FILE.split(plain_text(patch)):
        header, _, body = section.partition("\n")
        if not header.startswith("Update File: "):
            continue
        path, source = absolute_path(header.partition(": ")[2].strip(), cwd), ""
        if body.startswith("*** Move to: "):
            header, _, body = body.partition("\n")
            path, source = absolute_path(header.partition(": ")[2].strip(), cwd), path
        for hunk in re.split(r"^@@.*\n", body, flags=re.M):
            lines = [line or " " for line in hunk.splitlines()]
            old = "".join(f"{line[1:]}\n" for line in lines if line[0] in " -")
            new = "".join(f"{line[1:]}\n" for line in lines if line[0] in " +")
            yield Edit(path, old, new, moved_from=source)


def may_span_lines(pattern: str) -> bool:
    """Tells whether a pattern might match a line's end, or depend on where the file starts or ends."""
    return bool(_MAY_SPAN_LINES.search(pattern) or _NEEDS_THE_ENDS.search(pattern))


def _equal_start(left: Sequence[str], right: Sequence[str]) -> list[str]:
    return [line for line, _ in takewhile(lambda pair: pair[0] == pair[1], zip(left, right, strict=False))]


def _shared_lines(before: Sequence[str], after: Sequence[str]) -> tuple[int, int]:
    """Counts the characters of the equal lines at the start and at the end, but for the one next to the change."""
    head = _equal_start(before, after)
    tail = _equal_start(before[len(head) :][::-1], after[len(head) :][::-1])
    return sum(len(line) + 1 for line in head[:-1]), sum(len(line) + 1 for line in tail[:-1])


def changed_part(before: str, after: str, spanning: PatternSet) -> tuple[str, str]:
    """Cuts the lines that two texts share off both their ends, so that a small edit is a small fact.

    No match of a `spanning` pattern is cut through, so each pattern gains and loses what it does in the whole.
    """
    found = spanning.scan((before, after))
    if found is None or spanning.apart or any(map(_NEEDS_THE_ENDS.search, spanning.together)):
        return before, after
    starts, ends = [], []  # The lines of each match, measured from the text's start and from its end.
    for pattern, where in found.items():
        compiled = compile_linear(spanning.flags + pattern)
        for text in ((before, after)[at] for at in where):
            matches = list(islice(compiled.finditer(text), limits.CHECK_MATCHES)) if compiled else []
            if not compiled or len(matches) == limits.CHECK_MATCHES:
                return before, after
            for match in (match for match in matches if "\n" in match[0]):
                first, last = text.rfind("\n", 0, match.start()) + 1, text.find("\n", match.end())
                last = len(text) if last < 0 else last
                starts.append((first, last))
                ends.append((len(text) - last, len(text) - first))
    head, tail = _shared_lines(before.split("\n"), after.split("\n"))
    head, tail = _outside_of(starts, head), _outside_of(ends, tail)
    return before[head : len(before) - tail], after[head : len(after) - tail]


def _outside_of(spans: list[tuple[int, int]], cut: int) -> int:
    """Moves a cut back until it goes through none of the spans."""
    for first, last in sorted(spans, reverse=True):
        if first < cut <= last:
            cut = first
    return cut
