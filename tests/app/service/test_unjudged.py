"""The client's own reply and its search for guards, held to the adapters and the rule reader that they stand in for."""

import json
from contextlib import closing
from pathlib import Path
from unittest import mock

import pytest

from hookledger.events.calls import ToolRequested
from hookledger.handlers.hosts import HOSTS, host_named
from hookledger.handlers.hosts.host import Reply
from hookledger.handlers.reading import read_call
from hookledger.service.pipeline import Pipeline, Request
from hookledger.service.unjudged import find_guard, stand_in_reply
from hookledger.sources.bundled import starter_files
from tests.rig import DATA

WRITTEN = {  # For the hosts without recordings.
    "opencode": [
        {"opencode": True, "hook_event_name": event, "tool_name": "bash", "tool_input": {"command": "ls"}}
        for event in ("PreToolUse", "PostToolUse")
    ],
    "generic": [
        {"host": "mine", "session_id": "s", "event": event, "tool": {"name": "run", "command": "ls"}}
        for event in ("tool.requested", "tool.completed")
    ],
}


def payloads_of(name):
    files = [path for path in DATA.glob(f"hosts/{name}/*.jsonl") if "transcript" not in path.name]
    recorded = [line for path in files for line in path.read_bytes().splitlines()]
    return recorded + [json.dumps(payload).encode() for payload in WRITTEN.get(name, ())]


@pytest.mark.parametrize("name", [*HOSTS, "generic"])
def test_the_reply_is_what_the_adapter_would_write(name):
    requests = 0
    for payload in payloads_of(name):
        for installed_for in (name,) if name in WRITTEN else (name, "claude"):
            host, _, call = read_call(host_named(installed_for), payload, "/")
            told, output = stand_in_reply(installed_for, payload)
            if not isinstance(call, ToolRequested):
                assert (told, output) == ("", b""), payload
                continue
            reason = next(text for text in output.decode().split('"') if text.startswith("hookledger could not"))
            assert told == ("ask" if host.can_ask else "deny"), payload
            assert host.render(call, Reply(verdict=told, reason=reason)).items() <= json.loads(output).items()
            requests += 1
    assert requests


@pytest.mark.parametrize("name", [*HOSTS, "generic"])
@pytest.mark.parametrize(
    "step", ["service.pipeline.redact_call", "sources.observer.read_rules", "service.answering.compose"]
)
def test_after_a_fault_each_host_is_told_to_hold_a_command_back(rig, name, step):
    rig.add_rule("all", "No.", rig.home.rules, bashPatterns=["."], action="deny")
    calls = ((payload, read_call(host_named(name), payload, "/")[2]) for payload in payloads_of(name))
    payload = next(payload for payload, call in calls if isinstance(call, ToolRequested) and call.command)

    with closing(Pipeline(rig.home)) as pipeline, mock.patch(f"hookledger.{step}", side_effect=RuntimeError):
        output = pipeline.handle(Request(name, "one", payload, rig.env)).output

    assert (b'"ask"' if host_named(name).can_ask else b'"deny"') in output


def found(rig, command="ls", **env):
    payload = json.dumps(rig.tool("Bash", command=command)).encode()
    return Path(find_guard(payload, str(rig.home.folder), "/", rig.env | env)).name


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("../user/.hookledger/rules/g.md", "---\naction: ask\n---"),
        (".hookledger/rules/deep/g.md", "\ufeff---\r\nAction:  'Deny'\r\n---"),
        (".hookledger/rules/g.json", '[{"decision" :\n "deny"}]'),
        ("infra/.hookledger/rules/g.md", "---\naction: deny\n---"),
    ],
)
def test_a_guard_is_found_wherever_and_however_it_is_written(rig, path, text):
    rig.add_rule("advice", "Ask first, and deny nothing.", action="inform")
    assert not found(rig, "cd infra && ls")

    rig.save(path, text)

    assert found(rig, "cd infra && ls") == Path(path).name


@pytest.mark.parametrize("folder", [".hookledger/rules", "../user/.hookledger/rules"])
def test_a_guard_that_was_emptied_is_found_until_it_is_removed(rig, folder):
    guard = rig.save(f"{folder}/g.md", "---\naction: deny\nwhen: {run: git push}\n---\nNo.")
    with closing(Pipeline(rig.home)) as pipeline:
        pipeline.handle(Request("claude", "one", json.dumps(rig.tool("Bash", command="ls")).encode(), rig.env))

    guard.write_text("")
    assert found(rig) == "g.md"
    guard.unlink()
    assert not found(rig)


def test_each_starter_that_asks_is_found(rig):
    for starter in (path for path in starter_files() if "\naction: ask" in path.read_text()):
        copy = rig.save(rig.home.rules / starter.name, starter.read_text())
        assert found(rig) == starter.name
        copy.unlink()


@pytest.mark.parametrize(
    ("config", "guard"),
    [
        ("disable = true", ""),
        ("mute = ['g']", ""),
        ("exclude = ['~/..']", ""),
        ("exclude = ['~/other']", "g.md"),
        ("[projects.'PROJECT']\ndisable = true", ""),
        ("rules = ['~/mine']", "mine.md"),
        ("projects.'x']\ndisable = true", "g.md"),
    ],
)
def test_the_users_config_counts(rig, config, guard):
    rig.add_rule("g", "No.", action="deny")
    rig.add_rule("mine", "No.", rig.user_home / "mine", action="deny")
    rig.save(rig.home.config, config.replace("PROJECT", str(rig.project)))

    assert found(rig) == guard
