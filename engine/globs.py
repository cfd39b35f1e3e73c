"""Globs as RE2 patterns, so that a thousand of them are one linear search.

`*` and `?` stay within a segment, `**/` is zero or more folders, any other `**` is anything, and `{a,b}` nests.
Brackets are literal in our own and the plugin's formats, where `app/[id]` is a real folder. In other tools' formats
they are character classes, and a backslash escapes.
"""

import re
from functools import lru_cache
from unicodedata import normalize

from hookledger.engine.patterns import compile_linear
from hookledger.events import limits
from hookledger.events.lazy_patterns import lazy_pattern
from hookledger.events.rules import Rule

_PLAIN = lazy_pattern(r"\*\*/|\*\*+|[*?{},]|[^*?{},]+")
_CLASSY = lazy_pattern(r"\*\*/|\*\*+|\\.|\[[!^]?\]?[^\]/]*\]|[*?{},\[]|[^*?{},\[\\]+|\\")
_WILD = {"**/": "(?:.*/)?", "*": "[^/]*", "?": "[^/]"}
_CHOICE_GROUP = lazy_pattern(r"(?<![?*+!\\])(?:@\(([^(){}]+)\)|\(([^(){}]*\|[^(){}]*)\))")
_RANGE_CLASS = lazy_pattern(r"\[[!^]?(?:\w-\w){1,8}[_-]?\]")
_OTHER_SYNTAX = (
    (lazy_pattern(r"^!"), "a leading ! does not exclude; use exceptPaths, or `not` in a condition"),
    (lazy_pattern(r"\||[?+!@]\(|\.\*\("), "groups in parentheses are not read; write alternatives as {a,b}"),
    (lazy_pattern(r"\{\w+\.\.\w+\}"), "ranges are not read; list the alternatives as {1,2,3}"),
    (lazy_pattern(r"\[\[:\w+:\]"), "named classes are not read; use ? or {a,b}"),
    (lazy_pattern(r"^\^|\$$|\.\*\\\."), "it looks like a regular expression; write a glob, such as src/**/*.ts"),
    (lazy_pattern(r"\*[^;]*;|\*\.\w+ +\S*\*"), "it looks like several globs; put commas between them"),
)


def with_braces(glob: str) -> str:
    """Rewrites the alternatives that other tools read, `(a|b)` and `@(a|b)`, as `{a,b}`."""

    def braced(group: re.Match[str]) -> str:
        options = group[1] or group[2]
        return "{" + options.replace("|", ",") + "}" if "|" in options else options

    return _CHOICE_GROUP.sub(braced, glob)


def unread_syntax(glob: str, classes: bool = False) -> str:
    """Says why a glob cannot mean what its writer meant, with the cure. The answer is empty for a sound one."""
    if not classes and _RANGE_CLASS.search(glob):
        return "brackets are literal, as in app/[id]; use ? or list the alternatives as {a,b}"
    return next((reason for sign, reason in _OTHER_SYNTAX if sign.search(glob)), "")


def is_foreign(rule: Rule) -> bool:
    """Tells whether a rule is in another tool's format, whose globs have character classes."""
    return rule.format in ("cursor", "copilot", "claude")


_ESCAPES = {ord(mark): f"\\{mark}" for mark in "!\"#$%&'()*+,-./:;<=>?@[\\]^`{|}~"}


def escaped(text: str) -> str:
    """Returns a pattern that matches just this text."""
    return text.translate(_ESCAPES)


@lru_cache(maxsize=4096)
def glob_regex(glob: str, classes: bool = False) -> str | None:
    """Translates a glob to an anchored pattern. Returns None if the glob is malformed."""
    if not glob or len(glob) > limits.PATTERN:
        return None
    glob = normalize("NFC", glob)  # macOS spells an accent as two characters, and most else as one.
    if not classes:
        glob = glob.replace("\\", "/")
    glob = "/" + glob[2:] if glob.startswith("./") else glob
    groups: list[list[str]] = [[""]]  # The alternatives so far of each open brace.
    for token in (_CLASSY if classes else _PLAIN).findall(glob + "**" if glob.endswith("/") else glob):
        if token == "{":
            groups.append([""])
        elif token == "," and len(groups) > 1:
            groups[-1].append("")
        elif token == "}" and len(groups) > 1:
            options = groups.pop()
            groups[-1][-1] += f"(?:{'|'.join(options)})" if len(options) > 1 else rf"\{{{options[0]}\}}"
        elif token[0] in "*?":
            groups[-1][-1] += _WILD.get(token, ".*")
        elif classes and token[0] == "[":
            if len(token) < 3:
                return None
            negated = token[1] in "!^"
            members = "-".join(map(escaped, token[1 + negated : -1].split("-")))
            groups[-1][-1] += f"[^/{members}]" if negated else f"[{members}]"
        else:
            groups[-1][-1] += escaped(token[1:] if classes and token[0] == "\\" and token[1:] else token)
    return f"(?s:^{groups[0][0]}$)" if len(groups) == 1 else None


def spellings(relative: str) -> tuple[str, str, str]:
    """Spells a path as globs are tried on it: as it is, with a leading slash for `/x` and `./x`, and its last part."""
    relative = normalize("NFC", relative)
    return relative, "/" + relative, relative.rpartition("/")[2]


def glob_matches(globs: tuple[str, ...], relative: str, classes: bool = False) -> str | None:
    """Returns the first of a few globs that matches a path, or None."""
    for glob in globs:
        compiled = (pattern := glob_regex(glob, classes)) and compile_linear(pattern)
        if compiled and any(compiled.search(text) for text in spellings(relative) if fits(glob, text)):
            return glob
    return None


def fits(glob: str, spelling: str) -> bool:
    """Tells whether a spelling is meant for this glob. With the leading slash, `*/x` would otherwise match `x`."""
    return not spelling.startswith("/") or glob.startswith(("/", "./"))
