"""Takes one layer off a command: a wrapper such as `sudo`, a program's own options, its folder, or assignments."""

from collections.abc import Iterator

from msgspec import Struct

from hookledger.engine.shell import programs
from hookledger.engine.shell.fd import FD, split_fd
from hookledger.engine.shell.options import listed, look_up, option_values, skip_options
from hookledger.engine.shell.programs import SHELLS, Interpreter, Wrapper, program_of, without_version
from hookledger.engine.shell.words import Word
from hookledger.events.lazy_patterns import lazy_pattern

ASSIGNMENT = lazy_pattern(r"([A-Za-z_]\w*)(\+?)=")
_COMMAND_FLAG = lazy_pattern(r"-[a-zA-Z]*c[a-zA-Z]*|--command")
_SHELL_OPTIONS = "-o -O -eo -euo -euxo"
_WRAPPING_PROGRAMS = frozenset(name.split()[0] for name in programs.WRAPPERS)


class Unwrapped(Struct, frozen=True):
    """What lies one layer down in a command, and how that layer changes where and how it runs."""

    commands: list[list[Word]] = []
    script: str = ""  # Text that goes to a shell.
    assignments: list[Word] = []
    folders: list[Word] = []  # It goes to each in turn.
    is_remote: bool = False
    is_file: bool = False  # The command is a file that an interpreter runs.


_NOTHING = Unwrapped()


def unwrap(words: list[Word]) -> Unwrapped:
    """Finds the commands that this one stands for or runs, and any text that it hands to a shell."""
    first, program = words[0], program_of(words)
    if "=" in first.value and ASSIGNMENT.match(first.value):
        start = next((at for at, word in enumerate(words) if not ASSIGNMENT.match(word.value)), len(words))
        return Unwrapped([words[start:]], assignments=words[:start])
    if any(word.parts for word in words):
        return Unwrapped([[part for word in words for part in word.parts or (word,)]])
    if alias := programs.PACKAGE_ALIASES.get(first.value):
        return Unwrapped([[Word(alias, alias), *words[1:]]])
    if program and program != first.value:
        return Unwrapped([[Word(program, first.shown.rpartition("/")[2], first.exact), *words[1:]]])
    if len(words) == 1:
        return _NOTHING
    return _unwrap_arguments(program, words)


def runs_input(words: list[Word]) -> bool:
    """Whether the command runs what it reads on standard input."""
    program = program_of(words)
    if program in SHELLS or program in ("source", "."):
        start = skip_options(words, 1, _SHELL_OPTIONS)
        options = [word.value for word in words[1:start]]
        if any(_COMMAND_FLAG.fullmatch(option) or option == "-n" for option in options):
            return False
        return start == len(words) or "-s" in options or words[start].value == "/dev/stdin"
    return program in ("ssh", "su", "sudo") and unwrap(words).commands == [[]]


def _unwrap_arguments(program: str, words: list[Word]) -> Unwrapped:
    """Does `unwrap` for a command that starts with a bare program name and has arguments."""
    second = words[1].value
    if program in SHELLS:
        return _unwrap_shell(words)
    if interpreter := programs.INTERPRETERS.get(without_version(program)):
        return _unwrap_interpreter(words, interpreter)
    if program == "trap":
        return Unwrapped(script=words[2].value if second == "--" and len(words) > 2 else second)
    if program == "find":
        return Unwrapped(list(_find_actions(words)))
    if program in FD:
        return Unwrapped([split_fd(words)[1]])
    if program == "concurrently":
        scripts = words[skip_options(words, 1, programs.CONCURRENTLY.value_options) :]
        return Unwrapped(script="\n".join(word.value for word in scripts if not word.value.startswith("-")))
    if program == "command" and second in ("-v", "-V"):
        return _NOTHING
    if program in programs.PACKAGE_MANAGERS and second in programs.PACKAGE_PROGRAMS:
        return Unwrapped([words[1:]])
    return _unwrap_listed(program, words)


def _unwrap_listed(program: str, words: list[Word]) -> Unwrapped:
    """Does `unwrap` by the tables of wrappers and of programs' own options."""
    if program in _WRAPPING_PROGRAMS:
        wrapper, start = look_up(programs.WRAPPERS, words)
        if wrapper:
            return _unwrap_wrapper(words, start, wrapper)
    if program not in programs.OWN_OPTIONS:
        return _NOTHING
    name = f"{program} {words[1].value}"
    own, start = (programs.OWN_OPTIONS[name], 2) if name in programs.OWN_OPTIONS else (programs.OWN_OPTIONS[program], 1)
    end = skip_options(words, start, f"{own.value_options} {own.folder}")
    if start < end < len(words):
        return Unwrapped([words[:start] + words[end:]], folders=option_values(words[start:end], own.folder))
    if program in programs.FOLDER_ANYWHERE:
        end = next((at for at, word in enumerate(words) if word.value == "--"), len(words))
        return Unwrapped(folders=option_values(words[:end], own.folder))
    return _NOTHING


def _unwrap_shell(words: list[Word]) -> Unwrapped:
    """Finds the script that a shell is given with `-c`, or else the file that it runs."""
    start = skip_options(words, 1, _SHELL_OPTIONS)
    options = [word.value for word in words[1:start]]
    if start < len(words) and not words[start].value.startswith("+") and not any(map(_COMMAND_FLAG.fullmatch, options)):
        runs_file = not ("-n" in options or runs_input(words) or words[start].shown.startswith("<("))
        return Unwrapped([words[start:]], is_file=True) if runs_file else _NOTHING
    flag = next((at for at, word in enumerate(words) if _COMMAND_FLAG.fullmatch(word.value)), len(words))
    script = skip_options(words, flag + 1, "-o -O")
    return Unwrapped(script=words[script].value) if script < len(words) else _NOTHING


def _unwrap_interpreter(words: list[Word], interpreter: Interpreter) -> Unwrapped:
    """Finds the module or the file that an interpreter runs."""
    start = skip_options(words, 1, interpreter.value_options, f"- {interpreter.code} {interpreter.module}")
    if start == len(words) or words[start].value == "-" or words[start].value in listed(interpreter.code):
        return _NOTHING
    if interpreter.module and words[start].value == interpreter.module:
        return Unwrapped([words[start + 1 :]])
    is_file = "." in words[start].value or words[start].value.isalpha() or "/" in words[start].value
    return Unwrapped([words[start:]], is_file=True) if is_file and "(" not in words[start].value else _NOTHING


def _unwrap_wrapper(words: list[Word], first: int, wrapper: Wrapper) -> Unwrapped:
    """Does `unwrap` for a known wrapper whose own arguments begin at `first`."""
    value_options, scripts = f"{wrapper.value_options} {wrapper.folder}", listed(wrapper.script)
    if wrapper.marker:
        first = next((at + 1 for at, word in enumerate(words) if word.value in listed(wrapper.marker)), len(words))
    start = skip_options(words, first, value_options, wrapper.script)
    if wrapper.operands and start < len(words) and words[start].value not in scripts:
        start = skip_options(words, start + wrapper.operands, value_options, wrapper.script)
    rest, folders = words[start:], option_values(words[first:start], wrapper.folder)
    if rest and (wrapper.joins or rest[0].value in scripts):
        script = " ".join(word.value for word in (rest if wrapper.joins else rest[1:]))
        return Unwrapped(script=script, folders=folders, is_remote=wrapper.is_remote)
    if rest and wrapper.takes_package and (version := rest[0].shown.find("@", 1)) > 0:
        rest[0] = Word(rest[0].shown[:version], rest[0].shown[:version])
    return Unwrapped([rest], folders=folders, is_remote=wrapper.is_remote)


def _find_actions(words: list[Word]) -> Iterator[list[Word]]:
    """Yields the commands that `find` runs with `-exec` and the like."""
    start = 0
    for at, word in enumerate(words):
        if not start and word.value in ("-exec", "-execdir", "-ok", "-okdir"):
            start = at + 1
        elif start and word.value in (";", "+"):
            yield words[start:at]
            start = 0
    if start:
        yield words[start:]
