"""A command's redirects: the input that they give it, and the files that they use."""

import re
from collections.abc import Callable

from hookledger.engine.shell.commands import FileUse
from hookledger.engine.shell.gathered import Gathered
from hookledger.engine.shell.output import NOT_KNOWN
from hookledger.engine.shell.places import READ, place
from hookledger.engine.shell.scan import HEREDOC_MARK, Heredoc, find_substitutions
from hookledger.engine.shell.state import ShellState
from hookledger.engine.shell.words import Word, as_path
from hookledger.events.lazy_patterns import lazy_pattern

Redirects = list[tuple[str, Word]]

_OUTPUT = frozenset([">", ">>", ">|", "1>", "1>>", "&>", "&>>"])
_EXPANDED = lazy_pattern(r"\\([$`\\\n])|\$\w+|\$\{\w+\}|\$[({]|`")


def read_redirects(
    redirects: Redirects, stdin: Word, state: ShellState, gathered: Gathered, substitute: Callable[[str], Word]
) -> Word:
    """Returns a command's standard input, which is `quoted` if it is a heredoc. It follows the commands in one."""
    for operator, target in redirects:
        gathered.check_deadline()
        if heredoc := _heredoc(target, gathered):
            for script in find_substitutions(heredoc.body, gathered.check_deadline) if heredoc.expands else ():
                substitute(script)
            stdin = _text_of(heredoc, state, gathered)
        elif _gives_text(operator, target):
            stdin = Word(f"{target.value}\n", "", target.exact, choices=target.choices)
        elif operator == "<":
            stdin = NOT_KNOWN
    return stdin


def redirected_files(
    redirects: Redirects, output: Word, state: ShellState, gathered: Gathered
) -> tuple[list[FileUse], str]:
    """Returns the files that redirects use, and their view."""
    uses: list[FileUse] = []
    shown = []
    for operator, target in redirects:
        gathered.check_deadline()
        if heredoc := _heredoc(target, gathered):
            shown.append(f" <<{as_path(heredoc.marker)}")
        elif operator.endswith("&") and (target.value.isdigit() or target.value == "-"):
            shown.append(f" {operator}{target.value}")
        else:
            if not _gives_text(operator, target):
                text = output.value if operator in _OUTPUT and (output.exact or output.quoted) else None
                use = FileUse("", "write", text, appends=">>" in operator) if ">" in operator else READ
                uses += place(target, use, state)
                gathered.mentions.setdefault(target.shown, False)
            shown.append(f" {operator} {target.shown}")
    return uses, "".join(shown)


def takes_output(redirects: Redirects) -> bool:
    """Whether standard output goes to a file."""
    return any(operator in _OUTPUT for operator, _ in redirects)


def _gives_text(operator: str, target: Word) -> bool:
    return operator.endswith("<<<") or (operator == "<" and target.shown.startswith("<("))


def _heredoc(target: Word, gathered: Gathered) -> Heredoc | None:
    """Returns the heredoc that a redirect's target stands for, and marks it as used."""
    number = target.value[1:] if target.value.startswith(HEREDOC_MARK) else ""
    if number.isdecimal() and len(number) < 10 and int(number) < len(gathered.heredocs):
        gathered.used_heredocs.add(int(number))
        return gathered.heredocs[int(number)]
    return None


def _text_of(heredoc: Heredoc, state: ShellState, gathered: Gathered) -> Word:
    """The text that a heredoc gives. An expansion that the line does not settle stays as it is written."""
    text = Word(re.sub(r"(?m)^\t+", "", heredoc.body) if heredoc.indented else heredoc.body, "", quoted=True)

    def expand(found: re.Match[str]) -> str:
        if found[1]:
            return found[1].strip("\n")
        if (value := gathered.expand(found[0], state)) and value.exact:
            return value.value
        text.exact = False
        return found[0]

    if heredoc.expands:
        text.value = _EXPANDED.sub(expand, text.value)
    return text
