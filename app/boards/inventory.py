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
from hookledger.ledger.store import Stream


class Device(Struct, kw_only=True):
    """A port that is attached or has been recorded.

    `status` and `project` are as of `last_seen`. A UDP port counts as attached.
    """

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
    """Lists the recorded devices, newest first, and then the other attached ports. It opens none of them."""
    return await trio.to_thread.run_sync(_find_devices, context)


def _find_devices(context: DeviceContext) -> list[Device]:
    """Lists the devices that were recorded, attached or not, and then the attached ones that never were."""
    attached = {found.port: found for found in ports.attached()}
    with ledger_errors(context), closing(Ledger(context.home.ledger, create=False)) as ledger:
        streams = [stream for stream in ledger.streams() if stream.host == DEVICE_HOST and not stream.origin]
    recorded = {stream.session_id: stream for stream in streams}
    linked = {os.path.realpath(name) for name in recorded}  # A device may have been recorded under a link's name.
    names = [*recorded, *(name for name in attached if name not in linked)]
    return [_describe_device(name, attached.get(os.path.realpath(name)), recorded.get(name)) for name in names]


def _describe_device(name: str, system_port: ports.AttachedPort | None, stream: Stream | None) -> Device:
    """Joins what the system and the ledger know of one port."""
    udp = name.startswith("udp:")
    device = Device(
        port=name, attached=udp or os.path.exists(name), accessible=udp or os.access(name, os.R_OK | os.W_OK)
    )
    if system_port:
        device.description, device.usb_id = system_port.description, system_port.usb_id
    if stream:
        device.status, device.project, device.events = stream.status, stream.project, stream.length
        device.last_seen = datetime.fromtimestamp(stream.updated / 1e6, UTC)
    return device
