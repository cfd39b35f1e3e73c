"""One value of `run`, such as `git push --force`: a program, the words after it, and options that it must have."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from functools import cached_property

from hookledger.engine.conditions.base import HOLDS, MISS, Outcome, only_at_run_time
from hookledger.engine.conditions.keys import Key
from hookledger.engine.context import MatchContext
from hookledger.engine.globs import escaped, glob_matches, glob_regex
from hookledger.engine.paths import within
from hookledger.engine.shell.arguments import Invocation, Operand, is_known, program_name, read_invocation
from hookledger.engine.shell.commands import SimpleCommand
from hookledger.engine.shell.files import can_write
from hookledger.engine.shell.programs import SHELLS
from hookledger.engine.shell.state import ShellState
from hookledger.engine.shell.syntax import Word
from hookledger.events import limits
from hookledger.events.lazy_patterns import lazy_pattern

_OPERATORS = frozenset(["|", "||", "&&", ";", "&", ">", ">>", "<"])
_UNQUOTED = lazy_pattern(r"[\w ./*=:-]*")  # shlex splits this at its spaces too, but slowly.


def _fits(wanted: str, text: str) -> bool:
    """Tells whether a whole text matches a word in which `*` is any text."""
    if "*" not in wanted:
        return wanted == text
    first, *middle, last = wanted.split("*")
    if not text.startswith(first):
        return False
    at = len(first)
    for part in middle:
        if (at := text.find(part, at)) < 0:
            return False
        at += len(part)
    return text.endswith(last) and len(text) - len(last) >= at


def _word_fits(wanted: str, word: Word) -> bool:
    """Tells whether a word is the wanted one. A word with a variable is only if it starts as a wildcard asks."""
    wanted, text = wanted.removeprefix("./") or wanted, word.value.removeprefix("./") or word.value
    if is_known(word):
        return _fits(wanted, text)
    return wanted.endswith("*") and _fits(wanted, text.partition("$")[0])


def _starts_with(operands: Sequence[Operand], wanted: Sequence[str]) -> Outcome:
    """Tests whether the operands begin with the wanted words. One that may be an option's value can be passed over."""
    matched, outcome = {0}, MISS  # How many of the words each reading has matched so far.
    for operand in operands:
        if not matched or len(wanted) in matched:
            break
        further = {count + 1 for count in matched if _word_fits(wanted[count], operand.word)}
        if not further and not operand.after and not is_known(operand.word):
            return only_at_run_time(operand.word.shown[: limits.NAME])
        matched = further | matched if operand.after else further
    return HOLDS if len(wanted) in matched else outcome


def leading_words(invocation: Invocation) -> Iterator[str]:
    """Yields each word that may be a command's first, after its program and options."""
    for operand in invocation.operands:
        yield operand.word.value.removeprefix("./") or operand.word.value
        if not operand.after:
            return


def _as_regex(word: str) -> str:
    return ".*".join(map(escaped, word.split("*")))


def from_root(path: str, glob: str, scope: str, context: MatchContext) -> str | None:
    """Spells an absolute path as a glob would: from the rule's root, from `~` or from `/`. None if it lies outside."""
    if glob.startswith("/"):
        return path.lstrip("/")
    if glob.partition("/")[0] == "~":
        below = within(path, context.settings.user_home)
        return None if below is None else f"~/{below}".rstrip("/")
    return within(path, posixpath.join(context.facts.project, scope).rstrip("/") or "/")


class CommandPattern:
    """The words with which a command must start."""

    def __init__(self, text: str, key: Key) -> None:
        self.text, self._scope = text.strip(), key.rule.scope
        try:
            words = text.split() if _UNQUOTED.fullmatch(text) else shlex.split(text)
        except ValueError:
            key.fail(f"has a quote that is not closed in `{text[:80]}`")
        if not words or not words[0]:
            key.fail("is empty")
        if _OPERATORS.intersection(words):
            key.fail(f"takes one command, and `{text[:80]}` has an operator; for several, use a list")
        if re.match(r"\w+=", words[0]):
            key.fail(f"starts with a program; test the variable in `{text[:80]}` with `env`")
        if words[0].startswith(("^", "(", "-")) or re.match(r"\w+\(", words[0]):
            key.fail(f"takes a command's first words, such as `git push`, and `{text[:80]}` is none; see `args`")
        self._path = words[0] if "/" in words[0] else ""
        if self._path and not glob_regex(self._path):
            key.fail(f"has the malformed glob {self._path[:80]!r}")
        self.wanted = read_invocation([Word(word, word) for word in words])
        self._words = words
        self._options = [uses[0] for uses in self.wanted.options.values()]

    @cached_property
    def can_write(self) -> bool:
        """Whether such a command may write files."""
        return can_write(self._words)

    def needle(self) -> str:
        """Returns a pattern for the program and its first word, with a space between them."""
        name, operands = self.wanted.program, self.wanted.operands
        program = ".*" if self._path and re.search("[?{}]|^$", name) else _as_regex(name)
        first = next(leading_words(self.wanted)) if operands and not operands[0].after else "*"
        return f"(?s)^{program} {_as_regex(first)}$"

    def test(self, invocation: Invocation, command: SimpleCommand, context: MatchContext) -> Outcome:
        """Tests a command under one of its names. It gives HOLDS, MISS, or unknown if a variable would decide."""
        if "$" in invocation.program and not is_known(invocation.first):
            return only_at_run_time(invocation.first.shown[: limits.NAME])
        program = self._test_path(invocation, command, context) if self._path else HOLDS
        if program is MISS or not (self._path or _fits(self.wanted.program, invocation.program)):
            return MISS
        wanted = [one.word.value for one in self.wanted.operands if not _has(invocation, one.after, one.word)]
        if (outcome := _starts_with(invocation.operands, wanted)) is not HOLDS:
            return outcome
        if missing := self.missing_option(invocation):
            hidden = any(one.value and not is_known(one.value) for one in invocation.named(missing))
            return only_at_run_time("an option") if hidden or invocation.has_hidden_options else MISS
        return program

    def missing_option(self, invocation: Invocation) -> str:
        """Names an option of the pattern that a command lacks, or returns ""."""
        for option in self._options:
            if not _has(invocation, option.name, option.value if option.takes_value else None):
                return option.name
        return ""

    def _test_path(self, invocation: Invocation, command: SimpleCommand, context: MatchContext) -> Outcome:
        first = invocation.first
        # Without a slash a program is looked up in PATH, unless it is a script that a shell is given.
        if "/" not in first.value and not any(
            program_name(words[0].value) in SHELLS and any(word is first for word in words[1:])
            for words in command.layers
        ):
            return MISS
        path = ShellState(command.cwd, context.settings.user_home).path_of(first)
        if path is None:
            is_alike = glob_matches((self._path.rpartition("/")[2],), first.value)
            return only_at_run_time("the program's folder") if is_alike else MISS
        spelt = from_root(path, self._path, self._scope, context)
        if spelt is None and self._path.startswith("**/"):
            spelt = path.lstrip("/")
        return HOLDS if spelt and glob_matches((self._path,), spelt) else MISS


def _has(invocation: Invocation, name: str, value: Word | None) -> bool:
    """Tells whether a command has an option, with this value if one is given."""
    if "*" in name:
        uses = [use for known, uses in invocation.options.items() if _fits(name, known) for use in uses]
    else:
        uses = invocation.named(name) if name else []
    return any(value is None or (use.value and _word_fits(value.value, use.value)) for use in uses)
