"""How each host says that a command ended, and how its agent is sent back from a stop."""

from types import SimpleNamespace

import pytest

from hookledger.engine.exit_status import line_status
from hookledger.events.calls import ToolCompleted, ToolFailed
from hookledger.events.facts import CommandExited, RulesLoaded
from hookledger.handlers.hosts import HOSTS
from hookledger.handlers.hosts.host import Reply
from hookledger.history.replay.rerun import Rerun


def claude(response, event="PostToolUse"):
    return "claude", {"hook_event_name": event, "tool_name": "Bash", "tool_response": response}


def gemini(text):
    response = {"llmContent": f"<untrusted_context>\n{text}\n</untrusted_context>"}
    return "gemini", {"hook_event_name": "AfterTool", "tool_name": "run_shell_command", "tool_response": response}


def copilot(text):
    return "copilot", {"toolName": "bash", "toolResult": {"resultType": "success", "textResultForLlm": text}}


def cursor(output):
    return "cursor", {"hook_event_name": "postToolUse", "tool_name": "Shell", "tool_output": output}


@pytest.mark.parametrize(
    ("sent", "status", "code"),
    [
        (claude({"stdout": "ok"}), "succeeded", 0),
        (claude({"returnCodeInterpretation": "No matches found"}), "failed", 1),
        (claude({"backgroundTaskId": "b1"}), "background", None),
        (claude({"interrupted": True}), "unknown", None),
        (claude("Exit code 2", "PostToolUseFailure"), "failed", 2),
        (("codex", claude("ok")[1]), "unknown", None),
        (gemini("Output: ok\nProcess Group PGID: 7"), "succeeded", 0),
        (gemini("Output: no\nExit Code: 2\nProcess Group PGID: 7"), "failed", 2),
        (gemini("Command moved to background (PID: 7). Output hidden."), "background", None),
        (gemini("Command was automatically cancelled because it exceeded the timeout"), "unknown", None),
        (copilot("ok\n<shellId: 0 completed with exit code 0>"), "succeeded", 0),
        (copilot("<shellId: 0 completed with exit code 0>\n<shellId: 1 completed with exit code 2>"), "failed", 2),
        (copilot("<command started in background with shellId: a>"), "background", None),
        (copilot("ok"), "unknown", None),
        (cursor('{"exitCode": 0}'), "succeeded", 0),
        (cursor('{"exitCode": 3}'), "failed", 3),
        (cursor("ok"), "unknown", None),
    ],
)
def test_a_command_has_succeeded_only_if_its_host_says_so(sent, status, code):
    _, call = HOSTS[sent[0]].parse(sent[1])

    assert (line_status(call), call.exit_code) == (status, code)


def test_a_recorded_fact_gives_the_status_that_a_call_lacks():
    call = ToolCompleted(kind="shell")

    assert [line_status(call, [CommandExited(code=code)]) for code in (0, 1)] == ["succeeded", "failed"]
    assert (line_status(call), line_status(ToolFailed(kind="shell"))) == ("unknown", "failed")


BLOCK = {"decision": "block", "reason": "Test first"}


@pytest.mark.parametrize(
    ("name", "payload", "envelope"),
    [
        ("claude", {"hook_event_name": "Stop"}, BLOCK | {"systemMessage": "Held"}),
        ("claude", {"hook_event_name": "SubagentStop", "agent_type": "Plan"}, BLOCK | {"systemMessage": "Held"}),
        ("codex", {"hook_event_name": "Stop"}, BLOCK | {"systemMessage": "Held"}),
        ("gemini", {"hook_event_name": "AfterAgent"}, BLOCK | {"decision": "deny", "systemMessage": "Held"}),
        ("copilot", {"stopReason": "end_turn"}, BLOCK),
        ("cursor", {"hook_event_name": "stop", "status": "completed"}, {"followup_message": "Test first"}),
    ],
)
def test_a_refused_stop_sends_the_agent_back(name, payload, envelope):
    host = HOSTS[name]
    _, call = host.parse(payload)

    assert host.holds_stop(call)
    assert host.render(call, Reply(verdict="deny", reason="Test first", notice="Held")) == envelope
    assert host.tells_user(call) == ("systemMessage" in envelope)


def test_neither_an_interruption_nor_a_compaction_is_a_stop_to_hold():
    _, aborted = HOSTS["cursor"].parse({"hook_event_name": "stop", "status": "aborted"})
    _, summary = HOSTS["claude"].parse(
        {"hook_event_name": "SubagentStop", "agent_id": "a1", "agent_type": "", "prompt_id": "p"}
    )

    assert aborted.interrupted and not HOSTS["cursor"].holds_stop(aborted)
    assert (summary.type, summary.agent_id) == ("hook.received", None)


@pytest.mark.parametrize(
    ("host", "output", "status"),
    [
        ("claude", "ok", "succeeded"),
        ("claude", "backgroundTaskId: b1", "background"),
        ("copilot", "<shellId: 1 completed with exit code 2>", "failed"),
        ("codex", "ok", "unknown"),
    ],
)
def test_a_replay_reads_the_status_of_a_command_that_the_first_release_stored(host, output, status):
    rerun = Rerun(SimpleNamespace(host=host, project="/project"), bytes)
    rerun.loaded = RulesLoaded(digest="", project="/project", version="0.1.0", engine=1)

    assert line_status(rerun.context_for(ToolCompleted(kind="shell", command="make", output=output)).call) == status
