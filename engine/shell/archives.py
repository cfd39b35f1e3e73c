"""The files that `tar`, `zip` and `unzip` pack, and where they unpack."""

import posixpath
from collections.abc import Callable, Iterator

from msgspec import structs

from hookledger.engine.shell.arguments import Arguments, split_arguments
from hookledger.engine.shell.commands import FileUse
from hookledger.engine.shell.places import GUESS, READ, WRITE, place
from hookledger.engine.shell.state import ShellState
from hookledger.engine.shell.words import Word, literal

ARCHIVERS = frozenset(["tar", "gtar", "bsdtar", "zip", "unzip"])
_TAR_VALUES = "-f -C -T -X --file --directory --exclude --exclude-from --files-from --strip-components --transform"
_UNPACKED = FileUse("", "write", is_tree=True)


def archive_files(program: str, words: list[Word], state: ShellState, check: Callable[[], None]) -> Iterator[FileUse]:
    """Yields the files of an archiver. What an archive holds is not known, so only a folder that is named counts."""
    given = words[1:]
    if program == "zip":
        yield from _zip_files(given, state, check)
    elif program == "unzip":
        arguments = split_arguments(given, "-d -P", check)
        if not arguments.has("-l -t -p -v -Z -z"):
            yield from _unpacked(arguments.operands[1:], arguments.values("-d"), state)
    elif given:
        if given[0].value.isalpha():  # As in `tar czf`.
            given[0] = literal(f"-{given[0].value.replace('f', '')}{'f' if 'f' in given[0].value else ''}")
        yield from _tar_files(split_arguments(given, _TAR_VALUES, check), state)


def _zip_files(given: list[Word], state: ShellState, check: Callable[[], None]) -> Iterator[FileUse]:
    end = next((at for at, word in enumerate(given) if word.value in ("-x", "--exclude")), len(given))
    arguments = split_arguments(given[:end], "-P -b -n", check)
    for archive in arguments.operands[:1]:
        yield from place(archive, WRITE, state)
    yield from _packed(arguments.operands[1:], arguments.has("-r") and end == len(given), state)


def _tar_files(arguments: Arguments, state: ShellState) -> Iterator[FileUse]:
    folders, packs = arguments.values("-C --directory"), arguments.has("-c -r -u --create --append --update")
    for archive in arguments.values("-f --file"):
        if archive.value != "-":
            yield from place(archive, WRITE if packs else GUESS, state)
    if packs:
        takes_all = not any(option.startswith(("--exclude", "-X")) for option in arguments.options)
        yield from _packed(arguments.operands, takes_all, state.moved_to(folders[-1]) if folders else state)
    elif arguments.has("-x --extract") and not arguments.has("-O --to-stdout"):
        yield from _unpacked(arguments.operands, folders, state)


def _packed(names: list[Word], takes_all: bool, state: ShellState) -> Iterator[FileUse]:
    for name in names:
        yield from place(name, structs.replace(READ, is_guess=True, is_tree=takes_all), state)


def _unpacked(members: list[Word], folders: list[Word], state: ShellState) -> Iterator[FileUse]:
    for member in members:
        yield from place(member, _UNPACKED, state.moved_to(folders[-1]) if folders else state)
    if not members and folders and posixpath.normpath(folders[-1].value) != ".":
        yield from place(folders[-1], _UNPACKED, state)
