"""Observing: everything outside the ledger that a call's decisions may depend on, as facts."""

import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import islice

from msgspec import Struct, structs

from hookledger.engine.actions import guessed_uses, split_call, touches_of, wide_uses
from hookledger.engine.context import MatchContext
from hookledger.engine.facts import Facts
from hookledger.engine.retrieval.prompt_text import spoken
from hookledger.engine.shell.script import Script
from hookledger.engine.time_budget import TimeBudget
from hookledger.events import codec, limits
from hookledger.events.calls import (
    Call,
    PromptSubmitted,
    SessionStarted,
    ToolCall,
    ToolCompleted,
    ToolFailed,
    ToolRequested,
    Touch,
)
from hookledger.events.facts import Fact, GuardChanged, NotesRetrieved, ProjectProfiled, TextChanged
from hookledger.events.lazy_patterns import lazy_pattern
from hookledger.events.redaction.calls import without_secret_files
from hookledger.handlers.hosts.host import Host
from hookledger.sources.branch import observe_branch
from hookledger.sources.cache import Reads, SourceCache
from hookledger.sources.call_files import covered_files, created_files, read_back, worktree_folders
from hookledger.sources.changes import Changes
from hookledger.sources.config import PREFIXES
from hookledger.sources.home import Home, user_home
from hookledger.sources.known_guards import SYSTEM, USER, KnownGuards
from hookledger.sources.listing import Listing
from hookledger.sources.parse_cache import ParseCache
from hookledger.sources.profile import read_profile
from hookledger.sources.project import FOLDER, find_root, packages_and_rule_folders, worktree_of
from hookledger.sources.project_config import Project, Variables, read_project
from hookledger.sources.rule_set import HOST_HOMES, guard_owner, project_notes, read_rules
from hookledger.sources.spelling import other_names
from hookledger.sources.system_folder import SYSTEM_ONLY

_VARIABLES = ("HOME", "PATH", "TMPDIR", "DRIFT_CATALOG", *HOST_HOMES)
_LONE_SURROGATE = lazy_pattern("[\ud800-\udc7f\udd00-\udfff]")  # The others stand for bytes of a file's name.
# A repository can set a host's variables, so only the user's file can have the service send or delete anything.
_MAINTENANCE = ("_SYNC", "_PRUNE_OLDER_THAN", "_PRUNE_MAX_SIZE")


def _host_variables(env: Mapping[str, str]) -> Variables:
    """Picks the variables that bear on config and rules."""
    ours = (name for name in env if name in _VARIABLES or name.startswith(PREFIXES))
    return tuple(sorted((name, env[name]) for name in ours if not name.endswith(_MAINTENANCE)))


def _working_places(
    touches: tuple[Touch, ...], cwd: str, root: str, others: Iterable[str] = ()
) -> tuple[str, tuple[str, ...], tuple[str, ...]]:
    """Finds the worktree, the packages and the nested rule folders in which a call works."""
    paths = [*(os.path.dirname(touch.path) for touch in touches), cwd, *others]
    folders = list(dict.fromkeys(path.partition("\0")[0] for path in paths))  # No system call takes a NUL.
    tree = worktree_of(root, folders[0])
    return tree, *packages_and_rule_folders(tree, folders)


class SessionPast(Struct, frozen=True):
    """What a call's session has recorded that bears on what must be observed."""

    # Given a finished call's `use_id`, it returns the recorded request, if there is one, and its facts.
    find_request: Callable[[str], tuple[ToolRequested | None, list[TextChanged]]] = lambda use_id: (None, [])
    scopes: Iterable[str] = ()  # Nested folders whose rules count although the call may not work there.


NO_PAST = SessionPast()


class Observer:
    """Reads what calls are judged on. What it has read is kept until the files change."""

    def __init__(
        self, home: Home, *, watching: bool = False, known: KnownGuards | None = None, parses: ParseCache | None = None
    ) -> None:
        self.home, self.cache = home, SourceCache(watching=watching, parses=parses)
        self._known = known  # Only the hook has it, since each change is announced once.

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
            return read_rules(reads, self.home, self._project(reads, root, variables), scopes, self._known)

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
            if tree != root:
                digest = codec.digest_of((loaded.digest, tree, root))
                loaded = structs.replace(loaded, project=redactor.text(tree), root=redactor.text(root), digest=digest)
            profiles = []
            for package in ("", *packages):
                search_path = dict(variables).get("PATH", "")
                profile = read_profile(reads, tree, package, rules.index.questions, search_path, redactor)
                profiles.append(ProjectProfiled(digest=codec.digest_of(profile), package=package, profile=profile))
            return Facts(loaded, rules.index, profiles)

        return self.cache.get(("facts", root, tree, variables, packages, scopes), read)

    def observe(
        self,
        call: Call,
        host: Host,
        project: Project,
        raw: Call,
        past: SessionPast = NO_PAST,
        found: Sequence[Fact] = (),
    ) -> MatchContext:
        """Gathers all that a redacted call is matched against. The context's call is the one to store.

        `raw` is the call before redaction. What the disk held before a finished call is taken from its request.
        `found` are the facts that the host's transcript gave.
        """
        time_budget = TimeBudget(time.thread_time)
        script = project.read_command(call, time_budget)
        touches = touches_of(call, script)[: limits.TOUCHES]
        request, expected = None, list[TextChanged]()
        if isinstance(call, ToolCompleted | ToolFailed) and any(t.access != "read" for t in touches):
            request, expected = past.find_request(call.use_id)
        call, tree, facts = self._locate(call, script, project, request, past.scopes)
        observed = [*found, *self._guard_changes(call, host, project, tree)]
        if isinstance(call, ToolCall):
            inner = tuple(Touch(one.path, one.access) for one in call.covered if one.path and one.access != "delete")
            command, call = call.command, without_secret_files(call, touches_of(call, script) + inner, project.redactor)
            if call.command != command:
                script = project.read_command(call, time_budget)
            if folders := worktree_folders(script, tree):
                call = structs.replace(call, worktree_folders=folders)
            needs = facts.index.disk_needs
            changes = Changes(call, needs, tree, project.user_home, project.redactor)
            raw = raw if isinstance(raw, ToolCall) else call
            if isinstance(call, ToolRequested) and any(touch.access != "read" for touch in touches):
                call = structs.replace(call, created=created_files(call, script, tree))
                observed += changes.expected(split_call(call, script, tree), raw) if needs.text else ()
            if request:
                call = structs.replace(call, created=request.created, secrets=request.secrets)
                observed += changes.finished(expected)
            elif needs.secrets:
                call = structs.replace(call, secrets=changes.secrets(raw))
        if isinstance(call, ToolCompleted):
            written = list(dict.fromkeys(touch.path for touch in touches if touch.access == "write"))
            observed += [read_back(call, path, tree, project.redactor) for path in written[: limits.OBSERVED_FILES]]
        elif isinstance(call, PromptSubmitted | SessionStarted) and project.config.notes:
            observed += self._notes_for(call, project)
        context = MatchContext(call, host.name, facts, script, observed, time_budget)
        context.branch = observe_branch(call, script, touches, project.redactor)
        return context

    def _guard_changes(self, call: Call, host: Host, project: Project, tree: str) -> list[GuardChanged]:
        """Takes the news about guards, at a call where the host shows it to the user or, at the latest, a tool call."""
        if not self._known or not (isinstance(call, ToolCall) or host.tells_user(call)):
            return []
        if SYSTEM_ONLY in dict(project.variables):  # Nothing of that match is stored or shown.
            return []
        return self._known.take_untold(SYSTEM, USER, project.root, tree, guard_owner(project))

    def _locate(
        self, call: Call, script: Script, project: Project, request: ToolCall | None, also_in: Iterable[str]
    ) -> tuple[Call, str, Facts]:
        """Adds to a call its packages, its links and what its folders cover. Also returns its worktree and rules."""
        touches = touches_of(call, script)[: limits.TOUCHES]
        uses = wide_uses(call, script) if isinstance(call, ToolCall) else []
        folders = list(dict.fromkeys(one.cwd for one in script.commands if one.cwd))[: limits.TOUCHES]
        if isinstance(call, ToolCall):
            folders += (os.path.dirname(use.path) for use in guessed_uses(call))
        tree, packages, scopes = _working_places(touches, call.cwd, project.root, folders)
        if uses and isinstance(call, ToolCall):
            listing = Listing(tree, project.user_home)
            folders += islice(dict.fromkeys(listing.folders_with_rules(uses)), limits.RULE_FOLDERS)
            if request:
                covered = request.covered
            else:
                scopes = _working_places(touches, call.cwd, project.root, folders)[2][: limits.RULE_FOLDERS]
                needs = self.facts(project, (), scopes, tree).index.disk_needs
                covered = covered_files(uses, listing, needs, project.redactor)
            call = structs.replace(call, covered=covered)
            touches += tuple(Touch(one.path, one.access) for one in covered if one.path)
            _, packages, scopes = _working_places(touches, call.cwd, project.root, folders)
        if len(scopes) > limits.RULE_FOLDERS:
            call = structs.replace(call, cut=(*call.cut, "files"))
        links = other_names(touches, tree, project.redactor)
        if packages or links:
            call = structs.replace(call, packages=packages, links=links)
        return (
            call,
            tree,
            self.facts(project, packages, tuple(sorted({*scopes[: limits.RULE_FOLDERS], *also_in})), tree),
        )

    def observe_after_fault(self, call: Call, host: Host, project: Project, fault: Exception) -> MatchContext:
        """Gathers only the rules, for a call that could not be observed or matched, so that its guards can ask.

        The call loses its contents, since it is not known whether they came from a file of secrets.
        """
        emptied = {name: type(getattr(call, name))() for name in call.BULKY}
        call = structs.replace(call, fault=type(fault).__name__, **emptied)
        scopes: tuple[str, ...] = ()
        with suppress(Exception):  # This step may be the one that failed, which the caller has logged.
            scopes = _working_places(touches_of(call, Script()), call.cwd, project.root)[2]
        facts = self._rules(None, project.root, project.variables, scopes)
        return MatchContext(call, host.name, facts, Script(), (), TimeBudget(time.thread_time))

    def _notes_for(self, call: PromptSubmitted | SessionStarted, project: Project) -> list[Fact]:
        """Finds the notes that answer a prompt or, for a start, the pinned ones."""
        key = "project notes", project.root, project.variables
        notes, _ = self.cache.get(key, lambda reads: project_notes(reads, self._project(reads, *key[1:])))
        if not notes:
            return []
        if isinstance(call, SessionStarted):
            passages = tuple(notes.pinned.values())[: limits.STANDING_SKILLS]
        else:
            passages = notes.for_prompt(spoken(call.prompt))
        return [NotesRetrieved(passages=passages)] if passages else []


def root_for(cwd: str, host: Host, env: Mapping[str, str], hook_cwd: str = "") -> str:
    """Finds a call's project. The agent's own folder wanders, so the host's variable and the hook's folder go first."""
    cwd = _LONE_SURROGATE.sub("?", cwd)
    declared, home = env.get(host.project_variable, ""), user_home(env)
    if host.wiring.files and not host.project_variable and hook_cwd not in ("", cwd):
        own, marks = find_root(hook_cwd, home), (FOLDER, host.wiring.files["project"])
        if own != home and any(os.path.exists(f"{own}/{mark}") for mark in marks):
            return own
    start = os.path.normpath(declared) if os.path.isabs(declared) else cwd
    return find_root(start.replace("\0", "?")[: limits.PATH], home)
