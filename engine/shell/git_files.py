"""The files that git shows, stages, puts back or patches. `git rm` and `git mv` are in the table of programs."""

import posixpath
from collections.abc import Callable, Iterator

from msgspec import structs

from hookledger.engine.shell.arguments import Arguments, split_arguments
from hookledger.engine.shell.commands import FileUse
from hookledger.engine.shell.file_programs import GIT_SHOWS_NO_TEXT, GIT_VALUE_OPTIONS
from hookledger.engine.shell.guesses import looks_like_file
from hookledger.engine.shell.patches import diff_uses
from hookledger.engine.shell.places import GUESS, READ, place
from hookledger.engine.shell.state import ShellState
from hookledger.engine.shell.words import Word, pattern

_PUT_BACK = FileUse("", "write", is_tree=True)
_CLEANED = FileUse("", "delete", is_tree=True)
_ONLY_BRANCHES = "-b -B --orphan -t --track --detach"


def git_files(words: list[Word], stdin: Word, state: ShellState, check: Callable[[], None]) -> Iterator[FileUse]:
    """Yields the files of a git command whose own options have been taken off."""
    subcommand = words[1].value if len(words) > 1 else ""
    if subcommand not in GIT_VALUE_OPTIONS:
        return
    arguments = split_arguments(words[2:], GIT_VALUE_OPTIONS[subcommand], check)
    if arguments.has("--dry-run --check --help") or (subcommand in ("add", "clean") and arguments.has("-n")):
        return
    if subcommand == "apply":
        if state.cwd and not arguments.has("--cached --stat --numstat"):
            yield from diff_uses(stdin.value, state.cwd)
    elif subcommand in ("checkout", "restore", "clean"):
        for word in _changed_paths(subcommand, words, arguments):
            yield from place(_pathspec(word), _CLEANED if subcommand == "clean" else _PUT_BACK, state)
        if subcommand == "checkout" and (name := _branch_or_path(words, arguments)) and name.exact:
            use = structs.replace(_PUT_BACK, is_guess=True, unless_branch=name.value)
            yield from place(name.after(0), use, state)
    elif not arguments.has(GIT_SHOWS_NO_TEXT) and (subcommand != "log" or arguments.has("-p --patch")):
        for word in arguments.operands:
            yield from _shown_file(word, state)


def _changed_paths(subcommand: str, words: list[Word], arguments: Arguments) -> list[Word]:
    """The operands that are paths in the working tree, as opposed to a branch."""
    operands = arguments.operands
    if subcommand == "restore":
        return [] if arguments.has("--staged -S") and not arguments.has("--worktree -W") else operands
    if subcommand == "clean":
        return operands
    dashes = next((at for at, word in enumerate(words) if word.value == "--"), 0)
    if dashes:
        return words[dashes + 1 :]
    if arguments.has(_ONLY_BRANCHES):
        return []
    return operands[1:] if _branch_or_path(words, arguments) else operands


def _branch_or_path(words: list[Word], arguments: Arguments) -> Word | None:
    """The first operand of `git checkout`, if its spelling leaves open that it is a branch."""
    if not arguments.operands or arguments.has(_ONLY_BRANCHES) or any(word.value == "--" for word in words):
        return None
    first = arguments.operands[0].value
    is_path = first.startswith(".") or first.endswith("/") or posixpath.splitext(first)[1][1:].isalpha()
    return None if is_path and not first.endswith(".x") else arguments.operands[0]


def _shown_file(word: Word, state: ShellState) -> Iterator[FileUse]:
    """Yields the file of an operand such as `HEAD:.env`, or of one that may be a path."""
    revision, colon, name = word.value.partition(":")
    if colon and name and not name.startswith(("!", "(", "^", "/")):
        is_in_project = state.project and f"{state.cwd}/".startswith(f"{state.project}/")
        if is_in_project and not name.startswith(("./", "../")):
            state = structs.replace(state, cwd=state.project)
        path = word.after(len(revision) + 1)
        yield from place(path if "$" in name else pattern(name), READ, state)
    elif word.choices or (looks_like_file(word.value) and ".." not in word.value.replace("../", "")):
        yield from place(_pathspec(word), GUESS, state)


def _pathspec(word: Word) -> Word:
    """Returns a word as a pattern. git expands wildcards itself, so they count in quotes too."""
    return pattern(word.value) if word.exact else word
