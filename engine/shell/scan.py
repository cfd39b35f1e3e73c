"""A quick scan of quotes and brackets, which spares tree-sitter-bash the text that it reads badly.

It is slow on a heredoc's body and misreads what follows the opener, so each heredoc becomes an ordinary redirect
from a numbered name. It misses some substitutions, which are found here. And an error after thousands of operators
costs it gigabytes in one step that cannot be interrupted, so a long script is given to it in parts.
"""

import re
from collections.abc import Callable, Iterator

from msgspec import Struct

from hookledger.events import limits
from hookledger.events.lazy_patterns import lazy_pattern

HEREDOC_MARK = "\ue000"  # Starts the name that stands for a heredoc.

_EXPANDING = r"\\.|`(?>(?:[^`\\]|\\.)*)`|\$\(\(?"
_IN_TEXT = lazy_pattern(_EXPANDING, re.S)
_IN_QUOTES = lazy_pattern(_EXPANDING + '|"', re.S)
_IN_CODE = lazy_pattern(
    _EXPANDING
    + r"""|"|\$'(?>(?:[^'\\]|\\.)*)'?|'[^']*+'?|\#(?<![^\s;&|(]\#)[^\n]*|\$\{[^{}"'`$\n]*+\}|\(\(?|\)|\n|<<<"""
    + r"""|<<(-?)[ \t]*+((?>(?:[^\s;&|()<>'"\\]|\\.|'[^'\n]*+'|"[^"\n]*+")+))""",
    re.S,
)
_PATTERNS = {"text": _IN_TEXT, "quotes": _IN_QUOTES, "code": _IN_CODE, "sum": _IN_CODE}
_WITH_OPERATORS = lazy_pattern(_IN_CODE.pattern + r"|&?[<>]{1,2}[&|]?|;;&?|;&?|&&?|\|[|&]?|`", re.S)
_SEPARATORS = frozenset(["\n", ";", "&", "&&", "||", "|", "|&"])
_BLANKS = str.maketrans(dict.fromkeys(";&|<>()`\n", "."))
_QUOTING = lazy_pattern(r"""\\(.)|'([^']*)'|"([^"]*)\"""")


class Heredoc(Struct):
    """A here-document. `expands` means that its marker is unquoted, and `indented` that it opened with `<<-`."""

    marker: str
    expands: bool
    indented: bool
    body: str = ""
    closed: bool = False


def lift_heredocs(text: str, heredocs: list[Heredoc], check_deadline: Callable[[], None]) -> str:
    """Moves the heredocs of `text` into `heredocs`, and returns it with a numbered redirect in place of each."""
    kept: list[str] = []
    waiting: list[Heredoc] = []
    modes = ["code"]
    start = position = 0
    while found := _PATTERNS[modes[-1]].search(text, position):
        check_deadline()
        position = found.end()
        if modes[-1] == "code" and found[2]:
            marker = _QUOTING.sub(r"\1\2\3", found[2])
            kept += text[start : found.start()], f"<{HEREDOC_MARK}{len(heredocs)}"
            start = position
            heredocs.append(Heredoc(marker, expands=marker == found[2], indented=bool(found[1])))
            waiting.append(heredocs[-1])
        elif waiting and found[0] == "\n":
            kept.append(text[start:position])
            for heredoc in waiting:
                position = _read_heredoc_body(text, position, heredoc, len(modes) > 1, check_deadline)
            waiting.clear()
            start = position
        else:
            _track_nesting(found[0], modes)
    return "".join([*kept, text[start:]])


def find_substitutions(text: str, check_deadline: Callable[[], None]) -> Iterator[str]:
    """The commands substituted in text where quotes mean nothing, such as a heredoc's body."""
    if "`" not in text and "$(" not in text:
        return
    modes = ["text"]
    position = start = depth = 0
    while found := _PATTERNS[modes[-1]].search(text, position):
        check_deadline()
        token, position = found[0], found.end()
        _track_nesting(token, modes)
        if depth > len(modes):
            yield text[start : found.start()]
            depth = 0
        elif not depth and token == "$(":
            start, depth = position, len(modes)
        elif not depth and token[0] == "`":
            yield re.sub(r"\\([`$\\])", r"\1", token[1:-1])
    if depth:
        yield text[start:]


def split_script(text: str, check_deadline: Callable[[], None]) -> Iterator[tuple[int, str, str | None]]:
    """Cuts a long script into parts that are safe to parse.

    Yields each part's offset, its text with quoted operators blanked, and the operator that follows it. The operator is
    None where a part had to end in the middle of a command.
    """
    shown: list[str] = []
    modes = ["code"]
    start = position = operators = 0
    while found := (_IN_QUOTES if modes[-1] == "quotes" else _WITH_OPERATORS).search(text, position):
        check_deadline()
        token, between = found[0], text[position : found.start()]
        shown.append(between.translate(_BLANKS) if modes[-1] == "quotes" else between)
        position = found.end()
        _track_nesting(token, modes)
        operators += token[0] not in "\\'\"#"
        separates = token in _SEPARATORS and len(modes) == 1
        if operators > limits.SHELL_OPERATORS // 2 and separates:
            yield start, "".join(shown), token
        elif operators > limits.SHELL_OPERATORS:
            yield start, "".join(shown), None
        else:
            quoted = len(token) > 2 and token.startswith(("'", "$'", "`", "#", "${"))
            shown.append(token[0] + token[1:-1].translate(_BLANKS) + token[-1] if quoted else token)
            continue
        shown, start, operators = [], position, 0
    yield start, "".join(shown) + text[position:].translate(_BLANKS), "\n"


def _track_nesting(token: str, modes: list[str]) -> None:
    """Updates `modes`, the stack of open quotes, substitutions and arithmetic, for one token."""
    if token == '"' and modes[-1] != "quotes":
        modes.append("quotes")
    elif token in ('"', ")"):
        if len(modes) > 1:
            modes.pop()
    elif token in ("((", "$(("):
        modes += "sum", "sum"
    elif token == "$(":
        modes.append("code")
    elif token == "(":
        modes.append(modes[-1])


def _read_heredoc_body(
    text: str, start: int, heredoc: Heredoc, nested: bool, check_deadline: Callable[[], None]
) -> int:
    """Fills in the body of a heredoc that begins at `start`, and returns where code resumes."""
    position = start
    while position < len(text) and (at := text.find(heredoc.marker, position)) >= 0:
        check_deadline()
        line = text.rfind("\n", 0, at) + 1
        end = at + len(heredoc.marker)
        after = text[end : end + 1]
        alone = line == at or (heredoc.indented and not text[line:at].strip("\t"))
        if alone and (after in ("", "\n") or (nested and after == ")")):
            heredoc.body, heredoc.closed = text[start:line], True
            return end + (after == "\n")
        position = text.find("\n", end) + 1 or len(text)
    heredoc.body = text[start:]
    return len(text)
