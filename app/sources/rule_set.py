"""The rules and settings that are in force for a project."""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING

from msgspec import structs

from hookledger import __version__
from hookledger.engine.facts import Facts
from hookledger.engine.index import ENGINE_VERSION, RuleIndex
from hookledger.engine.rules.assembly import assemble, under_system
from hookledger.engine.rules.formats.foreign import AGENT_SKILLS
from hookledger.engine.rules.formats.markdown import Parsed
from hookledger.engine.rules.presets import apply_presets
from hookledger.events import codec, limits
from hookledger.events.facts import Briefing, RulesLoaded, Settings
from hookledger.events.rules import Rule, RuleSet
from hookledger.sources.bundled import bundled_presets
from hookledger.sources.cache import Reads, SourceCache
from hookledger.sources.config import Config, expand
from hookledger.sources.guides import read_guides
from hookledger.sources.home import Home
from hookledger.sources.known_guards import SYSTEM, USER, KnownGuards
from hookledger.sources.project import RULE_PLACES
from hookledger.sources.project_config import USERS_OWN, Project
from hookledger.sources.rule_files import Folder, read_catalog_variable, read_folder
from hookledger.sources.system_folder import SYSTEM_ONLY, system_folder
from hookledger.sources.worktrees import main_checkout

if TYPE_CHECKING:
    from hookledger.engine.retrieval.notes import NoteIndex

HOST_HOMES = ("CLAUDE_CONFIG_DIR", "CODEX_HOME")  # Variables that move a host's own folder.


def rule_folders(home: Home, project: Project, scopes: tuple[str, ...]) -> list[Folder]:
    """Lists the folders that rules are read from, from the most general to the most particular."""
    root = project.root
    paths = [expand(path, project.user_home, root) for path in project.config.rules or ()]
    named = [Folder(path, "user", root, required=True, user_home=project.user_home) for path in paths]
    if project.config.rules is not None and all(map(os.path.exists, paths)):
        return named
    if USERS_OWN in dict(project.variables):
        return [Folder(str(home.rules), "user", root)]
    wanted = [place for place in RULE_PLACES if project.config.guides or place != AGENT_SKILLS.place]
    places = [(scope, place) for scope in ("", *scopes) for place in wanted]
    folders = [Folder(os.path.join(root, scope, place), "project", root, scope) for scope, place in places]
    usual = [Folder(str(home.rules), "user", root), *(one for one in folders if one.path != str(home.rules))]
    return usual + named  # A slip in the name of a folder must not drop every guard.


def _guide_folders(project: Project, scopes: tuple[str, ...]) -> list[Folder]:
    """Lists the nested folders whose guides count. None do where the project's own rules are not read."""
    if not project.config.guides or project.config.rules is not None or USERS_OWN in dict(project.variables):
        return []
    return [Folder(os.path.join(project.root, scope), "project", project.root, scope) for scope in scopes]


def _settings(home: Home, project: Project, rules: RuleSet, briefings: Mapping[str, Briefing]) -> Settings:
    """Picks from the config what decisions depend on, with its paths made absolute."""
    config, env = project.config, dict(project.variables)
    protected = {rule.name for rule in rules.rules if rule.owner == "user" and rule.action != "inform"}
    fixed = {rule.name for rule in rules.rules if rule.system}
    muted = {*config.mute, *(name for name in project.project_mutes if name not in protected)}
    facts = {"greenfield": config.greenfield, "setup-mode": config.setup_mode}
    # Hosts keep plans and memory in their own folders, and scratch files in the temporary one.
    usual = ["~/.claude", "~/.codex", "~/.gemini", "~/.copilot/session-state", f"/tmp/claude-{os.getuid()}"]
    usual += [env.get("TMPDIR") or "/tmp", *(env[name] for name in HOST_HOMES if env.get(name, "").startswith("/"))]
    roots = [expand(path, project.user_home, project.root) for path in config.allowed_roots or usual]
    shared = {name: getattr(config, name) for name in Settings.__struct_fields__ if name in Config.__struct_fields__}
    return structs.replace(
        Settings(**shared),
        mute=tuple(sorted(muted - fixed)),
        seen_skills=tuple(name for name in config.seen_skills if name not in fixed),
        allowed_roots=tuple(dict.fromkeys([*roots, *map(os.path.realpath, roots)])),
        briefings={**briefings, **config.briefings},
        project_facts=dict.fromkeys(config.project_facts, True) | {k: v for k, v in facts.items() if v is not None},
        user_home=project.user_home,
        hookledger_home=str(home.folder),
        dev_command=project.redactor.text(config.dev_command),
        notes=project.redactor.text(config.notes),
    )


def project_notes(reads: Reads, project: Project) -> "tuple[NoteIndex | None, list[Parsed]]":
    """Reads the folder that the `notes` setting names, if any. Also returns what was wrong with it."""
    if not project.config.notes:
        return None, []
    from hookledger.sources.notes import read_notes  # Its Markdown parser is slow to import.

    path = expand(project.config.notes, project.user_home, project.root)
    folder = Folder(path, "project" if "notes" in project.from_project else "user", project.root, required=True)
    return reads.part(
        ("notes", folder, project.redactor), partial(read_notes, folder=folder, redactor=project.redactor)
    )


_INDEXES: dict[str, RuleIndex] = {}


def index_for(digest: str, rules: Callable[[], RuleSet]) -> RuleIndex:
    """Returns the index for a rule set. Equal sets share one, also across projects."""
    known = _INDEXES.pop(digest, None)
    index = _INDEXES[digest] = known or RuleIndex(rules())
    for old in list(_INDEXES)[: -limits.CACHED_RULE_SETS]:
        _INDEXES.pop(old, None)
    return index


def _read_files(reads: Reads, folders: Iterable[Folder], project: Project) -> list[Parsed]:
    redactor = project.redactor
    parts = (
        reads.part(("rules", one, redactor), partial(read_folder, folder=one, redactor=redactor)) for one in folders
    )
    return [parsed for part in parts for parsed in part]


def _guards_of_main_checkout(project: Project) -> list[Rule]:
    """Reads the guards that a new worktree should have: those of the checkout from which it was made."""
    if not (main := main_checkout(project.root)):
        return []
    files = read_folder(Reads(SourceCache()), Folder(f"{main}/{RULE_PLACES[-1]}", "project", main), project.redactor)
    return [rule for parsed in files for rule in parsed.rules if rule.is_guard or rule.action == "allow"]


def _rule_files(
    reads: Reads, home: Home, project: Project, scopes: tuple[str, ...], known: KnownGuards | None
) -> list[Parsed]:
    """Reads a project's rule files. With `known`, a guard that has been damaged is put back as it last was."""
    folders = rule_folders(home, project, scopes)
    if not known:
        return _read_files(reads, folders, project)
    files: list[Parsed] = []
    for (owner, is_named), group in groupby(folders, key=lambda folder: (folder.owner, folder.required)):
        found = _read_files(reads, group, project)
        if owner == "project":
            files += known.restore(project.root, found, scopes, _guards_of_main_checkout(project))
        else:
            files += known.restore(guard_owner(project) if is_named else USER, found)
    return files


def _system_files(reads: Reads, project: Project) -> list[Parsed]:
    """Reads the rule files of the system folder."""
    folder = Folder(system_folder(dict(project.variables)), "user", project.root, is_system=True)
    return _read_files(reads, [folder], project)


def _last_sound_forms(system: list[Parsed], known: KnownGuards) -> list[Parsed]:
    """Returns the system's damaged guards as they last were. They count as the user's, whose home has the note."""
    restored = known.restore(SYSTEM, system)
    return restored[len(system) :]


def guard_owner(project: Project) -> str:
    """Names the note of the guards in the folders that the `rules` setting lists for a project."""
    return "\0".join([project.root, *(project.config.rules or ())])


def read_rules(
    reads: Reads, home: Home, project: Project, scopes: tuple[str, ...] = (), known: KnownGuards | None = None
) -> Facts:
    """Reads the rules and settings in force for a project and for its nested folders `scopes`."""
    config, redactor = project.config, project.redactor
    notes, refused = project_notes(reads, project)
    files = [Parsed(problems=project.problems), *refused]
    if config.rules is None:
        files += read_catalog_variable(dict(project.variables), redactor)
    files += _rule_files(reads, home, project, scopes, known)
    for folder in _guide_folders(project, scopes):
        files += reads.part(("guides", folder, redactor), partial(read_guides, folder=folder, redactor=redactor))
    system = _system_files(reads, project)
    if known:
        files += _last_sound_forms(system, known)
    presets = partial(bundled_presets, reads.cache.parses)
    rules, briefings = apply_presets(
        assemble(files), presets, config.presets, config.review_threshold, config.dev_command
    )
    rules = under_system(rules, assemble(system))  # Last, so that no preset changes them.
    if reads.cache.parses:
        reads.cache.parses.save()
    if notes:
        answered = (structs.replace(r, passages=notes.search(r.query)) if r.query else r for r in rules.rules)
        rules = structs.replace(rules, rules=tuple(answered))
    settings = _settings(home, project, rules, briefings)
    if known and SYSTEM_ONLY not in dict(project.variables):
        known.note_mutes(project.root, rules.rules, settings.mute)
    index = index_for(digest := codec.digest_of(rules), lambda: rules)
    root = redactor.text(project.root)
    loaded = RulesLoaded(
        digest=codec.digest_of((digest, settings, root, __version__)),
        project=root,
        version=__version__,
        engine=ENGINE_VERSION,
        count=sum(rule.format != "preset" for rule in rules.rules),
        settings=settings,
        rules=index.rule_set,
    )
    return Facts(loaded, index)
