"""`machines` shows who is covered."""

import pytest

from hookledger import __version__
from hookledger.history.stores import open_team
from tests.inline import Inline

pytestmark = pytest.mark.postgres


def test_machines_names_what_each_lacks(session, machine, other, url):
    session.add_rule("kept", "No.", bashPatterns=["^rm"], action="deny")
    session.add_rule("quiet", "No.", bashPatterns=["^mv"], action="deny")
    session.run("ls")
    (session.home / "config.toml").write_text('mute = ["quiet"]')
    session.run("ls")
    machine.sync()
    other.note("n")
    other.sync()
    with open_team(url) as store:
        if not store.db.execute("SELECT to_regrole('hookledger_sender')").fetchone()[0]:
            store.db.execute("CREATE ROLE hookledger_sender")
        store.db.execute("CREATE ROLE newcomer LOGIN IN ROLE hookledger_sender")
    inline = Inline(session.home)

    idle, working, *logins = inline.json("machines", "--ledger", url, "--rule", "kept", "--rule", "quiet")

    assert (working["version"], working["rules"], working["gaps"]) == (__version__, ["kept"], ["mutes quiet"])
    assert idle["gaps"] == ["lacks kept", "lacks quiet"]
    assert {one["person"]: one["gaps"] for one in logins}["newcomer"] == ["never synced"]
    table = inline.run("machines", "--ledger", url)
    assert [line.split("  ")[-1] for line in table.splitlines()[1:3]] == ["no: no rules", "yes"]
    assert "not seen lately" in inline.run("machines", "--ledger", url, "--since", "2999-01-01")
