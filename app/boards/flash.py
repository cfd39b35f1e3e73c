"""Flashing: a plan that writes nothing, and then the write, its record and a look at the boot log."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Literal

import trio
from msgspec import Struct, structs

from hookledger.boards.device_context import DeviceContext
from hookledger.boards.journal import Journal, open_journal
from hookledger.boards.listening import Listener, checked_port
from hookledger.boards.monitor import BAUD as CONSOLE_BAUD
from hookledger.boards.progress import OnProgress, Progress, background_tasks, report
from hookledger.devices import firmware, flashing
from hookledger.devices.flashing import FlashPlan
from hookledger.devices.recording import Recording
from hookledger.events.devices import DeviceFlashed, DevicePanicked
from hookledger.events.errors import BadInput

BAUD = 460_800
BOOT_SECONDS = 5


class Boot(Struct, frozen=True):
    """What the board did after the flash. `silent` is no proof of a fault: a quick boot is over before we listen."""

    verdict: Literal["running", "silent", "failed"]
    hint: str
    last_lines: tuple[str, ...]
    panic: DevicePanicked | None = None


class Flashed(Struct, frozen=True, kw_only=True):
    """The result of flashing.

    `written` says that esptool verified every image; `ok`, that the board did not then fail to boot.
    """

    ok: bool
    written: bool
    plan: FlashPlan
    reason: str = ""
    hint: str = ""
    position: int | None = None
    output: str = ""
    boot: Boot | None = None


async def plan_flash(
    context: DeviceContext,
    port: str,
    *,
    build: Path | None = None,
    images: Sequence[str] = (),
    chip: str | None = None,
    baud: int = BAUD,
    stub: bool = True,
    reset: bool = True,
) -> FlashPlan:
    """Reads and checks the firmware, and returns what a flash would do.

    It does not open the port. `build` is the project by default; `chip` is a name like esp32s3, or like s3-8mb.
    """
    checked = await checked_port(port, baud, None)
    if checked.udp:
        raise BadInput("Flashing needs a serial port. `hookledger device list` shows them.")
    if images and build:
        raise BadInput("Give --build or --image, not both.")
    if images:
        found = await trio.to_thread.run_sync(firmware.read_images, images)
    else:
        found = await trio.to_thread.run_sync(firmware.read_build, build or context.root, context.root)
    if chip:
        found = firmware.for_chip(found, chip)
    seconds = flashing.deadline_for(found, baud)
    return FlashPlan(port=checked.name, firmware=found, baud=baud, stub=stub, reset=reset, seconds=seconds)


def unconfirmed(plan: FlashPlan, hint: str) -> Flashed:
    """Returns the result for a plan that the user has not confirmed, so that nothing was written."""
    return Flashed(ok=False, written=False, plan=plan, reason="not_confirmed", hint=hint)


async def flash(
    context: DeviceContext,
    plan: FlashPlan,
    *,
    boot_seconds: float = BOOT_SECONDS,
    console_baud: int = CONSOLE_BAUD,
    on_progress: OnProgress | None = None,
    stop: trio.Event | None = None,
) -> Flashed:
    """Carries out a plan that the user has confirmed.

    Once esptool has started, the write is finished and recorded whatever happens. `stop` and cancellation cut short
    only the look at the boot log, which `boot_seconds=0` leaves out.
    """
    async with open_journal(context, await checked_port(plan.port, console_baud, boot_seconds or None)) as journal:
        event, position = await _write_and_record(journal, plan, on_progress, stop)
        result = Flashed(ok=event.ok, written=event.ok, plan=plan, position=position, output=event.output)
        if not event.ok:
            return structs.replace(result, reason="flash_failed", hint=event.problem)
        if not boot_seconds:
            return result
        listener = Listener(journal, Recording(), "flash", console_baud)
        await listener.listen(boot_seconds, on_progress, stop)
    boot = _judge_boot(listener)
    if boot.verdict == "failed":
        return structs.replace(result, ok=False, reason="boot_failed", hint=boot.hint, boot=boot)
    return structs.replace(result, boot=boot)


async def _write_and_record(
    journal: Journal, plan: FlashPlan, on_progress: OnProgress | None, stop: trio.Event | None
) -> tuple[DeviceFlashed, int]:
    """Runs esptool and records how it ended. Returns that event and its position."""
    latest = "starting esptool"

    def note(line: str) -> None:
        nonlocal latest
        latest = line or latest

    def progress(elapsed: float) -> Progress:
        message = journal.redact(latest)
        if stop is not None and stop.is_set():
            message = f"(finishing first: a half-written board does not boot) {message}"
        return Progress(stage="flashing", message=message, elapsed=elapsed)

    async with background_tasks(partial(report, on_progress, progress)):
        outcome = await flashing.write(plan, note)
        event = DeviceFlashed(
            ok=not outcome.problem,
            chip=plan.firmware.chip,
            images=tuple(structs.replace(image, path=journal.redact(image.path)) for image in plan.firmware.images),
            problem=journal.redact(outcome.problem),
            output=journal.redact(outcome.output),
        )
        with trio.CancelScope(shield=True):
            position = await trio.to_thread.run_sync(journal.add, event)
    return event, position


def _judge_boot(listener: Listener) -> Boot:
    """Decides from the boot log whether the new firmware runs."""
    totals, lines = listener.recording.totals, tuple(listener.recording.last_lines)
    if panic := totals.last_panic:
        return Boot("failed", f"The new firmware crashed: {panic.reason}", lines, panic)
    reason, hint = ("", "") if totals.readings else listener.why_no_reading()
    if reason in ("reset_loop", "download_mode"):
        return Boot("failed", hint, lines)
    if reason != "wrong_baud" and (totals.readings or totals.log_lines):
        return Boot("running", "", lines)
    return Boot("silent", "No boot log was read. Run `hookledger device monitor` and press reset to see one.", lines)
