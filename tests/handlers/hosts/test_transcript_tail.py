"""What the end of a running host's transcript adds to its calls."""

import json
import os

import pytest

from tests.handlers.hosts.shapes import around


@pytest.fixture
def transcript(tmp_path):
    return tmp_path / "rollout-1.jsonl"


def append(transcript, *entries):
    with transcript.open("a") as file:
        file.writelines(json.dumps(entry) + "\n" for entry in entries)


def exited(use_id, code, output=""):
    return {
        "payload": {"type": "item_completed", "item": {"id": use_id, "aggregated_output": output, "exit_code": code}}
    }


def codex_result(transcript):
    return around("codex", "Bash", {"command": "pytest"})[1] | {"transcript_path": str(transcript), "tool_use_id": "u1"}


def codes(wire):
    return [event.code for event in wire.events() if event.type == "command.exited"]


def test_codexs_exit_status_is_that_of_its_own_command(wire, transcript):
    append(transcript, exited("u1", 2, "x" * 100_000), exited("u2", 0, json.dumps(exited("u1", 0))), ["no object"])
    with transcript.open("a") as file:
        file.write('{"half written')

    wire.send("codex", codex_result(transcript))

    assert codes(wire) == [2]


@pytest.mark.parametrize("make", [lambda path: None, lambda path: path.touch(), os.mkdir, os.mkfifo])
def test_without_its_entry_the_call_is_recorded_with_no_status(wire, transcript, make):
    make(transcript)

    wire.send("codex", codex_result(transcript))

    assert (len(wire.calls()), codes(wire)) == (1, [])


def test_identical_stops_are_twins_only_if_they_end_the_same_message(wire, transcript):
    stop = {"session_id": "s", "hook_event_name": "Stop", "stop_hook_active": True, "transcript_path": str(transcript)}

    for _ in range(2):
        wire.send("codex", stop)
    assert len(wire.calls()) == 2

    for message in ("m1", "m2"):
        append(transcript, {"payload": {"type": "message", "role": "assistant", "id": message}})
        wire.send("codex", stop)
        wire.send("codex", stop)
    assert len(wire.calls()) == 4


def test_a_stop_that_comes_through_a_plugin_too_is_recorded_once(wire):
    stop = {"session_id": "s", "hook_event_name": "Stop", "stop_hook_active": True}

    for _ in range(3):
        wire.send("claude", stop)
        wire.send("claude", stop, CLAUDE_PLUGIN_ROOT="/plugin")

    assert len(wire.calls()) == 3


def test_geminis_stop_has_only_the_last_message(wire, transcript):
    stop = {"session_id": "s", "hook_event_name": "AfterAgent", "transcript_path": str(transcript)}
    stop |= {"stop_hook_active": True, "prompt_response": "All tests pass\nOne fails.\nI will mend it."}

    wire.send("gemini", stop)
    append(transcript, {"type": "gemini", "content": "One fails.\nI will mend it."}, {"$set": {}})
    wire.send("gemini", stop)

    assert [call.output for call in wire.calls()] == ["I will mend it.", "One fails.\nI will mend it."]
