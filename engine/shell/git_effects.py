"""What a git command does that cannot be undone, or that goes around the repository's own checks."""

import posixpath
import re
from collections.abc import Callable
from typing import NamedTuple

from hookledger.engine.shell.arguments import Invocation
from hookledger.engine.shell.commands import FileUse, SimpleCommand
from hookledger.engine.shell.option_syntax import table
from hookledger.engine.shell.words import UNKNOWN
from hookledger.events.lazy_patterns import lazy_pattern

# The options with which a subcommand overwrites the whole working tree, unless it is given paths.
_DISCARDING = table(
    {
        "reset": "--hard",
        "checkout, checkout-index, clean": "-f --force",
        "switch": "-f --force --discard-changes",
        "read-tree": "-u",
    }
)
_TAKES_PATHS = ("checkout", "restore", "clean")
_RUNS_HOOKS = ("commit", "push", "merge", "pull", "rebase", "am", "cherry-pick", "revert")
# The variables that turn a hook manager off, each with the values that do.
_HOOKS_OFF = {
    "HUSKY": "0",
    "HUSKY_SKIP_HOOKS": "1|true",
    "LEFTHOOK": "0|false",
    "LEFTHOOK_EXCLUDE": ".+",
    "OVERCOMMIT_DISABLE": "1",
    "SKIP": ".+",
    "SKIP_SIMPLE_GIT_HOOKS": "1",
    "GIT_CONFIG_KEY_0": "core.hookspath",
}
_CHANGED_FILES = lazy_pattern(r"\(git (?:diff --name-only|ls-files (?:-m|--modified))\)")
_HOOKS_PATH = "core.hookspath"


def _after_subcommand(git: Invocation) -> list[str]:
    return [operand.word.value for operand in git.operands[1:]]


def _is_many_files(pathspec: str) -> bool:
    """Tells whether a path's own spelling shows that it is a folder, or a wildcard for the files in one."""
    name = posixpath.basename(pathspec)
    return name in ("", ".", "..", ":(top)") or name.startswith("*")


def _is_given_a_list(git: Invocation, command: SimpleCommand) -> bool:
    """Tells whether the paths to put back are whichever files have changed, from git's own list or through `xargs`."""
    if any(_CHANGED_FILES.search(word.shown) for word in git.words):
        return True
    takes_paths = git.subcommand == "restore" or git.has("--")
    return takes_paths and command.layers[0][0].value == "xargs" and all(use.is_guess for use in command.files)


def _is_pathspec(use: FileUse, command: SimpleCommand) -> bool:
    """Tells whether a use confines git to a path. `build/$x` does, but `./$x` and what may be a branch do not."""
    known, unknown, _ = use.path.partition(UNKNOWN)
    is_confined = unknown and not f"{command.cwd}/".startswith(known)
    return use.is_tree and use.access != "read" and bool(is_confined or not use.is_guess)


def _discards_work(git: Invocation, command: SimpleCommand, on_folder: bool) -> bool:
    is_forced = git.has(*_DISCARDING.get(git.subcommand, ()))
    if git.subcommand not in _TAKES_PATHS:
        return is_forced
    if git.has("-p", "--patch") or (git.subcommand == "clean" and not is_forced):
        return False
    if git.subcommand == "restore" and git.has("-S", "--staged") and not git.has("-W", "--worktree"):
        return False
    if on_folder or any(map(_is_many_files, _after_subcommand(git))) or _is_given_a_list(git, command):
        return True
    return is_forced and not any(_is_pathspec(use, command) for use in command.files)


def _forces_push(git: Invocation, command: SimpleCommand, on_folder: bool) -> bool:
    has_forced_ref = any(ref.startswith("+") for ref in _after_subcommand(git))
    return has_forced_ref or git.has("-f", "--force", "--mirror")


def _deletes_remote(git: Invocation, command: SimpleCommand, on_folder: bool) -> bool:
    has_empty_source = any(ref.startswith(":") and ref != ":" for ref in _after_subcommand(git))
    return has_empty_source or git.has("-d", "--delete", "--prune", "--mirror")


def _skips_hooks(git: Invocation, command: SimpleCommand, on_folder: bool) -> bool:
    if git.subcommand == "config":
        words = [word.lower() for word in _after_subcommand(git)]
        is_unset = git.has("--unset", "--unset-all") or "unset" in words
        return _HOOKS_PATH in (words if is_unset else words[:-1])  # As the last word, it is only read.
    if git.has("--no-verify") or (git.subcommand == "commit" and git.has("-n")):
        return True
    if any(option.value and option.value.value.lower().startswith(_HOOKS_PATH) for option in git.named("-c")):
        return True
    env = command.env
    return any(name in env and re.fullmatch(off, env[name].value, re.I) for name, off in _HOOKS_OFF.items())


class GitEffect(NamedTuple):
    """One thing that git can do, and how to tell that a command does it."""

    words: str
    subcommands: tuple[str, ...]
    # It is given the command as git's and as a whole, and whether a path that it changes was seen to be a folder.
    test: Callable[[Invocation, SimpleCommand, bool], bool]
    is_about_work: bool = False  # It does not count where there is none to lose.


GIT_EFFECTS = {
    "discards-work": GitEffect("discards uncommitted work", (*_DISCARDING, "restore"), _discards_work, True),
    "forces-push": GitEffect("forces a push", ("push",), _forces_push),
    "deletes-remote": GitEffect("deletes a remote branch or tag", ("push",), _deletes_remote),
    "skips-hooks": GitEffect("skips git's hooks", (*_RUNS_HOOKS, "config"), _skips_hooks),
}
