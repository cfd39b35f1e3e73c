"""Wires hosts to hookledger. Every file is checked before the first is written."""

import os
import stat
from pathlib import Path
from typing import Any

from msgspec import Struct

from hookledger.handlers.hosts.host import Host
from hookledger.install import plugins, required, wired_files
from hookledger.install.entries import owns
from hookledger.install.installed_files import enabled_starters, scripts
from hookledger.install.provided import provide, stamped
from hookledger.install.request import InstallRequest, SettingsTarget, plugin_targets, settings_targets
from hookledger.install.settings.editing import add_entries
from hookledger.install.settings.file_edit import FileEdit, check_edits
from hookledger.install.settings.safe_write import read_file, replace_file, resolved, write_failure
from hookledger.service.launcher import compile_client
from hookledger.sources.home import Home, user_home
from hookledger.sources.observer import Observer
from hookledger.sources.parse_cache import ParseCache


class Installed(Struct):
    """What an install did, by path. In a dry run it is what would happen, and `diff` shows it."""

    hosts: list[str] = []
    written: list[str] = []
    skipped: list[str] = []
    conflicts: list[str] = []
    changed: bool = False
    diff: str = ""
    entries: dict[str, dict[str, Any]] = {}  # By file, what is left for the user to paste.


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


def _wire(home: Home, path: Path, target: SettingsTarget, dry_run: bool) -> FileEdit:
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
    for path, host in plugin_targets(request).items():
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
    targets = settings_targets(request)
    result = Installed([host.name for host in request.hosts])
    if paste:
        result.entries = {str(path): target.wanted.as_settings() for path, target in targets.items()}
        targets = {}
    settings_edits = [_wire(home, path, target, dry_run=True) for path, target in targets.items()]
    config_edits = _plan_config(home, request)
    plugin_edits = [] if paste else _plan_plugins(home, request, result, force)
    check_edits([*settings_edits, *plugin_edits, *config_edits])

    _provide_files(home, request, result, force, dry_run)
    if not result.conflicts:
        for path, target in targets.items():
            _note_edit(result, _wire(home, path, target, dry_run), dry_run)
        for edit in plugin_edits:
            if not dry_run:
                _write_plugin(home, edit, plugin_targets(request)[edit.path])
            _note_edit(result, edit, dry_run)
        for edit in config_edits:
            if not dry_run:
                replace_file(edit.path, edit.before, edit.after, 0o600 if edit.path == home.config else 0o644)
            _note_edit(result, edit, dry_run)
        if not dry_run:
            _fill_parse_cache(home, request.root)
    result.changed = bool(result.written)
    return result
