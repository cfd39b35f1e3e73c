"""What each host is told, when, and in which envelope."""

import json

import pytest

from hookledger.handlers.hosts import HOSTS
from tests.handlers.hosts.shapes import around, fixture, host_of

SHELLS = {"codex": "Bash", "gemini": "run_shell_command", "cursor": "Shell"}
SHELLS |= {"copilot": "bash", "copilot-named": "Bash", "vscode": "run_in_terminal"}
INNER = "hookSpecificOutput"


def run(wire, shape, command):
    return [wire.send(host_of(shape), payload) for payload in around(shape, SHELLS[shape], {"command": command})]


def at(reply, *keys):
    return at(reply[keys[0]], *keys[1:]) if keys else reply


@pytest.mark.parametrize(
    ("shape", "moment", "keys", "silence"),
    [
        ("codex", 0, (INNER, "additionalContext"), None),
        ("gemini", 1, (INNER, "additionalContext"), None),
        ("cursor", 1, ("additional_context",), {}),
        ("copilot", 1, ("additionalContext",), None),
        ("copilot-named", 1, ("additionalContext",), None),
        ("vscode", 1, (INNER, "additionalContext"), None),
    ],
)
def test_advice_comes_once_where_the_model_reads_it_and_grants_nothing(wire, shape, moment, keys, silence):
    wire.rig.add_rule("make", "Use make test", bashPatterns=["^pytest"])

    replies = run(wire, shape, "pytest")

    assert "Use make test" in at(replies[moment], *keys)
    assert "permission" not in json.dumps(replies) and "decision" not in json.dumps(replies)
    assert [replies[1 - moment], *run(wire, shape, "pytest -x")] == [silence] * 3


@pytest.mark.parametrize("action", ["deny", "ask"])
@pytest.mark.parametrize(
    ("shape", "outer", "verdict", "reason", "asks"),
    [
        ("codex", (INNER,), "permissionDecision", "permissionDecisionReason", False),
        ("gemini", (), "decision", "reason", False),
        ("cursor", (), "permission", "agent_message", False),
        ("copilot", (), "permissionDecision", "permissionDecisionReason", True),
        ("copilot-named", (), "permissionDecision", "permissionDecisionReason", True),
        ("vscode", (INNER,), "permissionDecision", "permissionDecisionReason", True),
    ],
)
def test_a_guard_stops_the_call_and_denies_where_it_cannot_ask(wire, action, shape, outer, verdict, reason, asks):
    wire.rig.add_rule("keep", "Nothing is removed", bashPatterns=["^rm "], action=action)

    reply = at(run(wire, shape, "rm x")[0], *outer)

    assert reply[verdict] == (action if asks else "deny")
    assert "Nothing is removed" in reply[reason]
    assert reply.get("hookEventName") == ("PreToolUse" if outer else None)
    (guarded,) = (event for event in wire.events() if event.type == "tool.guarded")
    assert guarded.cannot_ask == (action == "ask" and not asks)


@pytest.mark.parametrize(
    ("shape", "text", "whole"),
    [
        ("codex", "e" * 6000, True),
        ("codex", "é" * 6000, False),
        ("copilot", "é" * 6000, False),
        ("cursor", "é" * 6000, True),
        ("gemini", "e" * 12000, True),
        ("gemini", "<>" * 6000, False),
    ],
    ids=lambda value: str(value)[:7],
)
def test_a_reply_is_measured_in_the_hosts_own_unit(wire, shape, text, whole):
    wire.rig.add_rule("long", text, bashPatterns=["^ls"], summary="In short")

    sent = json.dumps(run(wire, shape, "ls"), ensure_ascii=False)

    assert (text in sent, "In short" in sent) == (whole, not whole)


@pytest.mark.parametrize("name", ["cursor/basic", "copilot/vscode"])
def test_nothing_is_claimed_at_a_prompt_whose_reply_is_dropped(wire, name):
    wire.rig.add_rule("home", "Homes are static", promptSignals={"phrases": ["home page"]})

    prompt = fixture(name)[1] | {"transcript_path": "/GitHub.copilot-chat/transcripts/s.jsonl"}

    assert wire.send(name.partition("/")[0], prompt) in (None, {"continue": True})
    assert "Homes are static" in str(wire.send("codex", fixture("codex/basic")[1]))
    assert "skill.claimed" not in [event.type for event in wire.streams()[name.partition("/")[0]]]


def test_gemini_is_told_nothing_on_clear_and_only_a_forced_compression_resets(wire):
    wire.rig.add_rule("welcome", "Tests come first", moments=["session-start"])
    start, _, compress = fixture("gemini/basic")[:3]

    assert wire.send("gemini", start | {"source": "clear"}) is None
    assert "Tests come first" in str(wire.send("gemini", start))
    wire.send("gemini", compress)
    wire.send("gemini", compress | {"trigger": "manual"})

    assert [event.cause for event in wire.events() if event.type == "context.reset"] == ["clear", "compact"]


def test_gemini_is_told_after_a_failed_command_but_not_after_a_tools_error(wire):
    wire.rig.add_rule("missing", "Look first", pathPatterns=["missing.txt"])
    wire.rig.add_rule("listing", "Prefer git ls-files", bashPatterns=["^ls"])

    for payload in fixture("gemini/basic"):
        wire.send("gemini", payload)

    assert [event.skill for event in wire.events() if event.type == "skill.claimed"] == ["listing"]


def test_geminis_echo_of_our_text_is_not_the_users_prompt():
    prompt = (
        "<hook_context>[rule a from a.md]\nDeploy &lt;now&gt;</hook_context>\n\nWhy <hook_context>x</hook_context>?"
    )

    _, call = HOSTS["gemini"].parse({"hook_event_name": "BeforeAgent", "prompt": prompt})

    assert call.prompt == "Why <hook_context>x</hook_context>?"


def test_what_a_copilot_subagent_is_told_is_not_told_to_its_parent(wire):
    wire.rig.add_rule("make", "Use make test", bashPatterns=["^pytest"], moments=["subagent-start"])
    (start,) = (payload for payload in fixture("copilot/cli") if "agentName" in payload and "agentId" not in payload)

    assert "Use make test" in wire.send("copilot", start | {"sessionId": "s"})["additionalContext"]
    assert "Use make test" in run(wire, "copilot", "pytest")[1]["additionalContext"]


@pytest.mark.parametrize(
    ("shape", "emptied"),
    [
        ("copilot", {"sessionId": "s", "trigger": "auto"}),
        ("cursor", {"conversation_id": "s", "hook_event_name": "preCompact"}),
        ("gemini", {"session_id": "s", "hook_event_name": "PreCompress", "trigger": "manual"}),
        ("gemini", {"session_id": "s", "hook_event_name": "SessionStart", "source": "clear"}),
    ],
)
def test_start_rules_follow_a_compaction_with_the_next_call(wire, shape, emptied):
    wire.rig.add_rule("welcome", "Tests come first", moments=["session-start"])

    for time in range(2):
        assert not wire.send(shape, emptied | {"cwd": "/project", "timestamp": time})
        assert ["Tests come first" in str(run(wire, shape, "ls")) for _ in range(2)] == [True, False]
    assert [event.type for event in wire.events()].count("skill.claimed") == 2
