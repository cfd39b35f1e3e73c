"""The page's report, rules and search hits. Each comes from the function that its command calls."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import takewhile

from msgspec import Struct

from hookledger.events import limits
from hookledger.events.errors import BadInput
from hookledger.events.facts import RulesLoaded
from hookledger.history.replay.rerun import Rerun
from hookledger.history.replay.stats import Stats, stats
from hookledger.history.reports import sections
from hookledger.history.reports.render import markdown
from hookledger.history.reports.report import Report, build_report
from hookledger.history.scope import in_project
from hookledger.history.search import find
from hookledger.history.search.hits import SearchHit
from hookledger.history.sessions import ObligationState, obligations_of
from hookledger.ledger.store import Store, Stream, records, row_at
from hookledger.projections.call_groups import by_call
from hookledger.sources.home import Home


class Machine(Struct, frozen=True):
    """What the views need besides the store. `current_rules` are tried on imported transcripts."""

    home: Home
    user_home: str
    current_rules: Callable[[], RulesLoaded]


class ReportSection(Struct, frozen=True):
    """A section of a report, whose rows have the fields of `sections.Row`. `more` rows are left out."""

    title: str
    rows: list[dict[str, object]]
    more: int
    remark: str


class ReportView(Struct, frozen=True):
    """A report as `report --json` gives it, and in the words of `report`."""

    report: Report
    verdicts: list[sections.Verdict]
    sections: list[ReportSection]
    caveats: list[str]
    markdown: str


class CallState(Struct, frozen=True):
    """Where a session stood after one call: the rules in force, and those that the call's agent had been given."""

    loaded: list[str]
    delivered: list[str]
    obligations: list[ObligationState]


class LinkedHit(Struct, frozen=True):
    """A hit of `search`, and the key of the session that it is in."""

    key: str
    hit: SearchHit


class HitsView(Struct, frozen=True):
    """The hits, whether there are older ones, and how many calls had no answer to the condition."""

    hits: list[LinkedHit]
    more: bool
    unjudged: int


class SearchProgress(Struct):
    """How far the running search has come. Between searches, `total` is 0."""

    title: str = ""
    done: int = 0
    total: int = 0

    @contextmanager
    def track(self, title: str, total: int) -> Iterator[Callable[[int], None]]:
        """Follows one step of a search, such as indexing."""

        def advance(done: int) -> None:
            self.done += done

        self.title, self.done, self.total = title, 0, total
        try:
            yield advance
        finally:
            self.total = 0


def report_view(store: Store, stream: Stream) -> ReportView:
    """Reports on one session."""
    report, most = build_report(store, [stream]), limits.REPORT_ROWS
    parts = [
        ReportSection(one.title, [row._asdict() for row in one.rows[:most]], len(one.rows[most:]), one.remark)
        for one in sections.sections(report)
    ]
    verdicts = [sections.rules_verdict(report), sections.checks_verdict(report)]
    return ReportView(report, verdicts, parts, sections.caveats(report), markdown(report))


def rules_view(store: Store, stream: Stream, scope: str, machine: Machine) -> Stats:
    """Measures the rules in one session or, with a `scope`, in its "project" or in "all" projects."""
    if scope not in ("", "project", "all"):
        raise BadInput("`scope` must be project or all.")
    streams = [stream]
    if scope:
        streams = [one for one in store.streams() if one.calls]
    if scope == "project":
        belongs = in_project(store, stream.project) if stream.project else None
        streams = [one for one in streams if one.project == stream.project or (belongs and belongs(one))]
    return stats(store, streams, cache(machine.current_rules))


def call_state(store: Store, stream: Stream, index: int) -> CallState:
    """Folds a session up to and with the call at `index`."""
    rerun, agent_id = Rerun(stream, store.blob), None
    for group in takewhile(lambda group: group[0].index <= index, by_call(records(store, stream))):
        rerun.skip(group)
        agent_id = getattr(group[0].event, "agent_id", None)
    delivered = rerun.session.context(agent_id).seen_skills
    return CallState(sorted(rerun.facts.index.rules), delivered, obligations_of(rerun.session))


def hits_view(store: Store, words: list[str], when: str, machine: Machine, progress: SearchProgress) -> HitsView:
    """Searches every session of the store."""
    query = find.Query(words, when or None, limit=limits.WEB_HITS, user_home=machine.user_home)
    found, hits = find.search(machine.home, store, query, progress.track), []
    for hit in found.hits:
        ledger_id = hit.ledger_id or store.ledger_ids()[0]
        if row := row_at(store, ledger_id, hit.position):
            hits.append(LinkedHit(f"{ledger_id}.{row.stream}", hit))
    return HitsView(hits, found.more, sum(found.unjudged.values()))
