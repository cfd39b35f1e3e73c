"""Gathers what the parsers find into a device's events, and keeps the totals of one run."""

import re
from collections import deque
from collections.abc import Callable, Iterable
from statistics import fmean

from msgspec import Struct, structs

from hookledger.devices import lifecycle
from hookledger.devices.calibration import Scorer
from hookledger.devices.console import Item, Rejected
from hookledger.events import limits
from hookledger.events.devices import (
    Baseline,
    DeviceDisconnected,
    DeviceEvent,
    DeviceLogged,
    DevicePanicked,
    DevicePresence,
    DeviceRead,
    DeviceReset,
    Frame,
    Sample,
    Window,
)

_LAST_LINES = 10
_CALLBACK = re.compile(r"CSI cb #\d")

OnWindow = Callable[[Window], DeviceEvent | None]  # Takes each scored window, and may give an event to record.


class Totals(Struct, kw_only=True):
    """What one run has seen so far."""

    csi_frames: int = 0
    csi_callbacks: int = 0  # Log lines in which a node says that it receives CSI. They hold no frame.
    samples: int = 0
    log_lines: int = 0
    resets: int = 0
    panics: int = 0
    disconnects: int = 0
    malformed: int = 0
    garbled: int = 0
    rssi: float | None = None  # The mean of the latest second.
    values: dict[str, float] = {}  # The latest mean of each.
    windows: int = 0
    flagged: int = 0
    score: float | None = None  # Of the latest window.
    highest_score: float | None = None
    entered: int = 0  # These two are counted only while a room is watched.
    left: int = 0
    last_reset: DeviceReset | None = None
    last_panic: DevicePanicked | None = None  # Without its report, which is in the ledger.

    @property
    def readings(self) -> int:
        """How many signs of sensing there were: frames, samples and callback lines."""
        return self.csi_frames + self.samples + self.csi_callbacks


class Recording:
    """Turns parsed items into device events, with about a second of readings in each `device.read`.

    The caller owns the clock, and collects the events with `take_events`.
    """

    def __init__(
        self,
        status: lifecycle.DeviceStatus = "closed",
        baseline: Baseline | None = None,
        on_window: OnWindow | None = None,
    ) -> None:
        self.status = status
        self.baseline = baseline
        self.totals = Totals()
        self.last_lines: deque[str] = deque(maxlen=_LAST_LINES)
        self._scorer = Scorer(baseline) if baseline else None
        self._on_window = on_window
        self._events: list[DeviceEvent] = []
        self._opened: float | None = None
        self._frames: list[Frame] = []
        self._samples: list[Sample] = []
        self._started = 0
        self._frame_offsets: list[int] = []
        self._sample_offsets: list[int] = []
        self._scores: list[float] = []
        self._rejected = 0

    def add(self, items: Iterable[Item | DeviceEvent], now: float, time: int = 0) -> None:
        """Adds items that arrived at `now` by a steady clock, and at `time` in Unix microseconds.

        Call it with none as well, so that readings do not wait for the next.
        """
        if self._opened is not None and now - self._opened >= limits.READ_SECONDS:
            self._close_read()
        for item in items:
            if isinstance(item, DeviceEvent):
                self._add_event(item)
                continue
            if self._opened is None:
                self._opened, self._started = now, time
            self._add_reading(item, time - self._started)
            if len(self._frames) + len(self._samples) >= limits.READ_READINGS:
                self._close_read()

    def take_events(self) -> list[DeviceEvent]:
        """Returns the events that have been completed since the last call."""
        events, self._events = self._events, []
        return events

    def _add_reading(self, item: Frame | Sample | Rejected, offset: int) -> None:
        """Counts a frame, a sample or a rejected line, and adds it to the open read."""
        totals = self.totals
        if isinstance(item, Frame):
            totals.csi_frames += 1
            self._frames.append(item)
            self._frame_offsets.append(offset)
            if self._scorer and (window := self._scorer.add(item)):
                self._scores.append(window.score)
                if self._on_window and (event := self._on_window(window)):
                    self._add_event(event)
        elif isinstance(item, Sample):
            totals.samples += 1
            self._samples.append(item)
            self._sample_offsets.append(offset)
        else:
            if item is Rejected.GARBLED:
                totals.garbled += 1
            else:
                totals.malformed += 1
            self._rejected += 1

    def _add_event(self, event: DeviceEvent) -> None:
        """Counts and queues an event, after the readings that came before it."""
        totals = self.totals
        # A log line leaves the read open, or a board that logs between frames would get an event for each frame.
        if not isinstance(event, DeviceLogged):
            self._close_read()
        match event:
            case DeviceLogged():
                totals.log_lines += 1
                if _CALLBACK.match(event.text):
                    totals.csi_callbacks += 1
                self.last_lines.append(f"{event.level} {event.tag}: {event.text}" if event.level else event.text)
            case DeviceReset():
                totals.resets += 1
                totals.last_reset = event
                self.last_lines.append(f"reset: {event.cause}")
            case DevicePanicked():
                totals.panics += 1
                totals.last_panic = structs.replace(event, report="")
                self.last_lines.append(event.reason)
            case DevicePresence(change="entered"):
                totals.entered += 1
                self.last_lines.append(f"entered: {event.label}")
            case DevicePresence():
                totals.left += 1
                self.last_lines.append("left")
            case DeviceDisconnected(unplugged=True):
                totals.disconnects += 1
        self._emit(event)

    def _close_read(self) -> None:
        """Turns the readings gathered so far into one `device.read` event."""
        if self._opened is None:
            return
        columns: dict[str, list[float]] = {}
        for sample in self._samples:
            for name, value in sample.values.items():
                if name in columns or len(columns) < limits.DEVICE_VALUES:
                    columns.setdefault(name, []).append(value)
        threshold = self.baseline.threshold if self.baseline else 0
        read = DeviceRead(
            frames=len(self._frames),
            samples=len(self._samples),
            rejected=self._rejected,
            rssi=round(fmean(frame.rssi for frame in self._frames), 1) if self._frames else None,
            score=round(max(self._scores), 3) if self._scores else None,
            windows=len(self._scores),
            flagged=sum(score > threshold for score in self._scores),
            values={name: float(f"{fmean(column):.12g}") for name, column in columns.items()},
            csi=tuple(self._frames),
            rows=tuple(self._samples),
            lowest={name: min(column) for name, column in columns.items()},
            highest={name: max(column) for name, column in columns.items()},
            started=self._started,
            frame_offsets=tuple(self._frame_offsets),
            sample_offsets=tuple(self._sample_offsets),
        )
        self._add_to_totals(read)
        self._opened, self._frames, self._samples, self._scores, self._rejected = None, [], [], [], 0
        self._frame_offsets, self._sample_offsets = [], []
        self._emit(read)

    def _add_to_totals(self, read: DeviceRead) -> None:
        totals = self.totals
        totals.windows += read.windows
        totals.flagged += read.flagged
        totals.values = dict(list((totals.values | read.values).items())[-limits.DEVICE_VALUES :])
        if read.rssi is not None:
            totals.rssi = read.rssi
        if read.score is not None:
            totals.score = round(self._scores[-1], 3)
            totals.highest_score = max(read.score, totals.highest_score or 0)

    def _emit(self, event: DeviceEvent) -> None:
        """Queues an event and moves the device's status.

        One that the lifecycle does not allow is marked as unexpected.
        """
        self.status, expected = lifecycle.evolve(self.status, event)
        self._events.append(event if expected else structs.replace(event, unexpected=True))
