"""The tools that work on a device."""

from pathlib import Path
from typing import Annotated, Literal

import trio
from msgspec import Meta, structs

from hookledger.boards import calibrate as calibrating
from hookledger.boards import flash as flashing
from hookledger.boards import monitor as monitoring
from hookledger.boards import onboard as onboarding
from hookledger.boards import room
from hookledger.boards.device_context import DeviceContext
from hookledger.devices import ports
from hookledger.devices.flashing import FlashPlan
from hookledger.events import limits
from hookledger.events.errors import BadInput
from hookledger.rulebook.inventory import take_inventory
from hookledger.tools.caller import Caller, ToolArguments, ToolRefusal

Port = Annotated[str, Meta(description="A serial port such as /dev/ttyUSB0, or udp:HOST:PORT.")]
Seconds = Annotated[float, Meta(gt=0, le=limits.MCP_SECONDS, description="How long to record.")]
Baud = Annotated[int, Meta(description="The console's rate.")]


class OnboardArguments(ToolArguments):
    """The arguments of `onboard`."""

    path: Annotated[str | None, Meta(description="live-esp32, repo-build or docker-demo. Default: all.")] = None


class MonitorArguments(ToolArguments):
    """The arguments of `node_monitor`."""

    port: Port | None = None
    seconds: Seconds | None = None
    baud: Baud = monitoring.BAUD


class CalibrateArguments(ToolArguments):
    """The arguments of `calibrate`."""

    port: Port | None = None
    seconds: Seconds = calibrating.SECONDS
    baud: Baud = monitoring.BAUD
    recompute: Annotated[bool, Meta(description="Record nothing; check the last calibration by its frames.")] = False
    step: Literal["baseline", "enroll", "train-room", "room-watch"] = "baseline"
    label: Annotated[str, Meta(description="For enroll: `empty`, or what a person does, such as `walking`.")] = ""
    confirm: Annotated[bool, Meta(description="Not needed. If it is false, nothing is done.")] = True


class FlashArguments(ToolArguments):
    """The arguments of `node_flash`."""

    port: Annotated[str, Meta(description="A serial port such as /dev/ttyUSB0.")] | None = None
    confirm: Annotated[bool, Meta(description="True only once the user has agreed to the plan.")] = False
    variant: Annotated[str | None, Meta(description="Refuse firmware for another board: s3-8mb, c6, esp32…")] = None
    build: Annotated[str | None, Meta(description="The folder with flash_args. Default: the project, or build/.")] = (
        None
    )
    images: Annotated[tuple[str, ...], Meta(description="Each OFFSET=FILE, in place of a build.")] = ()
    baud: Annotated[int, Meta(description="The rate for writing.")] = flashing.BAUD
    no_stub: Annotated[bool, Meta(description="Use only the chip's own bootloader.")] = False
    no_reset: Annotated[bool, Meta(description="Leave the reset lines alone.")] = False
    seconds: Annotated[float, Meta(ge=0, le=limits.MCP_SECONDS, description="How long to read the boot log.")] = (
        flashing.BOOT_SECONDS
    )
    console_baud: Baud = monitoring.BAUD


def _require_port(port: str | None) -> str:
    """Returns the port's name, and refuses a missing or blank one."""
    if port is None or not port.strip():
        raise ToolRefusal("no_port", "Name a port, such as /dev/ttyUSB0. `hookledger device list` shows them.")
    return port


async def _require_attached(port: str | None) -> str:
    """Returns the port's parsed name, and refuses a serial port that is not there.

    That has its own reason, unlike a malformed name.
    """
    parsed = ports.parse_port(_require_port(port))
    if not parsed.udp:
        try:
            await trio.to_thread.run_sync(ports.check_serial, parsed)
        except BadInput as error:
            raise ToolRefusal("port_error", str(error)) from None
    return parsed.name


async def _with_nested_rules(caller: Caller) -> DeviceContext:
    """Returns the caller's context with the nested folders that have rules."""
    context = caller.context
    inventory = await trio.to_thread.run_sync(take_inventory, context.home, str(context.root), caller.env)
    return structs.replace(context, scopes=tuple(sorted({rule.scope for rule in inventory.rules.rules} - {""})))


async def onboard(caller: Caller, given: OnboardArguments) -> onboarding.Onboarding:
    """Give the next step in getting started with Wi-Fi sensing, from the ports, programs and history found here."""
    return await onboarding.onboard(caller.context, given.path)


async def node_monitor(caller: Caller, given: MonitorArguments) -> monitoring.Monitored:
    """Record what a device prints, for 12 seconds by default. Counts CSI frames, samples, resets and panics, and gives
    the deviation from the port's calibration and ledger positions to cite. Fails with the likely cause if no reading
    comes. Opening a serial port may reset the board."""
    seconds = monitoring.SECONDS if given.seconds is None and not caller.attended else given.seconds
    port = await _require_attached(given.port)
    context = await _with_nested_rules(caller)
    return await monitoring.monitor(
        context, port, seconds=seconds, baud=given.baud, on_progress=caller.on_progress, stop=caller.stop
    )


async def calibrate(
    caller: Caller, given: CalibrateArguments
) -> calibrating.Calibration | room.Take | room.Training | monitoring.Monitored:
    """Record the empty room as a baseline, from which node_monitor then reports deviation. It takes the place of the
    port's earlier calibration, so ask the user to empty the room first. The later steps, tested on captures only:
    enroll records a labelled take, train-room fits a model, and room-watch records entering and leaving."""
    if not given.confirm:
        raise ToolRefusal("not_confirmed", "Nothing was recorded. Leave `confirm` out, or pass true.")
    if given.recompute and given.step != "baseline":
        raise BadInput("`recompute` checks a baseline, and goes with no other step.")
    if given.step == "enroll":
        return await enroll(caller, given)
    if given.step == "train-room":
        return await room.train(caller.context, _require_port(given.port))
    if given.step == "room-watch":
        return await room_watch(caller, MonitorArguments(port=given.port, seconds=given.seconds, baud=given.baud))
    return await baseline(caller, given)


async def enroll(caller: Caller, given: CalibrateArguments) -> room.Take:
    """Records one labelled take."""
    port = await _require_attached(given.port)
    return await room.enroll(
        caller.context, port, given.label, seconds=given.seconds, baud=given.baud, on_progress=caller.on_progress
    )


async def room_watch(caller: Caller, given: MonitorArguments) -> monitoring.Monitored:
    """Monitors a trained room for entering and leaving."""
    seconds = monitoring.SECONDS if given.seconds is None and not caller.attended else given.seconds
    port = await _require_attached(given.port)
    context = await _with_nested_rules(caller)
    return await room.watch(
        context, port, seconds=seconds, baud=given.baud, on_progress=caller.on_progress, stop=caller.stop
    )


async def baseline(caller: Caller, given: CalibrateArguments) -> calibrating.Calibration:
    """Records a baseline, or checks the last one."""
    if given.recompute:
        return await calibrating.recompute(caller.context, _require_port(given.port), on_progress=caller.on_progress)
    port = await _require_attached(given.port)
    return await calibrating.calibrate(
        caller.context, port, seconds=given.seconds, baud=given.baud, on_progress=caller.on_progress
    )


async def plan_flash(caller: Caller, given: FlashArguments) -> FlashPlan:
    """Works out what a flash would write and where, without writing."""
    return await flashing.plan_flash(
        caller.context,
        await _require_attached(given.port),
        build=Path(given.build) if given.build else None,
        images=given.images,
        chip=given.variant,
        baud=given.baud,
        stub=not given.no_stub,
        reset=not given.no_reset,
    )


async def write_flash(caller: Caller, given: FlashArguments, plan: FlashPlan) -> flashing.Flashed:
    """Writes a planned flash without asking.

    The command line has asked a person; `node_flash` has checked the grant.
    """
    return await flashing.flash(
        caller.context,
        plan,
        boot_seconds=given.seconds,
        console_baud=given.console_baud,
        on_progress=caller.on_progress,
        stop=caller.stop,
    )


async def node_flash(caller: Caller, given: FlashArguments) -> flashing.Flashed:
    """Write firmware to a board through esptool, and read its boot log. Call it without `confirm` first: that writes
    nothing and gives the plan to show the user. Writing also needs the user's grant. Once begun, it is finished."""
    ports.parse_port(_require_port(given.port))
    granted = caller.context.project.config.allow_flash
    grant = f"Flashing needs a grant that only the user may give: `allow_flash = true` in {caller.context.home.config}."
    if given.confirm and not granted:
        raise ToolRefusal("authority_denied", f"Nothing was written. {grant}")
    if given.confirm:
        return await write_flash(caller, given, await plan_flash(caller, given))
    try:
        plan = await plan_flash(caller, given)
    except BadInput as error:
        raise ToolRefusal(
            "not_confirmed", f"Nothing was written, and there is no plan to confirm yet. {error}"
        ) from None
    hint = "Nothing was written. Show the user this plan and, if they agree, call again with `confirm: true`."
    return flashing.unconfirmed(plan, hint if granted else f"{hint} {grant}")
