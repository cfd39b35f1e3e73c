"""The `timeline` command, which prints a session's events in order."""

import sys
import time
from collections.abc import Iterable

from hookledger.cli.options import AllProjects, Json, LedgerUrl, SessionName, scope_root
from hookledger.cli.origins import say_origin
from hookledger.cli.plot import plot
from hookledger.cli.terminal import Part, local_time, print_json, say
from hookledger.events.display import short_id
from hookledger.events.errors import Failure
from hookledger.history.origins import Origins
from hookledger.history.scope import find_session
from hookledger.history.stores import open_store
from hookledger.ledger.store import records
from hookledger.projections.audit import rfc3339
from hookledger.projections.brief import brief
from hookledger.projections.describe import DESCRIBED_FIELDS
from hookledger.projections.entries import Entry, Timeline
from hookledger.projections.session import Session
from hookledger.sources.home import find_home

FOLLOW_SECONDS = 0.25
_DAY = "%a %Y-%m-%d"
_LABELS = {
    "session.started": "start",
    "session.ended": "end",
    "prompt.submitted": "prompt",
    "tool.requested": "tool",
    "tool.completed": "done",
    "tool.failed": "failed",
    "turn.stopped": "stop",
    "compaction.started": "compact",
    "subagent.started": "subagent",
    "subagent.stopped": "returned",
    "hook.received": "hook",
    "reply.lost": "lost",
    "note.recorded": "note",
    "device.connected": "opened",
    "device.disconnected": "closed",
    "device.calibrated": "baseline",
}
_RESULTS = {"ran": "done", "failed": "failed", "denied": "denied", "background": "started"}
_STYLES = {
    "prompt": "bold cyan",
    "failed": "red",
    "lost": "red",
    "rejected": "red",
    "panicked": "red",
    "denied": "red",
    "hook": "dim",
}
_MARKS = {
    "skill.claimed": ("+", "green"),
    "skill.withheld": ("-", "dim"),
    "tool.guarded": ("!", "red"),
    "violation.found": ("!", "yellow"),
    "match.abandoned": ("!", "yellow"),
    "context.reset": ("~", "magenta"),
}
_MINOR_MARK, _DECISION_MARK, _LOST_MARK = ("=", "dim"), ("*", "yellow"), ("x", "red")


def _label(entry: Entry) -> str:
    """Names an entry: a tool call by how it ended, if that is known, and anything else by its type."""
    return _RESULTS.get(entry.result) or _LABELS.get(entry.type) or entry.type.rpartition(".")[2]


def _show_entry(entry: Entry) -> None:
    """Prints an entry's row and, below it, why it failed and its outcomes."""
    label, lane = _label(entry), f"│ {short_id(entry.agent_id, 6)} " if entry.agent_id else ""
    flags = " (out of order)" if entry.out_of_order else ""
    if entry.spooled:
        flags += " (spooled)"
    style, text = _STYLES.get(label, ""), entry.summary
    if not entry.result:
        text = ": ".join(filter(None, (entry.summary, entry.detail)))
    parts: list[Part] = [(f"{entry.position:>6} {local_time(entry.time, '%H:%M:%S')}  ", "dim"), (lane, "blue")]
    say(*parts, (f"{label:<8} ", style or "bold"), (text, style), (flags, "yellow"), crop=True)
    indent = " " * 17 + ("│".ljust(len(lane)) if lane else "") + " " * 9, "blue"
    if entry.result and entry.detail:
        say(indent, (entry.detail, "red"), crop=True)
    for outcome in entry.outcomes:
        mark, style = _MARKS.get(outcome.type) or (_MINOR_MARK if outcome.minor else _DECISION_MARK)
        if outcome.lost:
            mark, style = _LOST_MARK
        say(indent, (f"{mark} {outcome.summary or outcome.type}", style), crop=True)


def _show_entries(entries: Iterable[Entry], day: str) -> str:
    """Prints entries, and a heading for each day after `day`. Returns the last day."""
    for entry in entries:
        previous, day = day, local_time(entry.time, _DAY)
        if day != previous:
            say((f"{'':<17}{'day':<8} {day}", "magenta"))
        _show_entry(entry)
    return day


def timeline(
    session: SessionName = "last",
    /,
    *,
    follow: bool = False,
    verbose: bool = False,
    all_projects: AllProjects = False,
    ledger: LedgerUrl = None,
    as_json: Json = False,
) -> None:
    """Show what happened in a session: a row for each prompt, tool call and answer, with subagents nested.

    Example: `hookledger timeline last --follow`

    Parameters
    ----------
    follow
        Keep showing new events. With --json, one object a line.
    verbose
        Show every event: requests and results apart, facts, and withheld rules. --json always has them.
    """
    with open_store(find_home(), ledger) as store:
        stream, state = find_session(store, session, scope_root(all_projects)), Session()
        state.project, day = stream.project, local_time(rfc3339(stream.started), _DAY)
        if not as_json:
            say((stream.session_id, "bold"), f"  {stream.host}  {day}  {stream.project}")
            say_origin(Origins(store).on_server(stream))
        reader = Timeline(state, store.blob)
        while True:
            entries = reader.read(records(store, stream, state.length, restore=DESCRIBED_FIELDS))
            if not as_json:
                day = _show_entries(entries if verbose else brief(entries), day)
            elif follow:
                for entry in entries:
                    print_json(entry)
            else:
                print_json(list(entries))
            if not follow:
                break
            sys.stdout.flush()
            time.sleep(FOLLOW_SECONDS)
            if not store.stream(stream.ledger_id, stream.number):
                raise Failure(f"Session {stream.session_id} was forgotten, so nothing more will come.")
        if not as_json:
            plot(store, stream)
