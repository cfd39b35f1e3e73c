"""The steps after a calibration: recording labelled takes, training on them, and watching the room."""

import re
from functools import partial

import trio
from msgspec import Struct

from hookledger.boards.device_context import DeviceContext
from hookledger.boards.journal import Journal, open_journal
from hookledger.boards.listening import Listener, checked_port
from hookledger.boards.monitor import Monitored, record
from hookledger.boards.progress import OnProgress
from hookledger.devices import ports, room_model
from hookledger.devices.recording import Recording
from hookledger.events import limits
from hookledger.events.devices import Baseline, DeviceEnrolled, DeviceTrained, Window
from hookledger.events.display import count
from hookledger.events.errors import BadInput, Failure

CAUTION = "This method is tested on captures only, with no real board. It holds for this room and placement at most."
_LABEL = re.compile(rf"\w[\w -]{{0,{limits.ROOM_LABEL - 1}}}")


class Take(Struct, frozen=True, kw_only=True):
    """The result of enrolling. `takes` counts those of this label since the calibration, with this one."""

    ok: bool
    port: str
    label: str
    csi_frames: int
    windows: int
    reason: str = ""
    hint: str = ""
    position: int | None = None
    takes: int = 0


class Training(Struct, frozen=True, kw_only=True):
    """The result of training. A model that does no better than the trivial baseline is not stored."""

    ok: bool
    port: str
    takes: int
    reason: str = ""
    hint: str = ""
    position: int | None = None
    evaluation: room_model.Evaluation | None = None


async def _calibration(journal: Journal) -> tuple[int, Baseline]:
    """Returns the position and the baseline of the port's latest calibration. Raises Failure if it has none."""
    position, calibrated = await trio.to_thread.run_sync(journal.calibration) or (0, None)
    if not (calibrated and calibrated.baseline):
        raise Failure(f"{journal.port.name} has no calibration. Record one with `hookledger device calibrate`.")
    return position, calibrated.baseline


async def enroll(
    context: DeviceContext, port: str, label: str, *, seconds: float, baud: int, on_progress: OnProgress | None = None
) -> Take:
    """Records the room for `seconds` as one take of a label. A take that is cancelled or too short does not count."""
    if not _LABEL.fullmatch(label := label.strip().casefold()):
        raise BadInput(f"Give a label of up to {limits.ROOM_LABEL} letters, digits and dashes, such as walking.")
    async with open_journal(context, await checked_port(port, baud, seconds)) as journal:
        calibration, baseline = await _calibration(journal)
        label = journal.redact(label)
        windows: list[Window] = []
        recording = Recording(await trio.to_thread.run_sync(journal.status), baseline, windows.append)
        listener = Listener(journal, recording, "calibrate", baud)
        await listener.listen(seconds, on_progress, None)
        frames = recording.totals.csi_frames
        take = partial(Take, port=journal.port.name, label=label, csi_frames=frames, windows=len(windows))
        if not recording.totals.readings:
            reason, hint = listener.why_no_reading()
            return take(ok=False, reason=reason, hint=hint)
        if len(windows) < room_model.LEAST_TAKE_WINDOWS:
            hint = (
                f"A take needs {room_model.LEAST_TAKE_WINDOWS * baseline.window} frames of {baseline.sender} with "
                f"{baseline.subcarriers} subcarriers, and {count(frames, 'frame')} of any sender arrived. "
                "Record for longer with --seconds, or calibrate again if the sender has changed."
            )
            return take(ok=False, reason="too_short", hint=hint)
        event = DeviceEnrolled(label=label, reads=listener.reads, windows=tuple(windows))
        position = await trio.to_thread.run_sync(journal.add, event)
        takes = await trio.to_thread.run_sync(journal.since, DeviceEnrolled, calibration)
    return take(ok=True, position=position, takes=sum(one.label == label for one in takes))


async def train(context: DeviceContext, port: str) -> Training:
    """Fits a model to the takes since the port's latest calibration, and stores it. It needs no device."""
    async with open_journal(context, ports.parse_port(port)) as journal:
        calibration, _ = await _calibration(journal)
        takes = await trio.to_thread.run_sync(journal.since, DeviceEnrolled, calibration)
        training = partial(Training, port=journal.port.name, takes=len(takes))
        try:
            model, found = await trio.to_thread.run_sync(room_model.train, takes)
        except Failure as error:
            return training(ok=False, reason="too_little", hint=str(error))
        if found.accuracy <= found.baseline_accuracy:
            hint = "The model is no better than the baseline, and was not stored. Move the boards and calibrate again."
            return training(ok=False, reason="no_better", hint=hint, evaluation=found)
        event = DeviceTrained(
            takes=len(takes),
            held_out=found.held_out,
            accuracy=found.accuracy,
            baseline_accuracy=found.baseline_accuracy,
            model=model,
        )
        position = await trio.to_thread.run_sync(journal.add, event)
    return training(ok=True, position=position, evaluation=found, hint=CAUTION)


async def watch(
    context: DeviceContext,
    port: str,
    *,
    seconds: float | None,
    baud: int,
    on_progress: OnProgress | None = None,
    stop: trio.Event | None = None,
) -> Monitored:
    """Monitors a device, and also records each entering and leaving that the port's model sees."""
    async with open_journal(context, await checked_port(port, baud, seconds)) as journal:
        calibration, _ = await _calibration(journal)
        if not (trained := await trio.to_thread.run_sync(journal.since, DeviceTrained, calibration)):
            raise Failure(
                f"{journal.port.name} has no model since its last calibration. "
                "Record takes with `hookledger device enroll`, and run `hookledger device train-room`."
            )
        result = await record(journal, seconds, baud, on_progress, stop, room_model.RoomWatch(trained[-1].model).add)
    if result.ok and not result.windows:
        result.ok, result.reason = False, "no_windows"
        result.hint = result.hint or "Too few CSI frames came to judge the room. Watch for longer."
    result.hint = result.hint or CAUTION
    return result
