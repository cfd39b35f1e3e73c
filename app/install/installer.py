"""Wiring hosts to hookledger, and unwiring them. Every file is checked before the first is written."""

import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from hookledger.events.errors import BadInput
from hookledger.handlers.hosts.host import Host, Scope
from hookledger.install import register
from hookledger.install.entries import MCP_SERVER, NAME, located, owns, settings_path, wanted_hook
from hookledger.install.hosts import chosen_events
from hookledger.install.installed_files import enabled_starters, scripts
from hookledger.install.provided import provide, stamped, state_of
from hookledger.install.settings.safe_write import check_writable, read_file, replace_file, resolved, unwritable
from hookledger.install.settings.settings_file import HOOKS, SERVERS, Edit, Wanted, add_entries, remove_entries
from hookledger.service import control
from hookledger.service.launcher import compile_client
from hookledger.sources.home import Home, user_home


class Order(Struct, frozen=True):
    """What is to be wired, and where."""

    root: str
    hosts: Sequence[Host]
    scope: Scope = "project"
    only: str | None = None
    mcp: bool = False
    notes: Path | None = None


class Installed(Struct):
    """Paths. In a dry run they are what would happen, and `diff` shows it."""

    hosts: list[str] = []
    written: list[str] = []
    skipped: list[str] = []
    conflicts: list[str] = []
    changed: bool = False
    diff: str = ""
    entries: dict[str, dict[str, Any]] = {}  # By file, what is left for the user to paste.


class Uninstalled(Struct):
    removed: list[str] = []  # Settings files that lost our entries, and deleted scripts.
    kept: dict[str, str] = {}  # Scripts that stay although their removal was asked for, with the reason.
    changed: bool = False
    diff: str = ""


class _Target(Struct):
    wanted: Wanted
    comments: bool


def _targets(order: Order) -> dict[Path, _Target]:
    """One for each file, even if it takes both hooks and the server."""
    targets = {}
    events = chosen_events(order.hosts, order.only)
    for host in order.hosts:
        wiring = host.wiring
        if entries := {event: wanted_hook(host, event) for event in events[host.name]}:
            wanted = Wanted(entries, wiring.grouped, wiring.top_level)
            targets[settings_path(host, order.scope, order.root)] = _Target(wanted, wiring.comments)
        if order.mcp and order.scope in wiring.mcp_files:
            path = located(host, order.scope, order.root, wiring.mcp_files[order.scope])
            target = targets.setdefault(path, _Target(Wanted({}), wiring.comments))
            target.wanted.servers[NAME] = MCP_SERVER | wiring.mcp_keys
    return targets


def _to_paste(wanted: Wanted) -> dict[str, Any]:
    hooks = {event: [{HOOKS: [hook]} if wanted.grouped else hook] for event, hook in wanted.entries.items()}
    return wanted.top_level | {key: value for key, value in ((HOOKS, hooks), (SERVERS, wanted.servers)) if value}


def _check_writable(edits: Sequence[Edit]) -> None:
    for edit in edits:
        if edit.changed:
            check_writable(edit.path)


def _prepare_home(home: Home) -> None:
    try:
        home.make()
        mode = home.folder.stat().st_mode
        is_shared = mode & stat.S_ISVTX or resolved(home.folder) == resolved(Path(user_home(os.environ)))
        if mode & 0o077 and not is_shared:
            home.folder.chmod(0o700)
        compile_client(home)
    except OSError as error:
        raise unwritable(home.folder, error) from error


def install(home: Home, order: Order, *, force: bool = False, dry_run: bool = False, paste: bool = False) -> Installed:
    """A conflict stops the wiring, but not the other provided files. With `paste`, hosts' files are left alone."""
    targets = _targets(order)
    result = Installed([host.name for host in order.hosts])
    if paste:
        result.entries, targets = {str(path): _to_paste(target.wanted) for path, target in targets.items()}, {}

    def wire(path: Path, dry_run: bool) -> Edit:
        wanted, comments = targets[path].wanted, targets[path].comments
        return add_entries(path, wanted, owns, receipts=home.receipts, comments=comments, dry_run=dry_run)

    def report(edit: Edit) -> None:
        (result.written if edit.changed else result.skipped).append(str(edit.path))
        result.diff += edit.diff() if dry_run else ""

    settings, configs = [wire(path, dry_run=True) for path in targets], []
    if order.notes:
        from hookledger.install.notes_setting import plan_notes  # Only this needs tomlkit.

        configs = plan_notes(home, order.root, order.notes, everywhere=order.scope == "user")
    _check_writable([*settings, *configs])
    provided = scripts(home, mcp=order.mcp) | enabled_starters(home, order.root)
    found = {path: read_file(path) for path in provided}
    client_was_lost = home.launcher.exists() and not home.client.exists()

    if not dry_run:
        _prepare_home(home)
    for path, content in provided.items():
        outcome = provide(home, path, content, force=force, dry_run=dry_run)
        if outcome == "conflict":
            result.conflicts.append(str(path))
        else:
            report(Edit(path, found[path], stamped(content) if outcome == "written" else found[path]))
    result.written += [str(home.client)] * client_was_lost
    if not result.conflicts:
        for edit in settings:
            report(edit if dry_run else wire(edit.path, dry_run=False))
            if not dry_run:
                register.enrol(home, edit.path, targets[edit.path].wanted.entries)
        for edit in (edit for edit in configs if edit.changed):
            if not dry_run:
                replace_file(edit.path, edit.before, edit.after, 0o600 if edit.path == home.config else 0o644)
            report(edit)
    result.changed = bool(result.written)
    return result


def _remove_scripts(home: Home, unwired: Sequence[Path], result: Uninstalled, dry_run: bool) -> None:
    users = [path for path in register.still_wired(home) if resolved(path) not in map(resolved, unwired)]
    for path, content in scripts(home).items():
        found = read_file(path)
        if found is None:
            continue
        if users:
            result.kept[str(path)] = f"still needed by {', '.join(map(str, users))}"
        elif state_of(found, content) == "edited":
            result.kept[str(path)] = "you have edited it"
        else:
            result.removed.append(str(path))
            if not dry_run:
                path.unlink()
    if str(home.launcher) in result.removed and not dry_run:
        control.stop(home)
        with suppress(FileNotFoundError):
            home.client.unlink()


def uninstall(home: Home, order: Order, *, remove_scripts: bool = False, dry_run: bool = False) -> Uninstalled:
    comments = {
        located(host, order.scope, order.root, files[order.scope]): host.wiring.comments
        for host in reversed(order.hosts)  # So that the file for which a folder was made is the last to leave it.
        for files in (host.wiring.mcp_files, host.wiring.files)
        if order.scope in files
    }

    def unwire(path: Path, dry_run: bool) -> Edit:
        return remove_entries(path, owns, receipts=home.receipts, comments=comments[path], dry_run=dry_run)

    edits, refusals = [], []
    for path in comments:
        try:
            edits.append(unwire(path, dry_run=True))
        except BadInput as refusal:
            if register.may_hold_entries(home, path):
                raise
            refusals.append(refusal)
    # A malformed file with nothing of ours does not hold up the others, but may be why nothing was found.
    if refusals and not any(edit.changed for edit in edits):
        raise refusals[0]
    _check_writable(edits)
    if not dry_run:
        edits = [unwire(edit.path, dry_run=False) for edit in edits]
        for path in comments:
            register.strike(home, path)
    result = Uninstalled([str(edit.path) for edit in edits if edit.changed])
    result.diff = "".join(edit.diff() for edit in edits if dry_run)
    if remove_scripts:
        _remove_scripts(home, list(comments), result, dry_run)
    result.changed = bool(result.removed)
    return result
