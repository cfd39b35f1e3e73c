"""Turns a word that names a file into a use of that file."""

from collections.abc import Iterator

from msgspec import structs

from hookledger.engine.shell.commands import FileUse
from hookledger.engine.shell.state import ShellState
from hookledger.engine.shell.words import HIDDEN, UNKNOWN, WILDCARD, Word, as_path, literal
from hookledger.events import limits
from hookledger.events.lazy_patterns import lazy_pattern
from hookledger.events.redaction.secret_files import is_secret_file

# Uses whose path is still to be filled in.
READ = FileUse("", "read")
WRITE = FileUse("", "write")
GUESS = FileUse("", "read", is_guess=True)
# Streams, terminals and memory. Any other device, such as a disk or a serial port, counts as a file.
_NO_FILE = lazy_pattern(r"/dev/(?:null|zero|full|u?random|std(?:in|out|err)|tty|console|fd|pts|tcp|udp|shm)(?:/|$)")
_UNSETTLED = lazy_pattern(r"\$(?:\{[^{}]*\}|\(\([^()]*\)\)|\w+|[$!?@*])")


def place(word: Word, use: FileUse, state: ShellState) -> Iterator[FileUse]:
    """Yields the use with the path that a word names, if that is known, and shows the word as a path."""
    if (HIDDEN in word.shown or word.shown.startswith('"')) and "(" not in word.shown:
        word.shown = as_path(word.spelt or word.value)
    for name in word.choices or word.parts or (word,):
        if not (path := state.path_of(name)):
            if (path := _partly_known_path(name, use, state)) and not _NO_FILE.match(path):
                yield structs.replace(use, path=path, is_guess=True)
        elif not _NO_FILE.match(path):
            is_wildcard = name.is_pattern and bool(WILDCARD.search(name.value))
            is_tree = use.is_tree or (name.is_tree and use.access != "read" and not use.is_formatting)
            leaves_out = tuple(_anchored(one, state) for one in name.leaves_out)
            yield structs.replace(use, path=path, is_wildcard=is_wildcard, is_tree=is_tree, leaves_out=leaves_out)


def _partly_known_path(word: Word, use: FileUse, state: ShellState) -> str | None:
    """The path of a name such as `db/$(date +%s).sql`, with `UNKNOWN` for each part that the line does not settle.

    Only a guard that holds whatever those parts are can match it. A name that begins with such a part may lie anywhere,
    so it counts only for what it would show of a file of secrets, as in `cat "$ROOT/.env"`.
    """
    if "$" not in word.value or "\n" in word.value or len(word.value) > limits.PATH or use.unless_branch:
        return None
    name = _UNSETTLED.sub(UNKNOWN, word.value)
    if name.startswith("$") and (use.is_guess or use.access == "delete" or not is_secret_file(name)):
        return None
    return state.path_of(literal(name))


def _anchored(left_out: str, state: ShellState) -> str:
    """Makes a pattern for the paths that `find` prints into one for absolute paths."""
    if "/" not in left_out or left_out.startswith("/"):
        return left_out
    return f"{state.cwd}{left_out}" if left_out.startswith("*") else f"{state.cwd}/{left_out.removeprefix('./')}"
