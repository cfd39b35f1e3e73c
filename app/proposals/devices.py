"""Whether a project works with devices, and so has a use for the device tools."""

import os
from contextlib import suppress

from hookledger.events.devices import DEVICE_HOST
from hookledger.events.errors import Failure
from hookledger.history.scope import in_project
from hookledger.history.stores import open_local
from hookledger.proposals.project_traits import ProjectTraits
from hookledger.sources.home import Home

_FIRMWARE_FILES = ("platformio.ini", "sdkconfig", "sdkconfig.defaults", "idf_component.yml", "flasher_args.json")


def has_devices(home: Home, root: str) -> bool:
    """Whether a device was recorded in the project, or it holds firmware for ESP-IDF, PlatformIO or Arduino."""
    with suppress(Failure), open_local(home) as ledger:
        belongs = in_project(ledger, root)
        if any(stream.host == DEVICE_HOST and belongs(stream) for stream in ledger.streams()):
            return True
    names = map(os.path.basename, ProjectTraits(root).files)
    return any(name in _FIRMWARE_FILES or name.endswith(".ino") for name in names)
