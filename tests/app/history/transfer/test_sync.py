"""`sync` and `--ledger`, as commands."""

import json
import os
import random
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

from hookledger.events import NoteRecorded
from hookledger.ledger.sqlite import Ledger
from tests.cluster import PASSWORD, free_port, sql, wait_for
from tests.inline import Inline

postgres = pytest.mark.postgres


def start(stack, rig, *arguments, **env):
    command = [sys.executable, "-Pm", "hookledger", "sync", *arguments]
    process = subprocess.Popen(command, env=rig.env | env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    stack.callback(process.wait)
    stack.callback(process.kill)
    return process


def held(url):
    ready = sql(url, "SELECT to_regclass('hookledger.entries')")[0][0]
    return sql(url, "SELECT count(*) FROM hookledger.entries")[0][0] if ready else 0


def connected(url):
    query = (
        "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'hookledger' AND datname = current_database()"
    )
    return sql(url, query)[0][0]


def test_without_a_server_it_says_how_to_name_one(rig):
    rig.save(".hookledger/config.toml", 'sync = "postgresql://127.0.0.1:1/chosen-by-the-repository"')

    assert "Name a server" in rig.run("sync", status=2).stderr


@pytest.mark.parametrize("command", [("sync",), ("sessions", "--ledger")])
@pytest.mark.slow
def test_a_missing_extra_prints_the_command_that_adds_it(rig, command):
    hidden = rig.save("hidden/psycopg.py", "raise ImportError('No module named psycopg')").parent
    done = rig.run(*command, "postgresql://127.0.0.1:1/team", status=1, env={"PYTHONPATH": str(hidden)})

    assert "pip install '.[team]'" in done.stderr
    assert "pipx install --force '.[team]'" in done.stderr


@postgres
def test_read_commands_give_the_same_answers_from_the_server(rig, cluster):
    url = cluster.database()
    rig.add_rule("react", "Prefer server components.", pathPatterns=["app/**"])
    rig.run("install")
    rig.hook(rig.tool("Read", file_path="app/page.tsx"))
    synced = rig.json("sync", url)

    assert synced["sent"] == synced["position"] == len(rig.events())
    cli = Inline(rig.home.ledger.parent)
    [machine] = cli.json("machines", "--ledger", url)
    origin = {key: machine[key] for key in ("person", "machine", "ledger_id")} | {"repository": rig.project.name}
    for command, named in {
        "sessions": lambda local: [one | origin for one in local],
        "state last": lambda local: local | origin,
        "show 1": lambda local: local | origin,
        "report": lambda local: local | {"origins": [origin]},
        "timeline": lambda local: local,
        "why react": lambda local: local,
    }.items():
        assert cli.json(*command.split(), "--ledger", url) == named(cli.json(*command.split()))
        text = cli.run(*command.split(), "--ledger", url)
        assert origin["person"] in text and origin["machine"] in text
    assert rig.json("replay", "--ledger", url) == rig.json("replay")
    assert rig.events("--ledger", url) == rig.events()
    here, there = rig.json("verify"), rig.json("verify", "--ledger", url)
    assert [there[key] for key in ("ok", "events", "head", "first_bad")] == [True, here["events"], here["head"], None]
    rig.run("verify", "--ledger", url, "--head", here["head"])
    assert "in no chain" in rig.run("verify", "--ledger", url, "--head", "1" * 64, status=1).stdout
    sql(url, "UPDATE hookledger.entries SET time = 0 WHERE position = 2")
    assert f"{synced['ledger_id'][:12]}:2: " in rig.run("verify", "--ledger", url, status=1).stdout


@postgres
@pytest.mark.parametrize(
    ("url", "status"),
    [
        ("postgresql://admin:hunter-hunter@127.0.0.1:{port}/postgres", 1),
        ("postgresql://admin@127.0.0.1:{port}/postgres?password=hunter", 1),
        ("host=127.0.0.1 port={port} user=admin password=hunter hunter", 2),
        ("postgresql://admin:hunter@hunter@127.0.0.1:{port}/postgres", 2),
        ("postgresql://admin:hunter/hunter@127.0.0.1:{port}/postgres", 2),
        ("postgresql://admin:hunter%zz@127.0.0.1:{port}/postgres", 2),
        ("mysql://admin:hunter@127.0.0.1:{port}/postgres", 2),
    ],
)
def test_no_message_shows_a_password(rig, cluster, url, status):
    done = rig.run("sync", url.format(port=cluster.port), status=status)

    assert done.stderr and "hunter" not in done.stdout + done.stderr


@postgres
def test_the_service_follows_and_its_follower_dies_with_it(rig, cluster):
    url = cluster.database()
    rig.run("install")
    rig.home.config.write_text(f'sync = "{url}"\n')
    rig.hook(rig.payload("UserPromptSubmit", prompt="one"))
    first = wait_for(lambda: held(url))
    rig.hook(rig.payload("UserPromptSubmit", prompt="two"))
    wait_for(lambda: held(url) > first)

    assert "already sending" in rig.run("sync", "--follow", status=1).stderr
    assert connected(url) == 1
    os.kill(rig.json("service", "status")["pid"], signal.SIGKILL)
    wait_for(lambda: not connected(url), 10)


@postgres
def test_the_service_stops_sending_when_the_config_no_longer_asks(rig, cluster):
    url = cluster.database()
    rig.run("install")
    rig.home.config.write_text(f'sync = "{url}"\n')
    rig.hook(rig.payload("UserPromptSubmit", prompt="one"))
    wait_for(lambda: held(url))
    rig.home.config.write_text("")
    rig.hook(rig.payload("UserPromptSubmit", prompt="two"))

    wait_for(lambda: not connected(url), 10)


@postgres
def test_a_follower_logs_its_failure(rig):
    with ExitStack() as stack:
        start(stack, rig, "--follow", HOOKLEDGER_SYNC=f"postgresql://ana:{PASSWORD}@127.0.0.1:{free_port()}/team")
        logged = wait_for(lambda: rig.home.log.exists() and rig.home.log.read_text())

    assert json.loads(logged)["event"] == "sync failed"
    assert "refused" in logged and PASSWORD not in logged


@postgres
def test_twenty_ledgers_arrive_exactly_once_through_crashes_and_kills(rig, cluster):
    url, chance, rounds, each = cluster.database(), random.Random(7), 4, 1500
    with ExitStack() as stack:
        homes = [str(Path(rig.folder, f"home{number}")) for number in range(20)]
        ledgers = [stack.enter_context(closing(Ledger(Path(home, "ledger.db")))) for home in homes]

        def follower(number):
            return start(stack, rig, url, "--follow", HOOKLEDGER_HOME=homes[number])

        followers = [follower(number) for number in range(20)]
        for turn in range(rounds):
            for ledger in ledgers:
                notes = [NoteRecorded(name="n", data=f"{turn} {n} " * (200 if n % 50 == 0 else 1)) for n in range(each)]
                ledger.record("script", f"s{turn % 3}", notes)
            busy = "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND granted"
            deadline = time.monotonic() + 5
            while not sql(url, busy) and time.monotonic() < deadline:  # Strike while somebody is in mid-batch.
                pass
            victims = chance.sample(range(20), 4)
            for number in victims:
                followers[number].kill()
            if turn % 2:
                cluster.stop()
                cluster.start()
            for number in victims:
                followers[number].wait()
                followers[number] = follower(number)
        wait_for(lambda: held(url) >= 20 * rounds * each, 90)
        heads = {ledger.id: ledger.head().chain.hex() for ledger in ledgers}

    counts = sql(url, "SELECT count(*), count(DISTINCT position) FROM hookledger.entries GROUP BY ledger")
    assert counts == [(rounds * each, rounds * each)] * 20
    verdict = rig.json("verify", "--ledger", url)
    assert {found["ledger_id"]: found["head"] for found in verdict["ledgers"]} == heads
    assert sum(session["events"] for session in rig.json("sessions", "--ledger", url)) == 20 * rounds * each


@postgres
def test_the_web_page_reads_the_server(rig, cluster):
    url = cluster.database()
    rig.run("emit", "deployed", "--session", "from-elsewhere")
    rig.run("sync", url)
    command = [sys.executable, "-Pm", "hookledger", "web", "--ledger", url, "--port", str(free_port()), "--json"]
    with subprocess.Popen(
        command, env=rig.env | {"HOOKLEDGER_HOME": str(rig.folder / "empty")}, stdout=subprocess.PIPE
    ) as web:
        try:
            address = json.loads(web.stdout.readline())["url"].replace("/?", "/api/sessions?")
            assert b"from-elsewhere" in build_opener(ProxyHandler({})).open(address).read()
        finally:
            web.kill()
