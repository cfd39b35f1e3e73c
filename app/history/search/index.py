"""The FTS5 index of a local ledger's words. It is a cache, which each search brings up to date.

A row of `calls` says where a call's sides are in the ledger. Its id is the call's time, so that FTS5 gives the newest
first without sorting, even if old sessions were imported late. Its words have the rowid `2 * id`. A result that
arrives after its request was indexed adds the row `2 * id + 1`, and so nothing is ever deleted.
"""

import os
import sqlite3
import string
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import groupby, islice
from pathlib import Path

from hookledger.events import codec, limits
from hookledger.events.base import Record
from hookledger.events.calls import ToolCall, ToolRequested
from hookledger.history.search.calls import Group, WholeCall, texts_of, whole_calls
from hookledger.history.search.words import Word, fold, tokens
from hookledger.ledger.sqlite import Ledger
from hookledger.ledger.store import Stream, records
from hookledger.projections.call_groups import by_call
from hookledger.projections.report_calls import use_key

VERSION = 1  # Raise it when the tables, `texts_of`, `fold` or `tokens` change. Indexes are then built again.


def _quoted(text: str, mark: str) -> str:
    return mark + text.replace(mark, mark * 2) + mark


# `tokens` has split the text already, so FTS5 is to split at spaces only.
_TOKENIZER = _quoted("ascii tokenchars " + _quoted(string.punctuation, "'"), '"')
_TABLES = f"""
    BEGIN;
    CREATE TABLE source (ledger TEXT, position INTEGER, chain BLOB);
    CREATE TABLE streams (number INTEGER PRIMARY KEY, length INTEGER NOT NULL);
    CREATE TABLE calls (id INTEGER PRIMARY KEY, stream INTEGER, first INTEGER, last INTEGER, awaits TEXT);
    CREATE INDEX waiting ON calls (stream, awaits) WHERE awaits IS NOT NULL;
    CREATE VIRTUAL TABLE words USING fts5(text, content='', columnsize=0, tokenize={_TOKENIZER});
    PRAGMA user_version = {VERSION};
    COMMIT;
"""


class OutOfDate(sqlite3.DatabaseError):
    """The index is of another release or another ledger, or holds what the ledger no longer does."""


class WordIndex:
    """An open index. Its methods raise sqlite3.DatabaseError if it has to be built again."""

    def __init__(self, path: Path, ledger: Ledger) -> None:
        os.close(os.open(path, os.O_CREAT | os.O_RDONLY, 0o600))
        self._db, self._ledger = sqlite3.connect(path), ledger
        self._latest = 0, 0  # The time and the id of the call that was last added.

    def close(self) -> None:
        """Closes the file. What was not committed is dropped."""
        self._db.close()

    def _indexed_lengths(self) -> dict[int, int]:
        """Returns how many events of each stream are indexed, after checking that they are this ledger's."""
        if not self._db.execute("SELECT 1 FROM sqlite_master").fetchone():
            self._db.executescript(_TABLES)
        if self._db.execute("PRAGMA user_version").fetchone()[0] != VERSION:
            raise OutOfDate("it is of another release")
        for ledger_id, *head in self._db.execute("SELECT * FROM source").fetchall():
            has_head = self._ledger.db.execute("SELECT 1 FROM events WHERE position = ? AND chain = ?", head).fetchone()
            if ledger_id != self._ledger.id or not has_head:
                raise OutOfDate("it is of another ledger")
        lengths = dict(self._db.execute("SELECT number, length FROM streams"))
        if lengths.keys() - {number for (number,) in self._ledger.db.execute("SELECT number FROM streams")}:
            raise OutOfDate("it holds a forgotten session")
        return lengths

    def backlog(self, streams: Sequence[Stream]) -> list[tuple[Stream, int]]:
        """Lists the streams that have events to index, oldest first, each with the index of the first such event."""
        lengths = self._indexed_lengths()
        starts = ((stream, lengths.get(stream.number, 0)) for stream in reversed(streams))
        return [(stream, start) for stream, start in starts if start < stream.length]

    def update(self, backlog: Sequence[tuple[Stream, int]], advance: Callable[[int], None]) -> None:
        """Indexes a backlog. It commits as it goes, so a run that is killed loses little."""
        uncommitted = 0
        for stream, start in backlog:
            groups = by_call(records(self._ledger, stream, start))
            while batch := list(islice(groups, limits.SEARCH_BATCH_CALLS)):
                self._add(stream, batch)
                advance(sum(map(len, batch)))
                uncommitted += len(batch)
                if uncommitted >= limits.SEARCH_BATCH_CALLS:
                    self._commit()
                    uncommitted = 0
        if uncommitted:
            self._commit()

    def _commit(self) -> None:
        head = self._ledger.head()
        self._db.execute("DELETE FROM source")
        self._db.execute("INSERT INTO source VALUES (?, ?, ?)", (self._ledger.id, head.position, head.chain))
        self._db.commit()

    def _add(self, stream: Stream, batch: list[Group]) -> None:
        rows = []
        for call in sorted(whole_calls(batch), key=lambda call: call.first.index):
            rowid, whole = self._join_request(stream, call) or (2 * self._insert(stream, call), call)
            rows.append((rowid, tokens(fold("\n".join(texts_of(whole.events(self._ledger.blob)))))))
        self._db.executemany("INSERT INTO words (rowid, text) VALUES (?, ?)", sorted(rows))  # FTS5 is fastest so.
        self._db.execute("INSERT OR REPLACE INTO streams VALUES (?, ?)", (stream.number, batch[-1][-1].index + 1))

    def _insert(self, stream: Stream, call: WholeCall) -> int:
        """Adds a call under the first free id from its time on, and returns that."""
        last, time = call.sides[-1][0], call.first.time
        awaits = codec.digest_of(use_key(last.event)) if isinstance(last.event, ToolRequested) else None
        number = self._latest[1] + 1 if self._latest[0] == time else time
        row = stream.number, call.first.index, last.index, awaits
        while not self._db.execute("INSERT OR IGNORE INTO calls VALUES (?, ?, ?, ?, ?)", (number, *row)).rowcount:
            number += 1
        self._latest = time, number
        return number

    def _join_request(self, stream: Stream, call: WholeCall) -> tuple[int, WholeCall] | None:
        """Joins a lone result to its request of an earlier batch. Returns the rowid for their words, and both."""
        result = call.first
        if not isinstance(result.event, ToolCall) or isinstance(result.event, ToolRequested):
            return None
        query = "SELECT id, first FROM calls WHERE stream = ? AND awaits = ? ORDER BY first DESC LIMIT 1"
        if not (row := self._db.execute(query, (stream.number, codec.digest_of(use_key(result.event)))).fetchone()):
            return None
        self._db.execute("UPDATE calls SET last = ?, awaits = NULL WHERE id = ?", (result.index, row[0]))
        return 2 * row[0] + 1, WholeCall([self._group_at(stream.number, row[1]), *call.sides])

    def _group_at(self, stream: int, index: int) -> Group:
        query = "SELECT position, idx, time, body FROM events WHERE stream = ? AND idx >= ? AND body IS NOT NULL"
        with closing(self._ledger.db.execute(f"{query} ORDER BY idx", (stream, index))) as rows:
            group = next(by_call(Record(row[0], row[1], row[2], codec.decode(row[3])) for row in rows), None)
        if not group:
            raise OutOfDate("it holds a forgotten session")
        return group

    def _places(self, words: Sequence[Word], streams: Mapping[int, Stream], since: int) -> Iterator[tuple[int, ...]]:
        """Yields the stream and the indexes of each call that may hold the words, newest first."""
        phrases = " ".join(_quoted(tokens(word.folded), '"') for word in words)
        query = """SELECT stream, first, last FROM words CROSS JOIN calls ON id = words.rowid / 2
                   WHERE words MATCH ? AND words.rowid >= ? AND +stream IN (SELECT value FROM json_each(?))
                   ORDER BY words.rowid DESC"""
        rows = self._db.execute(query, (phrases, 2 * since, codec.encode(list(streams)).decode()))
        return (place for place, _ in groupby(rows))

    def streams_with(self, words: Sequence[Word], streams: Sequence[Stream], since: int) -> list[Stream]:
        """Keeps the streams in which some call may hold the words."""
        found = {place[0] for place in self._places(words, {one.number: one for one in streams}, since)}
        return [stream for stream in streams if stream.number in found]

    def calls_with(
        self, words: Sequence[Word], streams: Sequence[Stream], since: int
    ) -> Iterator[tuple[Stream, WholeCall]]:
        """Yields the calls of these streams that may hold the words, newest first."""
        by_number = {stream.number: stream for stream in streams}
        for number, *indexes in self._places(words, by_number, since):
            yield by_number[number], WholeCall([self._group_at(number, index) for index in dict.fromkeys(indexes)])
