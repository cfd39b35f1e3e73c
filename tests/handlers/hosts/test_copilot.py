"""Sessions that were recorded from the real Copilot CLI."""

import json

import pytest

from hookledger.handlers.hosts import HOSTS, sending_host
from tests.handlers.hosts.shapes import fixture


@pytest.mark.parametrize(("entry", "name"), [("copilot", "cli-run"), ("claude", "cli-run-named")])
def test_a_run_is_one_session_with_its_subagent_and_its_failures(wire, entry, name):
    wire.rig.add_rule("home", "Homes are static", promptSignals={"phrases": ["home page"]})

    replies = [wire.send(entry, payload) for payload in fixture(f"copilot/{name}")]

    calls = wire.calls()
    assert list(wire.streams()) == ["copilot"] and len(calls) == len(replies)
    assert "Homes are static" in replies[1]["additionalContext"]
    assert [call.exit_code for call in calls if call.type == "tool.failed"] == [None, 2]
    assert [call.type for call in calls if call.agent_id and call.type != "hook.received"] == [
        *("subagent.started", "tool.requested", "tool.completed", "tool.requested", "tool.completed"),
        "subagent.stopped",
    ]


def test_grep_is_guarded_and_no_secret_is_stored_from_a_background_command(wire):
    wire.rig.add_rule("locked", "That is private", pathPatterns=["locked/**"], action="deny")

    replies = [wire.send("copilot", payload) for payload in fixture("copilot/cli-grep-async")]

    assert replies[0]["permissionDecision"] == "deny"
    assert "plainvaluexyz" not in repr(wire.events())


@pytest.mark.parametrize(
    ("transcript", "host"),
    [
        ("/home/user/.qwen/projects/-project/chats/s.jsonl", "claude"),
        ("", "claude"),
        ("/home/user/.copilot/session-state/s/events.jsonl", "copilot"),
        ("/home/user/.config/Code/User/workspaceStorage/1/GitHub.copilot-chat/transcripts/s.jsonl", "copilot"),
    ],
)
def test_a_timestamp_alone_does_not_make_a_payload_copilots(transcript, host):
    payload = {"session_id": "s", "hook_event_name": "Stop", "timestamp": "2026-01-01", "transcript_path": transcript}

    assert sending_host(HOSTS["claude"], payload).name == host


def test_the_last_message_of_a_stop_comes_from_a_transcript_that_has_caught_up(wire, tmp_path):
    said = [("Tests pass", {}), ("A subagent's", {"agentId": "a"})]
    lines = [{"type": "assistant.message", "data": {"content": text}, **more} for text, more in said]
    lines.append({"type": "hook.start", "timestamp": "1970-01-01T00:00:01.001Z"})
    (transcript := tmp_path / "events.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    stop = {"sessionId": "s", "stopReason": "end_turn", "transcriptPath": str(transcript)}

    wire.send("copilot", stop | {"timestamp": 1001})
    wire.send("copilot", stop | {"timestamp": 1002})

    assert [(call.output, call.transcript) for call in wire.calls()] == [("Tests pass", ""), ("", "")]
