"""Reads a command's words as a program with its options and operands, once for each name that the command has."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile

from msgspec import Struct, structs

from hookledger.engine.shell import option_syntax as syntax
from hookledger.engine.shell.commands import SimpleCommand
from hookledger.engine.shell.options import listed
from hookledger.engine.shell.syntax import Word
from hookledger.events import limits
from hookledger.events.lazy_patterns import lazy_pattern

_VERSIONED = lazy_pattern(r"(python|pip)[23](?:\.\d+)?")
_ASSIGNMENT = lazy_pattern(r"[A-Za-z_]\w*\+?=")
_EXPANSION = lazy_pattern(r"\$(?:\{[^{}]*\}|\w+|[@*#?!$(])")
_OPTION = lazy_pattern(r"--[^\s=]+(?:=|$)|-[^\s-]")
_CLUSTER = lazy_pattern(r"[A-Za-z0-9]{1,32}")
_NOTHING: frozenset[str] = frozenset()


class Option(Struct, frozen=True):
    """One option. Its value is what is attached to it or, unless it is known to take none, the next word."""

    name: str
    value: Word | None = None
    takes_value: bool = False  # The value is surely its own.


class Operand(Struct, frozen=True):
    """A word that is no option. If it follows an option that may take a value, `after` names that option."""

    word: Word
    after: str = ""


class Invocation(Struct, frozen=True):
    """A command under one of its names: `uv run pytest` is one of `uv`, and one of `pytest`."""

    program: str  # Without its folder or version.
    first: Word  # The program as it was written.
    words: Sequence[Word]  # Those after the program.
    options: dict[str, list[Option]]
    operands: Sequence[Operand]
    has_hidden_options: bool = False  # A variable stands where an option could.

    @property
    def subcommand(self) -> str:
        """The first operand, or "" if there is none."""
        return self.operands[0].word.value if self.operands else ""

    def has(self, *names: str) -> bool:
        """Tells whether any of these options is given."""
        return any(self.named(name) for name in names)

    def named(self, name: str) -> list[Option]:
        """Finds each use of an option. A cluster such as `-rf` is there if each of its letters is."""
        if self.program in syntax.ONE_DASH:
            return self.options.get(_with_one_dash(name), [])
        if name.startswith("--") or len(name) == 2 or not all(f"-{letter}" in self.options for letter in name[1:]):
            return self.options.get(name, [])
        return self.options[f"-{name[-1]}"]


class Arguments(Struct):
    """The words of a program whose options are all known: its operands, and each option's values."""

    operands: list[Word] = []
    options: dict[str, list[Word]] = {}

    def has(self, names: str) -> bool:
        """Whether any of these options is given."""
        return not listed(names).isdisjoint(self.options)

    def values(self, names: str) -> list[Word]:
        """The values given to any of these options."""
        return [value for name in names.split() for value in self.options.get(name, ())]


def is_known(word: Word) -> bool:
    """Tells whether the line itself says all of a word. A wildcard counts as it is written."""
    return word.exact or not _EXPANSION.search(word.value)


def known_part(word: Word, filler: str) -> str:
    """Returns a word's text, with `filler` for each part that only a variable or a program would give."""
    return word.value if word.exact else _EXPANSION.sub(filler, word.value)


def program_name(written: str) -> str:
    """Takes the folder off a program's name, and the version off Python's."""
    name = written.rpartition("/")[2]
    return found[1] if (found := _VERSIONED.fullmatch(name)) else name


def _with_one_dash(name: str) -> str:
    return name[1:] if name.startswith("--") and len(name) > 2 else name


class _ArgumentReader:
    """Sorts one program's words into options and operands."""

    def __init__(self, program: str, value_options: frozenset[str] = _NOTHING) -> None:
        self.program = program
        self.options: dict[str, list[Option]] = {}
        self.operands: list[Operand] = []
        self.has_hidden_options = False
        self._use_tables_of(program)
        if value_options:
            self._with_value = value_options

    def _use_tables_of(self, name: str) -> None:
        self._with_value = syntax.TAKES_VALUE.get(name, _NOTHING)
        self._switches = syntax.SWITCHES.get(name, _NOTHING) | syntax.SWITCHES[""]

    def read(self, words: Sequence[Word], check_deadline: Callable[[], None] = lambda: None) -> None:
        at, open_option, setting = 0, "", syntax.SETTINGS.get(self.program)
        while at < len(words):
            word, following = words[at], words[at + 1] if at + 1 < len(words) else None
            at += 1
            check_deadline()
            if word.value == "--":
                self._add(Option("--"))
                self.operands += map(Operand, words[at:])
                return
            if _OPTION.match(word.value):
                self.has_hidden_options |= not is_known(structs.replace(word, value=word.value.partition("=")[0]))
                last = self._read_option(word, following)
                took_next = following is not None and last.value is following
                open_option = last.name if took_next and not last.takes_value else ""
                if took_next and last.takes_value:
                    at += 1
            elif not (setting and re.fullmatch(setting, word.value)):
                self._read_operand(word, open_option)
                open_option = ""

    def _add(self, option: Option) -> Option:
        self.options.setdefault(option.name, []).append(option)
        return option

    def _read_operand(self, word: Word, after: str) -> None:
        if not is_known(word) and word.value.startswith("$") and not (after and word.quoted):
            self.has_hidden_options = True
        if not self.operands:
            if full := syntax.SUBCOMMAND_NAMES.get(self.program, {}).get(word.value):
                word = Word(full, full)
            name = f"{self.program} {word.value}"
            if self.program == "git" or name in syntax.TAKES_VALUE:  # A subcommand has options of its own.
                self._use_tables_of(name)
        self.operands.append(Operand(word, after))

    def _read_option(self, word: Word, following: Word | None) -> Option:
        """Adds the options that one word has, and returns the last of them."""
        name, equals, attached = word.value.partition("=")
        letters = _CLUSTER.match(word.value, 1)
        if self.program in syntax.ONE_DASH:
            name = _with_one_dash(name)
        elif letters:
            for end, letter in enumerate(letters[0], 2):
                name, rest = f"-{letter}", word.value[end:]
                if not rest:
                    break
                value = word.after(end + 1 if rest.startswith("=") else end)
                option = self._add(Option(name, value, name in self._with_value))
                if option.takes_value or end == letters.end():
                    return option
        if equals:
            return self._add(Option(name, word.after(len(word.value) - len(attached)), takes_value=True))
        if name in self._with_value:
            return self._add(Option(name, following, takes_value=True))
        is_switch = name in self._switches or name.startswith("--no-")
        return self._add(Option(name, None if is_switch or not following or _is_option(following) else following))


def _is_option(word: Word) -> bool:
    return word.value == "--" or bool(_OPTION.match(word.value))


def read_invocation(words: Sequence[Word]) -> Invocation:
    """Reads the words of one command, of which the first is its program."""
    reader = _ArgumentReader(program_name(words[0].value))
    reader.read(words[1:])
    return Invocation(reader.program, words[0], words[1:], reader.options, reader.operands, reader.has_hidden_options)


def split_arguments(words: Sequence[Word], value_options: str, check_deadline: Callable[[], None]) -> Arguments:
    """Reads the words after a program's name, given all of its options that take a value."""
    reader = _ArgumentReader("", listed(value_options))
    reader.read(words, check_deadline)
    # A word such as `-check` may be a long option with one dash, and `-` stands for standard input.
    leading = takewhile(lambda text: text != "--", (word.value for word in words))
    options: dict[str, list[Word]] = {text: [] for text in leading if text.startswith("-")}
    for name, uses in reader.options.items():
        options[name] = [use.value for use in uses if use.value and use.takes_value]
    return Arguments([one.word for one in reader.operands if one.word.value not in ("", "-")], options)


def _script_spellings(invocation: Invocation) -> Iterator[Invocation]:
    """Yields the other ways to write a package manager's command: `npm run test` is `npm test`, and the reverse."""
    own, operands = syntax.OWN_SUBCOMMANDS.get(invocation.program), invocation.operands
    if invocation.program == "yarn" and invocation.subcommand == "workspace":
        operands = operands[2:]
        yield structs.replace(invocation, operands=operands)
    if own is None or not operands:
        return
    if operands[0].after and len(operands) > 1 and operands[1].word.value in own:
        operands = operands[1:]
    if operands[0].word.value not in own:
        yield structs.replace(invocation, operands=[Operand(Word("run", "run")), *operands])
    elif operands[0].word.value == "run" and len(operands) > 1 and operands[1].word.value not in own:
        yield structs.replace(invocation, operands=operands[1:])


def _later_tasks(invocation: Invocation) -> Iterator[Invocation]:
    """Yields a build tool's command once for each task after its first: `make lint test` is also `make test`."""
    if invocation.program in syntax.MANY_TASKS and "--" not in invocation.options:
        for at, operand in enumerate(invocation.operands[1 : limits.SHELL_TASKS], 1):
            if not operand.after:  # Otherwise it may be an option's value, as in `gradle build -x test`.
                yield structs.replace(invocation, operands=invocation.operands[at:])


def invocations_of(command: SimpleCommand) -> list[Invocation]:
    """Lists a command under each of its names, the outermost first."""
    found = []
    for words in command.layers:
        if words and not _ASSIGNMENT.match(words[0].value):
            invocation = read_invocation(words)
            found += [invocation, *_script_spellings(invocation), *_later_tasks(invocation)]
    return found
