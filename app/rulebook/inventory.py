"""All of a project's rules at once, the nested folders' too, both as their files have them and as they are in force."""

import os
from collections import deque
from collections.abc import Mapping

from msgspec import Struct

from hookledger.engine.rules.formats.markdown import Parsed
from hookledger.events import limits
from hookledger.events.facts import Settings
from hookledger.events.rules import RuleSet
from hookledger.sources.cache import Reads, SourceCache
from hookledger.sources.home import Home
from hookledger.sources.project import has_rules
from hookledger.sources.project_config import Project, read_project
from hookledger.sources.rule_files import read_folder
from hookledger.sources.rule_layout import NOT_RULES
from hookledger.sources.rule_set import read_rules, rule_folders

_UNSEARCHED = NOT_RULES - {"docs", "doc"} | {"node_modules", "venv", "__pycache__"}


class Inventory(Struct, frozen=True):
    """A project's rules, as their `files` have them and as they are in force."""

    project: Project
    files: list[Parsed]
    rules: RuleSet
    settings: Settings


def _scopes(root: str) -> tuple[str, ...]:
    """Searches a project for the nested folders that have rules. The hook finds one only when a call touches it."""
    scopes, pending = [], deque([""])
    for _ in range(limits.SEARCHED_FOLDERS):
        if not pending:
            break
        scope = pending.popleft()
        try:
            with os.scandir(os.path.join(root, scope)) as entries:
                kinds = {entry.name: entry.is_dir(follow_symlinks=False) for entry in entries}
        except OSError:
            continue
        if scope and ".git" in kinds:
            continue
        if scope and has_rules(root, scope):
            scopes.append(scope)
        folders = (
            name for name, is_folder in kinds.items() if is_folder and name[0] != "." and name not in _UNSEARCHED
        )
        pending.extend(os.path.join(scope, name) for name in sorted(folders))
    return tuple(sorted(scopes))


def take_inventory(home: Home, root: str, env: Mapping[str, str]) -> Inventory:
    """Reads every rule of a project."""
    reads = Reads(SourceCache())
    project = read_project(reads, home, root, env)
    scopes = _scopes(root) if project.config.rules is None else ()
    facts = read_rules(reads, home, project, scopes)
    folders = rule_folders(home, project, scopes)
    files = [parsed for folder in folders for parsed in read_folder(reads, folder, project.redactor)]
    return Inventory(project, files, facts.index.rule_set, facts.settings)
