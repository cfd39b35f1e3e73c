"""The installed hook, with real processes."""

import json
import os
import shutil
import stat
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from hookledger.events import limits
from hookledger.service import client, control
from hookledger.service.launcher import entry_command
from tests.rig import DATA, Rig, context_of

WITHOUT_SERVICE = {"HOOKLEDGER_SERVICE": "off"}


@pytest.fixture
def installed(rig, make_patient):
    rig.add_rule("pages", "Text.", pathPatterns=["app/**"])
    rig.run("install")
    make_patient(rig)
    return rig


def at_once(rig, payloads, env):
    with ThreadPoolExecutor(len(payloads)) as pool:
        return list(pool.map(lambda payload: rig.hook(payload, env=env), payloads))


@pytest.mark.parametrize("env", [{}, WITHOUT_SERVICE], ids=["service", "alone"])
@pytest.mark.slow
def test_parallel_calls_deliver_a_rule_once_and_count_every_edit(installed, env):
    reads = [installed.tool("Read", file_path=f"app/{number}.tsx") for number in range(32)]
    edits = [installed.tool("Edit", "PostToolUse", file_path="app/page.tsx") for _ in range(12)]

    replies = at_once(installed, reads, env)
    at_once(installed, edits, env)

    assert installed.wait_for_calls(44) == 44
    assert sum("[rule pages" in context_of(reply) for reply in replies) == 1
    assert installed.json("state", "s1")["tsx_edits"] == 12
    assert control.status(installed.home).running == (not env)


@pytest.mark.slow
def test_recorded_sessions_are_kept_call_for_call_and_replay_without_their_rules(installed):
    installed.add_rule("source", "Text.", pathPatterns=["src/**"], bashPatterns=["^ls"])
    installed.add_rule("review", "Text.", counter={"pathPatterns": ["*.tsx", "*.ts"], "every": 2})
    text = "".join(
        path.read_text() for path in sorted(DATA.glob("hosts/claude/*.jsonl")) if "transcript" not in path.name
    )
    payloads = [json.loads(line) for line in text.replace('"/project', f'"{installed.project}').splitlines()]

    for payload in payloads:
        installed.hook(payload)
    shutil.rmtree(installed.project)
    installed.project.mkdir()

    events = installed.events()
    assert [event["hook"] for event in events if event.get("call_id")] == [one["hook_event_name"] for one in payloads]
    assert {one["session_id"]: one["calls"] for one in installed.json("sessions")} == Counter(
        one["session_id"] for one in payloads
    )
    assert {"skill.claimed", "context.reset"} <= {event["type"] for event in events}
    replayed = installed.json("replay")
    assert (replayed["calls"], replayed["differences"]) == (len(payloads), [])
    assert installed.json("verify")["ok"]


@pytest.mark.slow
def test_odd_input_is_recorded_as_what_it_is(installed):
    prompt = json.dumps(installed.payload("UserPromptSubmit", prompt="caf@ \ud83d")).encode().replace(b"@", b"\xe9")
    inputs = [
        b"",
        b"not json",
        b"[1]",
        b"[" * 100_000,
        b" " * limits.PAYLOAD_BYTES + b"{}",
        b"\xef\xbb\xbf" * 2 + prompt,
    ]

    assert [installed.hook(data) for data in inputs] == [None] * 6

    calls = [event for event in installed.events() if event.get("call_id")]
    assert [call.get("reason") for call in calls[:5]] == [
        "empty",
        "unreadable",
        "unreadable",
        "unreadable",
        "oversized",
    ]
    assert calls[5]["prompt"] == "caf\ufffd ?"
    assert client.PAYLOAD_BYTES == limits.PAYLOAD_BYTES


@pytest.mark.slow
def test_the_entry_does_nothing_for_a_teammate_without_hookledger(installed):
    teammate = installed.folder / "teammate"
    teammate.mkdir()

    reply = installed.hook(
        installed.tool("Read", file_path="app/x"), env={"HOME": str(teammate), "HOOKLEDGER_HOME": ""}
    )

    assert (reply, list(teammate.iterdir())) == (None, [])
    settings = (installed.project / ".claude/settings.json").read_text()
    assert str(installed.folder) not in settings and sys.prefix not in settings


def test_the_switch_stops_all_recording(installed):
    assert installed.hook(installed.tool("Read", file_path="app/x"), env={"HOOKLEDGER_DISABLE": "1"}) is None
    assert not installed.home.ledger.exists()


@pytest.mark.slow
def test_a_long_home_with_spaces_and_quotes_works_without_a_path(tmp_path, make_patient):
    rig = Rig(tmp_path / ('it\'s a "long" $name é ' * 8))
    try:
        rig.add_rule("pages", "Text.", pathPatterns=["app/**"])
        rig.run("install")
        make_patient(rig)

        assert context_of(rig.hook(rig.tool("Read", file_path="app/x"), env={"PATH": ""}))
        assert control.status(rig.home).running
        assert all(stat.S_IMODE(path.stat().st_mode) & 0o077 == 0 for path in rig.home.folder.iterdir())
    finally:
        rig.close()


@pytest.mark.parametrize("env", [{}, WITHOUT_SERVICE], ids=["service", "alone"])
@pytest.mark.slow
def test_a_reply_that_does_not_arrive_releases_its_claims(installed, env):
    reader, writer = os.pipe()
    os.close(reader)
    payload = json.dumps(installed.tool("Read", file_path="app/x")).encode()

    subprocess.run(
        entry_command("claude"), shell=True, input=payload, stdout=writer, env=installed.env | env, check=True
    )
    os.close(writer)

    installed.wait_until(lambda: "reply.lost" in [event["type"] for event in installed.events()])
    assert context_of(installed.hook(installed.tool("Read", file_path="app/x"), env=env))
    assert installed.json("replay")["differences"] == []


@pytest.mark.parametrize(("size", "is_warm"), [(10, False), (300_000, True), (5_000_000, True)])
@pytest.mark.slow
def test_a_whole_payload_is_answered_though_stdin_stays_open(installed, size, is_warm):
    if is_warm:
        installed.hook(installed.payload("Stop"))
    payload = json.dumps(installed.tool("Read", file_path="app/x", padding=" " * size)).encode()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}

    with subprocess.Popen(entry_command("claude"), shell=True, env=installed.env, **pipes) as hook:
        hook.stdin.write(payload)
        hook.stdin.flush()
        assert (b"[rule pages" in hook.stdout.read(), hook.wait()) == (True, 0)


@pytest.mark.slow
def test_the_hook_outlives_the_real_path_of_its_interpreter(installed):
    script = installed.home.launcher.read_text()
    installed.home.launcher.write_text(script.replace(f"bare={os.path.realpath(sys.executable)} ", "bare=/gone ", 1))

    assert installed.home.launcher.read_text() != script
    installed.home.client.write_bytes(b"the bytecode of another Python")
    reads = (installed.tool("Read", session=f"s{number}", file_path="app/x") for number in range(10))
    assert any(context_of(installed.hook(read)) for read in reads)  # This client keeps its real deadline.


@pytest.mark.slow
def test_the_command_needs_no_install_and_exits_0_even_on_bad_usage(rig):
    rig.add_rule("pages", "Text.", pathPatterns=["app/**"])

    reads = (json.dumps(rig.tool("Read", session=f"s{number}", file_path="app/x")) for number in range(10))

    # The command keeps its real deadline, which a call can miss on a busy machine.
    assert any("[rule pages" in rig.run("hook", "claude", stdin=read).stdout for read in reads)
    assert rig.run("hook", "nobody", "--what", stdin="{}").stdout == ""
    rig.wait_until(lambda: rig.home.log.exists() and "There is no host 'nobody'" in rig.home.log.read_text())


@pytest.mark.slow
def test_a_script_can_add_a_note_to_a_session(installed):
    installed.hook(installed.payload("SessionStart"))

    position = installed.json("emit", "deployed", "--session", "last", "--data", '{"password": "a1b2c3"}')["position"]

    note = installed.events()[-1]
    assert (note["position"], note["session_id"], note["data"]) == (position, "s1", {"password": "[REDACTED:password]"})
    assert "not JSON" in installed.run("emit", "x", "--data", "{", status=2).stderr
