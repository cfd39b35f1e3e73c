"""Lists what programs are written against, a line each: `python -m tests.surface.snapshot`.

This folder also runs under release 0.1, so that both releases are described in the same way.
"""

import inspect
from importlib import import_module

import msgspec
from cyclopts import Parameter

from hookledger.cli.commands import build
from hookledger.events.codec import EVENT_TYPES
from hookledger.handlers.hosts import HOSTS
from hookledger.install.entries import MCP_SERVER
from hookledger.projections import Context, Session
from hookledger.service.launcher import entry_command
from hookledger.sources.config import Config
from hookledger.tools.registry import TOOLS, schema
from tests.surface.json_fields import json_lines
from tests.surface.rule_keys import rule_key_lines

MODULES = ["hookledger", *(f"hookledger.{name}" for name in ("aio", "events", "projections", "testing"))]
# The rest of these two is the deciders' bookkeeping.
DOCUMENTED = {
    Session: ["status", "project", "calls", "tsx_edits", "contexts"],
    Context: ["status", "agent_type", "resets", "seen_skills"],
}


def commands(app=None, path="hookledger"):
    app = app or build()
    yield path, app
    for name in app:
        if not name.startswith("-"):
            yield from commands(app[name], f"{path} {name}")


def command_lines():
    for path, app in commands():
        yield f"command {path}"
        for argument in (
            app.assemble_argument_collection(default_parameter=Parameter(negative=())) if app.default_command else ()
        ):
            flags = [name for name in argument.names if name.startswith("-")]
            yield from (f"command {path} {name}" for name in flags or [f"<{argument.index}>"])


def member_lines(name, value):
    yield f"python {name}"
    if inspect.isfunction(value):
        for order, parameter in enumerate(inspect.signature(value).parameters.values()):
            place = "" if parameter.kind is parameter.KEYWORD_ONLY else f" at {order}"
            yield from [] if parameter.name == "self" else [f"python {name}({parameter.name}{place})"]
    elif inspect.isclass(value):
        for member, inner in vars(value).items():
            if not member.startswith("_") and member in DOCUMENTED.get(value, [member]):
                yield from member_lines(f"{name}.{member}", inner)


def field_lines(name, info, within=()):
    """The stored fields, with their defaults: those are not stored, so they are part of the format."""
    if isinstance(info, msgspec.inspect.StructType) and info.cls not in within:
        for field in info.fields:
            default = "" if field.default is msgspec.NODEFAULT else f" = {msgspec.json.encode(field.default).decode()}"
            yield f"stored {name if not within else info.cls.__name__}.{field.name}{default}"
            yield from field_lines(name, field.type, (*within, info.cls))
    for attribute in ("types", "item_type", "value_type"):
        inner = getattr(info, attribute, ())
        for one in inner if isinstance(inner, tuple) else [inner]:
            yield from field_lines(name, one, within)


def tool_lines():
    for name, tool in TOOLS.items():
        yield f"mcp {name}"
        described = schema(tool)
        for argument, field in described["properties"].items():
            yield f"mcp {name}({argument}: {field['type']})"
            yield from (f"mcp {name}({argument} = {value})" for value in field.get("enum", ()))
            if argument not in described["required"]:
                yield f"mcp {name}({argument}) is optional"


def surface():
    yield from command_lines()
    yield from tool_lines()
    yield from json_lines()
    yield from rule_key_lines()
    for module in map(import_module, MODULES):
        for name in module.__all__:
            if module.__name__ == "hookledger.events":
                yield f"python {module.__name__}.{name}"
            else:
                yield from member_lines(f"{module.__name__}.{name}", getattr(module, name))
    for tag, kind in EVENT_TYPES.items():
        yield from field_lines(tag, msgspec.inspect.type_info(kind))
    yield from (f"setting {name}" for name in Config.__struct_fields__)
    yield from (f"entry {entry_command(host)}" for host in HOSTS)
    yield f"entry {msgspec.json.encode(MCP_SERVER).decode()}"


if __name__ == "__main__":
    print(*sorted(set(surface())), sep="\n")
