"""Who syncs to a team's server, and under which rules they last worked."""

from datetime import UTC

from msgspec import Struct

from hookledger.events import codec
from hookledger.events.facts import RulesLoaded
from hookledger.ledger.postgres.store import TeamStore

# The type is the first member of every body, so this parses no JSON, and reads each ledger from its end.
_MACHINES = """
    SELECT m.role, m.machine, m.ledger_id, m.received, loaded.body
    FROM hookledger.machines m
    JOIN hookledger.ledgers l ON l.id = m.ledger_id
    LEFT JOIN LATERAL (
        SELECT convert_to(body, 'UTF8') AS body FROM hookledger.entries
        WHERE ledger = l.number AND split_part(left(body, 80), '"', 4) = 'rules.loaded'
        ORDER BY position DESC LIMIT 1
    ) loaded ON true
    ORDER BY m.role, m.received DESC"""
_SENDERS = """
    SELECT r.rolname FROM pg_roles r JOIN pg_auth_members m ON m.member = r.oid
    WHERE m.roleid = to_regrole('hookledger_sender') AND r.rolcanlogin ORDER BY 1"""


class Machine(Struct, frozen=True):
    """A machine as of its last sync or, with only `person`, a login that has never synced.

    `person` is the login. `version`, `project` and `rules` are those of the rule set that it last loaded.
    """

    person: str
    machine: str | None = None
    ledger_id: str | None = None
    last_seen: str | None = None
    version: str | None = None
    project: str | None = None
    rules: list[str] = []
    muted: list[str] = []


def list_machines(store: TeamStore) -> list[Machine]:
    """Lists every machine, and after them each login that may sync and has none."""
    machines = []
    for person, name, ledger_id, received, body in store.db.execute(_MACHINES, binary=True).fetchall():
        seen = received.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")
        loaded = codec.unpack(codec.decode(body), store.blob) if body else None
        if not isinstance(loaded, RulesLoaded):
            machines.append(Machine(person, name, ledger_id, seen))
            continue
        names = [rule.name for rule in loaded.rules.rules if rule.format != "preset"]
        muted = [rule for rule in names if rule in loaded.settings.mute]
        rules = [rule for rule in names if rule not in muted]
        machines.append(Machine(person, name, ledger_id, seen, loaded.version, loaded.project, rules, muted))
    syncing = {machine.person for machine in machines}
    return machines + [Machine(login) for (login,) in store.db.execute(_SENDERS) if login not in syncing]
