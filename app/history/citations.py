"""The claim check, with the ledger positions that a text cites looked up."""

from contextlib import ExitStack
from functools import cache

from msgspec import Struct

from hookledger.engine.claimcheck import ClaimFinding, check_claims
from hookledger.events.display import count
from hookledger.history.stores import open_local
from hookledger.ledger.sqlite import Ledger
from hookledger.ledger.store import row_at
from hookledger.sources.home import Home


class Checked(Struct, frozen=True):
    """The result of the claim check on one text."""

    ok: bool
    findings: list[ClaimFinding]
    summary: str


def _citation_problem(ledger: Ledger, position: int) -> str | None:
    """Says why a cited position is no evidence, or returns None if its event is there."""
    last = ledger.head().position
    if not 0 < position <= last:  # First, since a cited number can be too large for the database.
        return f"the ledger ends at position {last}." if last and position else "the ledger has no such event."
    row = row_at(ledger, ledger.id, position)
    return None if row and row.body is not None else "that event was forgotten."


def check_text(home: Home, markdown: str) -> Checked:
    """Runs the claim check on a text. The ledger is opened only if a position is cited."""
    with ExitStack() as stack:
        ledger = cache(lambda: stack.enter_context(open_local(home)))
        findings = check_claims(markdown, lambda position: _citation_problem(ledger(), position))
    return Checked(not findings, findings, f"{count(len(findings), 'finding')}." if findings else "No findings.")
