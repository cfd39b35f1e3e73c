"""The `rules generate` command, which writes the rules as static files for tools without hooks."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from hookledger.cli.options import Json, Project, Rules, environment, project_root
from hookledger.cli.terminal import print_json, say, tell
from hookledger.events.display import count
from hookledger.events.errors import BadInput

if TYPE_CHECKING:
    from hookledger.install.static.generate import GenerationReport

Targets = Annotated[
    list[str] | None,
    Parameter(
        help="codex-cli, cursor, vscode-copilot, opencode, gemini-cli, gemini-code-assist or all. "
        "Can be repeated, or a list with commas. Default: the tools that the project uses."
    ),
]
Plugins = Annotated[list[Path] | None, Parameter(help="A plugin or rule folder to read, or `playbooks` for ours.")]
Out = Annotated[Path | None, Parameter(help="The folder to write in. Default: the project.")]
Check = Annotated[bool, Parameter(help="Write nothing, and exit 1 if a file is out of date.")]
DryRun = Annotated[bool, Parameter(help="Report what would change, and write nothing.")]


def _show_report(report: "GenerationReport") -> None:
    """Prints the files that changed and a summary, with warnings on stderr."""
    changed = [file for file in report.files if file.action not in ("unchanged", "blocked")]
    for file in changed:
        say((f"{file.action:<9}", "red" if file.action == "removed" else "green"), file.path)
    for label, remarks in (
        ("skipped", report.skipped),
        ("collision", report.collisions),
        ("oversized", report.oversized),
    ):
        for remark in remarks:
            tell(f"{label}: {remark.name}: {remark.detail}")
    fatal = [problem for problem in report.problems if problem.fatal]
    for problem in fatal:
        tell(str(problem))
    if fatal:
        tell("Some rules did not load, so no stale file was removed. Mend them and run this again.")
    if lesser := len(report.problems) - len(fatal):
        tell(f"Rules that did load have {count(lesser, 'problem')}. `hookledger rules check` lists them.")
    if report.guards:
        tell(f"A file cannot stop a tool call, so these guards are only advice there: {', '.join(report.guards)}.")
    if not report.skills:
        tell("No rules were found. Start one with `hookledger rules new`, or name a folder with --plugins.")
    if not report.targets:
        tell("This project shows no tool that needs these files. Name one with --target.")
    outcome = f"{count(len(changed), 'file')} {'would change' if report.dry_run else 'changed'} in {report.out}"
    say(f"{count(len(report.skills), 'rule')} for {count(len(report.targets), 'target')}: {outcome}.")


def _plugin_folders(plugins: list[Path]) -> list[Path]:
    """Checks that each --plugins folder exists. `playbooks` means the bundled ones, unless a folder has that name."""
    from hookledger.sources.bundled import PLAYBOOKS

    folders = [PLAYBOOKS if str(each) == "playbooks" and not each.exists() else each for each in plugins]
    for folder in folders:
        if not folder.exists():
            raise BadInput(f"--plugins {folder} does not exist.")
    return folders


def generate(
    *,
    target: Targets = None,
    plugins: Plugins = None,
    out: Out = None,
    dry_run: DryRun = False,
    check: Check = False,
    rules: Rules = None,
    project: Project = None,
    as_json: Json = False,
) -> int:
    """Write the rules as static files, for tools without hooks. Exits 1 if a rule or a file had to be left out.

    Example: `hookledger rules generate --target cursor,opencode --dry-run`
    """
    from hookledger.install.in_use import wired_hosts
    from hookledger.install.static.generate import generate as write_files
    from hookledger.install.static.generate import unconverted
    from hookledger.install.static.targets import targets_in_use, targets_named
    from hookledger.sources.home import find_home
    from hookledger.sources.observer import Observer

    targets, root = targets_named(target or ()), project_root(project)
    if not (target or out):
        targets = targets_in_use(Path(root), [host.name for host in wired_hosts(find_home(), root)])
    folders = _plugin_folders(plugins or [])
    if out and out.exists() and not out.is_dir():
        raise BadInput(f"--out {out} is not a folder.")
    observer = Observer(find_home())
    facts = observer.facts(observer.project(root, environment([*folders, *(rules or ())])))
    report = write_files(
        facts.index.rule_set, facts.settings.mute, targets, out or Path(root), dry_run=dry_run or check
    )
    report.skipped += unconverted([*folders, *(rules or ())], report)
    if as_json:
        print_json(report)
    else:
        _show_report(report)
    rule_left_out = any(problem.fatal for problem in report.problems)
    file_left_out = any(file.action == "blocked" for file in report.files)
    if is_stale := check and report.changed:
        tell("The files are out of date. Run this again without --check, and commit them.")
    return int(rule_left_out or file_left_out or is_stale)
