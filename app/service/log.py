"""The service's log: JSON lines in the home, redacted, at the level that each call's own config asks for."""

import os
import traceback
from contextlib import suppress
from typing import Any, Literal

from hookledger.events import limits
from hookledger.events.redaction.redactor import Redactor
from hookledger.sources.home import Home

Level = Literal["off", "summary", "debug", "trace"]
LEVELS: tuple[Level, ...] = ("off", "summary", "debug", "trace")


def append_line(path: str | os.PathLike[str], line: bytes) -> None:
    """Appends a line to a private file in one write, so that the lines of several processes do not mix."""
    with open(path, "ab", buffering=0, opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK, 0o600)) as file:
        file.write(line + b"\n")


class _LogFile:
    """The logger that structlog writes to. It appends to the home's log, and rotates it when it is full."""

    def __init__(self, home: Home) -> None:
        self._path = home.log

    def _write(self, line: str) -> None:
        with suppress(OSError):  # A full disk is when there is most to say, and it must not stop a call.
            if self._path.exists() and self._path.stat().st_size > limits.LOG_BYTES:
                self._path.replace(self._path.with_suffix(".log.1"))
            append_line(self._path, line.encode())

    info = error = _write


class Log:
    """Writes to a home's log. Faults are written at every level, "off" included: they are what `doctor` reports."""

    def __init__(self, home: Home, level: Level = "off", redactor: Redactor | None = None) -> None:
        self._home, self._level, self._redactor = home, LEVELS.index(level), redactor

    def _write(self, method: str, event: str, fields: dict[str, object]) -> None:
        """Writes one redacted JSON line, through structlog's `info` or `error`."""
        try:
            import structlog  # It takes longer to import than a call takes without the service.
        except ImportError:
            return  # The environment was removed under a running service, whose guards must still answer.
        redactor = self._redactor or Redactor()
        processors: list[Any] = [
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            lambda logger, method, fields: redactor.json(fields),
            structlog.processors.JSONRenderer(),
        ]
        logger = structlog.wrap_logger(_LogFile(self._home), processors)
        with suppress(Exception):  # The redactor may be what has failed, and the call's guards must still answer.
            getattr(logger, method)(event, **fields)

    def wants(self, level: Level) -> bool:
        """Whether lines of this level are written."""
        return LEVELS.index(level) <= self._level

    def note(self, level: Level, event: str, **fields: object) -> None:
        """Writes a line, if the log's level includes `level`."""
        if self.wants(level):
            self._write("info", event, fields)

    def fault(self, event: str, error: BaseException, *, expected: bool = False) -> None:
        """Writes an error at any level, with its traceback unless it is `expected`."""
        trace = {} if expected else {"trace": "".join(traceback.format_tb(error.__traceback__))}
        self._write("error", event, {"cause": f"{type(error).__name__}: {error}"[: limits.OUTPUT], **trace})
