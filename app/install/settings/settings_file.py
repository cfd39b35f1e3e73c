"""Reads a host's JSON settings file, checks its shape, and finds the hooks and MCP servers in it."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from msgspec import Struct

from hookledger.events.errors import BadInput
from hookledger.events.json_text import JsonNode, MalformedJson, line_and_column, parse
from hookledger.install.settings.safe_write import (
    read_file,
)

HOOKS = "hooks"
SERVERS = "mcpServers"
_SWITCHES = ("enabled", "notifications")  # Gemini accepts these booleans among its events.

IsOurs = Callable[[dict[str, Any]], bool]
"""Is this hook object, or server object, ours? It is asked about every object, whatever its fields hold."""


class WantedEntries(Struct, frozen=True):
    """What an install wants one settings file to hold."""

    entries: dict[str, dict[str, Any]]  # Our one hook object for each event.
    grouped: bool = True  # hooks[EVENT] = [{"hooks": [OBJECT]}], rather than [OBJECT].
    top_level: dict[str, Any] = {}  # Added if the file lacks them.
    servers: dict[str, dict[str, Any]] = {}  # Members of "mcpServers".

    def as_settings(self) -> dict[str, Any]:
        """Returns the JSON of a settings file that holds these entries and nothing else."""
        settings = dict(self.top_level)
        if self.entries:
            settings[HOOKS] = {
                event: [{HOOKS: [hook]} if self.grouped else hook] for event, hook in self.entries.items()
            }
        if self.servers:
            settings[SERVERS] = self.servers
        return settings


class LocatedEntry(Struct, frozen=True):
    """A hook object or a server object, with its place in the text. `name` is its event, or `mcpServers.NAME`."""

    name: str
    node: JsonNode
    group: JsonNode | None = None


def read_settings(path: Path, *, comments: bool = False) -> dict[str, Any] | None:
    """Reads a settings file as a dict: empty if it is blank, None if there is none. A malformed one is BadInput."""
    content = read_file(path)
    if content is None:
        return None
    with decoded_text(path, content) as text:
        root = parse_settings(text, comments)
    return dict(root.value) if root else {}


def hook_objects(settings: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any], dict[str, Any] | None]]:
    """Each hook object of settings from `read_settings`, with its event and its group, if it has one."""
    for event, items in (settings.get(HOOKS) or {}).items():
        if not isinstance(items, list):
            continue
        for item in items:
            if _is_group(item):
                yield from ((event, hook, item) for hook in item[HOOKS] if isinstance(hook, dict))
            elif isinstance(item, dict):
                yield event, item, None


@contextmanager
def decoded_text(path: Path, content: bytes | None) -> Iterator[str]:
    """Gives a file's text. MalformedJson raised in the block becomes BadInput with the path, line and column."""

    def refusal(text: str, error: MalformedJson) -> BadInput:
        line, column = line_and_column(text, error.offset)
        return BadInput(f"{path}:{line}:{column}: {error.cause}. Nothing was changed. {error.cure} and try again.")

    try:
        text = (content or b"").decode()  # Not utf-8-sig: a BOM has to be written back.
    except UnicodeDecodeError as error:
        valid = error.object[: error.start].decode()
        raise refusal(valid, MalformedJson(len(valid), "not UTF-8", "Save it as UTF-8")) from None
    try:
        yield text
    except MalformedJson as error:
        raise refusal(text, error) from None


def parse_settings(text: str, comments: bool) -> JsonNode | None:
    """Parses settings and checks the shape of their hooks. Returns None for blank text."""
    root = parse(text, comments=comments)
    if root is None:
        return None
    if not isinstance(root.value, dict):
        raise MalformedJson(root.start, "the settings are not an object", "Make them one, in { },")
    _require_type(root.member(HOOKS), dict)
    for event in _children(root.member(HOOKS)):
        if not (event.key in _SWITCHES and isinstance(event.value, bool)):
            _require_type(event, list)
    return root


def _require_type(node: JsonNode | None, kind: type) -> None:
    """Raises MalformedJson unless the node is missing, null or of that kind (dict or list)."""
    if node and node.value is not None and not isinstance(node.value, kind):
        name, brackets = ("an object", "{ }") if kind is dict else ("an array", "[ ]")
        raise MalformedJson(node.start, f"{json.dumps(node.key)} is not {name}", f"Make it one, in {brackets},")


def check_server_names(root: JsonNode, wanted: WantedEntries, owns: IsOurs) -> None:
    """Raises MalformedJson if our MCP server cannot be added, as when another one has its name."""
    if wanted.servers:
        _require_type(root.member(SERVERS), dict)
    for server in _children(root.member(SERVERS)):
        if server.key in wanted.servers and not (isinstance(server.value, dict) and owns(server.value)):
            raise MalformedJson(
                server.key_start, f"another server is named {json.dumps(server.key)}", "Rename or remove it"
            )


def _children(node: JsonNode | None) -> tuple[JsonNode, ...]:
    return node.children if node else ()


def _is_group(item: Any) -> bool:
    """Whether an event's item is a group, which is an object with its own list of hooks."""
    return isinstance(item, dict) and isinstance(item.get(HOOKS), list)


def all_entries(root: JsonNode | None) -> list[LocatedEntry]:
    """Lists every hook object and server object in the settings, whoever owns it."""
    if root is None:
        return []
    found = []
    for event in _children(root.member(HOOKS)):
        for item in event.children:
            if _is_group(item.value):
                found += [LocatedEntry(str(event.key), hook, item) for hook in _children(item.member(HOOKS))]
            else:
                found.append(LocatedEntry(str(event.key), item))
    found += [
        LocatedEntry(f"{SERVERS}.{server.key}", server) for server in _children(root.member(SERVERS)) if server.key
    ]
    return [entry for entry in found if isinstance(entry.node.value, dict)]


def our_entries(root: JsonNode | None, owns: IsOurs) -> list[LocatedEntry]:
    """Lists the hook objects and server objects that `owns` recognises."""
    return [entry for entry in all_entries(root) if owns(entry.node.value)]
