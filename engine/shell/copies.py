"""The sources and destinations of `cp`, `mv`, `rsync` and their kin."""

import posixpath
from collections.abc import Iterator

from msgspec import structs

from hookledger.engine.shell.arguments import Arguments
from hookledger.engine.shell.commands import FileUse
from hookledger.engine.shell.file_programs import FileUsage
from hookledger.engine.shell.places import place
from hookledger.engine.shell.state import ShellState
from hookledger.engine.shell.words import Word, join, literal, pattern
from hookledger.events import limits
from hookledger.events.lazy_patterns import lazy_pattern
from hookledger.events.redaction.secret_files import is_secret_file

_REMOTE = lazy_pattern(r"[^/]*:")


def copied_files(program: str, usage: FileUsage, arguments: Arguments, state: ShellState) -> Iterator[FileUse]:
    """Yields what a copy or a move reads, deletes and writes."""
    sources, folders = list(arguments.operands), []
    if "-t" in usage.value_options.split():
        folders = arguments.values("-t --target-directory")
    if not folders and len(sources) < 2:
        return
    target = folders[0] if folders else sources.pop()
    reaches_out = program in ("rsync", "scp")
    is_tree = usage.is_recursive or arguments.has(usage.recursive_with)
    is_move = usage.role == "move"
    goes_away = reaches_out and bool(_REMOTE.match(target.value))
    # A local copy of a folder shows nothing in it to anyone.
    takes_all = is_move or (goes_away and is_tree and not arguments.has("--exclude --exclude-from --filter -f"))
    taken = FileUse("", usage.access or "read", is_move=is_move, is_tree=takes_all, is_guess=usage.access is None)
    into = bool(folders) or len(sources) > 1 or _is_folder(target, state)
    for source in sources:
        is_remote = reaches_out and _REMOTE.match(source.value)
        is_unseen = arguments.has(usage.quiet_with) or _is_backup(source, target)
        origins = [] if is_remote else list(place(source, structs.replace(taken, is_unseen=is_unseen), state))
        yield from origins
        if goes_away:
            continue
        origin = origins[0].path if origins else ""
        written = FileUse("", "write", source=origin, is_move=is_move, is_tree=is_tree and not _has_suffix(source))
        if arguments.has("--no-clobber --ignore-existing") or (program in ("cp", "mv") and arguments.has("-n")):
            written = structs.replace(written, only_if_absent=True)
        if source.value.endswith("/.") or (program == "rsync" and (source.value.endswith("/") or source.value == ".")):
            # What is in the source goes straight into the target.
            contents = structs.replace(written, source=origin and posixpath.join(origin, "*"))
            yield from place(join([target, pattern("/*")]), contents, state)
            if program == "rsync" and any(option.startswith("--delete") for option in arguments.options):
                yield from place(target, FileUse("", "delete", is_tree=True), state)
        else:
            yield from _destinations(source, target, written, into or source.is_pattern, state)


def _destinations(source: Word, target: Word, use: FileUse, into: bool, state: ShellState) -> Iterator[FileUse]:
    """Yields where one source goes. `into` says that the target is plainly a folder. If not, the disk says."""
    if not (source.exact or source.is_pattern) or len(target.value) > limits.PATH:
        yield from place(target, structs.replace(use, is_tree=False), state)
        return
    name = posixpath.basename(source.value.rstrip("/")).rpartition(":")[2]
    inside = join([target, literal("/"), Word(name, name, source.exact, is_pattern=source.is_pattern)])
    yield from place(inside if into else target, use, state)


def _is_backup(source: Word, target: Word) -> bool:
    """Whether a file of secrets is copied to a longer name beside it that is as well guarded, such as `.env.bak`."""
    return (
        target.value.startswith(source.value)
        and "/" not in target.value[len(source.value) :]
        and is_secret_file(target.value)
    )


def _is_folder(word: Word, state: ShellState) -> bool:
    """Whether a word plainly names a folder."""
    if posixpath.basename(word.value) in ("", ".", ".."):
        return True
    return (state.path_of(word) or "?") in (state.user_home, state.cwd, state.project, "/tmp")


def _has_suffix(word: Word) -> bool:
    return bool(posixpath.splitext(word.value)[1])
