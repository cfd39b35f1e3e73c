"""Observing: everything outside the ledger that a call's decisions may depend on, as facts."""

import os
from collections.abc import Mapping
from functools import partial

from msgspec import Struct, structs

from hookledger.engine.inquiry import Inquiry, read_command, touches_of
from hookledger.engine.retrieval.prompt_text import spoken
from hookledger.engine.scene import Scene, within
from hookledger.engine.time_budget import TimeBudget
from hookledger.events import codec, limits
from hookledger.events.calls import Call, PromptSubmitted, ToolCall, ToolCompleted, Touch
from hookledger.events.facts import Fact, FileObserved, NotesRetrieved, ProjectProfiled, RulesLoaded
from hookledger.events.redaction.calls import is_secret_file, without_secret_files
from hookledger.events.redaction.redactor import Redactor
from hookledger.handlers.hosts.host import Host
from hookledger.sources.cache import Reads, SourceCache, TooLarge, read_regular
from hookledger.sources.config import PREFIXES
from hookledger.sources.home import Home, user_home
from hookledger.sources.profile import read_profile
from hookledger.sources.project import FOLDER, find_root, is_inside, survey, worktree_of
from hookledger.sources.setup import Project, Setup, read_project, read_setup

_VARIABLES = ("HOME", "PATH", "TMPDIR", "DRIFT_CATALOG")
# A repository can set a host's variables, so only the user's file can have the service send or delete anything.
_CHORES = ("_SYNC", "_PRUNE_OLDER_THAN", "_PRUNE_MAX_SIZE")
Variables = tuple[tuple[str, str], ...]


class Surroundings(Struct, frozen=True):
    """The facts that outlast a call. They are appended to a stream only when they differ from its last."""

    setup: Setup
    loaded: RulesLoaded
    profiles: tuple[ProjectProfiled, ...]
    scene: Scene


class Observation(Struct, frozen=True):
    inquiry: Inquiry  # Its call is the one to store, and its `observed` are this call's own facts.
    around: Surroundings


def _links(touches: tuple[Touch, ...], root: str, redactor: Redactor) -> dict[str, str]:
    """Where links lead. A path in the project is spelled from `root`, even if that is a link itself."""
    links = {}
    for touch in touches:
        if (real := os.path.realpath(touch.path)) != touch.path:
            inner = within(real, os.path.realpath(root))
            links[touch.path] = redactor.text(os.path.join(root, inner) if inner else real)
    return {path: target for path, target in links.items() if path != target}


def _read_back(call: ToolCall, path: str, root: str, redactor: Redactor) -> FileObserved:
    if is_secret_file(path) or is_secret_file(call.links.get(path, "")):
        return FileObserved(path=path, status="secret")
    if not is_inside(path, root):
        return FileObserved(path=path, status="outside")
    try:
        content = read_regular(path, limits.WHOLE_TEXT)
    except OSError as error:
        return FileObserved(path=path, status="too-large" if isinstance(error, TooLarge) else "missing")
    if b"\0" in content:
        return FileObserved(path=path, status="binary")
    if (text := content.decode("utf-8", "replace")) == call.written.get(path):
        return FileObserved(path=path, status="as-written")
    return FileObserved(path=path, content=redactor.text(text))


class Observer:
    def __init__(self, home: Home, *, watching: bool = False) -> None:
        self.home, self.cache = home, SourceCache(watching=watching)

    @staticmethod
    def variables(env: Mapping[str, str]) -> Variables:
        wanted = (
            name for name in env if name in _VARIABLES or (name.startswith(PREFIXES) and not name.endswith(_CHORES))
        )
        return tuple(sorted((name, env[name]) for name in wanted))

    def project(self, root: str, variables: Variables) -> Project:
        """The config for a project. Each call asks for it first, so this is where changes to files are taken in."""
        self.cache.refresh()
        return self.cache.get(("project", root, variables), partial(self._read_project, root=root, variables=variables))

    def _read_project(self, reads: Reads, root: str, variables: Variables) -> Project:
        return read_project(reads, self.home, root, dict(variables))

    def _read_setup(self, reads: Reads, root: str, variables: Variables, scopes: tuple[str, ...]) -> Setup:
        project = reads.part(("project", root, variables), partial(self._read_project, root=root, variables=variables))
        return read_setup(reads, self.home, project, scopes, dict(variables))

    def surroundings(
        self,
        root: str,
        variables: Variables,
        packages: tuple[str, ...] = (),
        scopes: tuple[str, ...] = (),
        tree: str = "",
    ) -> Surroundings:
        """`tree` is a worktree of the project at `root`, if the call works in one."""
        tree = tree or root

        def read(reads: Reads) -> Surroundings:
            ruling = tree if tree != root and reads.exists(f"{tree}/{FOLDER}") else root
            where = ruling, variables, scopes
            setup = reads.part(("setup", *where), lambda part: self._read_setup(part, *where))
            redactor, loaded = self.project(root, variables).redactor, setup.loaded
            if ruling != tree:
                loaded = structs.replace(
                    loaded, project=redactor.text(tree), digest=codec.digest_of((loaded.digest, tree))
                )
            search_path = dict(variables).get("PATH", "")
            profiles = {
                p: read_profile(reads, tree, p, setup.index.questions, search_path, redactor) for p in ("", *packages)
            }
            facts = tuple(ProjectProfiled(digest=codec.digest_of(v), package=p, profile=v) for p, v in profiles.items())
            return Surroundings(setup, loaded, facts, Scene(loaded.project, setup.index, loaded.settings, profiles))

        return self.cache.get(("surroundings", root, tree, variables, packages, scopes), read)

    def observe(
        self, call: Call, host: Host, project: Project, variables: Variables, time_budget: TimeBudget
    ) -> Observation:
        """`call` is redacted already."""
        script = read_command(call, project.user_home, time_budget)
        touches = touches_of(call, script)[: limits.TOUCHES]
        folders = dict.fromkeys([*(os.path.dirname(touch.path) for touch in touches), call.cwd])
        tree = worktree_of(project.root, next(iter(folders)))
        packages, scopes = survey(tree, folders)
        links = _links(touches, tree, project.redactor)
        if packages or links:
            call = structs.replace(call, packages=packages, links=links)
        if isinstance(call, ToolCall):
            command, call = call.command, without_secret_files(call, touches_of(call, script))
            if call.command != command:
                script = read_command(call, project.user_home, time_budget)
        around = self.surroundings(project.root, variables, packages, scopes, tree)
        facts: list[Fact] = []
        if isinstance(call, ToolCompleted):
            written = list(dict.fromkeys(touch.path for touch in touches if touch.access == "write"))
            for path in written[: limits.OBSERVED_FILES]:
                facts.append(_read_back(call, path, tree, project.redactor))
        elif isinstance(call, PromptSubmitted) and around.setup.notes:
            passages = around.setup.notes.search(spoken(call.prompt), confident=True)
            facts += [NotesRetrieved(passages=passages)] if passages else []
        return Observation(Inquiry(call, host.name, around.scene, script, facts, time_budget), around)


def root_for(cwd: str, host: Host, env: Mapping[str, str], hook_cwd: str = "") -> str:
    """The host's word for its project goes first, then where it runs its hooks: the agent's own folder wanders."""
    declared, home = env.get(host.project_variable, ""), user_home(env)
    if not host.project_variable and hook_cwd not in ("", cwd):
        own, marks = find_root(hook_cwd, home), (FOLDER, host.wiring.files["project"])
        if own != home and any(os.path.exists(f"{own}/{mark}") for mark in marks):
            return own
    start = os.path.normpath(declared) if os.path.isabs(declared) else cwd
    return find_root(start.replace("\0", "?")[: limits.PATH], home)
