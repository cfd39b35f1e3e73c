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
from hookledger.sources.rule_set import read_rules, rule_folders

_UNSEARCHED = {".git", "node_modules", "venv", ".venv", "site-packages", "__pycache__"}
_SEARCHED_LAST = {"dist", "build", "vendor", "target"}  # Like hidden folders, they could use up the limit.


class Inventory(Struct, frozen=True):
    """A project's rules, as their `files` have them and as they are in force."""

    project: Project
    files: list[Parsed]
    rules: RuleSet
    settings: Settings


def _scopes(root: str) -> tuple[str, ...]:
    """Searches a project for the nested folders that have rules. The hook finds one only when a call touches it."""
    scopes, pending = [], deque([""])
    postponed: deque[str] = deque()
    for _ in range(limits.SEARCHED_FOLDERS):
        if not (pending or postponed):
            break
        queue = pending or postponed
        scope = queue.popleft()
        try:
            with os.scandir(os.path.join(root, scope)) as entries:
                kinds = {entry.name: entry.is_dir(follow_symlinks=False) for entry in entries}
        except OSError:
            continue
        if scope and ".git" in kinds:
            continue
        if scope and has_rules(root, scope):
            scopes.append(scope)
        for name in sorted(name for name, is_folder in kinds.items() if is_folder and name not in _UNSEARCHED):
            is_unlikely = name.startswith(".") or name in _SEARCHED_LAST
            (postponed if is_unlikely else queue).append(os.path.join(scope, name))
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
