"""What became of a tool call, from its request and its result."""

import re
from collections.abc import Hashable, Iterable
from typing import Literal

from hookledger.events.base import Event
from hookledger.events.calls import ToolCall, ToolFailed
from hookledger.events.decisions import ReplyLost, ToolGuarded
from hookledger.events.facts import CommandExited

CallResult = Literal["ran", "failed", "denied", "not_run"]

# Errors with which a host reports a call that it never started.
_NEVER_STARTED = re.compile(
    r"<tool_use_error>(?:Sibling tool call errored|Cancelled: parallel tool call|InputValidationError)"
    r"|The user doesn't want to (?:proceed|take this action)|Permission to use .{1,2000} has been denied"
)


def use_key(call: ToolCall) -> Hashable:
    """Returns what a request and its result share. Release 0.1 stored no id for hosts that give none."""
    return call.agent_id, call.use_id or (call.tool, call.command, call.files)


def call_result(finished: ToolCall | None, consequences: Iterable[Event] = ()) -> CallResult:
    """Says how a tool call ended.

    `finished` is its completed or failed call, if there is one. `consequences` are both sides' facts and decisions.
    """
    if finished is None or (isinstance(finished, ToolFailed) and _NEVER_STARTED.match(finished.output)):
        is_denied = False
        for one in consequences:
            if isinstance(one, ReplyLost):
                is_denied = one.told == "deny"
            elif isinstance(one, ToolGuarded) and one.verdict == "deny":
                is_denied = True
        return "denied" if is_denied else "not_run"
    code = next((one.code for one in consequences if isinstance(one, CommandExited)), finished.exit_code)
    return "failed" if code or isinstance(finished, ToolFailed) else "ran"


def has_run(finished: ToolCall) -> bool:
    """Whether a completed or failed call was really started."""
    return call_result(finished) != "not_run"
