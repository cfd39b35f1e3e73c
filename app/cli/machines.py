"""The `machines` command, which shows who syncs to a team's server and who is not covered."""

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from msgspec import structs

from hookledger.cli.options import Json, LedgerUrl
from hookledger.cli.terminal import local_time, print_json, print_table, tell
from hookledger.cli.times import parse_since
from hookledger.events.errors import BadInput

if TYPE_CHECKING:
    from hookledger.ledger.postgres.machines import Machine


def _gaps(machine: "Machine", wanted: Sequence[str], since: int) -> list[str]:
    """Lists the ways in which a machine is not covered. `since` is in Unix microseconds."""
    if not machine.last_seen:
        return ["never synced"]
    gaps = [
        f"mutes {name}" if name in machine.muted else f"lacks {name}" for name in wanted if name not in machine.rules
    ]
    if not (machine.rules or gaps):
        gaps.append("no rules")
    if datetime.fromisoformat(machine.last_seen).timestamp() * 1e6 < since:
        gaps.append("not seen lately")
    return gaps


def machines(
    *, ledger: LedgerUrl = None, rule: list[str] | None = None, since: str = "14d", as_json: Json = False
) -> None:
    """List who syncs to a team's server, with their version and rules, and who is not covered.

    Example: `hookledger machines --ledger postgresql://auditor@db.example.com/audit --rule secret-files`

    Parameters
    ----------
    rule
        A rule that everyone should have in force. Can be repeated.
    since
        A machine that has sent nothing in this time is not covered. Default: 14d.
    """
    from hookledger.history.stores import open_team

    if not ledger:
        raise BadInput("Name the team's server: `hookledger machines --ledger URL`.")
    start = parse_since(since)
    with open_team(ledger) as store:
        from hookledger.ledger.postgres.machines import list_machines  # It needs the `team` extra.

        found = [(machine, _gaps(machine, rule or (), start)) for machine in list_machines(store)]
    if as_json:
        print_json([structs.asdict(machine) | {"gaps": gaps} for machine, gaps in found])
    elif not found:
        tell("No machine has synced to this server. `hookledger sync URL` sends this one's ledger.")
    else:
        rows = [
            (
                one.person,
                one.machine or "-",
                one.version or "-",
                str(len(one.rules)) + (f" ({len(one.muted)} muted)" if one.muted else ""),
                one.project or "-",
                local_time(one.last_seen) if one.last_seen else "-",
                (f"no: {', '.join(gaps)}", "red") if gaps else ("yes", "green"),
            )
            for one, gaps in found
        ]
        print_table(("PERSON", "MACHINE", "VERSION", "RULES", "PROJECT", "LAST SEEN", "COVERED"), rows)
