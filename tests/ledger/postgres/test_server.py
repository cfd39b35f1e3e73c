"""A server that cannot be used is refused with the real cause."""

import pytest

from tests.inline import Inline

pytestmark = pytest.mark.postgres


def test_an_option_that_the_client_does_not_know_is_named_unless_it_may_be_a_password(tmp_path):
    cli, socket = Inline(tmp_path / "home"), f"host={tmp_path}"

    assert "`pgbouncer`" in cli.refusal("sessions", "--ledger", f"postgresql:///db?{socket}&pgbouncer=true")
    assert "word" not in cli.refusal("sync", "postgresql://me:pa/ss?word=1@/db").replace("password", "")


def test_a_read_only_server_is_named_as_one(session, url):
    session.read("a.py")
    read_only = f"{url}{'&' if '?' in url else '?'}options=-cdefault_transaction_read_only%3Don"

    assert "Sync to the primary" in Inline(session.home).refusal("sync", read_only, status=1)
