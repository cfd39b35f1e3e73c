"""The `device` commands that follow a calibration: enroll, train-room and room-watch."""

import sys

import trio

from hookledger.boards import calibrate as calibrating
from hookledger.boards import monitor as monitoring
from hookledger.boards import room
from hookledger.cli.device_run import Port, caller_for, finish, run_live
from hookledger.cli.device_view import show_monitored
from hookledger.cli.options import Json, Project
from hookledger.cli.terminal import print_table, say
from hookledger.events.display import count
from hookledger.tools import devices as tools


def enroll(
    port: Port,
    label: str,
    *,
    seconds: float = calibrating.SECONDS,
    baud: int = monitoring.BAUD,
    project: Project = None,
    as_json: Json = False,
) -> int:
    """Record one labelled take of a calibrated room, for `train-room`.

    Example: `hookledger device enroll /dev/ttyUSB0 walking --seconds 30`

    Parameters
    ----------
    label
        `empty` if nobody is in the room. Any other word, such as walking, means that somebody is.
    seconds
        How long to record. Default: 30.
    baud
        The console's rate. Default: 115200.
    """
    given = tools.CalibrateArguments(port=port, label=label, seconds=seconds, baud=baud)
    result = run_live(port, tools.enroll, caller_for(project), given)
    if result.ok and not as_json:
        say((result.port, "bold"), f"  take {result.takes} of {result.label}: {count(result.windows, 'window')}")
        say(f"Recorded at position {result.position}.")
    return finish(result, as_json)


def train_room(port: Port, /, *, project: Project = None, as_json: Json = False) -> int:
    """Fit a model to the enrolled takes, and report its held-out accuracy. Tested on captures only.

    Example: `hookledger device train-room /dev/ttyUSB0`
    """
    result = trio.run(room.train, caller_for(project).context, port)
    if (found := result.evaluation) and not as_json:
        say((result.port, "bold"), f"  {count(result.takes, 'take')}, {count(found.windows, 'window')}")
        say(
            f"Accuracy on held-out {found.held_out}: {found.accuracy:.0%}. "
            f'Baseline, always answering "{found.baseline_label}": {found.baseline_accuracy:.0%}.'
        )
        print_table(("LABEL", "RIGHT"), [(label, f"{right} of {of}") for label, (right, of) in found.by_label.items()])
        if found.held_out != "takes":
            say("The halves of a take are alike, which flatters the figure. Enroll two takes of each label.")
        if result.ok:
            say(f"Recorded at position {result.position}.")
    return finish(result, as_json)


def room_watch(
    port: Port,
    /,
    *,
    seconds: float | None = None,
    baud: int = monitoring.BAUD,
    project: Project = None,
    as_json: Json = False,
) -> int:
    """Monitor a trained room, and record entering and leaving. Tested on captures only.

    Example: `hookledger device room-watch /dev/ttyUSB0 --seconds 600`

    Parameters
    ----------
    seconds
        How long to watch. Default: until Ctrl-C in a terminal, and 12 elsewhere or with --json.
    baud
        The console's rate. Default: 115200.
    """
    caller = caller_for(project, attended=sys.stdout.isatty() and not as_json)
    given = tools.MonitorArguments(port=port, seconds=seconds, baud=baud)
    result = run_live(port, tools.room_watch, caller, given, stoppable=True)
    if not as_json:
        show_monitored(result)
        if result.ok:
            now = "occupied" if result.entered > result.left else "empty"
            say(f"Entered {count(result.entered, 'time')}, left {count(result.left, 'time')}. The room looks {now}.")
    return finish(result, as_json)
