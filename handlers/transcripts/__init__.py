"""Hosts' transcripts: the hook calls that they stand for, and the tokens that they count."""

from collections.abc import Callable, Iterable
from typing import ClassVar, Protocol

from hookledger.handlers.transcripts import claude, codex, gemini
from hookledger.handlers.transcripts.lines import Line, TranscriptCall
from hookledger.handlers.transcripts.tokens import TokenTally


class CallReader(Protocol):
    """Turns the lines of one transcript, in order, into hook calls."""

    def read(self, line: Line) -> Iterable[TranscriptCall]:
        """Gives the calls that the next line stands for. Raises ValueError for a broken line."""

    def finish(self) -> Iterable[TranscriptCall]:
        """Gives the calls that were waiting for a further line."""


class TokenReader(Protocol):
    """Counts the tokens of one transcript, line by line."""

    MARKS: ClassVar[tuple[bytes, ...]]  # A line with none of these need not be decoded.
    tally: TokenTally

    def read(self, line: Line) -> None:
        """Takes the next line. Never raises."""


# By the host's name. A call reader is given the type of the subagent that wrote the file, if that is known.
CALL_READERS: dict[str, Callable[[str], CallReader]] = {"claude": claude.CallReader, "codex": codex.CallReader}
TOKEN_READERS: dict[str, Callable[[], TokenReader]] = {
    "claude": claude.TokenReader,
    "codex": codex.TokenReader,
    "gemini": gemini.TokenReader,
}
