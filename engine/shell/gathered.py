"""What the walk of one line has found so far, and how much work it may still do."""

from collections.abc import Callable, Iterable

from msgspec import structs

from hookledger.engine.shell.commands import FileUse, SimpleCommand
from hookledger.engine.shell.scan import Heredoc
from hookledger.engine.shell.state import ShellState
from hookledger.engine.shell.views import mentions_of
from hookledger.engine.shell.words import Word
from hookledger.events import limits


class Gathered:
    """The commands, views and mentions of one line, and of every script within it."""

    def __init__(self, length: int, check_deadline: Callable[[], None]) -> None:
        self.check_deadline = check_deadline
        self.characters_left = limits.SHELL_REREADS * (length + limits.KB)
        self.expansions_left = limits.SHELL_REREADS * length + limits.SHELL_EXPANSIONS
        self.commands: list[SimpleCommand] = []
        self.views: dict[str, None] = {}
        self.mentions: dict[str, bool] = {}
        self.significant: set[str] = set()  # Words that are more than a mention somewhere.
        self.heredocs: list[Heredoc] = []
        self.used_heredocs: set[int] = set()
        self.sound = True  # False after an error of grammar.
        self.abandoned = False  # True once a limit has kept something from being followed.

    def charge(self, size: int, depth: int) -> bool:
        """Counts text against the limits on nesting and rereading. Past either, it returns False."""
        self.check_deadline()
        if depth > limits.SHELL_DEPTH or size > self.characters_left:
            self.abandoned = True
            return False
        self.characters_left -= size
        return True

    def charge_round(self, size: int) -> bool:
        """Counts what a variable or a loop adds to the line against its limit. Past it, it returns False."""
        self.check_deadline()
        self.expansions_left -= size
        self.abandoned |= self.expansions_left < 0
        return self.expansions_left >= 0

    def expand(self, text: str, state: ShellState) -> Word | None:
        """The value of a variable, if the line settles it and the limit allows."""
        word = state.expand(text)
        return word if word and self.charge_round(sum(len(each.value) for each in (word, *word.choices))) else None

    def add_files(self, command: SimpleCommand, uses: Iterable[FileUse], is_local: bool) -> None:
        """Records a command's files. On another machine nothing of ours changes, but a secret may still be shown."""
        if not is_local:
            uses = [structs.replace(use, is_guess=True) for use in uses if use.access == "read"]
        if uses:
            command.files = list(dict.fromkeys([*command.files, *uses]))

    def note_mentions(self, program: str, words: list[Word]) -> None:
        """Records which words of a command are only names, and which are more."""
        mentions = dict(mentions_of(program, words))
        self.mentions |= mentions
        self.significant.update(word.shown for word in words if word.shown not in mentions)

    def show_queries(self, program: str, words: list[Word], stdin: str, depth: int) -> None:
        """Makes a database client's quoted arguments and its input visible to patterns."""
        for word in words:
            if word.exact:
                word.shown = " ".join(word.value.split())
        if stdin and self.charge(len(stdin), depth):
            self.views[" ".join([program, *stdin.split()])] = None
