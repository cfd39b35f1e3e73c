"""Where a device operation runs: the ledger that it writes, and the project whose agents hear of trouble."""

import os
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from hookledger.sources.home import Home, find_home
from hookledger.sources.project_config import Project, current_project


class DeviceContext(Struct, frozen=True):
    """The home that a device operation records in, and the project that it runs for, with its config."""

    home: Home
    root: Path
    project: Project
    scopes: tuple[str, ...] = ()  # The nested folders whose rules may set limits on readings.


def find_device_context(root: str, env: Mapping[str, str] = os.environ) -> DeviceContext:
    """Returns the context for the project at `root`. It reads the config files, so a server calls it on a thread."""
    home = find_home(env)
    return DeviceContext(home, Path(root), current_project(home, root, env))
