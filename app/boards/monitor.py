"""Monitoring: records a device for a while, and says what it did and how far the room is from its baseline."""

import trio
from msgspec import structs

from hookledger.boards.device_context import DeviceContext
from hookledger.boards.journal import Journal, open_journal
from hookledger.boards.listening import Listener, checked_port
from hookledger.boards.progress import OnProgress
from hookledger.devices.recording import OnWindow, Recording, Totals

BAUD = 115_200
SECONDS = 12


class Monitored(Totals, kw_only=True):
    """The result of monitoring.

    `ok` is false if no reading came. `reason` is then a word for the likely cause, and `hint` has the cure.
    """

    ok: bool
    port: str
    seconds: float
    rate: float
    reason: str = ""
    hint: str = ""
    calibration: int | None = None  # The position of the one that scored the frames.
    threshold: float | None = None
    last_lines: tuple[str, ...] = ()
    first_position: int | None = None
    last_position: int | None = None


async def monitor(
    context: DeviceContext,
    port: str,
    *,
    seconds: float | None = SECONDS,
    baud: int = BAUD,
    on_progress: OnProgress | None = None,
    stop: trio.Event | None = None,
) -> Monitored:
    """Records a device for `seconds`, or until it is stopped, and scores its frames if it has been calibrated.

    Setting `stop` ends the run early, with a result. Cancelling it gives none, but stores the same.
    """
    async with open_journal(context, await checked_port(port, baud, seconds)) as journal:
        return await record(journal, seconds, baud, on_progress, stop)


async def record(
    journal: Journal,
    seconds: float | None,
    baud: int,
    on_progress: OnProgress | None,
    stop: trio.Event | None,
    on_window: OnWindow | None = None,
) -> Monitored:
    """Does the monitoring, on a journal that is open."""
    position, calibrated = await trio.to_thread.run_sync(journal.calibration) or (None, None)
    baseline = calibrated.baseline if calibrated else None
    recording = Recording(await trio.to_thread.run_sync(journal.status), baseline, on_window)
    listener = Listener(journal, recording, "monitor", baud)
    await listener.listen(seconds, on_progress, stop)

    totals, reason, hint = recording.totals, "", ""
    if not totals.readings:
        reason, hint = listener.why_no_reading()
    elif totals.csi_callbacks and not totals.csi_frames:
        hint = "The node receives CSI but sends its frames over UDP. Monitor udp:HOST:PORT to record them."
    elif baseline and totals.csi_frames >= baseline.window and not totals.windows:
        hint = (
            f"No window was scored: the calibration is for {baseline.sender} with {baseline.subcarriers} subcarriers. "
            "Calibrate again if the sender has changed."
        )
    return Monitored(
        **structs.asdict(totals),
        ok=not reason,
        port=journal.port.name,
        seconds=round(listener.elapsed, 2),
        rate=round((totals.csi_frames + totals.samples) / listener.elapsed, 1),
        reason=reason,
        hint=hint,
        calibration=position,
        threshold=baseline.threshold if baseline else None,
        last_lines=tuple(recording.last_lines),
        first_position=journal.first_position,
        last_position=journal.last_position,
    )
