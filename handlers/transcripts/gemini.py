"""Gemini CLI's chat files, of which only the tokens are read."""

from typing import ClassVar

from hookledger.handlers.transcripts.lines import Line, text_at
from hookledger.handlers.transcripts.tokens import TokenTally, number_at


class TokenReader:
    """Counts the tokens of one chat file, line by line."""

    MARKS: ClassVar[tuple[bytes, ...]] = (b'"tokens"', b'"sessionId"')

    def __init__(self) -> None:
        self.tally, self._session_id = TokenTally(), ""

    def read(self, line: Line) -> None:
        """Takes the next line. A message is written again whenever it changes."""
        self._session_id = text_at(line, "sessionId") or self._session_id
        if line.get("type") == "gemini" and (tokens := line.get("tokens")):
            output = number_at(tokens, "output") + number_at(tokens, "thoughts")
            counts = number_at(tokens, "input"), output, number_at(tokens, "cached"), 0
            self.tally.add(self._session_id, "", text_at(line, "model"), text_at(line, "id"), counts)
