"""What every tool is given, and how one refuses."""

from collections.abc import Mapping

import trio
from msgspec import Struct

from hookledger.boards.device_context import DeviceContext
from hookledger.boards.progress import OnProgress
from hookledger.events.errors import BadInput


class ToolArguments(Struct, forbid_unknown_fields=True):
    """The base of each tool's arguments.

    A misspelt argument is an error, since going on without it would do something else than was asked.
    """


class Caller(Struct, frozen=True):
    """Who calls a tool, and where.

    `stop` ends a recording early with a result. A recording that is `attended` needs no length: a person will stop it.
    """

    context: DeviceContext
    env: Mapping[str, str]
    on_progress: OnProgress | None = None
    stop: trio.Event | None = None
    attended: bool = False


class ToolRefusal(BadInput):
    """Bad input to a tool, with a `reason` that a program can act on."""

    def __init__(self, reason: str, hint: str) -> None:
        super().__init__(hint)
        self.reason = reason
