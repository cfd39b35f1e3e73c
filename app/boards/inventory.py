"""The devices that are attached now, and those that the ledger remembers."""

import os
from contextlib import closing
from datetime import UTC, datetime

import trio
from msgspec import Struct

from hookledger.boards.device_context import DeviceContext
from hookledger.boards.journal import ledger_errors
from hookledger.devices import ports
from hookledger.events.devices import DEVICE_HOST
from hookledger.ledger.sqlite import Ledger


class Device(Struct, kw_only=True):
    """`status` and `project` are as of `last_seen`. A UDP port counts as attached."""

    port: str
    attached: bool
    accessible: bool
    description: str = ""
    usb_id: str = ""
    status: str = ""
    project: str = ""
    events: int = 0
    last_seen: datetime | None = None


async def list_devices(context: DeviceContext) -> list[Device]:
    """Opens no port."""
    return await trio.to_thread.run_sync(_devices, context)


def _devices(context: DeviceContext) -> list[Device]:
    attached = {found.port: found for found in ports.attached()}
    with ledger_errors(context), closing(Ledger(context.home.ledger, create=False)) as ledger:
        streams = [stream for stream in ledger.streams() if stream.host == DEVICE_HOST and not stream.origin]
    recorded = {stream.session_id: stream for stream in streams}
    linked = {os.path.realpath(name) for name in recorded}
    devices = []
    for name in [*recorded, *(name for name in attached if name not in linked)]:
        udp = name.startswith("udp:")
        device = Device(
            port=name, attached=udp or os.path.exists(name), accessible=udp or os.access(name, os.R_OK | os.W_OK)
        )
        if found := attached.get(os.path.realpath(name)):
            device.description, device.usb_id = found.description, found.usb_id
        if stream := recorded.get(name):
            device.status, device.project, device.events = stream.status, stream.project, stream.length
            device.last_seen = datetime.fromtimestamp(stream.updated / 1e6, UTC)
        devices.append(device)
    return devices
