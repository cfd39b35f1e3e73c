"""One device's stream in the ledger. Every method blocks, so the operations call them on a thread."""

import sqlite3
from collections import deque
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, closing, contextmanager
from itertools import islice, takewhile
from typing import TypeVar

import trio
from msgspec import Struct, structs

from hookledger.boards.device_context import DeviceContext
from hookledger.boards.incidents import Incidents
from hookledger.boards.watched_limits import WatchedLimits
from hookledger.devices import lifecycle, ports
from hookledger.devices.crossings import Crossings
from hookledger.events import codec, limits
from hookledger.events.devices import (
    DEVICE_HOST,
    DeviceCalibrated,
    DeviceEvent,
    DeviceFlashed,
    DeviceRead,
    Frame,
    ReadingLimit,
)
from hookledger.events.errors import Failure
from hookledger.ledger.sqlite import Ledger, now
from hookledger.ledger.store import Stream, stream_with

E = TypeVar("E", bound=DeviceEvent)
_PAGE = 1000


class EventBatch(Struct, frozen=True):
    """Redacted events, the time at which they happened, and the device's status after them."""

    events: list[DeviceEvent]
    time: int
    status: lifecycle.DeviceStatus


class Journal:
    """Reads and appends to one device's stream. `first_position` and `last_position` span what it has stored."""

    def __init__(self, context: DeviceContext, port: ports.DevicePort, ledger: Ledger) -> None:
        self.port = port
        self.redact = context.project.redactor.text
        self.project = self.redact(str(context.root))  # As the pipeline names it, or no session would get the signals.
        self.first_position: int | None = None
        self.last_position: int | None = None
        self._ledger = ledger
        self._name = self.redact(port.name)
        self._incidents = Incidents(self._name)
        self._limits = WatchedLimits(context)
        self._crossings: Crossings | None = None

    def status(self) -> lifecycle.DeviceStatus:
        """Returns the device's last recorded status, or `closed` if it has none that this release knows."""
        stream = self._stream()
        return next((known for known in lifecycle.TRANSITIONS if stream and stream.status == known), "closed")

    def store(self, batches: deque[EventBatch]) -> None:
        """Appends the queued batches, and signals their incidents to the project's sessions.

        Each batch leaves the queue only once it is in the ledger, so that a cancelled caller loses none.
        """
        while batches:
            batch = batches[0]
            packed = [codec.pack(event) for event in batch.events]  # Before the lock, for which hooks wait.
            bodies = [(batch.time, codec.encode(stored)) for stored, _ in packed]
            blobs = {key: content for _, cited in packed for key, content in cited.items()}
            with self._ledger.transaction():
                stream = self._ledger.open_stream(DEVICE_HOST, self._name)
                stream = structs.replace(stream, project=self.project, status=batch.status)
                first = self._ledger.append_stored(stream, bodies, blobs)
            batches.popleft()
            self.first_position, self.last_position = self.first_position or first, first + len(bodies) - 1
            for position, event in enumerate(batch.events, first):
                if incident := self._incidents.of(event, position, batch.time):
                    self._ledger.signal(self.project, incident)
                if isinstance(event, DeviceRead) and (event.rows or event.score is not None):
                    self._signal_crossings(event, position, batch.time)

    def _signal_crossings(self, read: DeviceRead, position: int, time: int) -> None:
        """Signals the limits of the project's rules that a stored read crosses."""
        if not (watched := self._limits.current()):
            return
        self._crossings = self._crossings or self._resume_crossings(watched, position, time)
        for crossing in self._crossings.of(read, watched, time):
            self._ledger.signal(self.project, self._incidents.of_crossing(crossing, position))

    def _resume_crossings(self, watched: tuple[ReadingLimit, ...], position: int, time: int) -> Crossings:
        """Starts from the crossings that are still news, so that a run does not repeat what the last one announced."""
        crossings = Crossings()
        signals = self._ledger.signals(self.project, time - limits.INCIDENT_MICROSECONDS)
        announced = {signal.crossed for signal in signals if signal.device == self._name}
        for limit in (one for one in watched if str(one) in announced):
            for _, earlier in islice(self._newest_first(DeviceRead, position), 1):
                crossings.resume(limit, self._with_blobs(earlier), time)
        return crossings

    def add(self, event: DeviceEvent) -> int:
        """Records what was done with the port closed, and returns its position."""
        status, expected = lifecycle.evolve(self.status(), event)
        self.store(deque([EventBatch([structs.replace(event, unexpected=not expected)], now(), status)]))
        assert self.last_position
        return self.last_position

    def calibration(self) -> tuple[int, DeviceCalibrated] | None:
        """Returns the position and the event of the latest calibration, or None."""
        return next(
            ((position, self._with_blobs(event)) for position, event in self._newest_first(DeviceCalibrated)), None
        )

    def frames(self, reads: int, before: int | None = None) -> list[Frame]:
        """Returns the frames of the last `reads` device.read events, or of the last before a position, oldest first."""
        frames: list[Frame] = []
        for _, event in reversed(list(islice(self._newest_first(DeviceRead, before), reads))):
            frames += self._with_blobs(event).csi
        return frames

    def since(self, kind: type[E], position: int) -> list[E]:
        """Returns the events of one type that come after a position, oldest first."""
        later = takewhile(lambda found: found[0] > position, self._newest_first(kind))
        return [self._with_blobs(event) for _, event in later][::-1]

    def milestones(self) -> set[str]:
        """Returns which of `flashed`, `frames` and `calibrated` the device has reached."""
        reached = {
            "flashed": any(event.ok for _, event in self._newest_first(DeviceFlashed)),
            "frames": any(event.frames for _, event in self._newest_first(DeviceRead)),
            "calibrated": any(self._newest_first(DeviceCalibrated)),
        }
        return {name for name, found in reached.items() if found}

    def _with_blobs(self, event: E) -> E:
        """Returns the event with its bulky fields fetched from their blobs."""
        return codec.unpack(event, self._ledger.blob)

    def _stream(self) -> Stream | None:
        return stream_with(self._ledger, DEVICE_HOST, self._name)

    def _newest_first(self, kind: type[E], before: int | None = None) -> Iterator[tuple[int, E]]:
        """Yields the stream's events of one type with their positions, going back from the end or from `before`."""
        if not (stream := self._stream()):
            return
        tag = f'"{kind.__struct_config__.tag}"'.encode()  # Spares decoding weeks of other events.
        for end in range(stream.length, 0, -_PAGE):
            start = max(end - _PAGE, 0)
            for row in reversed(list(islice(self._ledger.rows(stream, start), end - start))):
                early = before is None or row.position < before
                if early and row.body and tag in row.body and isinstance(event := codec.decode(row.body), kind):
                    yield row.position, event


@contextmanager
def ledger_errors(context: DeviceContext) -> Iterator[None]:
    """Turns an error of SQLite or of a file into a Failure that names the ledger."""
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        raise Failure(
            f"The ledger in {context.home.folder} cannot be used: {error}. Run `hookledger doctor`."
        ) from None


@asynccontextmanager
async def open_journal(
    context: DeviceContext, port: ports.DevicePort, *, writing: bool = True
) -> AsyncIterator[Journal]:
    """Opens a device's journal for the length of the block.

    A writer also holds the port, so that one operation's events are not mixed with another's.
    """
    if writing and context.project.excluded:
        raise Failure(f"Recording is switched off for {context.root}. Change `exclude` or `disable` in your config.")
    held = ExitStack()

    def enter() -> Journal:
        with ledger_errors(context):
            ledger = Ledger(
                context.home.ledger,
                create=writing,
                timeout=limits.DEVICE_LOCK_SECONDS,
                durable=context.project.config.durable,
            )
            held.enter_context(closing(ledger))
            if writing:
                held.enter_context(ports.reserved(port, context.home.folder / "ports"))
            return Journal(context, port, ledger)

    try:
        yield await trio.to_thread.run_sync(enter)
    except sqlite3.Error:
        with ledger_errors(context):
            raise
    finally:
        with trio.CancelScope(shield=True):
            await trio.to_thread.run_sync(held.close)
