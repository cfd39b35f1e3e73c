"""The things that a search finds: calls, with the two sides of a tool's use taken as one."""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress

from msgspec import Struct

from hookledger.events import codec
from hookledger.events.base import Event, Record
from hookledger.events.calls import Call, HookReceived, ToolCall, ToolRequested
from hookledger.events.errors import Failure
from hookledger.projections.report_calls import CallResult, call_result, use_key

Group = list[Record]  # A call with its facts and decisions, as `by_call` gives it.
_SEARCHED = frozenset(["command", "prompt", "input", "output"])


class WholeCall(Struct, frozen=True):
    """A call. For a tool, `sides` has its request and its result, as far as they were recorded."""

    sides: list[Group]

    @property
    def first(self) -> Record:
        """The event that gives the call its position and time."""
        return self.sides[0][0]

    def events(self, read_blob: codec.BlobReader) -> list[Event]:
        """Returns each side's call, with the fields that are searched back in place."""
        return [_restored(side[0].event, read_blob) for side in self.sides]

    def result(self, read_blob: codec.BlobReader, losses: Iterable[Record] = ()) -> CallResult | None:
        """Says how a tool call ended. None for any other call. `losses` are its `reply.lost` events."""
        last = _restored(self.sides[-1][0].event, read_blob)
        if not isinstance(last, ToolCall):
            return None
        consequences = [record.event for side in self.sides for record in side[1:]]
        consequences += [record.event for record in losses]
        return call_result(None if isinstance(last, ToolRequested) else last, consequences)


def whole_calls(groups: Iterable[Group]) -> Iterator[WholeCall]:
    """Pairs each request with its result, and yields each call once. Requests without a result come late."""
    waiting: dict[Hashable, Group] = {}
    for group in groups:
        call = group[0].event
        if isinstance(call, ToolRequested):
            if earlier := waiting.get(use_key(call)):
                yield WholeCall([earlier])
            waiting[use_key(call)] = group
        elif isinstance(call, ToolCall) and (request := waiting.pop(use_key(call), None)):
            yield WholeCall([request, group])
        elif isinstance(call, Call):
            yield WholeCall([group])
    for request in waiting.values():
        yield WholeCall([request])


def _restored(event: Event, read_blob: codec.BlobReader) -> Event:
    with suppress(Failure):  # One damaged blob must not end every search. `verify` names it.
        return codec.unpack(event, read_blob, None if isinstance(event, HookReceived) else _SEARCHED)
    return event


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def texts_of(events: Iterable[Event]) -> list[str]:
    """Lists the commands, paths, prompts, arguments, messages and output of a call's sides, each once."""
    texts: list[str] = []
    for event in events:
        texts += [getattr(event, name, "") for name in ("command", "prompt", "output")]
        texts += [touch.path for touch in getattr(event, "files", ())]
        if isinstance(event, ToolCall):
            texts += _strings(event.input)
            if event.kind == "other":
                texts.append(event.tool)
        elif isinstance(event, HookReceived):
            texts += _strings(event.extra.get("message"))
    return [text for text in dict.fromkeys(texts) if text]
