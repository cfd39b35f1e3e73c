"""Turns the bytes of a serial console into frames, samples and events, however they are cut into chunks."""

import re
from collections.abc import Callable, Iterator
from enum import Enum

from hookledger.devices import csi
from hookledger.devices.crashes import RecentLines
from hookledger.devices.generic import parse_sample
from hookledger.events import limits
from hookledger.events.devices import DeviceLogged, DevicePanicked, DeviceReset, Frame, Sample


class Rejected(Enum):
    """Why a line or packet gave nothing."""

    MALFORMED = "malformed"
    GARBLED = "garbled"


Item = Frame | Sample | DeviceLogged | DeviceReset | DevicePanicked | Rejected

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b]*+(?:\x07|\x1b\\))")
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufffd]")
_LOG = re.compile(r"([EWIDV]) \((?:(\d{1,15})|[\d:. -]{8,23})\) ([^:]{1,64}): ?(.*)")
_HEADER = re.compile(r"type,(?:\w+,){1,4}mac,rssi,", re.IGNORECASE)
_ROW_END = re.compile(r'(?:[-\w:.,]*+"?\[(?=.{128}))?[-\d, ]*+\]"?(?:,[\d.]++)?')  # Of a row whose start was missed.

# A crash or a reset interrupts whatever was being printed, so these are looked for anywhere in a line.
_RESET = re.compile(r"rst:(0x[0-9a-fA-F]{0,8})(?: ?\((\w{1,64})\))?(?:,boot:0x\w++ \(([\w()/ ]{1,64})\))?")
_PANIC = re.compile(
    r"Guru Meditation Error|Core +\d panic'ed|abort\(\) was called|\*\*\*ERROR\*\*\* A stack overflow"
    r"|Stack smashing protect failure|ESP_ERROR_CHECK failed:"
)
_ASSERTION = re.compile(r'assert failed:|assertion "[^"]{0,200}" failed:')  # Firmware also logs these words.
_PANIC_END = re.compile(r"Rebooting\.\.\.|CPU halted\.|Entering gdb stub|ESP-ROM:|ets [A-Z][a-z]{2} +\d")
_RISCV_PLACE = re.compile(r"MEPC +: (0x\w+) +RA +: (0x\w+)")

# Redaction sees one line at a time, and a line from the middle of these looks like any other base64.
_SECRET_START = re.compile(r"BEGIN [A-Z ]{0,20}PRIVATE KEY|CORE DUMP START")
_SECRET_END = re.compile(r"END [A-Z ]{0,20}PRIVATE KEY|CORE DUMP END")
_SECRET_GAP = 8  # Other lines, such as a key's headers or another task's log, after which the end is taken as missed.
_BASE64 = re.compile(r"[A-Za-z0-9+/]{4,}={0,2}")


def printable(line: str) -> str:
    """Returns the line without anything that a terminal would act on."""
    return _UNPRINTABLE.sub("", _ESCAPES.sub("", line)).strip()


class Console:
    """One connection's parser. Text passes through `redact` before anything is taken from it."""

    def __init__(self, redact: Callable[[str], str]) -> None:
        self._redact = redact
        self._partial = b""
        self._panic: list[str] = []
        self._panic_seen = 0.0
        self._recent = RecentLines()
        self._secret_lines = 0

    def feed(self, data: bytes, now: float) -> Iterator[Item]:
        """Takes the next bytes from the port, and yields what the lines that they complete hold."""
        *lines, partial = (self._partial + data).split(b"\n")
        self._partial = partial[-limits.DEVICE_LINE_BYTES - 1 :]
        for line in lines:
            yield from self._parse_line(line, now, whole=True)

    def wait(self, now: float) -> Iterator[Item]:
        """Ends the report of a panic after which the chip fell silent."""
        if now - self._panic_seen >= limits.PANIC_SECONDS:
            yield from self._end_panic()

    def close(self) -> Iterator[Item]:
        """Yields what is left when the connection ends. It is never joined to what the next connection brings."""
        partial, self._partial = self._partial, b""
        yield from self._parse_line(partial, self._panic_seen, whole=False)
        yield from self._end_panic()

    def _parse_line(self, raw: bytes, now: float, whole: bool) -> Iterator[Item]:
        """Parses one line as a CSI frame or, failing that, as text. `whole` is false if its end is missing."""
        line = raw[-limits.DEVICE_LINE_BYTES :].rstrip(b"\r").decode("utf-8-sig", "replace")
        usable = len(raw) <= limits.DEVICE_LINE_BYTES
        before, mark, row = line.rpartition(csi.ROW_MARK)
        if mark:
            frame = csi.parse_row(mark + _ESCAPES.sub("", row))
        else:
            frame = csi.parse_decoded_packet(line) if '"iq_hex"' in line else None
        if frame is None:
            yield from self._parse_text(line, now, usable, whole)
            return
        if before and not _is_log_prefix(before):  # Some firmware logs its rows.
            yield from self._parse_text(before, now, usable, whole=False)
        yield from self._end_panic()
        yield frame

    def _parse_text(self, line: str, now: float, usable: bool, whole: bool) -> Iterator[Item]:
        """Parses a line that is no frame: a reset, the start of a panic, garbage or a message.

        `usable` is false for the end of an overlong line, whose start may have named it as a secret.
        """
        line = _ESCAPES.sub("", line)
        if not line.strip() or _HEADER.match(line):
            return
        text, unprintable = _UNPRINTABLE.subn("", line)
        text = text.strip()
        if resets := _RESET.findall(text):
            yield from self._end_panic()
            self._recent.clear()
            for code, cause, boot in resets:
                yield DeviceReset(cause=self._redact(cause or code), boot=self._redact(boot))
        elif start := _find_panic(text):
            yield from self._start_panic(text, start.start(), now)
        elif unprintable * 4 > len(line) and not _LOG.search(text):
            yield Rejected.GARBLED
        elif not usable or csi.ROW_MARK in text or _ROW_END.fullmatch(text):
            yield Rejected.MALFORMED
        else:
            yield from self._parse_message(text, now, numbers=whole and not unprintable)

    def _start_panic(self, text: str, start: int, now: float) -> Iterator[Item]:
        """Takes a line in which a crash message begins at `start`, perhaps in the middle of a CSI row."""
        if csi.ROW_MARK in text:
            yield Rejected.MALFORMED
        if any("Backtrace:" in earlier for earlier in self._panic):  # That report is whole, so this is the next.
            yield from self._end_panic()
        yield from self._add_to_panic(self._redact(text[start:]), now)

    def _track_secret_block(self, text: str) -> None:
        """Notes whether the lines after this one are inside a private key or a core dump."""
        if _SECRET_END.search(text):
            self._secret_lines = 0
        elif _SECRET_START.search(text):
            self._secret_lines = _SECRET_GAP
        elif self._secret_lines:
            self._secret_lines -= 1

    def _parse_message(self, text: str, now: float, numbers: bool) -> Iterator[Item]:
        """Parses readable text as a log line, a sample or more of a panic's report.

        `numbers` is false for a line that lost some of itself: 21.5 may have become 21.
        """
        log = _LOG.search(text)
        if self._secret_lines and _BASE64.fullmatch(log[4] if log else text):
            return
        self._track_secret_block(text)
        text = self._redact(text)
        if log and (log := _LOG.search(text)):
            if before := text[: log.start()].strip():
                yield DeviceLogged(text=before[: limits.DEVICE_LOG_LINE])
            self._recent.add(f"{log[3]}: {log[4]}", log[1], now)
            uptime = int(log[2]) if log[2] else None
            yield DeviceLogged(text=log[4][: limits.DEVICE_LOG_LINE], level=log[1], tag=log[3], uptime=uptime)
        elif numbers and (sample := parse_sample(text)):
            yield from self._end_panic()
            yield sample
        elif self._panic:
            yield from self._add_to_panic(text, now)
        elif report := self._recent.add(text, "", now):
            self._panic = report
            yield from self._end_panic()
        else:
            yield DeviceLogged(text=text[: limits.DEVICE_LOG_LINE])

    def _add_to_panic(self, text: str, now: float) -> Iterator[Item]:
        """Adds a line to the panic's report, and yields the panic if that line ends it."""
        self._panic.append(text[: 4 * limits.DEVICE_LOG_LINE])  # A backtrace of a hundred frames is one line.
        self._panic_seen = now
        if _PANIC_END.search(text) or len(self._panic) >= limits.PANIC_LINES:
            yield from self._end_panic()

    def _end_panic(self) -> Iterator[Item]:
        """Yields the panic whose report was being gathered, if there is one."""
        if self._panic:
            lines, self._panic = self._panic, []
            self._recent.clear()
            report = "\n".join(lines)
            yield DevicePanicked(
                reason=lines[0][: limits.DEVICE_LOG_LINE], backtrace=_find_backtrace(report), report=report
            )


def _is_log_prefix(text: str) -> bool:
    """Whether the text is a log line's level, time and tag, with no message."""
    log = _LOG.match(printable(text))
    return log is not None and not log[4]


def _find_panic(text: str) -> re.Match[str] | None:
    """Finds where a crash message begins. A failed assertion counts only outside a log line."""
    if panic := _PANIC.search(text):
        return panic
    return None if _LOG.match(text) else _ASSERTION.search(text)


def _find_backtrace(report: str) -> str:
    """Returns a report's backtrace or, on RISC-V chips, its program counter and return address."""
    if line := re.search(r"Backtrace: ?(.+)", report):
        return line[1]
    place = _RISCV_PLACE.search(report)
    return f"MEPC {place[1]} RA {place[2]}" if place else ""
