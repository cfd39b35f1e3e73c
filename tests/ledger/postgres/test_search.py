"""A team's server gives the hits that the local ledger gives, with or without its indexes."""

import re
from importlib.resources import files

import pytest

from tests.cluster import PASSWORD, sql
from tests.inline import Inline

pytestmark = pytest.mark.postgres

OUTPUTS = [
    "jest --config=/PROJECT/a.js *",
    "line\nCAFÉ ОШИБКА ΟΔΟΣ Straße",
    "filler\n" * 200 + 'walrus "quoted" 100%',
    "修复数据库连接 エラーログ 데이터베이스",
    "a pull request AND more",
]
WORDS = ["--config=/PROJECT/a.js", "*", "cafe", "ошибка", "οδος", "straße", "walrus", '"quoted"', "%", "数据", "ログ"]
WORDS += ["데이터", "request", "AND"]


def run_file(url, name):
    sql(url, files("hookledger.ledger.postgres").joinpath(name).read_text("utf-8"))


@pytest.mark.parametrize("indexed", [False, True])
def test_a_reader_finds_what_the_sender_finds(session, machine, url, cluster, indexed):
    for number, output in enumerate(OUTPUTS):
        session.run(f"cat file{number}", output)
    machine.sync()
    run_file(url, "grants.sql")
    if indexed:
        run_file(url, "search.sql")
    login = f"searcher_{int(indexed)}"
    sql(url, f"CREATE ROLE {login} LOGIN PASSWORD '{PASSWORD}' IN ROLE hookledger_reader")
    sql(url, f"ALTER ROLE {login} SET default_transaction_read_only = on")
    cli, reader = Inline(session.home), cluster.url(url.rpartition("/")[2], login)

    for arguments in [[word] for word in WORDS] + [["--when", "read: file2"]]:
        [local], [team] = cli.json("search", *arguments), cli.json("search", *arguments, "--ledger", reader)
        assert team.items() > local.items()
        assert (team["person"], team["repository"]) == ("admin", "project")
        assert team["machine"] in cli.run("search", *arguments, "--ledger", reader)
    assert sql(url, "SELECT max(format) FROM hookledger.formats") == [(1,)]


def test_the_server_uses_its_indexes_and_rules_streams_out(session, machine, url):
    from hookledger.history.stores import open_team
    from hookledger.ledger.postgres.search import STREAMS_MATCHING, streams_with

    machine.note("script")
    machine.sync()
    run_file(url, "search.sql")
    session.run("make walrus")
    machine.sync()

    with open_team(url) as store:
        streams = list(store.streams())
        assert [stream.session_id for stream in streams_with(store, ["walrus"], streams)] == [session.id]
        assert streams_with(store, ["request"], streams) == []
        store.db.execute("SET enable_seqscan = off; SET enable_nestloop = off")
        plan = str(store.db.execute(f"EXPLAIN {STREAMS_MATCHING}", {"pattern": "[wW][aA][lL][rR]"}).fetchall())
    assert len(re.findall(r"Bitmap Index Scan on entries_\d+_normalize_idx", plan)) == 16, plan
    assert "blobs_search" in plan, plan
