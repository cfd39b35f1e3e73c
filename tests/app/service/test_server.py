"""The service, on a real socket in this process."""

import json
import socket
import sqlite3
import sys
from contextlib import chdir

import pytest
import trio

import hookledger
from hookledger.events import limits
from hookledger.service import server
from hookledger.service.client import PING_REQUEST, SOCKET
from hookledger.service.workers import Workers


def listen(rig):
    rig.home.make()
    listener = socket.socket(socket.AF_UNIX)
    with chdir(rig.home.folder):
        listener.bind(SOCKET)
    listener.listen()
    return listener


@pytest.fixture
async def running(rig, nursery, monkeypatch):
    """An event that is set when the service has ended."""
    monkeypatch.setattr(server, "BEAT_SECONDS", 0.01)
    monkeypatch.setattr(hookledger, "__file__", str(rig.save("package.py", "old")))
    rig.add_rule("pages", "Text.", pathPatterns=["app/**"])
    ended = trio.Event()
    await nursery.start(server.run_service, Workers(rig.home, listen(rig)), ended.set)
    return ended


async def send(rig, data):
    connection = socket.socket(socket.AF_UNIX)
    with chdir(rig.home.folder):
        connection.connect(SOCKET)
    stream = trio.SocketStream(trio.socket.from_stdlib_socket(connection))
    await stream.send_all(data)
    return stream


def request(rig, payload, call_id, *variables, python=sys.executable):
    head = "\0".join(["claude", call_id, "/", python, f"HOME={rig.user_home}", *variables]).encode()
    return b"%d %d\n%s%s" % (len(head), len(body := json.dumps(payload).encode()), head, body)


async def call(rig, payload, call_id, *variables):
    """Everything up to the end of the answer."""
    async with await send(rig, request(rig, payload, call_id, *variables)) as stream:
        answer = b""
        while b"\n" not in answer and (chunk := await stream.receive_some()):
            answer += chunk
        return answer


async def test_a_retry_gets_the_recorded_reply_and_another_call_does_not(rig, running):
    payload = rig.tool("Read", file_path="app/x")

    first, retry = await call(rig, payload, "one"), await call(rig, payload, "one")

    assert b"[rule pages" in first
    assert retry.lstrip(b".") == first.lstrip(b".")
    assert b"[rule" not in await call(rig, rig.tool("Read", file_path="app/x"), "two")


async def test_a_stalled_or_garbled_client_holds_nobody_up(rig, running):
    async with await send(rig, b"100 100\nhalf"), await send(rig, b"GET / HTTP/1.1\r\n\r\n"):
        assert b"[rule pages" in await call(rig, rig.tool("Read", file_path="app/x"), "one")


async def test_it_beats_while_it_waits_for_the_ledger(rig, running, monkeypatch):
    monkeypatch.setattr(limits, "LOCK_SECONDS", 120)
    monkeypatch.setattr(limits, "BUSY_LOCK_SECONDS", 120)
    await call(rig, rig.payload("SessionStart"), "one")
    other = sqlite3.connect(rig.home.ledger, isolation_level=None)
    other.execute("BEGIN IMMEDIATE")

    async with await send(rig, request(rig, rig.payload("Stop"), "two")) as stream:
        beats = await stream.receive_some()
        other.close()
        rest = b"".join([chunk async for chunk in stream])

    assert (set(beats), rest.lstrip(b".")) == (set(b"."), b"=0\n")


async def test_it_leaves_if_its_home_was_deleted_while_it_started(rig):
    with socket.socket(socket.AF_UNIX) as listener, trio.fail_after(30):
        await server.run_service(Workers(rig.home, listener), lambda: None)

    assert not rig.home.folder.exists()


async def test_it_leaves_when_idle(rig, running):
    await call(rig, rig.payload("SessionStart"), "one", "HOOKLEDGER_IDLE_SECONDS=0.05")

    with trio.fail_after(30):
        await running.wait()
    assert not (rig.home.folder / SOCKET).exists()


async def test_it_serves_another_environment_until_the_hook_is_installed_from_there(rig, running):
    async def first_bytes(call_id):
        data = request(rig, rig.payload("Stop"), call_id, python=str(rig.save("other/bin/python", "")))
        async with await send(rig, data) as stream:
            return await stream.receive_some()

    assert await first_bytes("one")
    assert b"=0" in await call(rig, rig.payload("Stop"), "two")
    rig.save(rig.home.launcher, "# Written by the other environment.")
    assert await first_bytes("three") == b""


async def test_after_an_upgrade_it_makes_way_without_handling_the_call(rig, running):
    rig.save("new.py", "new").replace(rig.project / "package.py")

    assert await call(rig, rig.payload("SessionStart"), "one") == b""

    with trio.fail_after(30):
        await running.wait()
    assert not rig.home.ledger.exists()


async def test_workers_answer_and_beat_before_the_service_runs_and_go_on_under_it(rig, nursery, monkeypatch):
    monkeypatch.setattr(limits, "LOCK_SECONDS", 120)
    monkeypatch.setattr(limits, "BUSY_LOCK_SECONDS", 120)
    rig.add_rule("pages", "Text.", pathPatterns=["app/**"])
    workers, ended = Workers(rig.home, listen(rig)), trio.Event()
    workers.start_early()
    await call(rig, rig.payload("SessionStart"), "one")
    other = sqlite3.connect(rig.home.ledger, isolation_level=None)
    other.execute("BEGIN IMMEDIATE")

    async with await send(rig, request(rig, rig.tool("Read", file_path="app/x"), "two")) as stream:
        assert set(await stream.receive_some()) == set(b".")
        async with await send(rig, PING_REQUEST) as ping:
            assert await ping.receive_some() == b"=0\n"
        workers.stop()
        await nursery.start(server.run_service, workers, ended.set)
        await ended.wait()
        other.close()
        await stream.send_eof()

        assert b"[rule pages" in b"".join([chunk async for chunk in stream])
