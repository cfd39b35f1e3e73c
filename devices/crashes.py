"""Recognises a crash by its shape, whatever it began with: a dump of the processor's state, and then the end."""

import re
from collections import deque
from itertools import takewhile
from typing import NamedTuple

from hookledger.events import limits

# A watchdog that only warns prints a dump too, and firmware announces its own restarts. So a crash needs both.
_DUMP = re.compile(r"Backtrace: ?0x|Core +\d register dump:|MEPC +: 0x")
_END = re.compile(r"Rebooting\.\.\.|CPU halted\.|Entering gdb stub")


class _Line(NamedTuple):
    text: str
    level: str
    time: float


class RecentLines:
    """The last lines of text since the chip started."""

    def __init__(self) -> None:
        self._lines: deque[_Line] = deque(maxlen=limits.PANIC_LINES)

    def clear(self) -> None:
        self._lines.clear()

    def add(self, text: str, level: str, now: float) -> list[str]:
        """Takes a line with its log level. If it ends a crash, returns that crash's report, from its reason on."""
        self._lines.append(_Line(text[: 4 * limits.DEVICE_LOG_LINE], level, now))
        if level or not _END.search(text):
            return []
        lines = [line for line in self._lines if now - line.time <= limits.CRASH_SECONDS]
        self.clear()
        dump = next((number for number, line in enumerate(lines) if _DUMP.search(line.text)), None)
        if dump is None:
            return []
        before = lines[:dump]
        reason_lines = len(list(takewhile(lambda line: line.level == "E", reversed(before))))
        if not reason_lines and before and not before[-1].level:
            reason_lines = 1
        return [line.text for line in lines[dump - reason_lines :]]
