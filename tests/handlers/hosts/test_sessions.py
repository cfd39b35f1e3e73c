"""Whole sessions. Claude Code's, Codex's and Gemini's were recorded; the others are written from documentation."""

import json

import pytest

from tests.handlers.hosts.shapes import around, fixture

OPENING = ["session.started", "prompt.submitted"]
GOOD, BAD = ["tool.requested", "tool.completed"], ["tool.requested", "tool.failed"]
SUBAGENT = ["subagent.started", "subagent.stopped"]
CLOSING = ["turn.stopped", "session.ended"]
GEMINI_TOOLS = [kind for pair in [GOOD] * 4 + [BAD] * 2 for kind in (*pair, "hook.received")]
SESSIONS = {
    "codex/basic": [*OPENING, *GOOD * 3, *CLOSING],
    "gemini/basic": [*OPENING, "hook.received", *GEMINI_TOOLS, *CLOSING],
    "cursor/basic": [*OPENING, *GOOD, *BAD, *SUBAGENT, "compaction.started", *CLOSING],
    "copilot/cli": [*OPENING, *GOOD, *BAD, *SUBAGENT, "compaction.started", *CLOSING],
    "copilot/cli-named": [*OPENING, *GOOD, *BAD, "subagent.stopped", "compaction.started", *CLOSING],
    "copilot/vscode": [*OPENING, *GOOD * 2, *SUBAGENT, "compaction.started", "turn.stopped"],
}


@pytest.mark.parametrize("entries", [("own",), ("claude",), ("own", "claude"), ("claude", "own")])
@pytest.mark.parametrize("name", SESSIONS)
def test_a_session_is_recorded_call_for_call_through_any_registration(wire, name, entries):
    wire.rig.add_rule("pages", "Pages fetch their own data", pathPatterns=["app/*.tsx"])
    host = name.partition("/")[0]

    replies = [wire.send(host if entry == "own" else entry, payload) for payload in fixture(name) for entry in entries]

    assert list(wire.streams()) == [host]
    assert [call.type for call in wire.calls()] == SESSIONS[name]
    assert sum("Pages fetch their own data" in json.dumps(reply) for reply in replies) == 1
    resets = [event for event in wire.events() if event.type == "context.reset"]
    assert len(resets) == SESSIONS[name].count("compaction.started")


@pytest.mark.parametrize("name", [name for name in SESSIONS if not name.startswith("gemini")])
def test_one_entry_in_two_settings_files_is_recorded_once(wire, name):
    for payload in fixture(name):
        wire.send(name.partition("/")[0], payload)
        wire.send(name.partition("/")[0], payload)

    assert [call.type for call in wire.calls()] == SESSIONS[name]


def test_copilots_two_shapes_of_one_call_are_recorded_once(wire):
    unnamed = [payload for payload in fixture("copilot/cli") if "agentName" not in payload or "agentId" in payload]
    for own, borrowed in zip(unnamed, fixture("copilot/cli-named"), strict=True):
        wire.send("copilot", own)
        wire.send("claude", borrowed)

    assert [call.type for call in wire.calls()] == SESSIONS["copilot/cli-named"]


@pytest.mark.parametrize(("host", "tool"), [("copilot", "bash"), ("gemini", "run_shell_command")])
def test_a_repeated_call_without_an_id_is_no_twin(wire, host, tool):
    wire.rig.add_rule("first", "Read me first", bashPatterns=["^make"], action="deny", once=True)

    replies = [wire.send(host, around(host, tool, {"command": "make"})[0]) for _ in range(2)]

    assert [bool(reply) for reply in replies] == [True, False]
    assert len(wire.calls()) == 2


@pytest.mark.parametrize("entry", ["codex", "gemini", "cursor", "copilot"])
def test_claude_code_is_guarded_through_an_entry_copied_from_another_host(wire, entry):
    wire.rig.add_rule("keep", "Nothing is removed", bashPatterns=["^rm "], action="deny")

    reply = wire.send(entry, wire.rig.tool("Bash", command="rm x") | {"cwd": "/project", "prompt_id": "p"})

    assert reply["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert list(wire.streams()) == ["claude"]


@pytest.mark.parametrize("name", ["basic", "compaction", "parallel", "subagents"])
def test_claude_code_keeps_its_calls_even_with_other_hosts_fields(wire, name):
    payloads = fixture(f"claude/{name}")
    for payload in payloads:
        wire.send("claude", payload | {"timestamp": "2026-01-01T00:00:00Z", "turn_id": "t", "model": "m"})

    assert list(wire.streams()) == ["claude"]


def test_cursors_stop_without_an_id_ends_the_subagent_with_its_task_and_can_be_held(wire):
    wire.rig.add_rule("sure", "Find out.", action="deny", when={"moment": "subagent-stop", "says": "probably"})
    start, stop = (one for one in fixture("cursor/basic") if one["hook_event_name"].startswith("subagent"))
    for name in ("a", "b", "c"):
        wire.send("cursor", start | {"subagent_id": name, "task": f"Task {name}."})

    wire.send("cursor", stop | {"task": "Of nobody.", "summary": "Lost."})
    wire.send("cursor", stop | {"task": "Task b."})
    held = wire.send("cursor", stop | {"task": "Task a.", "summary": "It is probably here."})
    wire.send("cursor", stop | {"task": "Task a.", "summary": "It is here.", "loop_count": 1})
    wire.send("cursor", stop | {"task": None, "summary": "The last."})

    stops = [call.agent_id for call in wire.calls() if call.type == "subagent.stopped"]
    assert stops == ["unidentified", "b", "a", "a", "c"]
    assert "Find out." in held["followup_message"]
