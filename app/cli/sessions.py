"""The `sessions` and `state` commands: what was recorded, and what each context of a session has seen."""

import sys

from hookledger.cli.options import Json, LedgerUrl, Position, SessionName, scope_root
from hookledger.cli.origins import say_origin, with_origin
from hookledger.cli.terminal import local_time, print_json, print_table, say, tell
from hookledger.events.display import count
from hookledger.events.errors import BadInput
from hookledger.history.origins import Origins
from hookledger.history.scope import find_session
from hookledger.history.sessions import Summary, state_of, summarise
from hookledger.history.stores import open_store
from hookledger.ledger.store import read_position
from hookledger.sources.home import find_home

SHOWN = 30


def _session_row(one: Summary, origin: dict[str, str]) -> dict[str, str]:
    status = "imported" if one.imported else one.status  # Whatever it was doing then, it is not going on here.
    row = {"SESSION": one.session_id, "HOST": one.host, "LAST CALL": local_time(one.updated), "STATUS": status}
    row["CALLS"] = f"{one.calls:,}"
    if origin:
        row |= {"PERSON": origin["person"], "MACHINE": origin["machine"]}
    return row | {"PROJECT": one.project}


def sessions(*, limit: int | None = None, ledger: LedgerUrl = None, as_json: Json = False) -> None:
    """List sessions, newest first.

    Example: `hookledger sessions --limit 5`

    Parameters
    ----------
    limit
        How many to list. Default: 30, or all with --json.
    """
    if limit is not None and not 0 < limit < 1 << 62:
        raise BadInput(f"--limit {limit} is out of range. Give the number of sessions to list, such as 5.")
    with open_store(find_home(), ledger) as store:
        origins, streams = Origins(store), store.streams(limit=limit or (None if as_json else SHOWN + 1))
        found = [(summarise(stream), origins.on_server(stream)) for stream in streams]
    if as_json:
        print_json([with_origin(*one) for one in found])
    elif found:
        rows = [_session_row(*one) for one in found[: limit or SHOWN]]
        print_table(list(rows[0]), [list(row.values()) for row in rows])
        if len(found) > len(rows):
            sys.stdout.flush()
            tell(f"These are the newest {SHOWN}. --limit N lists more.")
    else:
        tell("No session has been recorded yet. Run `hookledger install` in a project and start your agent.")


def state(
    session: SessionName = "last", /, *, at: Position = None, ledger: LedgerUrl = None, as_json: Json = False
) -> None:
    """Show what each context of a session has seen, and where its obligations stand.

    Example: `hookledger state last --at 120`
    """
    with open_store(find_home(), ledger) as store:
        ledger_id, position = read_position(store, at) if at else (None, None)
        stream = find_session(store, session, scope_root(), ledger_id)
        found, origin = state_of(store, stream, position), Origins(store).on_server(stream)
    if as_json:
        return print_json(with_origin(found, origin))
    say((found.session_id, "bold"), f"  {found.host}  {found.project}")
    say_origin(origin)
    facts = [found.status, count(found.calls, "call")]
    if found.tsx_edits:
        facts.append(count(found.tsx_edits, "TSX edit"))
    if lost := sum(context.lost_replies for context in found.contexts):
        facts.append(f"{lost:,} of the replies did not reach the host")
    say(", ".join(facts) + "\n")
    rows = [
        (c.agent_id or "main", c.agent_type, c.status, str(c.resets), ", ".join(c.seen_skills) or ("none", "dim"))
        for c in found.contexts
    ]
    print_table(("AGENT", "TYPE", "STATUS", "RESETS", "RULES SEEN"), rows)
    if found.obligations:
        say("")
        held = [(one.rule, one.state, one.opened_by, one.last_try) for one in found.obligations]
        print_table(("OBLIGATION", "STATE", "OPENED BY", "LAST TRY"), held)
    return None
