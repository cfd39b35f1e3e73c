"""What was recorded of a call, as text: to read in its details, and to search."""

from collections.abc import Iterator

import msgspec
from msgspec import Struct

from hookledger.events import limits
from hookledger.events.base import Event
from hookledger.events.codec import EVENT_TYPES
from hookledger.events.errors import BadInput
from hookledger.events.redaction.calls import clip
from hookledger.ledger.store import Store, Stream, records
from hookledger.projections.call_groups import by_call
from hookledger.projections.describe import describe
from hookledger.web.rows import page_of_calls

_HIDDEN = frozenset({"type", "blobs", "call", "rules", "profile", "csi", "rows", "baseline"})  # Not for people.
_SHOWN_BULKY = frozenset(name for kind in EVENT_TYPES.values() for name in kind.BULKY) - _HIDDEN
# Alike in all the calls of a session, or random, so that a word found there would say nothing.
_UNSEARCHED = _HIDDEN | {"cwd", "extra", "hook", "call_id", "fingerprint", "digest", "settings", "project"}


class EventDetails(Struct, frozen=True):
    """One event of a call. `fields` are names and texts."""

    position: int
    type: str
    summary: str
    fields: list[tuple[str, str]]


class SearchHits(Struct, frozen=True):
    """The indexes of the calls that matched in one page. `next` is where the following page starts."""

    indexes: list[int]
    next: int
    done: bool


def _flatten(name: str, value: object) -> Iterator[tuple[str, str]]:
    """Yields a name and a text for each value inside nested objects and lists."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _flatten(f"{name} {key}", item)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _flatten(name, item)
    else:
        yield name, value if isinstance(value, str) else msgspec.json.encode(value).decode()


def _text_fields(event: Event, without: frozenset[str]) -> Iterator[tuple[str, str]]:
    """Yields an event's fields as names and texts, except those in `without`."""
    for name, value in msgspec.to_builtins(event).items():
        if name not in without:
            yield from _flatten(name, value)


def details(store: Store, stream: Stream, index: int) -> list[EventDetails]:
    """Returns the event at `index` with its facts and decisions, each with its fields as text."""
    if not (group := next(by_call(records(store, stream, index, restore=_SHOWN_BULKY)), None)):
        raise BadInput(f"This session has no event at index {index}.")
    return [
        EventDetails(
            record.position,
            record.event.type,
            describe(record.event, stream.project),
            [(name, clip(text, limits.WEB_FIELD)) for name, text in _text_fields(record.event, _HIDDEN)],
        )
        for record in group
    ]


def search(store: Store, stream: Stream, words: list[str], start: int) -> SearchHits:
    """Finds the calls that hold all the words, in the page that begins at index `start`.

    Paths count from the project, whose own name is in them all. Only a word with a slash is looked for in that part.
    """
    root = f"{stream.project}/".casefold() if len(stream.project) > 1 else ""
    found, after = [], start
    for group in page_of_calls(store, stream, start, _SHOWN_BULKY - _UNSEARCHED):
        texts = [describe(record.event, stream.project) for record in group]
        texts += [text for record in group for _, text in _text_fields(record.event, _UNSEARCHED)]
        whole, after = "\n".join(texts).casefold(), group[-1].index + 1
        relative = whole.replace(root, "")
        if all(word.replace(root, "") in relative or ("/" in word and word in whole) for word in words):
            found.append(group[0].index)
    return SearchHits(found, after, after == start or after >= stream.length)
