"""The table of tools, and calling one by its name with arguments that nobody has checked."""

import inspect
import sys
import traceback
from collections.abc import Callable, Mapping
from typing import Any, Literal

import msgspec
import trio
from msgspec import Struct

from hookledger.boards.device_context import find_device_context
from hookledger.boards.progress import OnProgress, Progress
from hookledger.events.errors import BadInput, Failure
from hookledger.tools import devices, proof, reading
from hookledger.tools.bounds import bounded
from hookledger.tools.calling import Arguments, Caller, Refusal


class Tool(Struct, frozen=True):
    """The handler's name and docstring are the tool's. One that is not async runs on a thread."""

    handler: Callable[[Caller, Any], Any]
    arguments: type[Arguments]
    effect: Literal["reads", "records", "overwrites"] = "reads"
    required: tuple[str, ...] = ()  # The handler asks for these itself, so that their absence has its own reason.


TOOLS = {
    tool.handler.__name__: tool
    for tool in (
        Tool(devices.onboard, devices.Onboard),
        Tool(reading.claim_check, reading.ClaimCheck, required=("text",)),
        Tool(proof.verify, proof.Verify),
        Tool(devices.node_monitor, devices.Monitor, "records", ("port",)),
        Tool(devices.calibrate, devices.Calibrate, "records", ("port",)),
        Tool(devices.node_flash, devices.Flash, "overwrites", ("port",)),
        Tool(reading.sessions, reading.Sessions),
        Tool(reading.timeline, reading.Timeline),
        Tool(reading.why, reading.Why),
        Tool(reading.explain, reading.Explain),
    )
}
_ALIASES = {f"{prefix}{name}": name for name in TOOLS for prefix in ("", "ruview_", "ruview.")}
_NO_TRAINING = "The only step is `baseline`. After it, node_monitor reports how far the room is from it."
# What callers of the aliases may ask for and is not here: the tool, the argument, its value (None for any), the cure.
_UNSUPPORTED = (
    ("verify", "repo", None, "verify checks the ledger and runs no repository's script. Leave it out."),
    ("calibrate", "step", "enroll", _NO_TRAINING),
    ("calibrate", "step", "train-room", _NO_TRAINING),
    ("calibrate", "step", "room-watch", _NO_TRAINING),
    ("calibrate", "args", None, "No other program is run. Give `port`, `seconds` and `baud` as arguments."),
)


def schema(tool: Tool) -> dict[str, Any]:
    """Flat, with no references or unions, which some models' APIs refuse."""
    (whole,) = msgspec.json.schema(tool.arguments)["$defs"].values()
    properties = {}
    for name, field in whole["properties"].items():
        field |= next((one for one in field.pop("anyOf", ()) if one.get("type") != "null"), {})
        field |= {"type": "string"} if "enum" in field else {}
        properties[name] = {key: value for key, value in field.items() if value not in (None, "", (), [])}
    return {"type": "object", "properties": properties, "required": [*tool.required], "additionalProperties": False}


def _checked(called: str, given: Mapping[str, Any]) -> tuple[Tool, Arguments]:
    if not (name := _ALIASES.get(called)):
        raise Refusal("unknown_tool", f"There is no tool {called!r}. There are {', '.join(TOOLS)}.")
    tool, kept = TOOLS[name], dict(given)
    for owner, argument, value, cure in _UNSUPPORTED:
        if owner == name and (kept.get(argument) == value if value else kept.pop(argument, None)):
            raise Refusal("unsupported", f"`{value or argument}` is not supported. {cure}")
    try:
        return tool, msgspec.convert(kept, tool.arguments)
    except msgspec.ValidationError as error:
        raise BadInput(f"{error}. {name} takes {', '.join(tool.arguments.__struct_fields__)}.") from None


async def call(
    name: str, given: Mapping[str, Any], root: str, env: Mapping[str, str], on_progress: OnProgress
) -> dict[str, Any]:
    """A redacted and bounded result with `ok` and, if that is false, a `reason`. The config is read anew each time."""
    context = await trio.to_thread.run_sync(find_device_context, root, env)
    redact = context.project.redactor.text

    async def tell(progress: Progress) -> None:
        await on_progress(msgspec.structs.replace(progress, message=redact(progress.message)))

    try:
        tool, arguments = _checked(name, given)
        caller = Caller(context, env, tell)
        if inspect.iscoroutinefunction(tool.handler):
            result = await tool.handler(caller, arguments)
        else:
            result = await trio.to_thread.run_sync(tool.handler, caller, arguments, abandon_on_cancel=True)
    except BadInput as error:
        reason = error.reason if isinstance(error, Refusal) else "invalid_arguments"
        result = {"ok": False, "reason": reason, "hint": str(error)}
    except (Failure, OSError) as error:
        result = {"ok": False, "reason": "failed", "hint": str(error)}
    except Exception as error:  # noqa: BLE001 - The outermost boundary: the caller is told, and the server goes on.
        print(redact(traceback.format_exc()), file=sys.stderr)
        result = {"ok": False, "reason": "internal_error", "hint": f"{error!r}. The server's stderr has the details."}
    return await trio.to_thread.run_sync(lambda: bounded({"ok": True} | msgspec.to_builtins(result), redact))
