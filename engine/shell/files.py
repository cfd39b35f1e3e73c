"""Which words of a command name files, and what it does to them."""

import posixpath
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence

from msgspec import structs

from hookledger.engine.shell.archives import ARCHIVERS, archive_files
from hookledger.engine.shell.arguments import Arguments, split_arguments
from hookledger.engine.shell.commands import FileUse
from hookledger.engine.shell.copies import copied_files
from hookledger.engine.shell.file_programs import (
    FILE_USAGES,
    KEY_FOLDERS,
    ONLY_NAME,
    PATCHERS,
    SOURCE_SUFFIXES,
    FileUsage,
)
from hookledger.engine.shell.finds import found_by
from hookledger.engine.shell.git_files import git_files
from hookledger.engine.shell.guesses import guessed_files
from hookledger.engine.shell.options import look_up
from hookledger.engine.shell.patches import diff_uses, patch_uses
from hookledger.engine.shell.places import GUESS, READ, WRITE, place
from hookledger.engine.shell.programs import program_of
from hookledger.engine.shell.state import ShellState
from hookledger.engine.shell.words import HIDDEN, Word, literal, pattern, with_braces_expanded
from hookledger.engine.shell.wrappers import unwrap
from hookledger.events.lazy_patterns import lazy_pattern

_PRINTERS = frozenset(["echo", "printf", "cat"])  # They write through a redirect.
_OTHER_WRITERS = (
    PATCHERS
    | ARCHIVERS
    | _PRINTERS
    | {"chmod", "dd", "find", "patch", "git apply", "git checkout", "git restore", "git clean"}
)
_PATCH_OPTIONS = "-p -i -o -d -r -F -B -z --strip --input --output --directory"
_CHMOD_OPTION = lazy_pattern(r"--.*|-[Rfvch]+")
_DISABLING_MODE = lazy_pattern(r"^0?[0-3]?[0-7]{1,2}$|(?:^|,|[ua][goa]{0,3})(?:-w?[rx]|=w?x?(?:,|$))")
_FEW = 8  # Globs, and folders, of one search that are paired with each other.
_KNOWN_COMMANDS = sorted({*FILE_USAGES, *_OTHER_WRITERS})
_FILE_PROGRAMS = frozenset(name.split()[0] for name in FILE_USAGES)


def can_write(words: Sequence[str]) -> bool:
    """Whether a command that starts with these words is one whose writes and deletions are seen."""
    return any(
        name in _OTHER_WRITERS or (usage and _ever_writes(usage)) for name, usage in _commands_starting_with(words)
    )


def _ever_writes(usage: FileUsage) -> bool:
    return usage.access in ("write", "delete") or bool(usage.writes_with or usage.outputs) or usage.role == "copy"


def _commands_starting_with(start: Sequence[str]) -> Iterator[tuple[str, FileUsage | None]]:
    """Yields the known commands that some words may be the start of. A bare wrapper may run any."""
    words = [literal(word) for word in start]
    while words and (inner := unwrap([*words, literal("x")]).commands):
        words = inner[0][:-1]
    given = [program_of(words), *(word.value for word in words[1:] if not word.value.startswith("-"))] if words else []
    names: Sequence[str] = _KNOWN_COMMANDS
    if given and "*" not in given[0]:
        names = names[bisect_left(names, given[0]) : bisect_left(names, f"{given[0]}!")]  # Those of this program.
    for name in names:
        if all("*" in ours or ours == theirs for ours, theirs in zip(given, name.split(), strict=False)):
            yield name, FILE_USAGES.get(name)


def files_of(
    words: list[Word], stdin: Word, state: ShellState, check_deadline: Callable[[], None]
) -> Iterator[FileUse]:
    """Yields the files that a command uses.

    It also hides a search's quoted pattern, which only mentions what it holds, and shows files' names as paths.
    """
    program = program_of(words)
    usage, start = look_up(FILE_USAGES, words) if program in _FILE_PROGRAMS else (None, 0)
    if usage:
        value_options = f"{usage.value_options} {usage.script} {usage.outputs} {usage.globs}"
        arguments = split_arguments(words[start:], value_options, check_deadline)
        yield from _listed_files(program, usage, arguments, stdin, state)
    elif program in ARCHIVERS:
        yield from archive_files(program, words, state, check_deadline)
    elif program == "git":
        yield from git_files(words, stdin, state, check_deadline)
    elif program == "find" and any(word.value == "-delete" for word in words):
        for word in found_by(words):
            yield from place(word, FileUse("", "delete"), state)
    elif program == "chmod":
        yield from _disabled_files(words, state)
    elif program not in ONLY_NAME:
        yield from _other_files(program, words, stdin, state)


def _other_files(program: str, words: list[Word], stdin: Word, state: ShellState) -> Iterator[FileUse]:
    """Yields the files of a program whose arguments have a form of their own, or that is not known at all."""
    if program in PATCHERS and state.cwd:
        yield from patch_uses(words[1].value if words[1:] else stdin.value, state.cwd)
    elif program == "dd":
        for word in words:
            if word.value.startswith(("if=", "of=")):
                yield from place(word.after(3), READ if word.value[0] == "i" else WRITE, state)
    elif program == "patch":
        yield from _patched_files(split_arguments(words[1:], _PATCH_OPTIONS, lambda: None), stdin, state)
    elif len(words) > 1:
        yield from guessed_files(program, words, state)


def _patched_files(arguments: Arguments, stdin: Word, state: ShellState) -> Iterator[FileUse]:
    """Yields the file that `patch` is given, or else those that the diff on its input names."""
    if arguments.has("--dry-run"):
        return
    for word in arguments.values("-o --output") or arguments.operands[:1]:
        yield from place(word, WRITE, state)
    if state.cwd and not arguments.operands:
        yield from diff_uses(stdin.value, state.cwd)


def _disabled_files(words: list[Word], state: ShellState) -> Iterator[FileUse]:
    """Yields the files that `chmod` keeps their owner from reading or running. Other modes change nothing of note."""
    options = [word for word in words[1:] if _CHMOD_OPTION.fullmatch(word.value)]
    given = [word for word in words[1:] if not _CHMOD_OPTION.fullmatch(word.value)]
    if given and _DISABLING_MODE.search(given[0].value):
        is_tree = any(word.value == "--recursive" or "R" in word.value for word in options)
        for word in given[1:]:
            yield from place(word, FileUse("", "write", appends=True, is_tree=is_tree, is_guess=True), state)


def _listed_files(
    program: str, usage: FileUsage, arguments: Arguments, stdin: Word, state: ShellState
) -> Iterator[FileUse]:
    """Yields the files of a program that is in the table."""
    if arguments.has(usage.idle_with) or arguments.has("--help --version"):
        return
    if usage.role in ("copy", "move"):
        yield from copied_files(program, usage, arguments, state)
        return
    use = _use_of_operands(program, usage, arguments, stdin)
    if usage.role == "format" and not use.is_formatting:
        return
    operands = _file_operands(program, usage, arguments)
    if use.is_formatting and not operands and not arguments.has("--stdin --stdin-filename --stdin-filepath -"):
        operands = [literal(".")]
    for word in operands:
        is_folder = word.is_tree or word.value.endswith("/") or word.value in (".", "..")
        if use.access == "read" and (folder := _key_folder(word)):
            yield from place(pattern(f"{folder}/*"), structs.replace(use, is_guess=True), state)
        elif use.access != "read" or not is_folder:  # A folder that is only read or searched is left out.
            yield from place(pattern(word.value) if usage.role == "format" and word.exact else word, use, state)
    for word in arguments.values(usage.outputs):
        yield from place(word, WRITE, state)
    for word in _picked_by_globs(arguments.values(usage.globs), operands):
        yield from place(word, structs.replace(GUESS, is_search=True, is_unseen=use.is_unseen), state)


def _key_folder(word: Word) -> str:
    """The folder of keys, such as `~/.ssh`, that a word names, or ""."""
    name = (word.choices[0] if len(word.choices) == 1 else word).value.rstrip("/")
    return name if posixpath.basename(name) in KEY_FOLDERS and "$" not in name else ""


def _use_of_operands(program: str, usage: FileUsage, arguments: Arguments, stdin: Word) -> FileUse:
    """What a program does to each of its files. The path is left empty."""
    access = "write" if arguments.has(usage.writes_with) else usage.access
    use = FileUse(
        "",
        access or "read",
        appends=arguments.has(usage.appends_with),
        is_search=usage.role == "search",
        is_formatting=usage.role == "format" and access == "write",
        is_tree=usage.is_recursive or arguments.has(usage.recursive_with),
        is_guess=access is None,
        is_unseen=usage.is_quiet or arguments.has(usage.quiet_with),
    )
    if program == "touch":
        return structs.replace(use, text="", appends=True)
    if usage.appends_with and (stdin.exact or stdin.quoted):
        return structs.replace(use, text=stdin.value)
    return use


def _file_operands(program: str, usage: FileUsage, arguments: Arguments) -> list[Word]:
    """Returns the operands other than the program's pattern or script, and hides a quoted search pattern."""
    operands = arguments.operands
    if program in ("source", "."):
        return operands[:1]
    if program == "jq" and any(option.startswith("--arg") for option in arguments.options):
        return []
    scripts = arguments.values(usage.script)
    if usage.script and not scripts and "--files" not in arguments.options:
        scripts, operands = operands[:1], operands[1:]
    for script in scripts:
        if usage.role == "search" and script.quoted and script.exact and "$(" not in script.shown:
            script.shown = HIDDEN
    return [word for word in operands if "=" not in word.value] if program.endswith("awk") else operands


def _picked_by_globs(globs: list[Word], folders: list[Word]) -> Iterator[Word]:
    """Yields a pattern for each glob, such as the one in `--include='.env*'`, in each folder that is searched."""
    for glob in globs[:_FEW]:
        if (glob.exact or glob.is_pattern) and not glob.value.startswith("!"):
            for name in with_braces_expanded(glob).parts or (glob,):
                if name.value.rpartition(".")[2] in SOURCE_SUFFIXES:
                    continue
                for folder in folders[:_FEW] or [literal(".")]:
                    if folder.exact:
                        yield pattern(posixpath.join(folder.value, "**", name.value.removeprefix("**/")))
