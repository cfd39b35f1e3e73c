"""The commands for shared rules: `rules add`, `rules update` and `rules remove`."""

from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from hookledger.cli.options import Json, Project, environment, project_root
from hookledger.cli.terminal import print_json, say, tell
from hookledger.events.display import count
from hookledger.sources.home import find_home

if TYPE_CHECKING:
    from hookledger.install.shared.sets import SetChange

Force = Annotated[bool, Parameter(help="Discard edits to the copied files, and accept a tag or source that has moved.")]


def _tell_problems(root: str, changes: "list[SetChange]") -> None:
    """Names the problems that the sets have among the project's other rules, such as a name that is taken."""
    from hookledger.install.shared.lock import RULES
    from hookledger.rulebook.inventory import take_inventory

    folders = [f"{RULES}/{one.name}/" for one in changes if one.rules]
    for problem in take_inventory(find_home(), root, environment()).rules.problems:
        if any(folder in str(problem) for folder in folders):
            tell(str(problem))


def _show(root: str, changes: "list[SetChange]", as_json: bool) -> None:
    from hookledger.install.shared.lock import LOCK, RULES

    _tell_problems(root, changes)
    if as_json:
        print_json(changes)
        return
    for one in changes:
        kinds = (("added", "green", one.added), ("changed", "yellow", one.changed), ("removed", "red", one.removed))
        for label, style, files in kinds:
            for file in files:
                say((label.ljust(9), style), f"{RULES}/{one.name}/{file}")
        if one.rules:
            at = f" at {one.commit[:12]}" if one.commit else ""
            say(f"{one.name}: {count(len(one.rules), 'rule')} from {one.source}{at}.")
        if one.exemptions:
            tell(f"These are `allow` rules, which can lift this project's guards: {', '.join(one.exemptions)}.")
    if any(one.added or one.changed or one.removed for one in changes):
        tell(f"This is in force now. Review it, and commit {RULES} and {LOCK}.")
    else:
        tell("No rule has changed.")


def add(
    source: str,
    /,
    *,
    name: str = "",
    path: str = "",
    force: Force = False,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Copy shared rules from a git repository or a folder, and pin them.

    Example: `hookledger rules add https://git.example.com/team-rules.git@v1`

    Parameters
    ----------
    source
        A repository or a folder. Add @REF for a branch, tag or commit.
    name
        The folder in .hookledger/rules to copy them to. Default: the source's name.
    path
        The source's folder of rules. Default: .hookledger/rules, or rules, or else its top.
    """
    from hookledger.install.shared import sets

    root = project_root(project)
    _show(root, sets.add(root, source, name, path, force=force), as_json)


def update(*names: str, force: Force = False, project: Project = None, as_json: Json = False) -> None:
    """Copy shared rules again from their sources, and pin what is there now.

    Example: `hookledger rules update`

    Parameters
    ----------
    names
        The sets to update. Default: all.
    """
    from hookledger.install.shared import sets

    root = project_root(project)
    _show(root, sets.update(root, names, force=force), as_json)


def remove(*names: str, force: Force = False, project: Project = None, as_json: Json = False) -> None:
    """Delete shared rules that `rules add` copied in.

    Example: `hookledger rules remove team-rules`

    Parameters
    ----------
    names
        The sets to remove. Default: the only one.
    """
    from hookledger.install.shared import sets

    root = project_root(project)
    _show(root, sets.remove(root, names, force=force), as_json)
