"""The `verify` command, which checks the hash chain of the local ledger or of a team's."""

import re

from msgspec import structs

from hookledger.cli.options import Json, LedgerUrl
from hookledger.cli.terminal import print_json, progress, say
from hookledger.events.display import count
from hookledger.events.errors import BadInput
from hookledger.history.stores import open_local, open_team
from hookledger.ledger.chain import GENESIS
from hookledger.ledger.verify import Verdict
from hookledger.ledger.verify import verify as check
from hookledger.sources.home import find_home


def _verify_local(head: str) -> Verdict:
    """Checks the local ledger, with a progress bar."""
    with open_local(find_home()) as ledger:
        # Not from head() and checkpoint(), which read values that may be damaged.
        span = "SELECT coalesce((SELECT min(position) FROM events), 1), coalesce(max(position), 0) FROM events"
        done, end = ledger.db.execute(span).fetchone()
        with progress("Verifying", end - done) as advance:

            def on_position(position: int) -> None:
                nonlocal done
                advance(position - done)
                done = position

            return check(ledger, head, on_position)


def _verify_team(url: str, head: str) -> tuple[Verdict, list[Verdict]]:
    """Checks every ledger on a team's server.

    Returns the verdict on the whole, which names the first ledger that failed or else the first, and those on each.
    """
    with open_team(url) as store, open_local(find_home()) as local:
        from hookledger.ledger.postgres.audit import audit, held_events

        with progress("Verifying", held_events(store)) as advance:
            verdicts, seen = audit(store, local, head, advance)
    named = min(verdicts, key=lambda verdict: verdict.ok, default=Verdict("", True, 0, GENESIS.hex()))
    whole = structs.replace(named, events=sum(verdict.events for verdict in verdicts))
    if whole.ok and not seen:
        problem = "the given head is in no chain on the server: it was cut off or rewritten, is unsent, or has expired"
        whole = structs.replace(whole, ok=False, problem=problem)
    return whole, verdicts


def _show_verdict(verdict: Verdict, name: str = "") -> None:
    """Prints one verdict. `name` tells a team's ledgers apart."""
    if verdict.ok:
        prefix = f"{name}: " if name else ""
        say(("ok", "green"), f"  {prefix}{count(verdict.events, 'event')}, head {verdict.head}")
    else:
        prefix = f"{name}:" if name else ""
        place = "" if verdict.first_bad is None else f"position {prefix}{verdict.first_bad}: "
        say(("failed", "red"), f"  {place}{verdict.problem}")
    if verdict.note and verdict.ok:
        say(f"    {verdict.note}")


def verify(*, head: str = "", ledger: LedgerUrl = None, as_json: Json = False) -> int:
    """Check the hash chain and the blobs. Exits 1 if anything was changed.

    With --ledger it checks every machine's chain, and that the local ledger still agrees with what it sent.

    Example: `hookledger verify`

    Parameters
    ----------
    head
        A head that an earlier run printed. It must still be in the chain.
    """
    if (head := head.strip().lower()) and not re.fullmatch("[0-9a-f]{64}", head):
        raise BadInput("--head takes the 64 hexadecimal digits that `hookledger verify` printed.")
    whole, verdicts = (_verify_local(head), []) if ledger is None else _verify_team(ledger, head)
    if as_json:
        print_json(structs.asdict(whole) | {"ledgers": [whole] if ledger is None else verdicts})
    elif ledger is None:
        _show_verdict(whole)
    else:
        for verdict in verdicts:
            _show_verdict(verdict, verdict.ledger_id[:12])
        failed = sum(not verdict.ok for verdict in verdicts)
        if not whole.ok and not failed:
            _show_verdict(whole)
        summary = f"{count(len(verdicts), 'ledger')}, {count(whole.events, 'event')}"
        say(f"{summary}, {failed} failed" if failed else summary)
    return int(not whole.ok)
