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
from hookledger.install import plugins, required, wired_files
from hookledger.install.entries import NAME, host_file_path, mcp_server, owns, settings_path, wanted_hook
from hookledger.install.hosts import chosen_events
from hookledger.install.installed_files import enabled_starters, scripts
from hookledger.install.provided import provide, stamped, state_of
from hookledger.install.settings.editing import add_entries, remove_entries
from hookledger.install.settings.file_edit import FileEdit
from hookledger.install.settings.safe_write import check_writable, read_file, replace_file, resolved, write_failure
from hookledger.install.settings.settings_file import WantedEntries
from hookledger.service import control
from hookledger.service.launcher import compile_client
from hookledger.sources.home import Home, user_home
from hookledger.sources.observer import Observer
from hookledger.sources.parse_cache import ParseCache


class InstallRequest(Struct, frozen=True):
    """What is to be wired, and where."""

    root: str
    hosts: Sequence[Host]
    scope: Scope = "project"
    only: str | None = None
    mcp: bool = False
    notes: Path | None = None
    mcp_tools: str = ""  # The sets that the MCP server offers, with commas between them. Empty means all.
    require: bool = False  # Whether a teammate without hookledger is told so.


class Installed(Struct):
    """What an install did, by path. In a dry run it is what would happen, and `diff` shows it."""

    hosts: list[str] = []
    written: list[str] = []
    skipped: list[str] = []
    conflicts: list[str] = []
    changed: bool = False
    diff: str = ""
    entries: dict[str, dict[str, Any]] = {}  # By file, what is left for the user to paste.


class Uninstalled(Struct):
    """What an uninstall did, by path. In a dry run it is what would happen, and `diff` shows it."""

    removed: list[str] = []  # Settings files that lost our entries, and deleted scripts.
    kept: dict[str, str] = {}  # Scripts that stay although their removal was asked for, with the reason.
    changed: bool = False
    diff: str = ""


class _SettingsTarget(Struct):
    """What one settings file should hold, and whether its host allows comments in it."""

    wanted: WantedEntries
    comments: bool
    notice: WantedEntries | None = None  # The entry that --require adds.


def _settings_targets(request: InstallRequest) -> dict[Path, _SettingsTarget]:
    """Returns what each settings file should hold. A file that takes both hooks and the server comes once."""
    targets = {}
    events = chosen_events(request.hosts, request.only)
    for host in request.hosts:
        wiring = host.wiring
        if not wiring.plugin and (entries := {event: wanted_hook(host, event) for event in events[host.name]}):
            wanted = WantedEntries(entries, wiring.grouped, wiring.top_level)
            notice = required.notice_entries(host) if request.require else None
            targets[settings_path(host, request.scope, request.root)] = _SettingsTarget(wanted, wiring.comments, notice)
        if request.mcp and request.scope in wiring.mcp_files:
            path = host_file_path(host, request.scope, request.root, wiring.mcp_files[request.scope])
            target = targets.setdefault(path, _SettingsTarget(WantedEntries({}), wiring.comments))
            target.wanted.servers[NAME] = mcp_server(request.mcp_tools) | wiring.mcp_keys
    return targets


def _plugins(request: InstallRequest) -> dict[Path, Host]:
    """Returns the hosts that are wired by a plugin, by that file's path."""
    return {settings_path(host, request.scope, request.root): host for host in request.hosts if host.wiring.plugin}


def _check_writable(edits: Sequence[FileEdit]) -> None:
    """Raises before anything is written if a file that would change lies in a read-only folder."""
    for edit in edits:
        if edit.changed:
            check_writable(edit.path)


def _prepare_home(home: Home) -> None:
    """Creates the home, closes it to other users unless it is a shared folder, and compiles the hook's client."""
    try:
        home.make()
        mode = home.folder.stat().st_mode
        is_shared = mode & stat.S_ISVTX or resolved(home.folder) == resolved(Path(user_home(os.environ)))
        if mode & 0o077 and not is_shared:
            home.folder.chmod(0o700)
        compile_client(home)
    except OSError as error:
        raise write_failure(home.folder, error) from error


def _note_edit(result: Installed, edit: FileEdit, dry_run: bool) -> None:
    """Lists the file in the result as written or skipped. A dry run also gets its diff."""
    if edit.changed:
        result.written.append(str(edit.path))
    else:
        result.skipped.append(str(edit.path))
    if dry_run:
        result.diff += edit.diff()


def _wire(home: Home, path: Path, target: _SettingsTarget, dry_run: bool) -> FileEdit:
    """Adds our entries to one settings file, and records that this home serves it."""
    edit = add_entries(path, target.wanted, owns, receipts=home.receipts, comments=target.comments, dry_run=dry_run)
    if target.notice:
        edit = required.add_notice(home, edit, target.notice, target.comments, dry_run)
    if not dry_run:
        wired_files.remember(home, path, target.wanted.entries)
    return edit


def _plan_plugins(home: Home, request: InstallRequest, result: Installed, force: bool) -> list[FileEdit]:
    """Plans each plugin's file. One that the user has edited is a conflict."""
    edits = []
    for path, host in _plugins(request).items():
        content, before = plugins.plugin_text(host), read_file(path)
        outcome = provide(home, path, content, force=force, dry_run=True)
        if outcome == "conflict":
            result.conflicts.append(str(path))
        else:
            edits.append(FileEdit(path, before, stamped(content) if outcome == "written" else before))
    return edits


def _write_plugin(home: Home, edit: FileEdit, host: Host) -> None:
    """Writes a plugin, and records that this home serves it."""
    if edit.changed:
        plugins.note_new_folders(home, edit.path)
        replace_file(edit.path, edit.before, edit.after, 0o644)
    wired_files.remember(home, edit.path, host.wiring.events)


def _plan_config(home: Home, request: InstallRequest) -> list[FileEdit]:
    """Plans the changes to config files, which only --notes asks for."""
    if not request.notes:
        return []
    from hookledger.install.notes_setting import plan_notes  # Only this needs tomlkit.

    edits = plan_notes(home, request.root, request.notes, everywhere=request.scope == "user")
    return [edit for edit in edits if edit.changed]


def _provide_files(home: Home, request: InstallRequest, result: Installed, force: bool, dry_run: bool) -> None:
    """Writes the home's scripts and updates the enabled starter rules. One that the user edited is a conflict."""
    provided = scripts(home, mcp=request.mcp) | enabled_starters(home, request.root)
    before = {path: read_file(path) for path in provided}
    client_was_lost = home.launcher.exists() and not home.client.exists()
    if not dry_run:
        _prepare_home(home)
    for path, content in provided.items():
        outcome = provide(home, path, content, force=force, dry_run=dry_run)
        if outcome == "conflict":
            result.conflicts.append(str(path))
        else:
            after = stamped(content) if outcome == "written" else before[path]
            _note_edit(result, FileEdit(path, before[path], after), dry_run)
    if client_was_lost:
        result.written.append(str(home.client))


def _fill_parse_cache(home: Home, root: str) -> None:
    """Reads the project's rules now, so that its first hook call finds them parsed."""
    observer = Observer(home, parses=ParseCache(home))
    project = observer.project(root, os.environ)
    if not project.excluded:
        observer.facts(project)


def install(
    home: Home, request: InstallRequest, *, force: bool = False, dry_run: bool = False, paste: bool = False
) -> Installed:
    """Writes the scripts into the home and our entries into the hosts' settings.

    A conflict stops the wiring, but not the other provided files. With `paste`, hosts' files are left alone, and the
    result holds the entries for the user to add.
    """
    targets = _settings_targets(request)
    result = Installed([host.name for host in request.hosts])
    if paste:
        result.entries = {str(path): target.wanted.as_settings() for path, target in targets.items()}
        targets = {}
    settings_edits = [_wire(home, path, target, dry_run=True) for path, target in targets.items()]
    config_edits = _plan_config(home, request)
    plugin_edits = [] if paste else _plan_plugins(home, request, result, force)
    _check_writable([*settings_edits, *plugin_edits, *config_edits])

    _provide_files(home, request, result, force, dry_run)
    if not result.conflicts:
        for path, target in targets.items():
            _note_edit(result, _wire(home, path, target, dry_run), dry_run)
        for edit in plugin_edits:
            if not dry_run:
                _write_plugin(home, edit, _plugins(request)[edit.path])
            _note_edit(result, edit, dry_run)
        for edit in config_edits:
            if not dry_run:
                replace_file(edit.path, edit.before, edit.after, 0o600 if edit.path == home.config else 0o644)
            _note_edit(result, edit, dry_run)
        if not dry_run:
            _fill_parse_cache(home, request.root)
    result.changed = bool(result.written)
    return result


def _remove_scripts(home: Home, unwired: Sequence[Path], result: Uninstalled, dry_run: bool) -> None:
    """Deletes the home's scripts and stops the service, unless they were edited or other settings need them."""
    users = [path for path in wired_files.still_wired(home) if resolved(path) not in map(resolved, unwired)]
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
        home.parse_cache.unlink(missing_ok=True)
        with suppress(FileNotFoundError):
            home.client.unlink()


def _files_to_unwire(request: InstallRequest) -> dict[Path, bool]:
    """Returns each settings file that could hold our entries, and whether its host allows comments in it."""
    allows_comments = {}
    for host in reversed(request.hosts):  # So that the file for which a folder was made is the last to leave it.
        for files in (host.wiring.mcp_files, host.wiring.files):
            if request.scope in files and not host.wiring.plugin:
                path = host_file_path(host, request.scope, request.root, files[request.scope])
                allows_comments[path] = host.wiring.comments
    return allows_comments


def _plan_unwiring(home: Home, allows_comments: dict[Path, bool]) -> list[FileEdit]:
    """Plans the removal from each file. A malformed one is an error if it may hold entries of ours."""
    edits, errors = [], []
    for path, comments in allows_comments.items():
        try:
            edits.append(
                remove_entries(path, required.is_any_of_ours, receipts=home.receipts, comments=comments, dry_run=True)
            )
        except BadInput as error:
            if wired_files.may_hold_entries(home, path):
                raise
            errors.append(error)
    # A malformed file with nothing of ours does not hold up the others, but may be why nothing was found.
    if errors and not any(edit.changed for edit in edits):
        raise errors[0]
    return edits


def _remove_plugins(home: Home, request: InstallRequest, result: Uninstalled, dry_run: bool) -> None:
    """Deletes the hosts' plugins, unless they were edited."""
    for path, host in _plugins(request).items():
        if plugins.is_plugin(path):
            found = read_file(path)
            if state_of(found, plugins.plugin_text(host)) == "edited":
                result.kept[str(path)] = "you have edited it"
                continue
            check_writable(path)
            result.removed.append(str(path))
            if dry_run:
                result.diff += FileEdit(path, found, None).diff()
            else:
                plugins.remove_plugin(home, path)
        if not dry_run:
            wired_files.forget(home, path)


def uninstall(
    home: Home, request: InstallRequest, *, remove_scripts: bool = False, dry_run: bool = False
) -> Uninstalled:
    """Takes our entries out of the hosts' settings and, if asked, deletes the scripts. The ledger and rules stay."""
    allows_comments = _files_to_unwire(request)
    edits = _plan_unwiring(home, allows_comments)
    _check_writable(edits)
    result = Uninstalled()
    if dry_run:
        result.diff = "".join(edit.diff() for edit in edits)
    else:
        edits = [
            remove_entries(
                edit.path, required.is_any_of_ours, receipts=home.receipts, comments=allows_comments[edit.path]
            )
            for edit in edits
        ]
        for path in allows_comments:
            wired_files.forget(home, path)
    result.removed = [str(edit.path) for edit in edits if edit.changed]
    _remove_plugins(home, request, result, dry_run)
    if remove_scripts:
        _remove_scripts(home, [*allows_comments, *map(Path, result.removed)], result, dry_run)
    result.changed = bool(result.removed)
    return result
