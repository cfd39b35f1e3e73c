"""The table of tools, and calling one by its name with arguments that nobody has checked."""

import inspect
import sys
import traceback
from collections.abc import Callable, Collection, Mapping
from typing import Any, Literal

import msgspec
import trio
from msgspec import Struct

from hookledger.boards.device_context import find_device_context
from hookledger.boards.progress import OnProgress, Progress
from hookledger.events.errors import BadInput, Failure
from hookledger.tools import devices, read_only, reports, rules, search, verify
from hookledger.tools.caller import Caller, ToolArguments, ToolRefusal
from hookledger.tools.result_limits import fit_result


class Tool(Struct, frozen=True):
    """One row of the table of tools.

    The handler's name and docstring are the tool's. A handler that is not async runs on a thread.
    """

    handler: Callable[[Caller, Any], Any]
    arguments: type[ToolArguments]
    effect: Literal["reads", "records", "overwrites"] = "reads"
    required: tuple[str, ...] = ()  # The handler asks for these itself, so that their absence has its own reason.


TOOLS = {
    tool.handler.__name__: tool
    for tool in (
        Tool(devices.onboard, devices.OnboardArguments),
        Tool(read_only.claim_check, read_only.ClaimCheckArguments, required=("text",)),
        Tool(verify.verify, verify.VerifyArguments),
        Tool(devices.node_monitor, devices.MonitorArguments, "records", ("port",)),
        Tool(devices.calibrate, devices.CalibrateArguments, "records", ("port",)),
        Tool(devices.node_flash, devices.FlashArguments, "overwrites", ("port",)),
        Tool(read_only.sessions, read_only.SessionsArguments),
        Tool(read_only.timeline, read_only.TimelineArguments),
        Tool(reports.report, reports.ReportArguments),
        Tool(reports.show, reports.ShowArguments, required=("position",)),
        Tool(read_only.why, read_only.WhyArguments),
        Tool(read_only.explain, read_only.ExplainArguments),
        Tool(rules.rules_list, rules.NamesArguments),
        Tool(rules.rules_check, rules.FolderArguments),
        Tool(rules.rules_test, rules.NamesArguments),
        Tool(rules.rules_replay, rules.NamesArguments),
        Tool(search.search, search.SearchArguments),
    )
}
_ALIASES = {f"{prefix}{name}": name for name in TOOLS for prefix in ("", "ruview_", "ruview.")}
# What callers of the aliases may ask for and is not here: the tool, the argument and the cure.
_UNSUPPORTED = (
    ("verify", "repo", "verify checks the ledger and runs no repository's script. Leave it out."),
    ("calibrate", "args", "No other program is run. Give `port`, `seconds` and `baud` as arguments."),
)


def schema(tool: Tool) -> dict[str, Any]:
    """Returns the JSON Schema of a tool's arguments.

    It is flat, with no references or unions, which some models' APIs refuse.
    """
    (whole,) = msgspec.json.schema(tool.arguments)["$defs"].values()
    properties = {}
    for name, field in whole["properties"].items():
        field |= next((one for one in field.pop("anyOf", ()) if one.get("type") != "null"), {})
        if "enum" in field:
            field["type"] = "string"
        properties[name] = {key: value for key, value in field.items() if value not in (None, "", (), [])}
    return {"type": "object", "properties": properties, "required": [*tool.required], "additionalProperties": False}


def _resolve_call(called: str, given: Mapping[str, Any], offered: Collection[str]) -> tuple[Tool, ToolArguments]:
    """Finds the tool by its name or an alias, and converts its arguments. Raises BadInput if either is wrong."""
    if (name := _ALIASES.get(called, "")) not in offered:
        raise ToolRefusal("unknown_tool", f"There is no tool {called!r}. There are {', '.join(offered)}.")
    tool, kept = TOOLS[name], dict(given)
    for owner, argument, cure in _UNSUPPORTED:
        if owner == name and kept.pop(argument, None):  # An empty one is harmless, but the tool has no such field.
            raise ToolRefusal("unsupported", f"`{argument}` is not supported. {cure}")
    try:
        return tool, msgspec.convert(kept, tool.arguments)
    except msgspec.ValidationError as error:
        raise BadInput(f"{error}. {name} takes {', '.join(tool.arguments.__struct_fields__)}.") from None


async def call(
    name: str,
    given: Mapping[str, Any],
    root: str,
    env: Mapping[str, str],
    on_progress: OnProgress,
    offered: Collection[str] = TOOLS,
) -> dict[str, Any]:
    """Runs a tool by name, and returns its result, redacted and cut to size.

    An error is a result too: `ok` is false, with a `reason`. The config is read anew each time.
    """
    context = await trio.to_thread.run_sync(find_device_context, root, env)
    redact = context.project.redactor.text

    async def report_redacted(progress: Progress) -> None:
        await on_progress(msgspec.structs.replace(progress, message=redact(progress.message)))

    try:
        tool, arguments = _resolve_call(name, given, offered)
        caller = Caller(context, env, report_redacted)
        if inspect.iscoroutinefunction(tool.handler):
            result = await tool.handler(caller, arguments)
        else:
            result = await trio.to_thread.run_sync(tool.handler, caller, arguments, abandon_on_cancel=True)
    except BadInput as error:
        reason = error.reason if isinstance(error, ToolRefusal) else "invalid_arguments"
        result = {"ok": False, "reason": reason, "hint": str(error)}
    except (Failure, OSError) as error:
        result = {"ok": False, "reason": "failed", "hint": str(error)}
    except Exception as error:  # noqa: BLE001 - The outermost boundary: the caller is told, and the server goes on.
        print(redact(traceback.format_exc()), file=sys.stderr)
        result = {"ok": False, "reason": "internal_error", "hint": f"{error!r}. The server's stderr has the details."}
    return await trio.to_thread.run_sync(lambda: fit_result({"ok": True} | msgspec.to_builtins(result), redact))
