"""Building a manifest from a project's rule files, and comparing one with them."""

import os
from collections.abc import Iterable
from typing import Any

from hookledger.engine.rules.assembly import assemble
from hookledger.engine.rules.formats.markdown import Parsed
from hookledger.engine.rules.manifest import differences, entry_of
from hookledger.events import limits
from hookledger.events.rules import Problem, Rule
from hookledger.rulebook.inventory import Inventory
from hookledger.sources.cache import Reads, SourceCache, read_regular
from hookledger.sources.project import FOLDER
from hookledger.sources.rule_files import Folder, read_folder

MANIFEST = f"{FOLDER}/skill-manifest.json"


def _by_name(rules: Iterable[Rule]) -> dict[str, Rule]:
    return {rule.name: rule for rule in assemble([Parsed(tuple(rules))]).rules}


def _written(inventory: Inventory, *formats: str) -> list[Rule]:
    """Lists the rules of some formats that belong in a manifest.

    A manifest travels with the project, so the user's own rules are in it only if they were asked for.
    """
    owner = "project" if inventory.project.config.rules is None else "user"
    rules = (rule for parsed in inventory.files for rule in parsed.rules)
    return [rule for rule in rules if rule.format in formats and rule.owner == owner and not rule.scope]


def manifest_entries(inventory: Inventory, path: str) -> dict[str, Any]:
    """Builds the entries of a manifest that is to lie at `path`. Without rule files, it converts other manifests."""
    start = os.path.dirname(path)
    start = os.path.dirname(start) if os.path.basename(start) == "generated" else start  # As the plugin has it.
    rules = _by_name(_written(inventory, "markdown", "skill") or _written(inventory, "manifest"))
    files = {name: os.path.join(inventory.project.root, rule.source) for name, rule in rules.items()}
    return {
        name: entry_of(rule, "" if rule.format == "manifest" else os.path.relpath(files[name], start))
        for name, rule in rules.items()
    }


def manifests_of(inventory: Inventory) -> list[str]:
    """The manifests that should agree with the rule files: those among them, and the one that `rules build` wrote."""
    root = inventory.project.root
    paths = [os.path.join(root, rule.source) for rule in _written(inventory, "manifest")]
    paths = paths if _written(inventory, "markdown", "skill") else []
    if inventory.project.config.rules is None and os.path.lexists(built := os.path.join(root, MANIFEST)):
        paths.append(built)
    return list(dict.fromkeys(paths))


def manifest_problems(inventory: Inventory, path: str) -> list[Problem]:
    """Lists where the manifest at `path` disagrees with the rule files, or why it cannot be read."""
    project = inventory.project
    owned = project.config.rules is None and path.startswith(f"{project.root}/")
    folder = Folder(path, "project" if owned else "user", project.root, required=True)
    if not os.path.isfile(path):
        return [Problem(folder.shown(path), 1, "there is no such manifest")]
    files = read_folder(Reads(SourceCache()), folder, project.redactor)
    if fatal := [problem for parsed in files for problem in parsed.problems if problem.fatal]:
        return fatal
    built = _by_name(rule for parsed in files for rule in parsed.rules)
    # The plugin builds version 3 from engine/ alone, whatever skills lie beside it.
    options = [_written(inventory, *formats) for formats in (("markdown", "skill"), ("markdown",))]
    with_bodies = b'"bodyPath"' in read_regular(path, limits.RULE_FILE_BYTES)
    sources = (options[0] if with_bodies else options[1]) or options[0] or _written(inventory, "manifest")
    return [Problem(folder.shown(path), 1, message, name) for name, message in differences(_by_name(sources), built)]
