"""The report of one or more sessions, as data, and the choice of those sessions."""

import os
from collections.abc import Callable, Sequence
from heapq import nlargest

from msgspec import Struct, structs

from hookledger.events import codec
from hookledger.events.errors import BadInput
from hookledger.events.facts import BranchObserved, TokensCounted
from hookledger.history.origins import Origins, project_name
from hookledger.history.scope import find_session, scope_of
from hookledger.history.sessions import obligations_of
from hookledger.ledger.store import TRANSCRIPT, Store, Stream
from hookledger.projections import usage
from hookledger.projections.audit import rfc3339
from hookledger.projections.report_conduct import GuardedCall, HeldStops
from hookledger.projections.report_violations import Violations
from hookledger.sources.changed_files import ChangedFile, add_change
from hookledger.sources.work import CheckRun, Moment, Request, SessionWork, work_of

STATES = ("unmet", "open", "met")  # Worst first.
_NAMED_EDITS = 4


class CheckResult(Struct, frozen=True):
    """The last run of a check.

    It is `stale` if an edit came after it, and `superseded` if another check of its kind did too.
    """

    command: str
    outcome: str
    stale: bool
    position: int
    kind: str
    folder: str
    detail: str
    superseded: bool
    edited_after: list[str]  # The latest few.


class ObligationResult(Struct, frozen=True):
    """An obligation as a session left it. Of several sessions, it is the one that left it worst."""

    rule: str
    state: str
    session_id: str
    opened_by: str
    last_try: str
    waived: bool

    @property
    def holds(self) -> bool:
        """Whether it was met, or the user lifted it."""
        return self.state == "met" or self.waived

    @property
    def rank(self) -> tuple[bool, int]:
        """Sorts the worst first."""
        return self.holds, STATES.index(self.state)


class Report(Struct):
    """What some sessions did. They come oldest first, and times are in RFC 3339."""

    sessions: list[str] = []
    hosts: list[str] = []
    projects: list[str] = []
    origins: list[dict[str, str]] = []  # On a team's server: each person, machine and repository.
    branches: list[str] = []
    started: str = ""
    updated: str = ""
    rules: int = 0  # The most that were in force at once.
    imported: int = 0  # Sessions from transcripts, in which no rule was in force.
    unread: int = 0  # Calls that not every rule saw.
    unseen_agents: int = 0  # Subagents of which no tool call is on record.
    requests: list[Request] = []
    files: list[ChangedFile] = []
    outside: list[ChangedFile] = []  # Files that are not the project's.
    created_is_inferred: bool = False
    checks: list[CheckResult] = []
    obligations: list[ObligationResult] = []
    stops: list[HeldStops] = []
    violations: list[Violations] = []
    guards: list[GuardedCall] = []
    models: list[str] = []
    tokens: usage.Tokens | None = None

    @property
    def obligations_hold(self) -> bool:
        """Whether every obligation is idle, met or waived."""
        return all(one.holds for one in self.obligations)


def _was_on(store: Store, stream: Stream, branch: str) -> bool:
    """Whether any call of a session took place on a branch. Only the events that can say so are decoded."""
    bodies = (body for page in store.pages(stream) for *_, body in page if b"branch.observed" in body)
    return any(isinstance(event, BranchObserved) and event.branch == branch for event in map(codec.decode, bodies))


def choose_sessions(
    store: Store, root: str | None, session: str = "", branch: str = "", since: int | None = None
) -> list[Stream]:
    """Returns the sessions that meet all that is given, oldest first, or else the last. Raises BadInput."""
    if session or (not branch and since is None):
        streams = [find_session(store, session or "last", root)]
    else:
        streams = [stream for stream in scope_of(store, root).streams if stream.calls]
    chosen = [one for one in streams if one.updated >= (since or 0) and (not branch or _was_on(store, one, branch))]
    if not chosen:
        where = f" on the branch {branch!r}" if branch else ""
        when = "" if since is None else " in that time"
        raise BadInput(f"No session was recorded{where}{when}. `hookledger sessions` lists them.")
    return sorted(chosen, key=lambda stream: stream.started)


def _check_results(
    runs: dict[tuple[str, str, str], CheckRun], edits: dict[str, dict[str, Moment]]
) -> list[CheckResult]:
    """Judges each check's last run against its project's edits. `runs` are by project, folder and command."""
    ordered = sorted(runs.items(), key=lambda item: item[1].moment)
    latest = {(project, run.kind): run for (project, _, _), run in ordered}
    newest = {project: nlargest(_NAMED_EDITS, paths, key=paths.__getitem__) for project, paths in edits.items()}
    results = []
    for (project, folder, command), run in ordered:
        after = [path for path in newest[project] if edits[project][path] > run.moment]
        stale = bool(after)
        place = os.path.join(project, folder).removesuffix("/")
        superseded = stale and latest[project, run.kind] is not run
        results.append(
            CheckResult(command, run.outcome, stale, run.moment[1], run.kind, place, run.detail, superseded, after)
        )
    return results


def _add_conduct(report: Report, stream: Stream, work: SessionWork) -> None:
    """Adds how one session kept the rules."""
    worst = {one.rule: one for one in report.obligations}
    for one in obligations_of(work.session):
        waived = one.rule in work.conduct.waived
        result = ObligationResult(one.rule, one.state, stream.session_id, one.opened_by, one.last_try, waived)
        worst[one.rule] = min(result, worst.get(one.rule, result), key=lambda each: each.rank)
    report.obligations = sorted(worst.values(), key=lambda one: (one.rank, one.rule))
    report.stops += work.conduct.stops.values()
    report.violations += work.conduct.violations.results()
    report.guards += work.conduct.guards
    report.rules, report.unread = max(report.rules, work.rules), report.unread + work.unread
    report.unseen_agents += work.unseen_agents
    report.imported += stream.origin == TRANSCRIPT


def _project_names(projects: list[str]) -> dict[str, str]:
    """Returns each project's name or, if they all have the same, "" for each."""
    names = {project: project_name(project) for project in projects}
    return names if len(set(names.values())) > 1 else dict.fromkeys(projects, "")


def build_report(
    store: Store, streams: Sequence[Stream], progress: Callable[[int], None] = lambda calls: None
) -> Report:
    """Folds each session in turn, and joins the results. Files of several projects are named with their project."""
    report = Report(
        sessions=[stream.session_id for stream in streams],
        hosts=sorted({stream.host for stream in streams}),
        projects=sorted({stream.project for stream in streams}),
        started=rfc3339(min(stream.started for stream in streams)),
        updated=rfc3339(max(stream.updated for stream in streams)),
    )
    inside: dict[str, ChangedFile] = {}
    outside: dict[str, ChangedFile] = {}
    runs: dict[tuple[str, str, str], CheckRun] = {}
    edits: dict[str, dict[str, Moment]] = {}
    counts: list[TokensCounted] = []
    names, origins = _project_names(report.projects), Origins(store)
    for stream in streams:
        if (origin := origins.on_server(stream)) and origin not in report.origins:
            report.origins.append(origin)
        work, project = work_of(store, stream), names[stream.project]
        report.requests += work.requests
        report.branches += [branch for branch in work.branches if branch not in report.branches]
        report.created_is_inferred |= work.files.is_inferred
        for file in work.files.inside.values():
            add_change(inside, structs.replace(file, path=f"{project}/{file.path}") if project else file)
        for file in work.files.outside.values():
            add_change(outside, file)
        for key, run in work.checks.items():
            runs[project, *key] = max(run, runs.get((project, *key), run), key=lambda run: run.moment)
        known = edits.setdefault(project, {})
        known |= {path: max(moment, known.get(path, moment)) for path, moment in work.edits.items()}
        counts += work.usage.values()
        _add_conduct(report, stream, work)
        progress(stream.calls)
    report.files, report.outside = ([files[path] for path in sorted(files)] for files in (inside, outside))
    report.checks = _check_results(runs, edits)
    report.models, report.tokens = usage.models(counts), usage.total(counts)
    return report
