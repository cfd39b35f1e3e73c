"""Mends the faults in a rule's frontmatter that have one cure, and keeps every other byte."""

import re
from collections.abc import Callable, Iterator

from hookledger.engine.conditions.keys import plain_key
from hookledger.engine.rules.formats.frontmatter import CURLY, requoted
from hookledger.engine.rules.formats.markdown import parse_markdown
from hookledger.events.rules import Problem, Rule

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_TOP_KEY = re.compile(r"([A-Za-z_][\w-]*)[ \t]*:")
_ITEM = re.compile(r"( *)- ")
_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^']|'')*'""")
_DOUBLED_ESCAPE = re.compile(r"\\\\(?:[.(]|[sSdDwWb](?![A-Za-z]))")
_WINDOWS_PATH = re.compile(r"\b[A-Za-z]:\\\\|\\\\(?![bB])[A-Za-z]{2}")


def _problems(lines: list[str]) -> list[Problem]:
    parsed = parse_markdown("".join(lines), Rule("rule"))
    return [*parsed.problems, *parsed.warnings]


def _frontmatter(lines: list[str]) -> range:
    """Returns the indexes of the lines between the two fences."""
    fences = [at for at, line in enumerate(lines) if line.lstrip("\ufeff").rstrip() in ("---", "...")]
    return range(fences[0] + 1, fences[1]) if len(fences) > 1 else range(0)


def _blocks(lines: list[str]) -> Iterator[tuple[str, range]]:
    """Yields each top-level key, lower-cased and without dashes, with its lines."""
    inside = _frontmatter(lines)
    starts = [(at, key[1]) for at in inside if (key := _TOP_KEY.match(lines[at]))]
    for (start, name), (end, _) in zip(starts, [*starts[1:], (inside.stop, "")], strict=False):
        yield plain_key(name), range(start, end)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _items(lines: list[str], block: range) -> Iterator[range]:
    """Yields the lines of each list item in a block."""
    for start in block:
        if _ITEM.match(lines[start]):
            end = start + 1
            while end in block and lines[end].strip() and _indent(lines[end]) > _indent(lines[start]):
                end += 1
            yield range(start, end)


def _is_chain(lines: list[str], item: range) -> bool:
    """Tells whether an item has the keys of a chain, and none that only a check has."""
    keys = {key[1] for at in item if (key := _TOP_KEY.match(lines[at].lstrip(" -")))}
    return {"pattern", "targetSkill"} <= keys and "severity" not in keys


def _with_chains_in_place(lines: list[str]) -> list[str]:
    """Moves the chains that stand under another key to the end of `chainTo`, which it adds if need be."""
    blocks = dict(_blocks(lines))
    others = (block for name, block in blocks.items() if name not in ("chainto", "metadata"))
    strays = [item for block in others for item in _items(lines, block) if _is_chain(lines, item)]
    if not strays:
        return lines
    home = blocks.get("chainto")
    first = next(_items(lines, home), strays[0]) if home else strays[0]
    margin = " " * _indent(lines[first.start])
    moved = [margin + lines[at][_indent(lines[item.start]) :] for item in strays for at in item]
    if home:
        place = max(at for at in home if lines[at].strip()) + 1
    else:
        place = _frontmatter(lines).stop
        moved.insert(0, "chainTo:" + lines[place - 1][len(lines[place - 1].rstrip("\r\n")) :])
    gone = {at for item in strays for at in item}
    kept = ["" if at in gone else line for at, line in enumerate(lines)]
    return [line for line in (*kept[:place], *moved, *kept[place:]) if line]


def _halved(scalar: str) -> str:
    """Halves the backslashes of one YAML scalar, unless they may be real ones, as in a Windows path."""
    one = "\\\\" if scalar.startswith('"') else "\\"  # How the scalar spells a backslash.
    value = scalar.replace(one, "\\")
    single = re.search(r"\\[sSdDwWb.(]", value.replace("\\\\", ""))
    if single or _WINDOWS_PATH.search(value) or not _DOUBLED_ESCAPE.search(value):
        return scalar
    return scalar.replace(one * 2, one)


def _with_single_escapes(line: str) -> str:
    if re.match(r"""[^"']*(?:[:\[-]\s*)["']""", line):
        return _QUOTED.sub(lambda found: _halved(found[0]), line)
    code, mark, comment = line.partition(" #")
    return _halved(code) + mark + comment


def _with_straight_quotes(line: str) -> str:
    return CURLY.sub(lambda found: "'" + found[1].replace("'", "''") + "'", line)


def _with_quotes(line: str) -> str:
    if re.search(r"\{\s*\w+:", line):  # A broken mapping was not meant as text.
        return line
    code = re.sub(r"\s+#.*|\s+$", "", line)
    return (requoted(code) or code) + line[len(code) :]


# By what the problem's message says.
_LINE_CURES: dict[str, Callable[[str], str]] = {
    "is escaped twice": _with_single_escapes,
    "curly quotes": _with_straight_quotes,
    "read as plain text": _with_quotes,
}


def _with_lines_cured(lines: list[str]) -> list[str]:
    cured = list(lines)
    for problem in _problems(lines):
        for words, cure in _LINE_CURES.items():
            if words in problem.message:
                cured[problem.line - 1] = cure(cured[problem.line - 1])
    return cured


def mended(text: str) -> str:
    """Returns a rule file's text with its curable faults mended. If that leaves no fewer faults, it is unchanged."""
    lines = _LINE.findall(text)
    if not (before := _problems(lines)):
        return text
    # Quoting a line can show a further fault in it, so the lines are gone through twice.
    cured = _with_lines_cured(_with_lines_cured(_with_chains_in_place(lines)))
    return "".join(cured) if len(_problems(cured)) < len(before) else text
