"""`sessions` and `timeline`, as a person reads them."""

import subprocess
import sys
from contextlib import closing

import pytest

from hookledger.events import PromptSubmitted, SubagentStarted, ToolRequested
from hookledger.ledger import retention
from hookledger.ledger.sqlite import Ledger

DAY = 86_400_000_000


@pytest.fixture
def ledger(rig):
    with closing(Ledger(rig.home.ledger)) as ledger:
        yield ledger


def record(ledger, session_id, day, *events, origin=""):
    with ledger.transaction():
        stream = ledger.open_stream("claude", session_id, origin)
        ledger.append(stream, events or [PromptSubmitted(prompt="Hello")], day * DAY)


def test_a_clock_that_was_set_back_leaves_sessions_in_order(ledger):
    for session_id, day in (("first", 10), ("ahead", 900), ("latest", 30)):
        record(ledger, session_id, day)
    record(ledger, "imported", 20, origin="transcript")

    assert [stream.session_id for stream in ledger.streams()] == ["latest", "ahead", "imported", "first"]
    assert [s.session_id for s in retention.expired(ledger, 31 * DAY, 1)] == ["first", "imported", "latest", "ahead"]


def test_a_list_that_is_cut_short_says_so(rig, ledger):
    for day in range(1, 32):
        record(ledger, f"s{day}", day, origin="transcript")

    listed = rig.run("sessions")

    assert (listed.stdout.count(" imported "), "--limit" in listed.stderr) == (30, True)
    assert "out of range" in rig.run("sessions", "--limit", "0", status=2).stderr


@pytest.mark.slow
def test_a_timeline_names_days_targets_and_lanes(rig, ledger):
    agents = ("019b2c3d-4e5f-7a10-8000-00000000aaaa", "019b2c3d-4e5f-7a10-8000-00000000bbbb", "agent-1")
    record(ledger, "s", 1, *(SubagentStarted(agent_id=agent) for agent in agents))
    record(ledger, "s", 5, ToolRequested(tool="WebFetch", input={"url": "https://example.com", "prompt": "Why? " * 99}))

    shown = rig.run("timeline", env={"TZ": "UTC"}).stdout

    assert (shown.count("Fri 1970-01-02"), shown.count("Tue 1970-01-06")) == (1, 1)
    assert "WebFetch https://example.com" in shown
    assert all(f"│ {lane} " in shown for lane in ("019b2c…aaaa", "019b2c…bbbb", "agent-1"))


@pytest.mark.slow
def test_following_ends_when_the_session_is_forgotten(rig, ledger):
    record(ledger, "s", 1)
    command = [sys.executable, "-Pm", "hookledger", "timeline", "--follow"]
    following = subprocess.Popen(command, env=rig.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    try:
        following.stdout.readline()
        list(retention.remove(ledger, list(ledger.streams())))

        assert "was forgotten" in following.communicate(timeout=60)[1]
    finally:
        following.kill()
