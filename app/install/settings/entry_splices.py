"""Works out the splices that add, update or delete our entries in the text of a settings file."""

from typing import Any

from hookledger.events.json_text import JsonNode
from hookledger.install.settings import splice
from hookledger.install.settings.settings_file import (
    SERVERS,
    IsOurs,
    LocatedEntry,
    WantedEntries,
    our_entries,
)
from hookledger.install.settings.splice import Splice


def duplicate_entries(ours: list[LocatedEntry], wanted: WantedEntries) -> list[LocatedEntry]:
    """Picks the entries to delete so that each wanted event keeps one.

    The one that stays has the host's shape and, if possible, no matcher.
    """
    duplicates = []
    for event in wanted.entries:
        here = [entry for entry in ours if entry.name == event]
        usable = [entry for entry in here if (entry.group is not None) == wanted.grouped]
        kept = min(usable, key=lambda entry: bool(entry.group and entry.group.value.get("matcher")), default=None)
        duplicates += [entry for entry in here if entry is not kept]
    return duplicates


def addition_splices(
    text: str, root: JsonNode, wanted: WantedEntries, owns: IsOurs, required: dict[str, Any], style: splice.JsonStyle
) -> tuple[list[Splice], tuple[str, ...]]:
    """Returns the splices that update our outdated entries and add the missing ones, and the names of both."""
    present = {entry.name: entry.node for entry in our_entries(root, owns)}
    by_name = wanted.entries | {f"{SERVERS}.{name}": server for name, server in wanted.servers.items()}
    splices, added = [], []
    for name, value in by_name.items():
        if name not in present:
            added.append(name)
        elif present[name].value != value:
            added.append(name)
            splices.append(splice.replace(text, present[name], value, style))
    missing = WantedEntries(
        entries={event: hook for event, hook in wanted.entries.items() if event not in present},
        grouped=wanted.grouped,
        top_level=required,
        servers={name: server for name, server in wanted.servers.items() if f"{SERVERS}.{name}" not in present},
    )
    return splices + splice.merge(text, root, missing.as_settings(), style), tuple(added)


def removal_splices(text: str, root: JsonNode, entries: list[LocatedEntry]) -> list[Splice]:
    """Removes entries and the containers that this leaves empty, except any that holds a comment."""
    unwanted = {entry.node for entry in entries}
    groups = {entry.group for entry in entries}

    def splices_within(node: JsonNode) -> list[Splice]:
        """Returns the deletions inside a node or, if they would empty it, marks it for its parent to delete."""
        inner = {child: splices_within(child) for child in node.children if child.children and child not in unwanted}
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

    return splices_within(root)
