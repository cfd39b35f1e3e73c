"""The `install` and `uninstall` commands, and what they print."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from hookledger.cli.install_findings import findings, ignored_warnings
from hookledger.cli.options import Json, Project, project_root
from hookledger.cli.terminal import print_json, say, tell
from hookledger.events.errors import BadInput, Failure
from hookledger.sources.home import Home, find_home, user_home

if TYPE_CHECKING:
    from hookledger.handlers.hosts.host import Host, Scope
    from hookledger.install.installer import Installed
    from hookledger.install.request import InstallRequest

Local = Annotated[bool, Parameter(help="Use the project's settings file that is not committed.")]
User = Annotated[bool, Parameter(help="Use your own settings, which count in every project.")]
DryRun = Annotated[bool, Parameter(help="Write nothing, and show the changes as a diff.")]


def _scope(local: bool, user: bool) -> "Scope":
    """Returns the settings scope that --local and --user choose."""
    if local and user:
        raise BadInput("Give --local or --user, not both.")
    if local:
        return "local"
    return "user" if user else "project"


def _show_diff(diff: str) -> None:
    for line in diff.splitlines():
        say((line, {"+": "green", "-": "red", "@": "cyan"}.get(line[:1], "")))


def _next_steps(home: Home, request: "InstallRequest") -> Iterator[str]:
    """Yields the lines that end an install: what is recorded, where rules go, and what the user still has to do."""
    yield ""
    yield "What is kept: prompts, commands, written files and the ends of tool output, with secrets redacted,"
    yield f"in {home.ledger}. Nothing leaves this machine."
    yield f"Rules go in {home.rules if request.scope == 'user' else '.hookledger/rules'}/."
    yield "\nStill to do:"
    if home.folder != find_home({"HOME": user_home(os.environ)}).folder:
        yield f"- Keep HOOKLEDGER_HOME={home.folder} set wherever an agent starts. Without it the hooks do nothing."
    scope = request.scope
    for host in request.hosts:
        yield f"- {host.wiring.next_step or f'Start a new {host.title} session.'}"
        if request.mcp and scope not in host.wiring.mcp_files:
            yield f"- Add `hookledger mcp` to {host.title} by hand: it has no {scope} JSON file for MCP servers."
    yield "- Then `hookledger timeline` shows the first event, and `hookledger doctor` checks the hooks."


def _show_install(home: Home, request: "InstallRequest", result: "Installed", dry_run: bool) -> None:
    """Prints the diff, what happened to each file and, after a real install, the next steps."""
    _show_diff(result.diff)
    labels = (("would write" if dry_run else "wrote", "green"), ("unchanged", "dim"), ("conflict", "red"))
    for (label, style), paths in zip(labels, (result.written, result.skipped, result.conflicts), strict=True):
        for path in paths:
            say((label.ljust(12), style), path)
    if not (dry_run or result.conflicts):
        say("\n".join([*_next_steps(home, request), *findings(home, request.root)]))


def _mcp_tools(home: Home, root: str, scope: "Scope", asked: str | None) -> str:
    """Chooses the sets for the MCP server: those asked for or, unless the project has devices, all but `devices`."""
    from hookledger.mcp.tool_sets import SETS, read_sets
    from hookledger.proposals.devices import has_devices

    sets = read_sets(asked)
    if asked is None and (scope == "user" or not has_devices(home, root)):
        sets = tuple(name for name in sets if name != "devices")
    return "" if sets == SETS else ",".join(sets)


def _check_require(require: bool, hosts: "list[Host]", is_shared: bool) -> None:
    """Refuses --require where no teammate would get it, and names the hosts in which it does nothing."""
    from hookledger.install.required import notice_entries

    if require and not is_shared:
        raise BadInput("--require writes to the settings that teammates get, so leave out --local, --user and --print.")
    if require and (silent := [host.title for host in hosts if not notice_entries(host)]):
        tell(f"--require has no way to tell a teammate who uses {' or '.join(silent)}.")


def install(
    *,
    host: str | None = None,
    local: Local = False,
    user: User = False,
    only: str | None = None,
    require: bool = False,
    force: bool = False,
    dry_run: DryRun = False,
    paste: Annotated[bool, Parameter(name="--print", help="Show the entries to paste, and edit no settings.")] = False,
    notes: Path | None = None,
    mcp: bool = False,
    tools: str | None = None,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Wire your coding agents to hookledger.

    Example: `hookledger install --host claude,codex`

    Parameters
    ----------
    host
        The hosts to wire, with commas between them. Default: those found here or in your home.
    only
        The events to wire, with commas between them. Default: all.
    require
        Tell a teammate who lacks hookledger so, when a session starts.
    force
        Replace scripts and starter rules that you have edited.
    notes
        A folder of Markdown notes to search for each prompt.
    mcp
        Also register `hookledger mcp` as an MCP server.
    tools
        With --mcp, the sets of tools: rules, history, devices. Default: devices only if the project has any.
    """
    from hookledger.install import hosts, installer
    from hookledger.install.request import InstallRequest

    home, root, scope = find_home(), project_root(project), _scope(local, user)
    chosen = hosts.found_hosts(scope, root) if host is None else hosts.named_hosts(host, scope)
    if tools is not None and not mcp:
        raise BadInput("--tools chooses the MCP server's tools. Give --mcp too.")
    _check_require(require, chosen, is_shared=scope == "project" and not paste)
    mcp_tools = _mcp_tools(home, root, scope, tools) if mcp else ""
    request = InstallRequest(root, chosen, scope, only, mcp, notes, mcp_tools=mcp_tools, require=require)
    result = installer.install(home, request, force=force, dry_run=dry_run, paste=paste)
    if scope == "project" and not paste:
        for warning in ignored_warnings(root, [*result.written, *result.skipped]):
            tell(warning)
    if as_json:
        print_json(result)
    elif paste:
        for path, entries in result.entries.items():
            tell(f"Add to {path}:")
            print(json.dumps(entries, indent=2), flush=True)
        for one in chosen:
            if one.wiring.plugin:
                tell(f"{one.title} has no entries to paste. `hookledger install --host {one.name}` writes its plugin.")
        tell(f"The entries need {home.launcher}" + (", which a dry run does not write." if dry_run else "."))
    else:
        _show_install(home, request, result, dry_run)
    if result.conflicts:
        raise Failure(
            f"Edited since hookledger provided it: {', '.join(result.conflicts)}. No settings were changed. "
            "Run again with --force to replace it. To keep an edited rule, delete its `# Provided by hookledger` line."
        )


def uninstall(
    *,
    host: str | None = None,
    local: Local = False,
    user: User = False,
    remove_scripts: bool = False,
    dry_run: DryRun = False,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Take hookledger's entries out again. The ledger, rules and config stay.

    Example: `hookledger uninstall --remove-scripts`

    Parameters
    ----------
    host
        The hosts to unwire, with commas between them. Default: all.
    remove_scripts
        Also delete the scripts in the home, unless you have edited them or another project needs them.
    """
    from hookledger.install import hosts, uninstaller
    from hookledger.install.request import InstallRequest

    home, scope = find_home(), _scope(local, user)
    chosen = hosts.hosts_with(scope) if host is None else hosts.named_hosts(host, scope)
    request = InstallRequest(project_root(project), chosen, scope)
    result = uninstaller.uninstall(home, request, remove_scripts=remove_scripts, dry_run=dry_run)
    if as_json:
        return print_json(result)
    _show_diff(result.diff)
    for path in result.removed:
        verb = "delete" if Path(path).parent == home.folder else "unwire"
        say(((f"would {verb}" if dry_run else f"{verb}d").ljust(13), "green"), path)
    for path, reason in result.kept.items():
        say(("kept".ljust(13), "yellow"), f"{path}: {reason}")
    if not (result.changed or result.kept):
        say(f"The {scope} settings have no entry of hookledger's. `hookledger doctor` shows where there are any.")
    elif home.ledger.exists():
        say(f"What was recorded stays in {home.ledger}.")
    return None
