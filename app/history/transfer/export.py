"""The audit log of a store: choosing events, and writing them as JSON lines, CSV or the plugin's lines."""

import csv
import difflib
import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import chain
from typing import Any

import msgspec
from msgspec import Struct

from hookledger.events import codec, limits
from hookledger.events.base import Event
from hookledger.events.calls import Call
from hookledger.events.decisions import Decision, SkillClaimed
from hookledger.events.errors import BadInput, Failure
from hookledger.events.redaction.calls import clip
from hookledger.ledger.store import Row, Store, Stream
from hookledger.projections.audit import EventLocation, audit_line, injection_line

OnEventsRead = Callable[[int], None]  # Takes how many more events have been looked at.
_PROGRESS_EVERY = 500
_PLAIN = ("ledger_id", "position", "time", "type", "host", "session_id", "agent_id", "project", "tool", "skill")
_TARGETS = ("command", "prompt", "path", "name", "text")
_OUTCOMES = ("verdict", "reason", "delivery", "severity", "status")
_FORMULA = re.compile(r"[\t\r\n]|\s*[-=+@＝＋－＠]")


class Selection(Struct, frozen=True):
    """Which events are wanted. Times are Unix microseconds, and `until` itself is left out."""

    stream: Stream | None = None
    projects: tuple[str, ...] = ()  # Spellings of one folder. Projects below it count.
    since: int | None = None
    until: int | None = None
    types: frozenset[str] = frozenset()
    text: str = ""
    ledger_id: str | None = None
    after: int = 0

    def spans(self, first: int, last: int) -> bool:
        """Whether the period from `first` to `last` overlaps the wanted one."""
        return (self.since is None or last >= self.since) and (self.until is None or first < self.until)

    def covers(self, stream: Stream) -> bool:
        """Whether the stream belongs to a wanted project."""
        return not self.projects or f"{stream.project}/".startswith(tuple(f"{p.rstrip('/')}/" for p in self.projects))


class _EventType(Struct):
    """The one field that a filter by type needs to decode."""

    type: str


def read_types(lists: Iterable[str]) -> frozenset[str]:
    """Returns the event types that names such as `skill.claimed`, `tool` or `tool.*` stand for. Raises BadInput."""
    chosen: set[str] = set()
    families = sorted({tag.partition(".")[0] for tag in codec.EVENT_TYPES})
    for given in filter(None, (name.strip() for names in lists for name in names.split(","))):
        name = given.lower().removesuffix(".*")
        if not (found := {tag for tag in codec.EVENT_TYPES if name in (tag, tag.partition(".")[0])}):
            close = difflib.get_close_matches(name[: limits.NAME], [*codec.EVENT_TYPES, *families], 1)
            hint = f"Did you mean {close[0]}? " if close else ""
            raise BadInput(f"{given!r} is not an event type. {hint}The families are {', '.join(families)}.")
        chosen |= found
    return frozenset(chosen)


def chosen_streams(store: Store, chosen: Selection) -> list[Stream]:
    """Lists the sessions and devices that may have wanted events, oldest first."""
    streams = [chosen.stream] if chosen.stream else reversed(list(store.streams()))
    return [stream for stream in streams if chosen.covers(stream) and chosen.spans(stream.started, stream.updated)]


def _selected_rows(store: Store, chosen: Selection, progress: OnEventsRead) -> Iterator[tuple[Stream, Row, bytes]]:
    """Yields each row in the selected streams and period, with its stream and body. Types and text are not checked."""
    only = chosen.stream.ledger_id if chosen.stream else chosen.ledger_id
    for ledger_id in [only] if only else store.ledger_ids():

        @lru_cache(maxsize=4096)
        def stream_of(number: int, ledger_id: str = ledger_id) -> Stream | None:
            stream = store.stream(ledger_id, number)
            return stream if stream and chosen.covers(stream) else None

        rows = store.rows(chosen.stream) if chosen.stream else store.scan(ledger_id, chosen.after)
        for number, row in enumerate(rows, 1):
            if not number % _PROGRESS_EVERY:
                progress(_PROGRESS_EVERY)
            if not isinstance(row.time, int):
                raise _unreadable_error(row, "its time is no number")
            wanted = row.position > chosen.after and chosen.spans(row.time, row.time)
            if wanted and row.body is not None and (stream := stream_of(row.stream)):
                yield stream, row, row.body


def _unreadable_error(row: Row, cause: object) -> Failure:
    return Failure(
        f"The event at position {row.position} cannot be read: {cause}. Run `hookledger verify`. "
        f"`--after {row.position}` exports what follows it."
    )


_BROKEN = (Failure, ValueError, TypeError, KeyError, AttributeError, OverflowError)


def _mentions(value: object, text: str) -> bool:
    """Whether any string inside a JSON value contains `text`, which must be casefolded."""
    if isinstance(value, dict):
        return any(_mentions(item, text) for item in value.values())
    if isinstance(value, list):
        return any(_mentions(item, text) for item in value)
    return isinstance(value, str) and text in value.casefold()


def audit_log(store: Store, chosen: Selection, progress: OnEventsRead = lambda done: None) -> Iterator[dict[str, Any]]:
    """Yields one flat object for each selected event, with every stored field, known to this release or not."""
    text, typed = chosen.text.casefold(), msgspec.json.Decoder(_EventType).decode
    for stream, row, body in _selected_rows(store, chosen, progress):
        try:
            if chosen.types and typed(body).type not in chosen.types:
                continue
            if _mentions(fields := codec.unpack_json(body, store.blob), text):
                place = EventLocation(
                    stream.ledger_id, row.position, row.index, stream.host, stream.session_id, stream.project
                )
                yield audit_line(fields, place, row.time)
        except _BROKEN as error:
            raise _unreadable_error(row, error) from None


def _calls_with_decisions(
    store: Store, chosen: Selection, progress: OnEventsRead
) -> Iterator[tuple[Row, Call, list[Event]]]:
    """Yields each selected call with its decisions. They follow it directly, since one transaction appended them."""
    current: tuple[Row, Call, list[Event]] | None = None
    for _, row, body in _selected_rows(store, chosen, progress):
        try:
            event = codec.decode(body)
        except _BROKEN as error:
            raise _unreadable_error(row, error) from None
        if isinstance(event, Call):
            if current:
                yield current
            current = row, event, []
        elif current and isinstance(event, Decision):
            call_row, _call, decisions = current
            if (row.stream, event.call) == (call_row.stream, call_row.index):
                decisions.append(event)
    if current:
        yield current


def injection_log(store: Store, chosen: Selection, progress: OnEventsRead) -> Iterator[dict[str, Any]]:
    """Yields a line in vercel-plugin's audit format for each call that delivered something."""
    for row, call, decisions in _calls_with_decisions(store, chosen, progress):
        if any(isinstance(decision, SkillClaimed) for decision in decisions):
            line = injection_line(codec.unpack(call, store.blob, ("command",)), decisions, row.time)
            if line and _mentions(line, chosen.text.casefold()):
                yield line


def json_lines(lines: Iterable[dict[str, Any]]) -> Iterator[bytes]:
    """Encodes each object as one line of JSON."""
    return (codec.encode(line) + b"\n" for line in lines)


def csv_cell(value: object) -> str:
    """Returns a value as a cell's text.

    A spreadsheet runs a cell that starts like a formula, even in quotes, unless an apostrophe goes first.
    """
    text = "" if value is None else clip(str(value), limits.CSV_CELL).replace("\0", "\\x00")
    return f"'{text}" if _FORMULA.match(text) else text


def _csv_cells(line: dict[str, Any]) -> list[str]:
    """Spreads an audit line over the CSV columns. What has no column of its own goes into `details`, as JSON."""
    plain = [line.pop(name, None) for name in _PLAIN]
    files, trigger = line.get("files"), line.get("trigger")
    implied = trigger.get("target") if isinstance(trigger, dict) else None
    if isinstance(files, list) and files:
        implied = "\n".join(str(touch.get("path")) for touch in files if isinstance(touch, dict))
    target = next((line.pop(name) for name in _TARGETS if line.get(name)), implied)
    outcome = next((line.pop(name) for name in _OUTCOMES if line.get(name)), None)
    details = {name: value for name, value in line.items() if value not in (None, "", [], {})}
    return [*map(csv_cell, (*plain, target, outcome, codec.encode(details).decode()))]


class _EncodingFile:
    """A file whose `write` only returns the text as bytes, which csv's `writerow` then returns too."""

    write = staticmethod(str.encode)


def csv_rows(rows: Iterable[Iterable[object]]) -> Iterator[bytes]:
    """Encodes rows of cells as CSV.

    Every cell is quoted, so that a spreadsheet that splits at semicolons finds no formula inside one.
    """
    return map(csv.writer(_EncodingFile(), quoting=csv.QUOTE_ALL).writerow, rows)


def csv_lines(lines: Iterable[dict[str, Any]]) -> Iterator[bytes]:
    """Encodes audit lines as CSV, after a header."""
    return csv_rows(chain([(*_PLAIN, "target", "outcome", "details")], map(_csv_cells, lines)))
