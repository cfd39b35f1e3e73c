"""The config, redaction and rules that are in force for a project and a host's variables."""

import os
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

from msgspec import Struct, structs

from hookledger import __version__
from hookledger.engine.index import ENGINE_VERSION, RuleIndex
from hookledger.engine.patterns import compile_linear
from hookledger.engine.rules.assembly import assemble
from hookledger.engine.rules.formats.markdown import Parsed
from hookledger.engine.rules.presets import apply_presets
from hookledger.engine.scene import within
from hookledger.events import codec, limits
from hookledger.events.facts import RulesLoaded, Settings
from hookledger.events.redaction.redactor import Redactor
from hookledger.events.rules import Problem, RuleSet
from hookledger.sources.bundled import bundled_presets
from hookledger.sources.cache import Reads, SourceCache
from hookledger.sources.config import PROJECT_CONFIG, Config, Layer, expand, read_layer, variable_layer
from hookledger.sources.home import Home, user_home
from hookledger.sources.project import RULE_PLACES, is_inside
from hookledger.sources.rule_files import Folder, read_catalog_variable, read_folder

if TYPE_CHECKING:
    from hookledger.engine.retrieval.notes import NoteIndex


class Project(Struct, frozen=True):
    """What config says, once its layers are merged. `from_project` are the keys whose value is the repository's."""

    root: str
    user_home: str
    config: Config
    redactor: Redactor
    excluded: bool
    from_project: frozenset[str]
    project_mutes: tuple[str, ...]
    problems: tuple[Problem, ...]


class Setup(Struct, frozen=True):
    index: RuleIndex
    loaded: RulesLoaded
    notes: "NoteIndex | None"


_redactor = lru_cache(maxsize=4)(Redactor)


def _excludes(config: Config, root: str, home_folder: str) -> bool:
    folders = [expand(entry, home_folder, home_folder) for entry in config.exclude]
    return any(within(root, folder) is not None or is_inside(root, folder) for folder in folders)


def read_project(reads: Reads, home: Home, root: str, env: Mapping[str, str]) -> Project:
    home_folder, path = user_home(env), os.path.join(root, PROJECT_CONFIG)
    user, variables = read_layer(reads, str(home.config), str(home.config), trusted=True), variable_layer(env)
    shared = Layer()
    if path != str(home.config) and reads.exists(path):
        outside = Layer(problems=(Problem(PROJECT_CONFIG, 1, "it links to a file outside the project", fatal=True),))
        shared = read_layer(reads, path, PROJECT_CONFIG, trusted=False) if is_inside(path, root) else outside
    real = os.path.realpath(root)
    own = [v for place, v in user.projects.items() if os.path.realpath(expand(place, home_folder, home_folder)) == real]
    layers = [user.values, shared.values, *own, variables.values]
    values: dict[str, Any] = {key: value for layer in layers for key, value in layer.items()}
    for key in ("mute", "exclude", "redact"):  # These only ever add up.
        values[key] = tuple(item for layer in layers if layer is not shared.values for item in layer.get(key, ()))
    config = Config(**values)
    broken = [pattern for pattern in config.redact if not compile_linear(pattern)]
    problems = [Problem(str(home.config), 1, f"the redact pattern {p!r} is not valid RE2 syntax") for p in broken]
    return Project(
        root=root,
        user_home=home_folder,
        config=config,
        redactor=_redactor(tuple(pattern for pattern in config.redact if pattern not in broken)),
        excluded=config.disable or _excludes(config, root, home_folder),
        from_project=frozenset(shared.values).difference(*own, variables.values),
        project_mutes=shared.values.get("mute", ()),
        problems=(*user.problems, *shared.problems, *variables.problems, *problems),
    )


def current_project(home: Home, root: str, env: Mapping[str, str]) -> Project:
    """For a command, which reads the config once and has no use for a cache."""
    return read_project(Reads(SourceCache()), home, root, env)


def rule_folders(home: Home, project: Project, scopes: tuple[str, ...]) -> list[Folder]:
    """From the most general to the most particular."""
    root = project.root
    if project.config.rules is not None:
        paths = [expand(path, project.user_home, root) for path in project.config.rules]
        return [Folder(path, "user", root, required=True, user_home=project.user_home) for path in paths]
    places = [(scope, place) for scope in ("", *scopes) for place in RULE_PLACES]
    folders = [Folder(os.path.join(root, scope, place), "project", root, scope) for scope, place in places]
    return [Folder(str(home.rules), "user", root), *(folder for folder in folders if folder.path != str(home.rules))]


def _settings(project: Project, rules: RuleSet, briefings: Mapping[str, Any], env: Mapping[str, str]) -> Settings:
    config = project.config
    protected = {rule.name for rule in rules.rules if rule.owner == "user" and rule.action != "inform"}
    facts = {"greenfield": config.greenfield, "setup-mode": config.setup_mode}
    # Hosts keep plans and memory in their own folders, and scratch files in the temporary one.
    usual = ("~/.claude", "~/.codex", "~/.gemini", env.get("TMPDIR") or "/tmp")
    roots = [expand(path, project.user_home, project.root) for path in config.allowed_roots or usual]
    shared = {name: getattr(config, name) for name in Settings.__struct_fields__ if name in Config.__struct_fields__}
    return structs.replace(
        Settings(**shared),
        mute=tuple(sorted({*config.mute, *(name for name in project.project_mutes if name not in protected)})),
        allowed_roots=tuple(dict.fromkeys([*roots, *map(os.path.realpath, roots)])),
        briefings={**briefings, **config.briefings},
        project_facts=dict.fromkeys(config.project_facts, True) | {k: v for k, v in facts.items() if v is not None},
        user_home=project.user_home,
        dev_command=project.redactor.text(config.dev_command),
        notes=project.redactor.text(config.notes),
    )


def _notes(reads: Reads, project: Project) -> "tuple[NoteIndex | None, list[Parsed]]":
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
    """Equal rule sets share what was compiled for them, also across projects."""
    known = _INDEXES.pop(digest, None)
    index = _INDEXES[digest] = known or RuleIndex(rules())
    for old in list(_INDEXES)[: -limits.CACHED_RULE_SETS]:
        _INDEXES.pop(old, None)
    return index


def read_setup(reads: Reads, home: Home, project: Project, scopes: tuple[str, ...], env: Mapping[str, str]) -> Setup:
    config, redactor = project.config, project.redactor
    notes, refused = _notes(reads, project)
    files = [Parsed(problems=project.problems), *refused]
    files += read_catalog_variable(env, redactor) if config.rules is None else []
    for folder in rule_folders(home, project, scopes):
        files += reads.part(("rules", folder, redactor), partial(read_folder, folder=folder, redactor=redactor))
    rules, briefings = apply_presets(
        assemble(files), bundled_presets, config.presets, config.review_threshold, config.dev_command
    )
    if notes:
        answered = (structs.replace(r, passages=notes.search(r.query)) if r.query else r for r in rules.rules)
        rules = structs.replace(rules, rules=tuple(answered))
    settings = _settings(project, rules, briefings, env)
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
    return Setup(index, loaded, notes)
