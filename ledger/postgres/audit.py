"""Checking each machine's chain on the server, and a local ledger against what it sent.

A local ledger explains every empty row with a `session.forgotten` event. The server may never get that event, and
has empty rows for other reasons too, so here the tables `withheld` and `gaps` explain them, and the verdict says so.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice

from msgspec import structs

from hookledger.ledger import chain
from hookledger.ledger.postgres.batch import chain_at, cited_blobs
from hookledger.ledger.postgres.sender import head_of
from hookledger.ledger.postgres.store import TeamStore
from hookledger.ledger.sqlite import Ledger
from hookledger.ledger.store import Row
from hookledger.ledger.verify import Verdict, verify

OnEventsChecked = Callable[[int], None]  # Gets how many more events have been checked.
_PROGRESS_EVERY = 1000
_ABSENT = {
    "imported": "imported, so only their digests were sent",
    "forgotten": "forgotten before they were sent",
    "erased": "erased on the server",
    "pruned": "pruned before they were sent",
    "before": "pruned or expired before the server's first",
}


class _ServerChainChecker:
    """One ledger's chain, followed row by row."""

    def __init__(self, store: TeamStore, ledger_id: str, sought: str) -> None:
        self._store, self._ledger_id, self._sought = store, ledger_id, sought
        own, start = (store.number(ledger_id),), store.checkpoint(ledger_id)
        gaps = store.db.execute("SELECT after, position, chain FROM hookledger.gaps WHERE ledger = %s", own)
        self._gaps = {after: (position, link) for after, position, link in gaps if position > after}
        withheld = store.db.execute("SELECT stream, position, reason FROM hookledger.withheld WHERE ledger = %s", own)
        self._withheld = {stream: (position, reason) for stream, position, reason in withheld}
        self._seal = lru_cache(maxsize=4096)(self._find_seal)
        self._bad_blobs: dict[bytes, str] = {}
        self.absent, self.events, self.seen = Counter(before=start.position), 0, False
        self._move(start.position, start.chain)

    def _find_seal(self, number: int) -> bytes:
        stream = self._store.stream(self._ledger_id, number)
        return chain.seal(stream.salt, stream.host, stream.session_id) if stream else b""

    def _move(self, position: int, link: bytes) -> None:
        self.position, self.link = position, link
        self.seen = self.seen or link.hex() == self._sought

    def cross_gaps(self, before: int) -> None:
        while (gap := self._gaps.get(self.position)) and gap[0] < before:
            self.absent["pruned"] += gap[0] - self.position
            self._move(*gap)

    def _fault(self, row: Row) -> str:
        if row.body is None:
            since, reason = self._withheld.get(row.stream, (0, ""))
            if not reason or row.position < since:
                return "the event's contents were removed"
            self.absent[reason] += 1
        elif chain.digest(self._seal(row.stream), row.index, row.time, row.body) != row.digest:
            return "the event was altered, or its session was"
        elif self._bad_blobs and (key := min(self._bad_blobs.keys() & cited_blobs([row.body]), default=b"")):
            return f"its blob {key.hex()[:12]} is {self._bad_blobs[key]}"
        return "" if chain.link(self.link, row.digest) == row.chain else "the event is out of place"

    def rows(self) -> Iterator[Row]:
        """The blobs of many rows are hashed on the server in one query, and not fetched one by one."""
        query = """SELECT wanted, CASE WHEN sound IS NULL THEN 'missing' ELSE 'damaged' END
                   FROM unnest(%b::bytea[]) wanted LEFT JOIN LATERAL (
                       SELECT sha256(convert_to(content, 'UTF8')) = hash AS sound FROM hookledger.blobs
                       WHERE hash = wanted AND ledger = %s LIMIT 1) held ON true
                   WHERE sound IS NOT true"""
        rows, number = self._store.scan(self._ledger_id, self.position), self._store.number(self._ledger_id)
        while page := list(islice(rows, _PROGRESS_EVERY)):
            cited = cited_blobs(row.body for row in page)
            self._bad_blobs = dict(self._store.db.execute(query, (list(cited), number)).fetchall())
            yield from page

    def take(self, row: Row) -> str:
        """What is wrong at the next position, if anything."""
        self.cross_gaps(row.position)
        problem = self._fault(row) if row.position == self.position + 1 else "the event was removed"
        if not problem:
            self._move(row.position, row.chain)
            self.events += 1
        return problem


def _check(store: TeamStore, ledger_id: str, sought: str, progress: OnEventsChecked) -> tuple[Verdict, bool]:
    """The verdict, and whether the sought hash is in the chain."""
    with store.db.transaction():  # One snapshot, whatever is sent, erased or expired meanwhile.
        store.db.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        walk, sent, problem = _ServerChainChecker(store, ledger_id, sought), head_of(store.db, ledger_id), ""
        for row in walk.rows():
            if problem := walk.take(row):
                break
            if not walk.events % _PROGRESS_EVERY:
                progress(_PROGRESS_EVERY)
    if not problem:
        walk.cross_gaps(sent.position + 1 if sent else 0)
        if not sent or (sent.position, sent.chain) != (walk.position, walk.link):
            problem = "the chain does not end where its last batch did"
    progress(walk.events % _PROGRESS_EVERY)
    if problem:
        return Verdict(ledger_id, False, walk.events, walk.link.hex(), walk.position + 1, problem), walk.seen
    counts = "; ".join(f"{number:,} {_ABSENT[reason]}" for reason, number in walk.absent.items() if number)
    note = counts and f"Events without contents: {counts}."
    return Verdict(ledger_id, True, walk.events, walk.link.hex(), note=note), walk.seen


def _parting(store: TeamStore, local: Ledger) -> tuple[int, str] | None:
    """The first position at which a local ledger is no longer what it sent, and what is wrong there."""
    sent = head_of(store.db, local.id)
    low, top = local.checkpoint(local.id).position, local.head().position
    if not sent or low > sent.position or chain_at(local, sent.position) == sent.chain:
        return None
    high = min(top + 1, sent.position)
    while high - low > 1:  # Chains that have parted never meet again.
        middle = (low + high) // 2
        query = "SELECT chain FROM hookledger.entries WHERE ledger = %s AND position = %s"
        row = store.db.execute(query, (sent.number, middle)).fetchone()
        low, high = (low, middle) if row and row[0] != chain_at(local, middle) else (middle, high)
    return high, "the local ledger " + ("has lost events that it sent" if high > top else "differs from what it sent")


def _against(store: TeamStore, local: Ledger, verdict: Verdict) -> Verdict:
    """Equal chain hashes mean equal events only if the local chain is sound too."""
    if parting := _parting(store, local):
        return structs.replace(verdict, ok=False, first_bad=parting[0], problem=parting[1])
    if not (own := verify(local)).ok:
        return structs.replace(
            verdict, ok=False, first_bad=own.first_bad, problem=f"in the local ledger, {own.problem}"
        )
    return structs.replace(verdict, note=f"{verdict.note} The local ledger agrees with what it sent.".strip())


def held_events(store: TeamStore) -> int:
    """Roughly, and without counting them."""
    query = """SELECT coalesce(sum(position - checkpoint_position), 0)
               FROM hookledger.machines JOIN hookledger.ledgers ON id = ledger_id"""
    return int(store.db.execute(query).fetchall()[0][0])


def audit(store: TeamStore, local: Ledger, head: str, progress: OnEventsChecked) -> tuple[list[Verdict], bool]:
    """A verdict for each ledger, the local one's first, and whether `head`, if given, is in one of their chains."""
    verdicts, seen = [], not head
    for ledger_id in sorted(store.ledger_ids(), key=lambda found: found != local.id):
        verdict, has_head = _check(store, ledger_id, head, progress)
        verdicts.append(_against(store, local, verdict) if verdict.ok and ledger_id == local.id else verdict)
        seen = seen or has_head
    return verdicts, seen
