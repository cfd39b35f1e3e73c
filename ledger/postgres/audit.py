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
    """Checks one ledger's rows on the server in order, and notes whether the hash `sought` is among them."""

    def __init__(self, store: TeamStore, ledger_id: str, sought: str) -> None:
        self._store, self._ledger_id, self._sought = store, ledger_id, sought
        own, start = (store.number(ledger_id),), store.checkpoint(ledger_id)
        gaps = store.db.execute("SELECT after, position, chain FROM hookledger.gaps WHERE ledger = %s", own)
        self._gaps = {after: (position, link) for after, position, link in gaps if position > after}
        withheld = store.db.execute("SELECT stream, position, reason FROM hookledger.withheld WHERE ledger = %s", own)
        self._withheld = {stream: (position, reason) for stream, position, reason in withheld}
        self._seal = lru_cache(maxsize=4096)(self._find_seal)
        self._bad_blobs: dict[bytes, str] = {}
        self.absent, self.events, self.head_found = Counter(before=start.position), 0, False
        self._advance(start.position, start.chain)

    def _find_seal(self, number: int) -> bytes:
        stream = self._store.stream(self._ledger_id, number)
        return chain.seal(stream.salt, stream.host, stream.session_id) if stream else b""

    def _advance(self, position: int, link: bytes) -> None:
        """Accepts the chain up to this position and hash."""
        self.position, self.link = position, link
        self.head_found = self.head_found or link.hex() == self._sought

    def skip_pruned(self, before: int) -> None:
        """Advances over the ranges that were pruned before they were sent, up to the position `before`."""
        while (gap := self._gaps.get(self.position)) and gap[0] < before:
            self.absent["pruned"] += gap[0] - self.position
            self._advance(*gap)

    def _row_problem(self, row: Row) -> str:
        """Says what is wrong with a row's contents, blobs or chain hash, or returns ""."""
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
        """Yields the rows to check, and notes each page's bad blobs before its rows.

        The blobs of a page are hashed on the server in one query, and not fetched one by one.
        """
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

    def check_row(self, row: Row) -> str:
        """Checks the next row. Returns what is wrong at the next position, or ""."""
        self.skip_pruned(row.position)
        problem = self._row_problem(row) if row.position == self.position + 1 else "the event was removed"
        if not problem:
            self._advance(row.position, row.chain)
            self.events += 1
        return problem


def _check_ledger(store: TeamStore, ledger_id: str, sought: str, progress: OnEventsChecked) -> tuple[Verdict, bool]:
    """Verifies one ledger on the server. Returns the verdict, and whether the hash `sought` is in its chain."""
    with store.db.transaction():  # One snapshot, whatever is sent, erased or expired meanwhile.
        store.db.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        checker, sent, problem = _ServerChainChecker(store, ledger_id, sought), head_of(store.db, ledger_id), ""
        for row in checker.rows():
            if problem := checker.check_row(row):
                break
            if not checker.events % _PROGRESS_EVERY:
                progress(_PROGRESS_EVERY)
    if not problem:
        checker.skip_pruned(sent.position + 1 if sent else 0)
        if not sent or (sent.position, sent.chain) != (checker.position, checker.link):
            problem = "the chain does not end where its last batch did"
    progress(checker.events % _PROGRESS_EVERY)
    if problem:
        return Verdict(
            ledger_id, False, checker.events, checker.link.hex(), checker.position + 1, problem
        ), checker.head_found
    counts = "; ".join(f"{number:,} {_ABSENT[reason]}" for reason, number in checker.absent.items() if number)
    note = f"Events without contents: {counts}." if counts else ""
    return Verdict(ledger_id, True, checker.events, checker.link.hex(), note=note), checker.head_found


def _first_divergence(store: TeamStore, local: Ledger) -> tuple[int, str] | None:
    """Returns the first position at which a local ledger is no longer what it sent, and the problem; or None."""
    sent = head_of(store.db, local.id)
    low, top = local.checkpoint(local.id).position, local.head().position
    if not sent or low > sent.position or chain_at(local, sent.position) == sent.chain:
        return None
    high = min(top + 1, sent.position)
    while high - low > 1:  # Chains that have parted never meet again.
        middle = (low + high) // 2
        query = "SELECT chain FROM hookledger.entries WHERE ledger = %s AND position = %s"
        row = store.db.execute(query, (sent.number, middle)).fetchone()
        if row and row[0] != chain_at(local, middle):
            high = middle
        else:
            low = middle
    return high, "the local ledger " + ("has lost events that it sent" if high > top else "differs from what it sent")


def _compare_with_local(store: TeamStore, local: Ledger, verdict: Verdict) -> Verdict:
    """Amends the server's verdict by checking the local ledger against what it sent.

    Equal chain hashes mean equal events only if the local chain is sound too, so that is verified as well.
    """
    if divergence := _first_divergence(store, local):
        return structs.replace(verdict, ok=False, first_bad=divergence[0], problem=divergence[1])
    if not (own := verify(local)).ok:
        return structs.replace(
            verdict, ok=False, first_bad=own.first_bad, problem=f"in the local ledger, {own.problem}"
        )
    return structs.replace(verdict, note=f"{verdict.note} The local ledger agrees with what it sent.".strip())


def held_events(store: TeamStore) -> int:
    """Estimates how many events the server holds, without counting them."""
    query = """SELECT coalesce(sum(position - checkpoint_position), 0)
               FROM hookledger.machines JOIN hookledger.ledgers ON id = ledger_id"""
    return int(store.db.execute(query).fetchall()[0][0])


def audit(store: TeamStore, local: Ledger, head: str, progress: OnEventsChecked) -> tuple[list[Verdict], bool]:
    """Verifies every ledger on the server.

    Returns their verdicts, the local one's first, and whether `head`, if given, is in one of their chains.
    """
    verdicts, head_found = [], not head
    for ledger_id in sorted(store.ledger_ids(), key=lambda found: found != local.id):
        verdict, has_head = _check_ledger(store, ledger_id, head, progress)
        if verdict.ok and ledger_id == local.id:
            verdict = _compare_with_local(store, local, verdict)
        verdicts.append(verdict)
        head_found = head_found or has_head
    return verdicts, head_found
