"""Adding our entries to a host's JSON settings file and taking them out again, with every other byte kept."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from hookledger.events import limits
from hookledger.events.errors import BadInput
from hookledger.events.json_text import JsonNode, parse
from hookledger.install.settings import splice
from hookledger.install.settings.entry_splices import addition_splices, duplicate_entries, removal_splices
from hookledger.install.settings.file_edit import FileEdit
from hookledger.install.settings.receipts import Receipt, UndoStep, digest, load_receipt, store_receipt
from hookledger.install.settings.safe_write import (
    ChangedMeanwhile,
    locked,
    read_file,
    replace_file,
    resolved,
    write_failure,
)
from hookledger.install.settings.settings_file import (
    HOOKS,
    IsOurs,
    LocatedEntry,
    WantedEntries,
    all_entries,
    check_server_names,
    decoded_text,
    our_entries,
    parse_settings,
)
from hookledger.install.settings.splice import Splice

_Plan = tuple[FileEdit, Receipt | None]  # The receipt is the one to keep once the edit is made.


def add_entries(
    path: Path, wanted: WantedEntries, owns: IsOurs, *, receipts: Path, comments: bool = False, dry_run: bool = False
) -> FileEdit:
    """Installs our entries in a settings file, and returns the edit.

    It leaves exactly one current entry of ours on each wanted event. Other events are not touched.
    """
    if not all(map(owns, [*wanted.entries.values(), *wanted.servers.values()])):
        raise ValueError("`owns` must recognise every wanted object, or each run would add it again")
    return _apply_plan(lambda: _plan_addition(path, wanted, owns, receipts, comments), receipts, dry_run)


def remove_entries(
    path: Path, owns: IsOurs, *, receipts: Path, comments: bool = False, dry_run: bool = False
) -> FileEdit:
    """Takes our entries out of a settings file, and returns the edit.

    The file gets back its bytes from before the first install or, after other edits, loses only what is ours.
    """
    return _apply_plan(lambda: _plan_removal(path, owns, receipts, comments), receipts, dry_run)


def add_user_hooks(path: Path, events: dict[str, list[Any]], *, comments: bool = False) -> list[str]:
    """Appends the user's own groups to their events, unless they are there. Gives the events that grew."""
    before = read_file(path)
    with decoded_text(path, before) as text:
        if (root := parse_settings(text, comments)) is None:
            text, _ = splice.apply(text, [splice.start_document(text)])
            root = parse(text, comments=comments)
    assert root is not None
    present = root.value.get(HOOKS) or {}
    new = {}
    for event, items in events.items():
        if missing := [item for item in items if item not in (present.get(event) or ())]:
            new[event] = missing
    if new:
        text, _ = splice.apply(text, splice.merge(text, root, {HOOKS: new}, splice.style_of(text, root)))
        replace_file(path, before, text.encode())
    return list(new)


def _apply_plan(plan: Callable[[], _Plan], receipts: Path, dry_run: bool) -> FileEdit:
    """Plans an edit and writes it under a lock, planning again if the file changes meanwhile."""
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
        raise write_failure(receipts, error) from error


def _write(edit: FileEdit, receipt: Receipt | None, receipts: Path) -> FileEdit:
    """Writes an edit and stores its receipt.

    Without a receipt, it deletes the old one and the folders that install made.
    """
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


def _plan_addition(path: Path, wanted: WantedEntries, owns: IsOurs, receipts: Path, comments: bool) -> _Plan:
    """Works out the file's bytes with our entries in it, and the receipt that can undo that. Writes nothing."""
    before = read_file(path)
    with decoded_text(path, before) as text:
        root = parse_settings(text, comments)
        if root:
            check_server_names(root, wanted, owns)
    ours = our_entries(root, owns)
    if before is None:
        earlier = Receipt(created=True, folders=sum(not folder.exists() for folder in resolved(path).parents))
    else:
        # With nothing of ours in the file, a receipt for other bytes describes one that has been replaced since.
        stored = load_receipt(receipts, path)
        is_as_left = bool(stored.steps) and stored.steps[-1].digest == digest(text)
        earlier = stored if ours or is_as_left else Receipt()
    steps = earlier.steps_to(text)

    def apply_step(splices: list[Splice]) -> JsonNode:
        """Applies splices to the text, notes how to undo them, and returns the new root."""
        nonlocal text
        text, undo = splice.apply(text, splices)
        steps.append(UndoStep(digest(text), undo))
        edited = parse(text, comments=comments)  # Also proves that what will be written is still JSON.
        assert edited is not None
        return edited

    if not root and not (wanted.entries or wanted.servers):
        return FileEdit(path, before, before), earlier
    root = root or apply_step([splice.start_document(text)])
    style = splice.style_of(text, root)
    if duplicates := duplicate_entries(ours, wanted):
        root = apply_step(removal_splices(text, root, duplicates))
    required = {key: value for key, value in wanted.top_level.items() if key not in root.value}
    splices, added = addition_splices(text, root, wanted, owns, required, style)
    if splices:
        apply_step(splices)
    after = text.encode()
    if len(after) > limits.SETTINGS_BYTES:
        raise BadInput(
            f"{path}: would grow past {limits.SETTINGS_BYTES // limits.MB} MB. Nothing was changed. "
            "Shorten it and try again."
        )
    receipt = Receipt(steps, earlier.created, earlier.folders, earlier.top_level | required)
    return FileEdit(path, before, after, added, _entry_names(duplicates)), receipt


def _plan_removal(path: Path, owns: IsOurs, receipts: Path, comments: bool) -> _Plan:
    """Works out the file's bytes without our entries. A file that install made goes if nothing else is in it."""
    before = read_file(path)
    with decoded_text(path, before) as text:
        root = parse_settings(text, comments)
    ours = our_entries(root, owns)
    if not ours:
        return FileEdit(path, before, before), None
    receipt = load_receipt(receipts, path)

    def foreign_entries(root: JsonNode | None) -> list[tuple[str, Any]]:
        return [(entry.name, entry.node.value) for entry in all_entries(root) if not owns(entry.node.value)]

    undone = receipt.undo(text)
    original = parse(undone, comments=comments)
    if foreign_entries(original) == foreign_entries(root):  # Otherwise the installs added more than this caller owns.
        text, root = undone, original
    # Entries can be older than the receipt: pasted, or committed by somebody else.
    if root and (left := our_entries(root, owns)):
        text, _ = splice.apply(text, removal_splices(text, root, left))
        root = parse(text, comments=comments)
    gone = receipt.created and _holds_only(text, root, receipt.top_level)
    return FileEdit(path, before, None if gone else text.encode(), removed=_entry_names(ours)), None


def _holds_only(text: str, root: JsonNode | None, required: dict[str, Any]) -> bool:
    """Whether the file has no comment, and no member but the `required` ones that install added."""
    if root is None:
        return not text.strip()
    has_comments = root.commented or "/" in text[: root.start] + text[root.end :]
    return not has_comments and all(member in required.items() for member in root.value.items())


def _entry_names(entries: list[LocatedEntry]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(entry.name for entry in entries))
