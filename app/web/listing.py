"""The sessions that the page lists, and the keys by which it asks for one."""

from collections.abc import Mapping
from itertools import islice

from msgspec import Struct

from hookledger.events import limits
from hookledger.events.errors import BadInput
from hookledger.history.origins import Origins
from hookledger.history.sessions import Summary, summarise
from hookledger.ledger.store import Store, Stream, find_stream
from hookledger.web.titles import Titles

FILTERS = ("person", "machine", "repository")
_GONE = "It was forgotten or pruned, or it belongs to another ledger."


class SessionGone(BadInput):
    """The session is not in the store, or not any more."""


class ListedSession(Struct, frozen=True):
    """A session's summary, and the key by which the page asks for it. Only a team's store knows person and machine."""

    key: str
    summary: Summary
    title: str = ""
    branch: str = ""
    person: str = ""
    machine: str = ""
    repository: str = ""


class SessionListing(Struct, frozen=True):
    """The sessions to show, whether more matched, how many ledgers the store holds, and each filter's values."""

    sessions: list[ListedSession]
    more: bool
    ledgers: int
    choices: dict[str, list[str]] = {}


def listed_session(store: Store, stream: Stream, titles: Titles, origins: Origins) -> ListedSession:
    """Describes a stream for the page."""
    key, title = f"{stream.ledger_id}.{stream.number}", titles.of(store, stream)
    return ListedSession(key, summarise(stream), title.prompt, title.branch, **origins.of(stream))


def _holds(session: ListedSession, words: list[str]) -> bool:
    about = session.summary
    texts = (about.session_id, about.host, about.project, about.status, about.ledger_id)
    text = " ".join((*texts, session.title, session.branch, session.person, session.machine)).casefold()
    return all(word in text for word in words)


def list_sessions(store: Store, words: list[str], titles: Titles, only: Mapping[str, str] = {}) -> SessionListing:
    """Lists the newest sessions that have the values in `only`, and all the words in what describes them."""
    most, origins = limits.WEB_SESSIONS, Origins(store)
    streams = list(store.streams(limit=None if words or only or origins.senders else most + 1))
    chosen = (stream for stream in streams if only.items() <= origins.of(stream).items())
    listed = (listed_session(store, stream, titles, origins) for stream in chosen)
    found = list(islice((session for session in listed if _holds(session, words)), most + 1))
    choices = {}
    if origins.senders:
        choices = {name: sorted({origins.of(stream)[name] for stream in streams} - {""}) for name in FILTERS}
    return SessionListing(found[:most], len(found) > most, len(store.ledger_ids()), choices)


def locate(store: Store, key: str, session: str, exact: bool = False) -> Stream:
    """Finds a stream by its key or, for a link that has none, by its name.

    Raises SessionGone. Unless it is `exact`, the name is read as the command line reads it, and so may be a prefix.
    """
    if not key:
        if exact and not any(stream.session_id == session for stream in store.streams(session)):
            raise SessionGone(_GONE)
        try:
            return find_stream(store, session)
        except BadInput as error:
            raise SessionGone(str(error)) from error
    ledger_id, _, number = key.rpartition(".")
    known = ledger_id in store.ledger_ids() and number.isascii() and number.isdigit() and len(number) < 10
    if known and (stream := store.stream(ledger_id, int(number))):
        return stream
    raise SessionGone(_GONE)
