"""The sessions that the page lists, and the keys by which it asks for one."""

from itertools import islice

from msgspec import Struct

from hookledger.events import limits
from hookledger.events.errors import BadInput
from hookledger.history.sessions import Summary, summarise
from hookledger.ledger.store import Store, Stream, find_stream


class SessionGone(BadInput):
    """The session is not in the store, or not any more."""


class ListedSession(Struct, frozen=True):
    """A session's summary, and the key by which the page asks for it."""

    key: str
    summary: Summary


class SessionListing(Struct, frozen=True):
    """The sessions to show, whether more matched, and how many ledgers the store holds."""

    sessions: list[ListedSession]
    more: bool
    ledgers: int


def listed_session(stream: Stream) -> ListedSession:
    """Describes a stream for the page."""
    return ListedSession(f"{stream.ledger_id}.{stream.number}", summarise(stream))


def list_sessions(store: Store, words: list[str]) -> SessionListing:
    """Lists the newest sessions that have all the words in their id, host, project, status or ledger's id."""

    def wanted(stream: Stream) -> bool:
        text = f"{stream.session_id} {stream.host} {stream.project} {stream.status} {stream.ledger_id}".casefold()
        return all(word in text for word in words)

    most = limits.WEB_SESSIONS
    found = list(islice(filter(wanted, store.streams(limit=None if words else most + 1)), most + 1))
    return SessionListing(
        [listed_session(stream) for stream in found[:most]], len(found) > most, len(store.ledger_ids())
    )


def locate(store: Store, key: str, session: str) -> Stream:
    """Finds a stream by its key or, for a link that has none, by its name.

    Raises SessionGone. The name is read as the command line reads it.
    """
    if not key:
        try:
            return find_stream(store, session)
        except BadInput as error:
            raise SessionGone(str(error)) from error
    ledger_id, _, number = key.rpartition(".")
    known = ledger_id in store.ledger_ids() and number.isascii() and number.isdigit() and len(number) < 10
    if known and (stream := store.stream(ledger_id, int(number))):
        return stream
    raise SessionGone("It was forgotten or pruned, or it belongs to another ledger.")
