"""The commands that write rule files: `rules new`, `rules enable` and `rules build`."""

import json
import os
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from hookledger.cli.options import Json, Project, Rules, project_root
from hookledger.cli.rules_inspect import inventory_for
from hookledger.cli.terminal import print_json, say, tell
from hookledger.events.display import count
from hookledger.events.errors import BadInput, Failure
from hookledger.sources.home import find_home

if TYPE_CHECKING:
    from hookledger.rulebook.inventory import Inventory

User = Annotated[bool, Parameter(help="Put it among your own rules, for every project.")]
RulesFolder = Annotated[Path | None, Parameter(name="--rules", help="Put it in this folder.")]


def _require_inside(path: Path, root: str) -> Path:
    """Returns the path, unless a link leads it out of the project."""
    from hookledger.sources.project import is_inside

    if not is_inside(str(path), root):
        raise Failure(f"{path} links to a place outside the project. Nothing was written. Remove the link.")
    return path


def destination(name: str, user: bool, folder: Path | None, project: Path | None) -> Path:
    """Returns where a rule's file goes: among the user's rules, in the --rules folder, or in the project."""
    if user and folder:
        raise BadInput("Give either --user or --rules.")
    if user or folder:
        return (folder or find_home().rules).absolute() / f"{name}.md"
    root = project_root(project)
    return _require_inside(Path(root, ".hookledger", "rules", f"{name}.md"), root)


def short_path(path: Path) -> str:
    """Writes a path relative to the current folder, if it lies below that."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def new(
    name: str,
    /,
    *,
    when: str | None = None,
    after: str | None = None,
    need: str | None = None,
    before: str | None = None,
    waive: str | None = None,
    text: str = "",
    path: list[str] | None = None,
    command: list[str] | None = None,
    action: Literal["inform", "ask", "deny"] = "inform",
    user: User = False,
    folder: RulesFolder = None,
    project: Project = None,
    as_json: Json = False,
) -> int:
    """Start a rule in .hookledger/rules.

    Example: `hookledger rules new no-pip --action deny --when 'run: pip install' --text 'Use uv add.'`

    Parameters
    ----------
    name
        The rule's name, which is also its file's.
    when
        The condition on which it applies, as YAML, such as '{run: git commit, branch: main}'.
    after
        What opens an obligation, such as 'write: src/**'.
    need
        What meets it, such as '{check: test, outcome: passed}'.
    before
        What is held until then. Default: stop.
    waive
        A prompt that lifts it for a turn, such as 'says: skip the tests'.
    text
        What the agent is told.
    path
        A glob that brings the rule up. Can be repeated.
    command
        A regular expression for commands that do. Can be repeated.
    action
        With ask or deny, the rule is a guard.
    """
    from hookledger.engine.rules.formats.markdown import parse_markdown
    from hookledger.events.rules import Rule
    from hookledger.install.settings.safe_write import replace_file
    from hookledger.rulebook.templates import new_rule_text

    name = name.removesuffix(".md")
    if (
        not re.fullmatch(r"\w[\w.-]{0,99}", name)
        or name.lower() in ("readme", "skill")
        or name.endswith(".instructions")
    ):
        raise BadInput(f"{name!r} cannot name a rule. Use up to 100 letters, digits and dashes, as in db-migrations.")
    conditions = {"when": when, "after": after, "need": need, "before": before, "waive": waive}
    markdown = new_rule_text(name, action, conditions, path or [], command or [], text)
    if problems := parse_markdown(markdown, Rule(name)).problems:
        raise BadInput(f"Nothing was written: {problems[0].message.removesuffix(' (so the rule is left out)')}.")
    file = destination(name, user, folder, project)
    if os.path.lexists(file):
        raise Failure(f"{short_path(file)} exists already. Edit it, or choose another name.")
    if user:
        find_home().make()
    replace_file(file, None, markdown.encode())
    if as_json:
        print_json({"name": name, "path": str(file)})
    else:
        advice = "`hookledger explain` tries it." if text else "Put the rule's text in it."
        say(f"Wrote {short_path(file)}. {advice}")
    return 0


def _list_starters(as_json: bool) -> None:
    """Prints each starter rule's name and summary, under its purpose."""
    from hookledger.rulebook.templates import starters_by_purpose

    groups = starters_by_purpose()
    rows = [{"name": r.name, "summary": r.summary, "purpose": purpose} for purpose in groups for r in groups[purpose]]
    if as_json:
        print_json({"starters": rows})
        return
    width = max(len(row["name"]) for row in rows)
    for purpose, starters in groups.items():
        say((purpose, "bold"))
        for rule in starters:
            say(f"  {rule.name:<{width}}  {rule.summary}")
    say("Copy one into the project with `hookledger rules enable NAME`.")


def enable(
    *names: str,
    force: bool = False,
    user: User = False,
    folder: RulesFolder = None,
    project: Project = None,
    as_json: Json = False,
) -> int:
    """Copy starter rules or playbooks into .hookledger/rules or, without a name, list them.

    Example: `hookledger rules enable secret-files`

    Parameters
    ----------
    names
        The starters to copy.
    force
        Replace a copy that was edited.
    """
    from hookledger.handlers.hosts import HOSTS
    from hookledger.install.provided import provide
    from hookledger.sources.bundled import starter_files

    starters = {file.stem: file.read_bytes() for file in starter_files()}
    if not names:
        _list_starters(as_json)
        return 0
    if unknown := [name for name in names if name not in starters]:
        raise BadInput(f"There is no starter {unknown[0]}. There are {', '.join(starters)}.")
    files = {name: destination(name, user, folder, project) for name in names}
    outcomes = {file: provide(find_home(), file, starters[name], force=force) for name, file in files.items()}
    if as_json:
        groups = {"written": "written", "skipped": "skipped", "conflicts": "conflict"}
        print_json({key: [str(file) for file in outcomes if outcomes[file] == kind] for key, kind in groups.items()})
    for file, outcome in outcomes.items():
        if outcome == "conflict":
            tell(f"{short_path(file)} differs from the starter and was kept. --force replaces it.")
        elif not as_json:
            say(f"Wrote {short_path(file)}." if outcome == "written" else f"{short_path(file)} is there already.")
    if not as_json and any(b"\naction: ask\n" in starters[name] for name in names):
        unable = ", ".join(host.title for host in HOSTS.values() if not host.can_ask)
        say(f"These hosts cannot ask the user, so there `ask` becomes a deny: {unable}.")
    return int("conflict" in outcomes.values())


def _manifest_is_current(before: bytes | None, entries: object) -> bool:
    """Whether a manifest's bytes already hold these entries. Its time alone is no reason to write it again."""
    try:
        found = json.loads(before or b"{}")
    except (ValueError, RecursionError):
        return False
    return isinstance(found, dict) and (found.get("version"), found.get("skills")) == (2, entries)


def _check_manifests(inventory: "Inventory", paths: list[str], as_json: bool) -> int:
    """Prints where the manifests disagree with the rule files. Returns 1 if they do, and else 0."""
    from hookledger.rulebook.manifests import manifest_problems

    problems = [problem for path in paths for problem in manifest_problems(inventory, path)]
    if as_json:
        found = [{"source": p.source, "rule": p.rule, "message": p.message} for p in problems]
        print_json({"ok": not problems, "manifests": paths, "differences": found})
    else:
        for problem in problems:
            say(f"{problem.source}: {problem.message}")
        say("`hookledger rules build` writes it anew." if problems else "The manifest agrees with the rules.")
    return int(bool(problems))


def build(
    *,
    output: Annotated[Path | None, Parameter(name=("--output", "-o"))] = None,
    check: bool = False,
    rules: Rules = None,
    project: Project = None,
    as_json: Json = False,
) -> int:
    """Write the rules as a version 2 manifest, for tools that read one. The hook needs none.

    Example: `hookledger rules build --check`

    Parameters
    ----------
    output
        The manifest. Default: .hookledger/skill-manifest.json.
    check
        Write nothing, and exit 1 if the manifest disagrees with the rule files.
    """
    from hookledger.engine.rules.manifest import encode
    from hookledger.install.settings.safe_write import read_file, replace_file
    from hookledger.rulebook.manifests import MANIFEST, manifest_entries, manifests_of

    inventory = inventory_for(rules, project)
    root = inventory.project.root
    file = Path(os.path.abspath(output)) if output else _require_inside(Path(root, MANIFEST), root)
    if file.suffix.lower() != ".json":
        raise BadInput(f"--output {output} must name a .json file.")
    if check:
        paths = [str(file)]
        if not output:
            paths = manifests_of(inventory) or paths
        return _check_manifests(inventory, paths, as_json)
    for problem in (problem for parsed in inventory.files for problem in parsed.problems):
        if problem.fatal and os.path.join(root, problem.source) != str(file):
            raise Failure(f"{problem}. Nothing was written. Mend it first.")
    if not (entries := manifest_entries(inventory, str(file))):
        raise Failure("There are no Markdown rules or skills to build a manifest from. Name their folder with --rules.")
    before = read_file(file)
    if changed := not _manifest_is_current(before, entries):
        replace_file(file, before, encode(entries, datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")))
    if as_json:
        print_json({"path": str(file), "rules": len(entries), "changed": changed})
    else:
        say(f"{'Wrote' if changed else 'No change to'} {short_path(file)}, with {count(len(entries), 'rule')}.")
    return 0
