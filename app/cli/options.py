"""Options that several commands share."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from hookledger.events.errors import BadInput

Json = Annotated[bool, Parameter(name="--json", help="Write JSON.")]
Project = Annotated[Path | None, Parameter(help="The project. Default: the repository around this folder.")]
Rules = Annotated[list[Path] | None, Parameter(help="Use exactly the rules in this folder. Can be repeated.")]
LedgerUrl = Annotated[str | None, Parameter(name="--ledger", help="Read a team's PostgreSQL ledger at this URL.")]
Position = Annotated[str | None, Parameter(help="An event's position: N or, with --ledger, LEDGER:N.")]
SessionName = Annotated[str, Parameter(help="A session's id, a unique prefix of it, or `last` in this project.")]
AllProjects = Annotated[bool, Parameter(name="--all", help="Take the sessions of every project, not only of this one.")]


def project_root(project: Path | None) -> str:
    """Returns the project's absolute path: --project, or else the repository around the current folder."""
    from hookledger.sources.home import user_home
    from hookledger.sources.project import find_root

    if project is None:
        return find_root(os.getcwd(), user_home(os.environ))
    if not project.is_dir():
        raise BadInput(f"--project {project} is not a folder.")
    return os.path.abspath(project)


def scope_root(all_projects: bool = False, project: Path | None = None) -> str | None:
    """Returns the root that `history.scope` limits a command to: the project's, or None with --all."""
    return None if all_projects else project_root(project)


def environment(rules: Sequence[Path] | None = None, **settings: object) -> dict[str, str]:
    """Returns this process's variables, with --rules and `settings` added as the HOOKLEDGER_* variables for them."""
    env = dict(os.environ)
    for folder in rules or ():
        if not folder.exists():
            raise BadInput(f"--rules {folder} does not exist.")
    folders = [str(folder) for folder in rules or ()]
    if not folders:
        folders = [folder for folder in env.get("HOOKLEDGER_RULES", "").split(os.pathsep) if folder]
    if folders:
        env["HOOKLEDGER_RULES"] = os.pathsep.join(os.path.abspath(os.path.expanduser(folder)) for folder in folders)
    return env | {f"HOOKLEDGER_{name.upper()}": str(value) for name, value in settings.items() if value is not None}
