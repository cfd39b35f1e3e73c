"""The lines that are recalled about a session. The most important come first, so that the last can be dropped."""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from typing import NamedTuple

from hookledger.events import limits
from hookledger.events.display import count
from hookledger.handlers.recalling import as_line
from hookledger.ledger.store import Stream
from hookledger.sources.memory.reading import Turn, WorkState

_FILES_IN_LINE = 8
_FEW = 5  # Failing checks, and open things of each kind.
_SHORT = 200  # Characters of a line that is no request or answer, and of an early request in a note.
_RECENT_REQUESTS = 60
# The order of reading. A request's place is its number.
_HEADING, _ANSWER, _FILES, _CHECKS, _OPEN = 0, 1_000_000, 2_000_000, 3_000_000, 4_000_000


class Line(NamedTuple):
    """One recalled line, with its place in the order of reading."""

    place: int
    text: str


def _request(turns: list[Turn], number: int, width: int = limits.RECALL_LINE) -> Line:
    return Line(number, f"Request {number} of {len(turns)}: {as_line(turns[number - 1].words.request, width)}")


def _answer(turn: Turn) -> list[Line]:
    answer = as_line(turn.words.answer, limits.RECALL_LINE)
    return [Line(_ANSWER, f"The agent's answer: {answer}")] if answer else []


def _files(state: WorkState) -> Iterator[Line]:
    """Yields the changed files, a few to a line, the latest first."""
    files = sorted(state.work.files.inside.values(), key=lambda file: -file.position)
    for start in range(0, len(files), _FILES_IN_LINE):
        named = [f"{as_line(file.path, _SHORT)} ({file.change})" for file in files[start : start + _FILES_IN_LINE]]
        total = f"at least {len(files)}" if state.is_partial else len(files)
        label = "Also changed" if start else f"Files changed ({total})"
        yield Line(_FILES + start, f"{label}: {', '.join(named)}")


def _checks(state: WorkState) -> Iterator[Line]:
    """Yields the latest checks whose last run failed or, if there is none, the last check."""
    runs = sorted(state.work.checks.values(), key=lambda run: run.moment, reverse=True)
    failing = [run for run in runs if run.outcome == "failed"]
    for number, run in enumerate(failing[:_FEW] or runs[:1]):
        label = "Failing check" if failing else "Last check"
        where = f" in {as_line(run.folder, _SHORT)}" if run.folder else ""
        outcome = as_line(run.detail, _SHORT) if failing and run.detail else f"outcome: {run.outcome}"
        since = "; files were changed after it" if state.work.is_stale(run) else ""
        if failing and any(one.kind == run.kind and one.outcome == "passed" for one in runs[: runs.index(run)]):
            since += f"; another {run.kind} check passed later"
        yield Line(_CHECKS + number, f"{label}: `{as_line(run.command, _SHORT)}`{where} ({outcome}){since}")


def _still_open(state: WorkState) -> Iterator[Line]:
    """Yields the obligations that are not met, the findings that are not fixed, and the plan's unfinished steps."""
    obligations = [
        f"rule {name} is not met" + (f" (opened by: {one.opened.words})" if one.opened and one.opened.words else "")
        for name, one in state.work.session.obligations.items()
        if one.state in ("open", "unmet")
    ]
    findings = [
        f"{count(one.left, 'finding')} of rule {one.rule} in {one.path}: {one.message}"
        for one in state.work.conduct.violations.results()
        if one.left
    ]
    steps = [f"planned step: {step}" for step in state.to_do]
    for number, words in enumerate([*obligations[:_FEW], *findings[:_FEW], *steps[:_FEW]]):
        yield Line(_OPEN + number, f"Still open: {as_line(words, _SHORT)}")


def _heading(label: str, stream: Stream, time: int, state: WorkState) -> Line:
    day = datetime.fromtimestamp(time // 1_000_000, UTC).strftime("%Y-%m-%d %H:%M UTC")
    about = [stream.host, day, *(f"branch {branch}" for branch in list(state.work.branches)[-1:])]
    return Line(_HEADING, as_line(f"{label}: {stream.session_id} ({', '.join(about)})", 2 * _SHORT))


def working_state_lines(state: WorkState) -> list[Line]:
    """Describes the session that is going on. The list is empty if nothing has happened in it."""
    turns, files, checks = state.turns, list(_files(state)), list(_checks(state))
    numbers = dict.fromkeys([len(turns), 1, *range(len(turns), 0, -1)]) if turns else ()
    requests = [_request(turns, number) for number in islice(numbers, _RECENT_REQUESTS)]
    lines = [*requests[:2], *checks[:1], *files[:1], *_still_open(state), *checks[1:]]
    lines += [*requests[2:5], *files[1:5], *requests[5:], *files[5:]]
    return [Line(_HEADING, "This session so far:"), *lines] if lines else []


def last_session_lines(stream: Stream, state: WorkState) -> list[Line]:
    """Describes where another session left off."""
    turns = state.turns
    lines = [_heading("The last session in this project", stream, stream.updated, state)]
    lines.append(_request(turns, len(turns), 2 * _SHORT))
    if len(turns) > 1:
        lines.append(_request(turns, 1, _SHORT))
    lines += [*islice(_checks(state), 1), *islice(_files(state), 1), *_answer(turns[-1])]
    return [*lines, *_still_open(state)]


def related_lines(stream: Stream, turn: Turn, state: WorkState) -> list[Line]:
    """Describes one turn of another session. `state` is that of the turn alone."""
    heading = _heading("A past session on this subject", stream, turn.time, state)
    request = Line(1, f"Request: {as_line(turn.words.request, limits.RECALL_LINE)}")
    return [heading, request, *_answer(turn), *islice(_files(state), 1), *islice(_checks(state), 1)]
