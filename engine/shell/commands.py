"""The simple commands that a line would run, each with its words, its place and its files."""

from fnmatch import fnmatchcase

from msgspec import Struct

from hookledger.engine.shell.programs import program_of
from hookledger.engine.shell.words import Word
from hookledger.events.calls import Access


class FileUse(Struct, frozen=True):
    """A file that a command uses. The path is absolute."""

    path: str
    access: Access
    text: str | None = None  # What is written, if the line itself says: a heredoc, or `echo` with literals.
    appends: bool = False
    source: str = ""  # The file whose contents it gets, by a copy or a move.
    is_move: bool = False
    is_search: bool = False  # It is only searched, so the agent has not read it.
    is_formatting: bool = False  # A known formatter writes it.
    is_tree: bool = False  # If it is a folder, all that lies in it is used too, as by `rm -r`.
    is_wildcard: bool = False  # The path is a shell pattern, and stands for what it matches. `**` is any folders.
    is_guess: bool = False  # The program is given it, and may read it. Only guards and redaction count that.
    only_if_absent: bool = False  # It is written only if it does not exist, as by `cp -n`.
    is_unseen: bool = False  # It is read, but what it holds is neither shown nor sent, as by `wc` or `grep -q`.
    unless_branch: str = ""  # It counts only if it is a folder and git has no branch of this name: `git checkout src`.
    leaves_out: tuple[str, ...] = ()  # Patterns for names, or for whole paths, that its wildcard does not stand for.

    def passes_over(self, path: str) -> bool:
        """Tells whether a file that the wildcard matches is left out."""
        name = path.rpartition("/")[2]
        return any(fnmatchcase(path if "/" in one else name, one) for one in self.leaves_out)


class SimpleCommand(Struct):
    """One command of a line. A wrapped command is still one, with a layer for each of its names."""

    number: int = 0  # Its place in `Script.commands`.
    layers: list[list[Word]] = []  # Its words as written, and then after each wrapper has come off.
    cwd: str | None = None  # Where it runs, after `cd`, `git -C` and the like. None if that is not known.
    is_local: bool = True  # False under `ssh`, `docker exec` and the like.
    env: dict[str, Word] = {}  # The variables that are set on it, or exported earlier on its line.
    stdin: str = ""  # A heredoc, or other input that the line itself gives.
    queries: list[str] = []  # What its inline code hands to a database.
    redirects: list[tuple[str, Word]] = []
    files: list[FileUse] = []
    views: list[str] = []  # As `bashPatterns` see it. The first is as it was written.
    scripts: "list[Flow]" = []  # What it hands to a shell, as `bash -c` does.
    substitutions: "list[Flow]" = []  # Scripts whose status is not its own: `$(…)`, and those that inline code runs.

    @property
    def program(self) -> str:
        """The program that runs once every wrapper has come off, or "" if there is none."""
        return program_of(self.layers[-1]) if self.layers else ""


# A script in order: its commands, and between them its operators and keywords, such as "&&", "|", "\n", "(" and "do".
Flow = list[SimpleCommand | str]
