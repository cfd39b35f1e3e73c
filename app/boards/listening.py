"""Listens to a device for a while and records what it does, through garbage, unplugging and cancellation."""

import math
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

import trio
from msgspec import structs

from hookledger.boards.journal import EventBatch, Journal
from hookledger.boards.progress import OnProgress, Progress, TimeSlicer, background_tasks, report
from hookledger.devices import csi, links, ports
from hookledger.devices.console import Console, Item, Rejected
from hookledger.devices.diagnosis import why_no_reading
from hookledger.devices.recording import Recording
from hookledger.events import limits
from hookledger.events.devices import DeviceConnected, DeviceDisconnected, DeviceEvent, DeviceRead, Purpose
from hookledger.events.errors import BadInput, Failure
from hookledger.ledger.sqlite import now

_TICK_SECONDS = 0.1  # How long a log line or a panic waits for the ledger, and an absent port for the next try.
_SLICE_BYTES = 256  # Parsed in one turn. Even as one-digit lines, that is a few milliseconds.
_RATE_REPORTS = 8


async def checked_port(text: str, baud: int, seconds: float | None) -> ports.DevicePort:
    """Parses a port, and checks it, the rate and the duration before anything is created. Raises BadInput."""
    port = ports.parse_port(text)
    ports.check_baud(baud)
    if seconds is not None and not 0 < seconds <= limits.DEVICE_SECONDS:
        raise BadInput(f"{seconds:g} is not a duration. Give more than 0 seconds and at most {limits.DEVICE_SECONDS}.")
    if not port.udp:
        await trio.to_thread.run_sync(ports.check_serial, port)
    return port


class Listener:
    """Reads one device for one run, and stores its events.

    `recording` holds the totals, and `reads` counts the device.read events that it stored.
    """

    def __init__(self, journal: Journal, recording: Recording, purpose: Purpose, baud: int) -> None:
        self.recording = recording
        self.reads = 0
        self.elapsed = 0.0
        self._journal = journal
        self._port = journal.port
        self._purpose = purpose
        self._baud = 0 if journal.port.udp else baud
        self._unstored: deque[EventBatch] = deque()
        self._counts: deque[tuple[float, int]] = deque(maxlen=_RATE_REPORTS)
        self._slicer = TimeSlicer()
        self._link: links.Link | None = None
        self._console = Console(journal.redact)

    async def listen(self, seconds: float | None, on_progress: OnProgress | None, stop: trio.Event | None) -> None:
        """Records for `seconds`, or until `stop` is set. Whatever ends it, everything that was received is stored."""
        started, run = trio.current_time(), trio.CancelScope(relative_deadline=seconds or math.inf)

        async def cancel_on_stop() -> None:
            if stop is not None:
                await stop.wait()
                run.cancel()

        try:
            if self._purpose != "flash":  # After a flash, a chip with its own USB is away for a moment.
                await self._connect()
            reporting = partial(report, on_progress, partial(self._progress, seconds))
            with run:
                async with background_tasks(
                    self._queue_periodically, self._store_periodically, cancel_on_stop, reporting
                ):
                    await self._read_port()
        finally:
            self.elapsed = trio.current_time() - started
            with trio.CancelScope(shield=True):
                if self._link:
                    await self._parse(links.read_available(self._link) or [])
                    await self._disconnect(unplugged=False)
                self._queue_events()
                await trio.to_thread.run_sync(self._journal.store, self._unstored)

    def why_no_reading(self) -> tuple[str, str]:
        """Returns the likely cause of a run without readings, as a word and a hint."""
        return why_no_reading(self.recording.totals, self._baud, self._port.udp[0] if self._port.udp else None)

    async def _read_port(self) -> None:
        """Receives and parses, and reconnects when the port goes.

        It pauses while the ledger is far behind. It ends only when a calibration has its frames, or the port cannot
        come back.
        """
        totals = self.recording.totals
        while self._purpose != "calibrate" or totals.csi_frames < limits.CALIBRATION_FRAMES:
            if not self._link:
                with suppress(BadInput, Failure):  # A port that is coming back is missing, then forbidden, then fine.
                    await self._connect()
                await trio.sleep(0 if self._link else _TICK_SECONDS)
            elif len(self._unstored) >= limits.UNSTORED_BATCHES:
                await trio.sleep(_TICK_SECONDS)
            elif (chunks := await links.receive(self._link)) is not None:
                await self._parse(chunks)
            else:
                await self._disconnect(unplugged=True)
                if not self._port.can_return:
                    return
                await trio.sleep(_TICK_SECONDS)

    async def _connect(self) -> None:
        """Opens the port, and records that."""
        self._link = await trio.to_thread.run_sync(links.open_link, self._port, self._baud)
        self._add([DeviceConnected(project=self._journal.project, purpose=self._purpose, baud=self._baud)])

    async def _disconnect(self, unplugged: bool) -> None:
        """Records what the parser still holds and the disconnection, and closes the port."""
        link, self._link = self._link, None
        assert link
        self._add([*self._console.close(), DeviceDisconnected(unplugged=unplugged)])
        with trio.CancelScope(shield=True):
            await trio.to_thread.run_sync(link.close)

    async def _parse(self, chunks: list[bytes]) -> None:
        """Parses received chunks into the recording. It cannot be cancelled, since the chunks have left the port."""
        for chunk in chunks:
            if self._port.udp:
                self._add([csi.parse_packet(chunk) or Rejected.MALFORMED])
                await self._slicer.yield_if_due()
                continue
            for start in range(0, len(chunk), _SLICE_BYTES):
                self._add(self._console.feed(chunk[start : start + _SLICE_BYTES], trio.current_time()))
                await self._slicer.yield_if_due()

    def _add(self, items: Iterable[Item | DeviceEvent]) -> None:
        self.recording.add(items, trio.current_time(), now())

    def _queue_events(self) -> None:
        """Gives the recording's finished events their time, and queues them for the ledger."""
        if events := self.recording.take_events():
            self.reads += sum(isinstance(event, DeviceRead) for event in events)
            self._unstored.append(EventBatch(events, now(), self.recording.status))

    async def _queue_periodically(self) -> None:
        """Queues events at each tick. They then wait for the ledger without holding up the port."""
        while True:
            await trio.sleep(_TICK_SECONDS)
            self._add(self._console.wait(trio.current_time()))
            self._queue_events()

    async def _store_periodically(self) -> None:
        while True:
            await trio.sleep(_TICK_SECONDS / 2)
            if self._unstored:
                await trio.to_thread.run_sync(self._journal.store, self._unstored)

    def _progress(self, seconds: float | None, elapsed: float) -> Progress:
        """Returns a report on the run, with the rate of readings over the last few reports."""
        recording, totals = self.recording, self.recording.totals
        count = totals.csi_frames + totals.samples
        self._counts.append((elapsed, count))
        then, earlier = self._counts[0]
        seen = f"{totals.csi_frames} frames, {totals.samples} samples, {totals.log_lines} log lines"
        return Progress(
            stage="listening",
            message=f"{recording.status}: {seen}",
            elapsed=elapsed,
            seconds=seconds,
            status=recording.status,
            rate=(count - earlier) / (elapsed - then) if elapsed > then else 0,
            threshold=recording.baseline.threshold if recording.baseline else None,
            totals=structs.replace(totals),
            last_lines=tuple(recording.last_lines),
        )
