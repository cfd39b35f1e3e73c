"""How a command line ended, as far as its host told."""

from collections.abc import Iterable
from typing import Literal

from hookledger.events.base import Event
from hookledger.events.calls import Call, ToolCompleted, ToolFailed
from hookledger.events.facts import CommandExited

LineStatus = Literal["succeeded", "failed", "background", "unknown"]


def line_status(call: Call, observed: Iterable[Event] = ()) -> LineStatus:
    """Tells how a tool call ended. `observed` are the facts that were recorded with it.

    A command has succeeded only if its status is known to be 0: some hosts report every command as completed.
    Release 0.1 stored no status, so a replay first has the host's adapter read it from the stored result.
    """
    if isinstance(call, ToolFailed):
        return "failed"
    if not isinstance(call, ToolCompleted):
        return "unknown"
    if call.kind != "shell":
        return "succeeded"
    if call.background:
        return "background"
    code = next((fact.code for fact in observed if isinstance(fact, CommandExited)), call.exit_code)
    if code is None:
        return "unknown"
    return "failed" if code else "succeeded"
