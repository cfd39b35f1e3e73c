"""The lifecycle of a device, as one table.

A device is `closed` until its port is opened, and `listening` until it shows what it is doing. Text alone changes
nothing, since boards print it in every state. Calibrations, takes, models and flashes are recorded with the port
closed. An event with no entry in the table, such as a second `connected` after a monitor was killed, is
marked as unexpected and moves the device as it would from `listening`, or else from `closed`.
"""

from typing import Literal

from hookledger.events.devices import DeviceDisconnected, DeviceEvent, DeviceRead

DeviceStatus = Literal["closed", "unplugged", "listening", "booting", "streaming", "panicked"]

_WHILE_OPEN: dict[str, DeviceStatus] = {
    "read": "streaming",
    "presence": "streaming",
    "reset": "booting",
    "panicked": "panicked",
    "disconnected": "closed",
    "unplugged": "unplugged",
}
TRANSITIONS: dict[DeviceStatus, dict[str, DeviceStatus]] = {
    "closed": {
        "connected": "listening",
        "calibrated": "closed",
        "enrolled": "closed",
        "trained": "closed",
        "flashed": "closed",
    },
    "unplugged": {
        "connected": "listening",
        "calibrated": "unplugged",
        "enrolled": "unplugged",
        "trained": "unplugged",
        "flashed": "closed",
    },
    "listening": _WHILE_OPEN | {"logged": "listening"},
    "booting": _WHILE_OPEN | {"logged": "booting"},
    "streaming": _WHILE_OPEN | {"logged": "streaming"},
    "panicked": _WHILE_OPEN | {"logged": "panicked"},
}


def evolve(status: DeviceStatus, event: DeviceEvent) -> tuple[DeviceStatus, bool]:
    """Returns the device's status after an event, and whether the table has this transition."""
    match event:
        case DeviceDisconnected(unplugged=True):
            step = "unplugged"
        case DeviceRead(frames=0, samples=0):  # It only counts rejected lines.
            step = "logged"
        case _:
            step = event.type.removeprefix("device.")
    if step in TRANSITIONS[status]:
        return TRANSITIONS[status][step], True
    return (TRANSITIONS["closed"] | TRANSITIONS["listening"])[step], False
