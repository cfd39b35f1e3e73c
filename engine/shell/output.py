"""What a command prints, where its words or its input plainly say so.

Output is a `Word`: exact if all of it is known, and with `choices` if it is a list of files.
"""

import posixpath
import re

from msgspec import structs

from hookledger.engine.shell.arguments import split_arguments
from hookledger.engine.shell.fd import FD, found_by_fd
from hookledger.engine.shell.file_programs import FILE_USAGES
from hookledger.engine.shell.finds import found_by
from hookledger.engine.shell.options import look_up, skip_options
from hookledger.engine.shell.state import TEMPORARY_FOLDER, ShellState
from hookledger.engine.shell.syntax import unescape
from hookledger.engine.shell.words import UNKNOWN, Word, join, literal, one_of, pattern
from hookledger.events.lazy_patterns import lazy_pattern

NOT_KNOWN = Word("", "", exact=False)
NO_OUTPUT = Word("", "")
_ECHO_OPTIONS = lazy_pattern(r"-[neE]+")
_PLACEHOLDER = lazy_pattern(r"%%|%[-+ #\d.]*[a-zA-Z]")
_SHORT_FORMAT = 64  # A longer one is not repeated, so that the output stays in proportion to the command.
_PASS_NAMES_ON = frozenset(["sort", "uniq", "head", "tail"])
_SEARCHERS = frozenset(["grep", "egrep", "fgrep", "rg", "ag", "git"])
_PLAIN_TEXT = lazy_pattern(r"[\w./-]+")


def output_of(program: str, words: list[Word], stdin: Word, state: ShellState) -> Word:
    """Works out what a command prints. `NOT_KNOWN` if nothing can be said."""
    if program == "tee" or (program == "cat" and all(word.value == "-" for word in words[1:])):
        return stdin
    if program == "cat":
        return Word(stdin.value, "", exact=False)
    if program == "echo":
        return _echoed(words[1:])
    if program == "yes":
        return _echoed(words[1:] or [literal("y")])  # One of its lines stands for all.
    if program == "printf":
        return _formatted(words[skip_options(words, 1) :])
    if program in ("cd", ":", "true"):
        return NO_OUTPUT
    if names := _names_printed(program, words, stdin):
        return Word("", "", exact=False, choices=one_of(names, "").choices)
    place = _place_printed(program, words, state) if state.is_local else None
    return Word(f"{place}\n", "") if place else NOT_KNOWN


def _echoed(words: list[Word]) -> Word:
    start = next((at for at, word in enumerate(words) if not _ECHO_OPTIONS.fullmatch(word.value)), len(words))
    options, operands = "".join(word.value for word in words[:start]), words[start:]
    text = " ".join(word.value for word in operands)
    if "e" in options:
        text = unescape(text)
    if "n" not in options:
        text += "\n"
    if all(word.exact for word in operands):
        return Word(text, "")
    return Word(text, "", exact=False, choices=one_of(operands, "").choices)


def _formatted(words: list[Word]) -> Word:
    """What `printf` prints. It repeats its format until the values are used up."""
    if not words:
        return NOT_KNOWN
    template, values = unescape(words[0].value), [word.value for word in reversed(words[1:])]
    exact = all(word.exact for word in words)

    def fill(found: re.Match[str]) -> str:
        if found[0] == "%%":
            return "%"
        value = values.pop() if values else ""
        return unescape(value) if found[0] == "%b" else value

    lines = [_PLACEHOLDER.sub(fill, template)]
    if len(values) < len(words) - 1 and len(template) <= _SHORT_FORMAT:
        while values:
            lines.append(_PLACEHOLDER.sub(fill, template))
    return Word("\n".join(["".join(lines), *reversed(values)]), "", exact and not values)


def _names_printed(program: str, words: list[Word], stdin: Word) -> list[Word]:
    """The files that a command lists, as names or patterns."""
    if program == "find":
        return found_by(words)
    if program in FD:
        return found_by_fd(words)
    if program == "ls":
        return [word for word in words[1:] if not word.value.startswith("-")] or [pattern("*")]
    if program == "mktemp" and not any("/" in word.value or word.value == "-p" for word in words[1:]):
        return [literal(f"{TEMPORARY_FOLDER}/tmp.XXXXXXXXXX")]
    if program in _SEARCHERS:
        return _names_searched(words, stdin)
    return list(stdin.choices) if program in _PASS_NAMES_ON else []


def _names_searched(words: list[Word], stdin: Word) -> list[Word]:
    """The files that a search lists: some in each folder of `grep -l` or `git ls-files`, or what `grep -v` leaves."""
    match [word.value for word in words[:4]]:
        case ["grep", "-v", text] if _PLAIN_TEXT.fullmatch(text):
            left_out = f"/*{text.removeprefix('./').lstrip('/')}*"
            names = (name for name in stdin.choices if name.is_pattern)
            return [structs.replace(name, leaves_out=(*name.leaves_out, left_out)) for name in names]
        case ["git", "ls-files", *_]:
            folders = split_arguments(words[2:], "-x -X --exclude --exclude-from", lambda: None).operands
        case _:
            usage, start = look_up(FILE_USAGES, words)
            if not usage or usage.role != "search":
                return []
            arguments = split_arguments(
                words[start:], f"{usage.value_options} {usage.script} {usage.globs}", lambda: None
            )
            if not arguments.has("-l --files-with-matches"):
                return []
            folders = arguments.operands[0 if arguments.has(usage.script) else 1 :]
    return [join([folder, Word(f"/{UNKNOWN}", "", exact=False)]) for folder in folders]


def _place_printed(program: str, words: list[Word], state: ShellState) -> str | None:
    """The path that `pwd`, `dirname` or their kin print."""
    if program == "pwd":
        return state.cwd
    if program == "git" and [word.value for word in words[1:3]] == ["rev-parse", "--show-toplevel"]:
        is_inside = state.project and f"{state.cwd}/".startswith(f"{state.project}/")
        return state.project if is_inside else None
    if len(words) != 2 or not words[1].exact:
        return None
    if program == "dirname":
        return posixpath.dirname(words[1].value.rstrip("/")) or "."
    if program == "basename":
        return posixpath.basename(words[1].value.rstrip("/"))
    return state.path_of(words[1]) if program == "realpath" else None
