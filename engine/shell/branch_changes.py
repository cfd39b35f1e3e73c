"""The commands that put a working tree on another branch, as far as their words say."""

import posixpath
from collections.abc import Container, Iterator, Sequence

from msgspec import Struct

from hookledger.engine.shell.arguments import Invocation, invocations_of, is_known, program_name
from hookledger.engine.shell.commands import SimpleCommand
from hookledger.engine.shell.dry_runs import dry_run_marks
from hookledger.engine.shell.syntax import UNKNOWN, Word
from hookledger.events.lazy_patterns import lazy_pattern

DETACHED = ""
PREVIOUS = "-"

_CREATING = {
    "switch": ("-c", "-C", "--create", "--force-create", "--orphan"),
    "checkout": ("-b", "-B", "--orphan"),
    "worktree": ("-b", "-B"),
}
_COMMIT = lazy_pattern(r"[0-9a-f]{7,64}|.*[~^].*|[A-Z]+_HEAD|(?:origin|upstream|refs|tags)/.+")
_FILE_NAME = lazy_pattern(r"[./:].*|.*[*/]|.*\*.*|.*\D\.[A-Za-z]\w{0,5}")  # But `v1.x` is a branch.


class BranchChange(Struct, frozen=True):
    """A command after which a working tree is on another branch."""

    number: int  # The command's.
    folder: str  # A folder of the working tree.
    branch: str  # Or DETACHED, PREVIOUS or UNKNOWN.
    is_new_tree: bool = False  # The folder is the top of a working tree that the command makes.
    unless_file: str = ""  # If this path exists, the command restores it and changes no branch.


def _name(word: Word) -> str:
    if not is_known(word):
        return UNKNOWN
    return PREVIOUS if word.value == "@{-1}" else word.value


def _created(git: Invocation) -> str | None:
    """Returns the branch that an option creates. git's own `-c` and `-C` come before the subcommand."""
    values = [one.value for name in _CREATING.get(git.subcommand, ()) for one in git.named(name) if one.value]
    return _name(values[-1]) if values else None


def _checked_out(git: Invocation, names: list[str]) -> str | None:
    """Returns where `git switch` or `git checkout` goes, or None if it stays."""
    if git.has("--detach", "-d"):
        return DETACHED
    if len(names) != 1 or names[0] in ("HEAD", "@") or git.has("-p", "--patch", "--ours", "--theirs"):
        return None
    if git.has("-t", "--track"):
        return names[0].partition("/")[2] or names[0]
    if git.subcommand == "switch":
        return names[0]
    if (git.has("--") and git.words[-1].value != "--") or _FILE_NAME.fullmatch(names[0]):
        return None
    return DETACHED if _COMMIT.fullmatch(names[0]) else names[0]


def _new_worktree(git: Invocation, names: list[str], number: int, cwd: str) -> BranchChange:
    folder = posixpath.normpath(posixpath.join(cwd, names[1]))
    branch = _created(git) or (names[2] if names[2:] else posixpath.basename(folder))
    return BranchChange(number, folder, DETACHED if git.has("--detach", "-d") else branch, is_new_tree=True)


def _change_by(git: Invocation, number: int, cwd: str) -> BranchChange | None:
    names = [_name(operand.word) for operand in git.operands[1:]]
    match git.subcommand, names:
        case "worktree", ["add", _, *_]:
            return _new_worktree(git, names, number, cwd)
        case "clone", [*_, last]:
            folder = posixpath.basename(last.rstrip("/")).removesuffix(".git") if ":" in last else last
            return BranchChange(number, posixpath.normpath(posixpath.join(cwd, folder)), UNKNOWN, is_new_tree=True)
        case (("switch" | "checkout"), _):
            if created := _created(git):
                return BranchChange(number, cwd, created)
            if (branch := _checked_out(git, names)) is None:
                return None
            path = posixpath.join(cwd, branch) if git.subcommand == "checkout" and [branch] == names else ""
            return BranchChange(number, cwd, branch, unless_file=path)
        case "branch", [branch] if git.has("-m", "-M", "--move"):
            return BranchChange(number, cwd, branch)
        case ("stash", ["branch", branch, *_]) | ("rebase", [_, branch]):
            return BranchChange(number, cwd, branch)
        case "symbolic-ref", ["HEAD", ref]:
            return BranchChange(number, cwd, ref.removeprefix("refs/heads/"))
    return None


def branch_changes(commands: Sequence[SimpleCommand], files: Container[str] = ()) -> Iterator[BranchChange]:
    """Yields the changes of branch on a line, in order. `files` are paths that are known to exist."""
    for command in commands:
        if not (command.cwd and command.layers and command.layers[-1]):
            continue
        if program_name(command.layers[-1][0].value) not in ("git", "gh"):
            continue
        last = invocations_of(command)[-1]
        if any(dry_run_marks(last)):
            continue
        if last.program == "gh":
            if [operand.word.value for operand in last.operands[:2]] == ["pr", "checkout"]:
                yield BranchChange(command.number, command.cwd, UNKNOWN)
        elif (change := _change_by(last, command.number, command.cwd)) and change.unless_file not in files:
            yield change
