"""Adding our entries to a host's JSON settings file and taking them out again, with every other byte kept."""

import difflib
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from hookledger.events import limits
from hookledger.events.display import safe
from hookledger.events.errors import BadInput
from hookledger.install.settings import splice
from hookledger.install.settings.json_text import Malformed, Node, line_and_column, parse
from hookledger.install.settings.receipts import Receipt, Step, digest, load_receipt, store_receipt
from hookledger.install.settings.safe_write import (
    ChangedMeanwhile,
    locked,
    read_file,
    replace_file,
    resolved,
    unwritable,
)
from hookledger.install.settings.splice import Splice

HOOKS = "hooks"
SERVERS = "mcpServers"
_SWITCHES = ("enabled", "notifications")  # Gemini accepts these booleans among its events.

Owns = Callable[[dict[str, Any]], bool]
"""Is this hook object, or server object, ours? It is asked about every object, whatever its fields hold."""


class Wanted(Struct, frozen=True):
    entries: dict[str, dict[str, Any]]  # Our one hook object for each event.
    grouped: bool = True  # hooks[EVENT] = [{"hooks": [OBJECT]}], rather than [OBJECT].
    top_level: dict[str, Any] = {}  # Added if the file lacks them.
    servers: dict[str, dict[str, Any]] = {}  # Members of "mcpServers".


class Edit(Struct):
    """A change to one file. None stands for no file. Names are events, or `mcpServers.NAME`."""

    path: Path
    before: bytes | None
    after: bytes | None
    added: tuple[str, ...] = ()  # New or updated.
    removed: tuple[str, ...] = ()

    @property
    def changed(self) -> bool:
        return self.before != self.after

    def diff(self) -> str:
        """A unified diff that is safe to print to a terminal."""
        sides = (self.before, self.after)
        old, new = ([line.decode(errors="replace") for line in (side or b"").splitlines(True)] for side in sides)
        old_name, new_name = (os.devnull if side is None else str(self.path) for side in sides)
        lines = (
            line.rstrip("\r\n") + ("\n" if line.endswith(("\r", "\n")) else "\n\\ No newline at end of file\n")
            for line in difflib.unified_diff(old, new, old_name, new_name)
        )
        return safe("".join(lines))


class _Entry(Struct, frozen=True):
    """A hook object or a server object in the text."""

    name: str
    node: Node
    group: Node | None = None


_Plan = tuple[Edit, Receipt | None]  # The receipt is the one to keep once the edit is made.


def add_entries(
    path: Path, wanted: Wanted, owns: Owns, *, receipts: Path, comments: bool = False, dry_run: bool = False
) -> Edit:
    """Leaves exactly one current entry of ours on each wanted event. Other events are not touched."""
    if not all(map(owns, [*wanted.entries.values(), *wanted.servers.values()])):
        raise ValueError("`owns` must recognise every wanted object, or each run would add it again")
    return _carry_out(lambda: _plan_addition(path, wanted, owns, receipts, comments), receipts, dry_run)


def remove_entries(path: Path, owns: Owns, *, receipts: Path, comments: bool = False, dry_run: bool = False) -> Edit:
    """Gives back the bytes from before the first install or, after other edits, removes only what is ours."""
    return _carry_out(lambda: _plan_removal(path, owns, receipts, comments), receipts, dry_run)


def add_items(path: Path, events: dict[str, list[Any]], *, comments: bool = False) -> list[str]:
    """Appends the user's own groups to their events, unless they are there. Gives the events that grew."""
    before = read_file(path)
    with _text_of(path, before) as text:
        if (root := _parse_settings(text, comments)) is None:
            text, _ = splice.apply(text, [splice.start_document(text)])
            root = parse(text, comments=comments)
    assert root is not None
    present = root.value.get(HOOKS) or {}
    new = {event: [one for one in items if one not in (present.get(event) or ())] for event, items in events.items()}
    if new := {event: items for event, items in new.items() if items}:
        text, _ = splice.apply(text, splice.merge(text, root, {HOOKS: new}, splice.style_of(text, root)))
        replace_file(path, before, text.encode())
    return list(new)


def read_settings(path: Path, *, comments: bool = False) -> dict[str, Any] | None:
    """The parsed file: empty if it is blank, None if there is none."""
    content = read_file(path)
    if content is None:
        return None
    with _text_of(path, content) as text:
        root = _parse_settings(text, comments)
    return dict(root.value) if root else {}


def hook_objects(settings: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any], dict[str, Any] | None]]:
    """Each hook object of settings from `read_settings`, with its event and its group, if it has one."""
    for event, items in (settings.get(HOOKS) or {}).items():
        for item in items if isinstance(items, list) else ():
            if _is_group(item):
                yield from ((event, hook, item) for hook in item[HOOKS] if isinstance(hook, dict))
            elif isinstance(item, dict):
                yield event, item, None


def _carry_out(plan: Callable[[], _Plan], receipts: Path, dry_run: bool) -> Edit:
    edit, _ = plan()
    if dry_run or not edit.changed:
        return edit
    try:
        receipts.mkdir(mode=0o700, parents=True, exist_ok=True)
        # One lock covers the file and its receipt, so that two installers cannot lose each other's steps.
        with locked(receipts / "lock", os.O_RDWR | os.O_CREAT):
            for _attempt in range(limits.SETTINGS_ATTEMPTS - 1):
                with suppress(ChangedMeanwhile):
                    return _write(*plan(), receipts)
            return _write(*plan(), receipts)
    except OSError as error:
        raise unwritable(receipts, error) from error


def _write(edit: Edit, receipt: Receipt | None, receipts: Path) -> Edit:
    # A receipt is stored first and dropped last, so that no crash leaves an install without one.
    if receipt is not None:
        store_receipt(receipts, edit.path, receipt)
    replace_file(edit.path, edit.before, edit.after)
    if receipt is None:
        if edit.after is None:
            with suppress(OSError):  # A folder that holds something else by now stays, as do those above it.
                for folder in resolved(edit.path).parents[: load_receipt(receipts, edit.path).folders]:
                    folder.rmdir()
        store_receipt(receipts, edit.path, None)
    return edit


def _plan_addition(path: Path, wanted: Wanted, owns: Owns, receipts: Path, comments: bool) -> _Plan:
    before = read_file(path)
    with _text_of(path, before) as text:
        root = _parse_settings(text, comments)
        if root:
            _check_servers(root, wanted, owns)
    ours = _ours(root, owns)
    if before is None:
        earlier = Receipt(created=True, folders=sum(not folder.exists() for folder in resolved(path).parents))
    else:
        # With nothing of ours in the file, a receipt describes one that has been replaced since.
        earlier = load_receipt(receipts, path) if ours else Receipt()
    steps = earlier.steps_to(text)

    def step(splices: list[Splice]) -> Node:
        nonlocal text
        text, undo = splice.apply(text, splices)
        steps.append(Step(digest(text), undo))
        edited = parse(text, comments=comments)  # Also proves that what will be written is still JSON.
        assert edited is not None
        return edited

    if not root and not (wanted.entries or wanted.servers):
        return Edit(path, before, before), earlier
    root = root or step([splice.start_document(text)])
    style = splice.style_of(text, root)
    if doubles := _doubles(ours, wanted):
        root = step(_cuts(text, root, doubles))
    required = {key: value for key, value in wanted.top_level.items() if key not in root.value}
    splices, added = _additions(text, root, wanted, owns, required, style)
    if splices:
        step(splices)
    after = text.encode()
    if len(after) > limits.SETTINGS_BYTES:
        raise BadInput(
            f"{path}: would grow past {limits.SETTINGS_BYTES // limits.MB} MB. Nothing was changed. "
            "Shorten it and try again."
        )
    receipt = Receipt(steps, earlier.created, earlier.folders, earlier.top_level | required)
    return Edit(path, before, after, added, _names(doubles)), receipt


def _plan_removal(path: Path, owns: Owns, receipts: Path, comments: bool) -> _Plan:
    before = read_file(path)
    with _text_of(path, before) as text:
        root = _parse_settings(text, comments)
    ours = _ours(root, owns)
    if not ours:
        return Edit(path, before, before), None
    receipt = load_receipt(receipts, path)

    def others(root: Node | None) -> list[tuple[str, Any]]:
        return [(entry.name, entry.node.value) for entry in _entries(root) if not owns(entry.node.value)]

    undone = receipt.undo(text)
    original = parse(undone, comments=comments)
    if others(original) == others(root):  # Otherwise the installs added more than this caller owns.
        text, root = undone, original
    # Entries can be older than the receipt: pasted, or committed by somebody else.
    if root and (left := _ours(root, owns)):
        text, _ = splice.apply(text, _cuts(text, root, left))
        root = parse(text, comments=comments)
    gone = receipt.created and _holds_only(text, root, receipt.top_level)
    return Edit(path, before, None if gone else text.encode(), removed=_names(ours)), None


def _holds_only(text: str, root: Node | None, required: dict[str, Any]) -> bool:
    if root is None:
        return not text.strip()
    has_comments = root.commented or "/" in text[: root.start] + text[root.end :]
    return not has_comments and all(member in required.items() for member in root.value.items())


@contextmanager
def _text_of(path: Path, content: bytes | None) -> Iterator[str]:
    """The decoded file. Whatever the block finds malformed is refused with its line and column."""

    def refusal(text: str, error: Malformed) -> BadInput:
        line, column = line_and_column(text, error.offset)
        return BadInput(f"{path}:{line}:{column}: {error.cause}. Nothing was changed. {error.cure} and try again.")

    try:
        text = (content or b"").decode()  # Not utf-8-sig: a BOM has to be written back.
    except UnicodeDecodeError as error:
        valid = error.object[: error.start].decode()
        raise refusal(valid, Malformed(len(valid), "not UTF-8", "Save it as UTF-8")) from None
    try:
        yield text
    except Malformed as error:
        raise refusal(text, error) from None


def _parse_settings(text: str, comments: bool) -> Node | None:
    root = parse(text, comments=comments)
    if root is None:
        return None
    if not isinstance(root.value, dict):
        raise Malformed(root.start, "the settings are not an object", "Make them one, in { },")
    _require(root.member(HOOKS), dict)
    for event in _children(root.member(HOOKS)):
        if not (event.key in _SWITCHES and isinstance(event.value, bool)):
            _require(event, list)
    return root


def _require(node: Node | None, kind: type) -> None:
    if node and node.value is not None and not isinstance(node.value, kind):
        name, brackets = ("an object", "{ }") if kind is dict else ("an array", "[ ]")
        raise Malformed(node.start, f"{json.dumps(node.key)} is not {name}", f"Make it one, in {brackets},")


def _check_servers(root: Node, wanted: Wanted, owns: Owns) -> None:
    if wanted.servers:
        _require(root.member(SERVERS), dict)
    for server in _children(root.member(SERVERS)):
        if server.key in wanted.servers and not (isinstance(server.value, dict) and owns(server.value)):
            raise Malformed(server.lead, f"another server is named {json.dumps(server.key)}", "Rename or remove it")


def _children(node: Node | None) -> tuple[Node, ...]:
    return node.children if node else ()


def _is_group(item: Any) -> bool:
    return isinstance(item, dict) and isinstance(item.get(HOOKS), list)


def _entries(root: Node | None) -> list[_Entry]:
    if root is None:
        return []
    found = []
    for event in _children(root.member(HOOKS)):
        for item in event.children:
            if _is_group(item.value):
                found += [_Entry(str(event.key), hook, item) for hook in _children(item.member(HOOKS))]
            else:
                found.append(_Entry(str(event.key), item))
    found += [_Entry(f"{SERVERS}.{server.key}", server) for server in _children(root.member(SERVERS)) if server.key]
    return [entry for entry in found if isinstance(entry.node.value, dict)]


def _ours(root: Node | None, owns: Owns) -> list[_Entry]:
    return [entry for entry in _entries(root) if owns(entry.node.value)]


def _names(entries: list[_Entry]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(entry.name for entry in entries))


def _doubles(ours: list[_Entry], wanted: Wanted) -> list[_Entry]:
    """All but one entry of each wanted event. The one has the host's shape and, if possible, no matcher."""
    doubles = []
    for event in wanted.entries:
        here = [entry for entry in ours if entry.name == event]
        usable = [entry for entry in here if (entry.group is not None) == wanted.grouped]
        kept = min(usable, key=lambda entry: bool(entry.group and entry.group.value.get("matcher")), default=None)
        doubles += [entry for entry in here if entry is not kept]
    return doubles


def _additions(
    text: str, root: Node, wanted: Wanted, owns: Owns, required: dict[str, Any], style: splice.Style
) -> tuple[list[Splice], tuple[str, ...]]:
    present = {entry.name: entry.node for entry in _ours(root, owns)}
    splices: list[Splice] = []
    added: list[str] = []

    def is_missing(name: str, value: dict[str, Any]) -> bool:
        node = present.get(name)
        if node is None or node.value != value:
            added.append(name)
            if node:
                splices.append(splice.replace(text, node, value, style))
        return node is None

    events = {
        event: [{HOOKS: [hook]} if wanted.grouped else hook]
        for event, hook in wanted.entries.items()
        if is_missing(event, hook)
    }
    servers = {name: server for name, server in wanted.servers.items() if is_missing(f"{SERVERS}.{name}", server)}
    new = required | {key: more for key, more in ((HOOKS, events), (SERVERS, servers)) if more}
    return splices + splice.merge(text, root, new, style), tuple(added)


def _cuts(text: str, root: Node, entries: list[_Entry]) -> list[Splice]:
    """Removes entries and the containers that this leaves empty, except any that holds a comment."""
    unwanted = {entry.node for entry in entries}
    groups = {entry.group for entry in entries}

    def within(node: Node) -> list[Splice]:
        inner = {child: within(child) for child in node.children if child.children and child not in unwanted}
        gone = {child for child in node.children if child in unwanted}
        if not gone:
            return [cut for cuts in inner.values() for cut in cuts]
        # A group is empty once its hooks are gone, whatever matcher it has.
        emptied = node in groups or len(gone) == len(node.children)
        if emptied and node is not root and not node.commented:
            unwanted.add(node)
            return []
        if node in groups:
            return [Splice(hooks.start + 1, hooks.end - 1) for hooks in gone]
        return [cut for cuts in inner.values() for cut in cuts] + splice.remove(text, node, gone)

    return within(root)
