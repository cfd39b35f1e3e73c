"""Calibrating: records the empty room and computes its baseline from what the ledger then holds."""

from functools import partial

import trio
from msgspec import Struct

from hookledger.boards.device_context import DeviceContext
from hookledger.boards.journal import Journal, open_journal
from hookledger.boards.listening import Listener, checked_port
from hookledger.boards.monitor import BAUD
from hookledger.boards.progress import OnProgress, Progress, TimeSlicer, background_tasks, report
from hookledger.devices import calibration, ports
from hookledger.devices.recording import Recording
from hookledger.events.devices import Baseline, DeviceCalibrated, Frame
from hookledger.events.errors import Failure

SECONDS = 30


class Calibration(Struct, frozen=True, kw_only=True):
    """The result of calibrating.

    `frames` are those of the `csi_frames` that made the baseline. `position` is that of its event.
    """

    ok: bool
    port: str
    csi_frames: int
    reason: str = ""
    hint: str = ""
    position: int | None = None
    sender: str = ""
    frames: int = 0
    subcarriers: int = 0  # Those that carry signal.
    threshold: float | None = None


async def calibrate(
    context: DeviceContext,
    port: str,
    *,
    seconds: float = SECONDS,
    baud: int = BAUD,
    on_progress: OnProgress | None = None,
) -> Calibration:
    """Records the empty room for `seconds`, and stores its baseline.

    If it fails or is cancelled, the frames stay recorded and the earlier calibration stays in force.
    """
    async with open_journal(context, await checked_port(port, baud, seconds)) as journal:
        listener = Listener(journal, Recording(await trio.to_thread.run_sync(journal.status)), "calibrate", baud)
        await listener.listen(seconds, on_progress, None)
        totals = listener.recording.totals
        refused = partial(Calibration, ok=False, port=journal.port.name, csi_frames=totals.csi_frames)
        if not totals.readings:
            reason, hint = listener.why_no_reading()
            return refused(reason=reason, hint=hint)
        if not totals.csi_frames:
            hint = "The device sent no CSI frame. If it sends them over UDP, calibrate udp:HOST:PORT instead."
            return refused(reason="no_frames", hint=hint)

        frames = await trio.to_thread.run_sync(journal.frames, listener.reads)
        try:
            baseline = await _compute_baseline(frames, on_progress)
        except Failure as error:
            return refused(reason="unusable_baseline", hint=str(error))
        event = DeviceCalibrated(
            reads=listener.reads, frames=baseline.frames, threshold=baseline.threshold, baseline=baseline
        )
        return _calibration_result(journal, await trio.to_thread.run_sync(journal.add, event), len(frames), baseline)


async def recompute(context: DeviceContext, port: str, *, on_progress: OnProgress | None = None) -> Calibration:
    """Computes the latest calibration again from its frames in the ledger. It needs no device and writes nothing."""
    async with open_journal(context, ports.parse_port(port), writing=False) as journal:
        if not (found := await trio.to_thread.run_sync(journal.calibration)):
            raise Failure(f"{journal.port.name} has no calibration. Record one with `hookledger device calibrate`.")
        position, stored = found
        frames = await trio.to_thread.run_sync(journal.frames, stored.reads, position)
    baseline = await _compute_baseline(frames, on_progress)
    agrees = stored.baseline is not None and calibration.agree(baseline, stored.baseline)
    return _calibration_result(journal, position, len(frames), baseline, agrees)


async def _compute_baseline(frames: list[Frame], on_progress: OnProgress | None) -> Baseline:
    """Computes a baseline on the event loop, letting other tasks run and reporting progress meanwhile."""

    def progress(elapsed: float) -> Progress:
        return Progress(stage="computing", message=f"computing the baseline of {len(frames)} frames", elapsed=elapsed)

    steps, slicer = calibration.calibrate(frames), TimeSlicer()
    async with background_tasks(partial(report, on_progress, progress)):
        while True:
            try:
                next(steps)
            except StopIteration as done:
                baseline: Baseline = done.value
                break
            await slicer.yield_if_due()
            await trio.lowlevel.checkpoint_if_cancelled()
    return baseline


def _calibration_result(
    journal: Journal, position: int, csi_frames: int, baseline: Baseline, ok: bool = True
) -> Calibration:
    """Describes a stored baseline. `ok` is false if computing it again gave another."""
    return Calibration(
        ok=ok,
        port=journal.port.name,
        csi_frames=csi_frames,
        reason="" if ok else "differs",
        hint="" if ok else "The stored baseline does not follow from its frames. Run `hookledger verify`.",
        position=position,
        sender=baseline.sender,
        frames=baseline.frames,
        subcarriers=len(baseline.kept),
        threshold=baseline.threshold,
    )
