"""Observing: everything outside the ledger that a call's decisions may depend on, as facts."""

import os
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

from msgspec import structs

from hookledger.engine.actions import read_command, touches_of
from hookledger.engine.context import MatchContext
from hookledger.engine.facts import Facts
from hookledger.engine.paths import within
from hookledger.engine.retrieval.prompt_text import spoken
from hookledger.engine.shell.script import Script
from hookledger.engine.time_budget import TimeBudget
from hookledger.events import codec, limits
from hookledger.events.calls import Call, PromptSubmitted, ToolCall, ToolCompleted, ToolRequested, Touch
from hookledger.events.facts import Fact, FileObserved, NotesRetrieved, ProjectProfiled
from hookledger.events.redaction.calls import is_secret_file, without_secret_files
from hookledger.events.redaction.redactor import Redactor
from hookledger.handlers.hosts.host import Host
from hookledger.sources.cache import Reads, SourceCache, TooLarge, read_regular
from hookledger.sources.config import PREFIXES
from hookledger.sources.home import Home, user_home
from hookledger.sources.profile import read_profile
from hookledger.sources.project import FOLDER, find_root, is_inside, packages_and_rule_folders, worktree_of
from hookledger.sources.project_config import Project, Variables, read_project
from hookledger.sources.rule_set import project_notes, read_rules

_VARIABLES = ("HOME", "PATH", "TMPDIR", "DRIFT_CATALOG")
# A repository can set a host's variables, so only the user's file can have the service send or delete anything.
_MAINTENANCE = ("_SYNC", "_PRUNE_OLDER_THAN", "_PRUNE_MAX_SIZE")


def _host_variables(env: Mapping[str, str]) -> Variables:
    """Picks the variables that bear on config and rules."""
    ours = (name for name in env if name in _VARIABLES or name.startswith(PREFIXES))
    return tuple(sorted((name, env[name]) for name in ours if not name.endswith(_MAINTENANCE)))


def _whereabouts(touches: tuple[Touch, ...], cwd: str, root: str) -> tuple[str, tuple[str, ...], tuple[str, ...]]:
    """Finds the worktree, the packages and the nested rule folders in which a call works."""
    paths = [*(os.path.dirname(touch.path) for touch in touches), cwd]
    folders = list(dict.fromkeys(path.partition("\0")[0] for path in paths))  # No system call takes a NUL.
    tree = worktree_of(root, folders[0])
    return tree, *packages_and_rule_folders(tree, folders)


def _links(touches: tuple[Touch, ...], root: str, redactor: Redactor) -> dict[str, str]:
    """Maps the files that are reached through a link to where it leads.

    A path in the project is spelled from `root`, even if that is a link itself.
    """
    links = {}
    for touch in touches:
        if "\0" not in touch.path and (real := os.path.realpath(touch.path)) != touch.path:
            inner = within(real, os.path.realpath(root))
            links[touch.path] = redactor.text(os.path.join(root, inner) if inner else real)
    return {path: target for path, target in links.items() if path != target}


def _read_back(call: ToolCall, path: str, root: str, redactor: Redactor) -> FileObserved:
    """Reads a file that a call has just written, or says why it is not kept."""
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
    """Reads what calls are judged on. What it has read is kept until the files change."""

    def __init__(self, home: Home, *, watching: bool = False) -> None:
        self.home, self.cache = home, SourceCache(watching=watching)

    def project(self, root: str, env: Mapping[str, str]) -> Project:
        """Returns a project with its config. Each call asks for it first, so changes to files are taken in here."""
        self.cache.refresh()
        return self._project(None, root, _host_variables(env))

    def _project(self, user: Reads | None, root: str, variables: Variables) -> Project:
        """Returns a project from the cache. The cached value that `user` is computing then depends on it."""
        get = user.part if user else self.cache.get
        return get(("project", root, variables), lambda reads: read_project(reads, self.home, root, dict(variables)))

    def _rules(self, user: Reads | None, root: str, variables: Variables, scopes: tuple[str, ...]) -> Facts:
        """Returns the rules and settings from the cache, without any profile."""

        def read(reads: Reads) -> Facts:
            return read_rules(reads, self.home, self._project(reads, root, variables), scopes)

        return (user.part if user else self.cache.get)(("rule set", root, variables, scopes), read)

    def facts(
        self, project: Project, packages: tuple[str, ...] = (), scopes: tuple[str, ...] = (), tree: str = ""
    ) -> Facts:
        """Returns the rules, settings and profiles for a call that touches these packages and nested rule folders.

        `tree` is a linked worktree of the project, if the call works in one. Its own rules count, if it has any.
        """
        root, variables, tree = project.root, project.variables, tree or project.root

        def read(reads: Reads) -> Facts:
            ruling = tree if tree != root and reads.exists(f"{tree}/{FOLDER}") else root
            rules = self._rules(reads, ruling, variables, scopes)
            redactor, loaded = self._project(reads, root, variables).redactor, rules.loaded
            if ruling != tree:
                digest = codec.digest_of((loaded.digest, tree))
                loaded = structs.replace(loaded, project=redactor.text(tree), digest=digest)
            profiles = []
            for package in ("", *packages):
                search_path = dict(variables).get("PATH", "")
                profile = read_profile(reads, tree, package, rules.index.questions, search_path, redactor)
                profiles.append(ProjectProfiled(digest=codec.digest_of(profile), package=package, profile=profile))
            return Facts(loaded, rules.index, profiles)

        return self.cache.get(("facts", root, tree, variables, packages, scopes), read)

    def observe(self, call: Call, host: Host, project: Project, found: Sequence[Fact] = ()) -> MatchContext:
        """Gathers all that a redacted call is matched against. The context's call is the one to store."""
        time_budget = TimeBudget(time.thread_time)
        script = read_command(call, project.user_home, time_budget, project.root)
        touches = touches_of(call, script)[: limits.TOUCHES]
        tree, packages, scopes = _whereabouts(touches, call.cwd, project.root)
        links = _links(touches, tree, project.redactor)
        if packages or links:
            call = structs.replace(call, packages=packages, links=links)
        if isinstance(call, ToolCall):
            command, call = call.command, without_secret_files(call, touches_of(call, script))
            if call.command != command:
                script = read_command(call, project.user_home, time_budget, project.root)
        if isinstance(call, ToolRequested) and (paths := [one.path for one in touches if one.access == "write"]):
            absent = (within(path, tree) or path for path in paths if not os.path.lexists(path))
            call = structs.replace(call, created=tuple(absent))
        facts = self.facts(project, packages, scopes, tree)
        observed = list(found)
        if isinstance(call, ToolCompleted):
            written = list(dict.fromkeys(touch.path for touch in touches if touch.access == "write"))
            observed += [_read_back(call, path, tree, project.redactor) for path in written[: limits.OBSERVED_FILES]]
        elif isinstance(call, PromptSubmitted) and project.config.notes:
            observed += self._notes_for(call, project)
        return MatchContext(call, host.name, facts, script, observed, time_budget)

    def observe_after_fault(self, call: Call, host: Host, project: Project, fault: Exception) -> MatchContext:
        """Gathers only the rules, for a call that could not be observed or matched, so that its guards can ask.

        The call loses its contents, since it is not known whether they came from a file of secrets.
        """
        emptied = {name: type(getattr(call, name))() for name in call.BULKY}
        call = structs.replace(call, fault=type(fault).__name__, **emptied)
        scopes: tuple[str, ...] = ()
        with suppress(Exception):  # This step may be the one that failed, which the caller has logged.
            scopes = _whereabouts(touches_of(call, Script()), call.cwd, project.root)[2]
        facts = self._rules(None, project.root, project.variables, scopes)
        return MatchContext(call, host.name, facts, Script(), (), TimeBudget(time.thread_time))

    def _notes_for(self, call: PromptSubmitted, project: Project) -> list[Fact]:
        key = "project notes", project.root, project.variables
        notes, _ = self.cache.get(key, lambda reads: project_notes(reads, self._project(reads, *key[1:])))
        passages = notes.search(spoken(call.prompt), confident=True) if notes else ()
        return [NotesRetrieved(passages=passages)] if passages else []


def root_for(cwd: str, host: Host, env: Mapping[str, str], hook_cwd: str = "") -> str:
    """Finds a call's project. The agent's own folder wanders, so the host's variable and the hook's folder go first."""
    declared, home = env.get(host.project_variable, ""), user_home(env)
    if not host.project_variable and hook_cwd not in ("", cwd):
        own, marks = find_root(hook_cwd, home), (FOLDER, host.wiring.files["project"])
        if own != home and any(os.path.exists(f"{own}/{mark}") for mark in marks):
            return own
    start = os.path.normpath(declared) if os.path.isabs(declared) else cwd
    return find_root(start.replace("\0", "?")[: limits.PATH], home)
