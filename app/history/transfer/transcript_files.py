"""Reading one transcript from the disk: whose it is, its calls and its tokens."""

import io
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import zstandard

from hookledger.events import limits
from hookledger.handlers.transcripts import CALL_READERS, TOKEN_READERS
from hookledger.handlers.transcripts.lines import TranscriptCall, decode_line, text_at
from hookledger.sources.cache import read_regular

_CHUNK_BYTES = 64 * limits.KB


def _next_line(file: io.BufferedIOBase) -> bytes | None:
    """Reads a line. Returns None for one past the limit, and b"" at the end."""
    line = file.readline(limits.TRANSCRIPT_LINE_BYTES)
    if len(line) < limits.TRANSCRIPT_LINE_BYTES:
        return line
    while line and not line.endswith(b"\n"):
        line = file.readline(_CHUNK_BYTES)
    return None


def _plain_lines(path: Path, progress: Callable[[int], None]) -> Iterator[bytes | None]:
    """Yields a file's lines. The file is not kept open, since a session can have hundreds."""
    offset = 0
    while True:
        chunk: list[bytes | None] = []
        with path.open("rb") as file:
            file.seek(offset)
            while file.tell() - offset < _CHUNK_BYTES and (line := _next_line(file)) != b"":
                chunk.append(line)
            progress(file.tell() - offset)
            offset = file.tell()
        if not chunk:
            return
        yield from chunk


def _compressed_lines(path: Path, progress: Callable[[int], None]) -> Iterator[bytes | None]:
    """Yields the lines of a rollout that Codex has compressed. Damage ends it with one line that cannot be read."""
    try:
        with io.BufferedReader(zstandard.open(path, "rb")) as file:
            while (line := _next_line(file)) != b"":
                yield line
    except zstandard.ZstdError:
        yield b"damaged"
    progress(path.stat().st_size)


def _agent_type(path: Path) -> str:
    """Reads a subagent's type from the file beside its transcript, or returns ""."""
    with suppress(OSError, ValueError):  # Early releases did not write this file.
        meta = read_regular(str(path.with_suffix(".meta.json")), limits.TRANSCRIPT_META_BYTES)
        return text_at(decode_line(meta), "agentType")
    return ""


class TranscriptFile:
    """One host's transcript. `tally` has its tokens once its calls have been read."""

    def __init__(self, path: Path, host: str) -> None:
        self._path, self._host, self._tokens = path, host, TOKEN_READERS[host]()
        self.tally = self._tokens.tally

    def calls(self, skipped: Counter[str], progress: Callable[[int], None]) -> Iterator[TranscriptCall]:
        """Yields the file's calls, and counts in `skipped` the lines that are too long or broken."""
        reader = CALL_READERS[self._host](_agent_type(self._path))
        lines = _compressed_lines if self._path.suffix.lower() == ".zst" else _plain_lines
        for data in lines(self._path, progress):
            if data is None:
                skipped["oversized_lines"] += 1
            elif not data.isspace():
                try:
                    line = decode_line(data)
                    self._tokens.read(line)
                    found = list(reader.read(line))
                except (ValueError, RecursionError):
                    skipped["bad_lines"] += 1
                else:
                    yield from found
        yield from reader.finish()


def identify(path: Path) -> tuple[str, TranscriptCall] | None:
    """Returns a transcript's host and first call, or None if the file has no call and so is no transcript."""
    for host in CALL_READERS:
        if first := next(TranscriptFile(path, host).calls(Counter(), lambda size: None), None):
            return host, first
    return None
