"""Searching a store. An index narrows the search down where there is one, and the answer is the same without it."""

import heapq
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

from msgspec import Struct

from hookledger.events import limits
from hookledger.events.errors import BadInput
from hookledger.history.origins import Origins
from hookledger.history.scope import scope_of
from hookledger.history.search.calls import WholeCall, texts_of, whole_calls
from hookledger.history.search.hits import SearchHit, describe_hit
from hookledger.history.search.index import WordIndex
from hookledger.history.search.index_file import discard_index, index_path, turn_at_index
from hookledger.history.search.words import holds_all, read_words
from hookledger.ledger.sqlite import Ledger
from hookledger.ledger.store import Store, Stream, records
from hookledger.projections.call_groups import by_call
from hookledger.sources.home import Home

if TYPE_CHECKING:
    from hookledger.history.search.condition import CallFilter

T = TypeVar("T")
Match = tuple[Stream, WholeCall]
# Takes a title and a total, and gives a function that is told how much more is done.
Progress = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]


class Query(Struct, frozen=True):
    """What to find. `when` is a condition in YAML, `since` Unix microseconds, and `root` as in `history.scope`."""

    words: Sequence[str] = ()
    when: str | None = None
    since: int = 0
    limit: int = limits.SEARCH_SHOWN
    root: str | None = None
    user_home: str = ""  # What `~` means in a session that did not record it.


class SearchResult(Struct, frozen=True):
    """The hits, newest first. `more` says that there are older ones, and `project` what the search was limited to."""

    hits: list[SearchHit]
    more: bool
    project: str | None
    unjudged: dict[str, int]  # How many of the calls that were looked at had no answer to the condition, by reason.


def _no_progress(title: str, total: int) -> AbstractContextManager[Callable[[int], None]]:
    return nullcontext(lambda done: None)


def _without_copies(streams: Sequence[Stream]) -> list[Stream]:
    """Keeps one stream of each session that has calls: the original, or else its longest import."""
    ranked = sorted(streams, key=lambda stream: (not stream.origin, stream.length))
    best = {(one.ledger_id, one.host, one.session_id): one for one in ranked if one.calls}
    return [one for one in streams if best.get((one.ledger_id, one.host, one.session_id)) is one]


class _Search:
    """One search of one store. It finds one call more than the limit, to tell whether there are more."""

    def __init__(self, store: Store, query: Query, progress: Progress) -> None:
        self._store, self._since, self._wanted, self._progress = store, query.since, query.limit + 1, progress
        self.words = read_words(query.words)
        self.filter: CallFilter | None = None
        if query.when is not None:
            from hookledger.history.search import condition  # It brings the whole engine with it.

            self.filter = condition.CallFilter(query.when, query.user_home)
        elif not self.words:
            raise BadInput("Say what to find: some words, or a condition such as --when 'read: .env'.")

    def _passes(self, call: WholeCall) -> bool:
        """Whether a call is recent enough, and holds the words."""
        if call.first.time < self._since:
            return False
        return not self.words or holds_all(texts_of(call.events(self._store.blob)), self.words)

    def _matches_in(self, stream: Stream) -> Iterator[Match]:
        groups = by_call(records(self._store, stream))
        if self.filter:
            calls = self.filter.meeting(stream, groups, self._store.blob, self._passes)
        else:
            calls = filter(self._passes, whole_calls(groups))
        return ((stream, call) for call in calls)

    def read_through(self, streams: Sequence[Stream]) -> list[Match]:
        """Reads whole streams, the latest first, until none that is left can have a newer match."""
        found: list[Match] = []
        with self._progress("Searching", sum(stream.length for stream in streams)) as advance:
            for stream in sorted(streams, key=lambda stream: stream.updated, reverse=True):
                if len(found) == self._wanted and stream.updated < found[-1][1].first.time:
                    break
                newest = heapq.nlargest(self._wanted, self._matches_in(stream), _recency)
                found = sorted(found + newest, key=_recency, reverse=True)[: self._wanted]
                advance(stream.length)
        return found

    def _ask_index(self, home: Home, ledger: Ledger, streams: list[Stream], ask: Callable[[WordIndex], T]) -> T | None:
        """Brings the index up to date, building it again if need be, and asks it. None if there can be no index."""
        with suppress(OSError), turn_at_index(home):
            for _ in range(2):
                try:
                    with closing(WordIndex(index_path(home), ledger)) as index:
                        if backlog := index.backlog(streams):
                            total = sum(stream.length - start for stream, start in backlog)
                            with self._progress("Indexing", total) as advance:
                                index.update(backlog, advance)
                        return ask(index)
                except (sqlite3.DatabaseError, UnicodeDecodeError):  # SQLite's message can quote a damaged file.
                    discard_index(home)
        return None

    def run(self, home: Home, streams: list[Stream]) -> list[Match]:
        """Finds the newest matches in these streams."""
        store, words, since = self._store, self.words, self._since
        if not (words and streams):
            return self.read_through(streams)
        if not isinstance(store, Ledger):
            from hookledger.ledger.postgres.search import streams_with
            from hookledger.ledger.postgres.store import TeamStore

            assert isinstance(store, TeamStore)
            return self.read_through(streams_with(store, [word.folded for word in words], streams))
        if self.filter:
            narrowed = self._ask_index(home, store, streams, lambda index: index.streams_with(words, streams, since))
            return self.read_through(streams if narrowed is None else narrowed)

        def newest(index: WordIndex) -> list[Match]:
            matches = (match for match in index.calls_with(words, streams, since) if self._passes(match[1]))
            return list(islice(matches, self._wanted))

        found = self._ask_index(home, store, streams, newest)
        return self.read_through(streams) if found is None else found


def _recency(match: Match) -> tuple[int, int]:
    return match[1].first.time, match[1].first.position


def search(home: Home, store: Store, query: Query, progress: Progress = _no_progress) -> SearchResult:
    """Finds the calls that hold all of a query's words and meet its condition. Raises BadInput for a faulty query.

    With a local ledger, it keeps an index in `home`.
    """
    if not 0 < query.limit <= limits.SEARCH_HITS:
        raise BadInput(f"The limit {query.limit} is out of range. Give a number from 1 to {limits.SEARCH_HITS:,}.")
    running, scope = _Search(store, query, progress), scope_of(store, query.root)
    found = running.run(home, [stream for stream in _without_copies(scope.streams) if stream.updated >= query.since])
    senders = Origins(store).senders
    hits = [
        describe_hit(store, stream, call, running.words, senders.get(stream.ledger_id))
        for stream, call in found[: query.limit]
    ]
    unjudged = dict(running.filter.unjudged.most_common()) if running.filter else {}
    return SearchResult(hits, len(found) > query.limit, scope.project, unjudged)
