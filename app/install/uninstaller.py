"""Takes hookledger out of hosts' settings. Every file is checked before the first is written."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from hookledger.events.errors import BadInput
from hookledger.install import plugins, required, wired_files
from hookledger.install.entries import host_file_path
from hookledger.install.installed_files import scripts
from hookledger.install.provided import state_of
from hookledger.install.request import InstallRequest, plugin_targets
from hookledger.install.settings.editing import remove_entries
from hookledger.install.settings.file_edit import FileEdit, check_edits
from hookledger.install.settings.safe_write import check_writable, read_file, resolved
from hookledger.service import control
from hookledger.sources.home import Home


class Uninstalled(Struct):
    """What an uninstall did, by path. In a dry run it is what would happen, and `diff` shows it."""

    removed: list[str] = []  # Settings files that lost our entries, and deleted scripts.
    kept: dict[str, str] = {}  # Scripts that stay although their removal was asked for, with the reason.
    changed: bool = False
    diff: str = ""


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
    for path, host in plugin_targets(request).items():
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
    check_edits(edits)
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
