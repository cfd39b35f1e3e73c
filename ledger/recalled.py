"""What memory needs of the local ledger: bounded reads of past sessions, and the one place where recalled text lies.

That place is a blob which belongs to the session that the text is about, so forgetting the session removes it. Another
session names it by its hash without citing it as a blob. Bundles and sync therefore leave it out, and `verify` does not
miss it.
"""

from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import starmap

import msgspec

from hookledger.events import codec, limits
from hookledger.events.base import Event, Record
from hookledger.events.decisions import SkillClaimed
from hookledger.events.errors import Failure
from hookledger.events.facts import RecalledText, TextRecalled
from hookledger.ledger.sqlite import STREAM_COLUMNS, Ledger
from hookledger.ledger.store import Stream


class Recollection(msgspec.Struct, frozen=True):
    """A fact that is yet to be stored, with its encoded text and the session that the text is about."""

    fact: TextRecalled
    content: bytes = b""
    about: Stream | None = None


def keep_recalled(ledger: Ledger, recollections: Iterable[Recollection]) -> None:
    """Stores recalled texts, inside a transaction, unless their session has been forgotten since it was read.

    Raises Failure if that is the calling session, whose fact would cite a blob that is not there.
    """
    for one in recollections:
        if one.about and ledger.stream(ledger.id, one.about.number):
            ledger.keep_blob(one.about, one.fact.key, one.content)
        elif one.fact.blobs:
            raise Failure("the session was forgotten during this call")


def recalled_texts(ledger: Ledger, decisions: Iterable[Event]) -> dict[str, RecalledText]:
    """Returns the texts that claims name, by key, without those that have been forgotten."""
    texts = {}
    for claim in decisions:
        if isinstance(claim, SkillClaimed) and claim.recalled:
            with suppress(Failure):
                texts[claim.recalled.key] = msgspec.json.decode(ledger.blob(claim.recalled.key), type=RecalledText)
    return texts


def own_stream(ledger: Ledger, host: str, session_id: str) -> Stream | None:
    """Returns the stream that the hook records for a session, if it has begun."""
    query = f"SELECT {STREAM_COLUMNS} FROM streams WHERE session_id = ? AND host = ? AND origin = ''"
    return next((Stream(ledger.id, *row) for row in ledger.db.execute(query, (session_id, host)).fetchall()), None)


def recent_sessions(ledger: Ledger, projects: Collection[str]) -> list[Stream]:
    """Lists the latest sessions that were recorded in, or imported into, exactly these folders, the newest first."""
    query = f"""SELECT {STREAM_COLUMNS} FROM streams
                WHERE number > (SELECT max(number) FROM streams) - {limits.RECALL_STREAMS} AND calls > 0
                AND project IN (SELECT value FROM json_each(?))
                ORDER BY updated DESC LIMIT {limits.RECALL_SESSIONS}"""
    rows = ledger.db.execute(query, (codec.encode(sorted(projects)).decode(),)).fetchall()
    return [Stream(ledger.id, *row) for row in rows]


def records_of_types(
    ledger: Ledger, stream: Stream, types: Sequence[type[Event]], indexes: range, restore: Container[str] = ()
) -> Iterator[Record]:
    """Yields the events of some types from a part of a stream. The others are passed over without being decoded."""
    openings = [b'{"type":"%s"' % str(kind.__struct_config__.tag).encode() for kind in types]
    is_wanted = " OR ".join(f"substr(body, 1, {len(opening)}) = ?" for opening in openings)
    query = f"""SELECT position, idx, time, body FROM events
                WHERE stream = ? AND idx >= ? AND idx < ? AND ({is_wanted}) ORDER BY idx"""

    def record(position: int, index: int, time: int, body: bytes) -> Record:
        return Record(position, index, time, codec.unpack(codec.decode(body), ledger.blob, restore))

    return starmap(record, ledger.db.execute(query, (stream.number, indexes.start, indexes.stop, *openings)).fetchall())
