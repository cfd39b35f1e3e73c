"""The `device` commands, which list, record, calibrate and flash serial devices."""

import sys
from pathlib import Path
from typing import Annotated

import trio
from cyclopts import App, Parameter

from hookledger.boards import calibrate as calibrating
from hookledger.boards import flash as flashing
from hookledger.boards import monitor as monitoring
from hookledger.boards.device_context import find_device_context
from hookledger.boards.inventory import list_devices
from hookledger.cli.device_room import enroll, room_watch, train_room
from hookledger.cli.device_run import Port, caller_for, finish, run_live
from hookledger.cli.device_view import show_flashed, show_monitored, show_plan
from hookledger.cli.options import Json, Project, project_root
from hookledger.cli.terminal import confirm, local_time, print_json, print_table, say, tell
from hookledger.tools import devices as tools

device = App(
    name="device",
    help="Record, calibrate and flash serial devices.\n\nExample: `hookledger device monitor /dev/ttyUSB0`",
)


@device.command(name="list", sort_key=0)
def list_(*, project: Project = None, as_json: Json = False) -> None:
    """List the serial ports that are attached, and the devices that were recorded.

    Example: `hookledger device list`
    """
    found = trio.run(list_devices, find_device_context(project_root(project)))
    if as_json:
        return print_json(found)
    if not found:
        return tell("No serial port was found. Plug the board in, with a cable that carries data.")
    rows = [
        (
            each.port,
            "present" if each.accessible else "no permission" if each.attached else ("absent", "dim"),
            f"{local_time(each.last_seen.isoformat())}, {each.status}" if each.last_seen else ("never", "dim"),
            each.usb_id,
            each.description,
        )
        for each in found
    ]
    return print_table(("PORT", "NOW", "LAST RECORDED", "USB ID", "DESCRIPTION"), rows)


@device.command(sort_key=1)
def onboard(path: str | None = None, *, project: Project = None, as_json: Json = False) -> None:
    """Give the next step in getting started with Wi-Fi sensing.

    Example: `hookledger device onboard live-esp32`

    Parameters
    ----------
    path
        live-esp32, repo-build or docker-demo. Default: all, with a recommendation.
    """
    result = trio.run(tools.onboard, caller_for(project), tools.OnboardArguments(path=path))
    if as_json:
        return print_json(result)
    for way in result.paths:
        say((way.path, "bold"), (" (recommended)" if way.path == result.recommend else "", "green"), f"  {way.summary}")
        say(f"  Next: {way.next}\n")
    return say((result.note, "dim"))


@device.command(sort_key=2)
def monitor(
    port: Port,
    /,
    *,
    seconds: float | None = None,
    baud: int = monitoring.BAUD,
    project: Project = None,
    as_json: Json = False,
) -> int:
    """Record what a device prints, with a live view. Exits 1 if no reading comes.

    Example: `hookledger device monitor /dev/ttyUSB0 --seconds 12 --baud 921600`

    Parameters
    ----------
    seconds
        How long to record. Default: until Ctrl-C in a terminal, and 12 elsewhere or with --json.
    baud
        The console's rate. Default: 115200.
    """
    caller = caller_for(project, attended=sys.stdout.isatty() and not as_json)
    result = run_live(
        port, tools.node_monitor, caller, tools.MonitorArguments(port=port, seconds=seconds, baud=baud), stoppable=True
    )
    if not as_json:
        show_monitored(result)
    return finish(result, as_json)


@device.command(sort_key=3)
def calibrate(
    port: Port,
    /,
    *,
    seconds: float = calibrating.SECONDS,
    baud: int = monitoring.BAUD,
    recompute: bool = False,
    project: Project = None,
    as_json: Json = False,
) -> int:
    """Record the empty room as a baseline, from which `monitor` then reports deviation.

    Example: `hookledger device calibrate /dev/ttyUSB0 --seconds 30`

    Parameters
    ----------
    seconds
        How long to record. Default: 30.
    baud
        The console's rate. Default: 115200.
    recompute
        Record nothing, but check the last calibration against its frames in the ledger.
    """
    given = tools.CalibrateArguments(port=port, seconds=seconds, baud=baud, recompute=recompute)
    result = run_live(port, tools.baseline, caller_for(project), given)
    if result.ok and not as_json:
        source = f"{result.frames:,} frames of {result.sender}, on {result.subcarriers} subcarriers"
        say((result.port, "bold"), f"  threshold {result.threshold:.2f}, from {source}")
        say(f"{'It matches the calibration' if recompute else 'Recorded'} at position {result.position}.")
    return finish(result, as_json)


device.command(enroll, sort_key=4)
device.command(train_room, sort_key=5)
device.command(room_watch, sort_key=6)


@device.command(sort_key=7)
def flash(
    port: Annotated[str, Parameter(help="A serial port such as /dev/ttyUSB0.")],
    /,
    *,
    build: Path | None = None,
    image: list[str] | None = None,
    chip: Annotated[str | None, Parameter(alias="--variant")] = None,
    yes: Annotated[bool, Parameter(alias="--confirm")] = False,
    dry_run: bool = False,
    baud: int = flashing.BAUD,
    no_stub: bool = False,
    no_reset: bool = False,
    seconds: float = flashing.BOOT_SECONDS,
    console_baud: int = monitoring.BAUD,
    project: Project = None,
    as_json: Json = False,
) -> int:
    """Show a plan, ask, write the firmware through esptool, and read the boot log.

    Example: `hookledger device flash /dev/ttyUSB0 --build firmware/build`

    Parameters
    ----------
    build
        The folder with an ESP-IDF build's flash_args. Default: the project, or its build/.
    image
        OFFSET=FILE, in place of a build. Can be repeated.
    chip
        Refuse firmware for another board than this, such as esp32c6 or s3-8mb.
    yes
        Write without asking.
    dry_run
        Only show the plan.
    baud
        The rate for writing. Default: 460800.
    no_stub
        Use only the chip's own bootloader.
    no_reset
        Leave the reset lines alone, for a board that you put into download mode yourself.
    seconds
        How long to read the boot log; 0 for not at all. Default: 5.
    console_baud
        The boot log's rate. Default: 115200.
    """
    caller = caller_for(project)
    given = tools.FlashArguments(
        port=port,
        variant=chip,
        build=str(build) if build else None,
        images=tuple(image or ()),
        baud=baud,
        no_stub=no_stub,
        no_reset=no_reset,
        seconds=seconds,
        console_baud=console_baud,
    )
    plan = trio.run(tools.plan_flash, caller, given)
    if not as_json:
        show_plan(plan)
        sys.stdout.flush()
    if dry_run:
        return finish(flashing.Flashed(ok=True, written=False, plan=plan), as_json)
    if not (yes or (not as_json and _confirm_flash())):
        return finish(flashing.unconfirmed(plan, "Nothing was written. Pass --yes to carry out this plan."), as_json)
    result = run_live(port, tools.write_flash, caller, given, plan, stoppable=True)
    if not as_json:
        show_flashed(result)
    return finish(result, as_json)


def _confirm_flash() -> bool:
    """Asks whether to write the flash. Only somebody who can see the plan is asked; otherwise the answer is no."""
    return sys.stdin.isatty() and sys.stdout.isatty() and confirm("Overwrite the board's flash at these offsets?")
