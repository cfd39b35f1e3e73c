"""Each host's payloads, as call events."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hookledger.events import codec, limits
from hookledger.events.calls import Touch
from hookledger.events.redaction.calls import redact_call
from hookledger.events.redaction.redactor import Redactor
from hookledger.handlers.hosts import HOSTS
from hookledger.handlers.hosts.host import Reply
from hookledger.handlers.reading import read_call
from tests.handlers.hosts.shapes import around, fixture, host_of, patch

SECRET = "MOTTO=plain-looking-words"
ENV = "/project/.env"
ENV_PATCH = patch("*** Update File: .env", "@@", f" {SECRET}", f"-{SECRET}", f"+{SECRET}")
EDIT = {"old_string": SECRET, "new_string": SECRET}
USES = [
    ("codex", "Bash", {"command": "cat .env"}),
    ("codex", "apply_patch", {"command": ENV_PATCH}),
    ("gemini", "read_file", {"file_path": ".env"}),
    ("gemini", "read_many_files", {"include": ["**/.e*"]}),
    ("gemini", "grep_search", {"pattern": "MOT", "include_pattern": ".env"}),
    ("gemini", "write_file", {"file_path": ".env", "content": SECRET}),
    ("gemini", "replace", {"file_path": ".env", "instruction": f"Set {SECRET}", **EDIT}),
    ("gemini", "run_shell_command", {"command": "cat ../.env", "dir_path": "app"}),
    ("cursor", "Read", {"file_path": ENV}),
    ("cursor", "Write", {"path": ENV, "contents": SECRET}),
    ("cursor", "StrReplace", {"path": ENV, **EDIT}),
    ("copilot", "view", {"path": ENV}),
    ("copilot", "create", {"path": ENV, "file_text": SECRET}),
    ("copilot", "edit", {"path": ENV, "old_str": SECRET, "new_str": SECRET}),
    ("copilot", "apply_patch", ENV_PATCH),
    ("copilot-named", "Read", {"path": ENV}),
    ("copilot-named", "Edit", ENV_PATCH),
    ("vscode", "read_file", {"filePath": ENV}),
    ("vscode", "create_file", {"filePath": f"file://{ENV}", "content": SECRET}),
    ("vscode", "apply_patch", {"input": ENV_PATCH, "explanation": SECRET}),
    ("vscode", "multi_replace_string_in_file", {"replacements": [{"filePath": ENV, "newString": SECRET}]}),
]
CURSOR = {"conversation_id": "s", "workspace_roots": ["/project"], "file_path": ENV}
ASIDES = [
    ("codex", around("codex", "apply_patch", {"command": ENV_PATCH})[0] | {"hook_event_name": "PermissionRequest"}),
    ("cursor", CURSOR | {"hook_event_name": "beforeReadFile", "content": SECRET}),
    ("cursor", CURSOR | {"hook_event_name": "beforeTabFileRead", "content": SECRET}),
    ("cursor", CURSOR | {"hook_event_name": "afterFileEdit", "edits": [EDIT]}),
    ("cursor", CURSOR | {"hook_event_name": "afterTabFileEdit", "edits": [EDIT]}),
    ("gemini", {"session_id": "g", "hook_event_name": "BeforeModel", "llm_request": {"messages": [SECRET]}}),
    ("gemini", {"session_id": "g", "hook_event_name": "Notification", "details": {"newContent": SECRET}}),
]


@pytest.mark.slow
def test_nothing_from_a_file_of_secrets_is_exported(wire):
    wire.rig.save(".env", SECRET)
    sent = [(host_of(s), p) for s, *use in USES for p in around(s, *use, f"--- {ENV} ---\n{SECRET}")] + ASIDES
    for host, payload in sent:
        wire.send(host, payload)

    events = wire.rig.events()

    assert len([event for event in events if "hook" in event and not event.get("fault")]) == len(sent)
    assert [event for event in events if "plain-looking" in json.dumps(event)] == []


def read(shape, tool, arguments):
    return HOSTS[host_of(shape)].parse(around(shape, tool, arguments)[0])[1]


def test_every_file_of_an_edit_is_named_with_its_own_text():
    moved = patch("*** Update File: a", "*** Move to: b", "+one", "*** Add File: /c", "+two")
    edits = [{"filePath": "/a", "newString": "1"}, {"filePath": "/b", "newString": "2"}]

    call = read("codex", "apply_patch", {"command": moved})

    assert call.files == (Touch("/project/a", "delete"), Touch("/project/b", "write"), Touch("/c", "write"))
    assert (call.written, call.command) == ({"/project/b": "one\n", "/c": "two\n"}, "")
    assert read("vscode", "multi_replace_string_in_file", {"replacements": edits}).written == {"/a": "1", "/b": "2"}
    assert read("vscode", "editFiles", {"files": ["a"]}).files == (Touch("/project/a", "write"),)
    assert read("cursor", "Delete", {"file_path": "a"}).files == (Touch("/project/a", "delete"),)
    assert read("copilot", "str_replace_editor", {"command": "view", "path": "a"}).files == (Touch("/project/a"),)


def test_a_command_runs_in_the_folder_that_it_names():
    assert read("gemini", "run_shell_command", {"command": "ls", "dir_path": "app"}).cwd == "/project/app"
    assert read("cursor", "Shell", {"command": "ls", "working_directory": "/srv"}).cwd == "/srv"


def test_an_exit_code_in_a_commands_output_is_no_failure():
    result = "Output: log\nExit Code: 1\nmore\nProcess Group PGID: 7"

    _, call = HOSTS["gemini"].parse(around("gemini", "run_shell_command", {"command": "cat log"}, result)[1])

    assert call.type == "tool.completed"


@pytest.mark.parametrize(("shape", "tool"), [("gemini", "write_file"), ("cursor", "Write"), ("copilot", "create")])
def test_an_oversized_call_is_still_known_by_host_and_tool(shape, tool):
    payload = json.dumps(around(shape, tool, {})[0]).encode() + b" " * limits.PAYLOAD_BYTES

    host, session_id, call = read_call(HOSTS["claude"], payload, "")

    assert (host.name, session_id, call.requested) == (shape, "s", "write")


NAMES = ["claude/basic", "codex/basic", "gemini/basic", "cursor/basic", "copilot/cli", "copilot/vscode"]
SAMPLES = [payload for name in NAMES for payload in fixture(name)] + [payload for _, payload in ASIDES]
SAMPLES += [payload for shape, *use in USES for payload in around(shape, *use)]
REDACTOR = Redactor(())
LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4) | st.sampled_from(["{", "{}"])
JSON = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2))


def answer_everywhere(payload):
    for installed_for in HOSTS.values():
        host, session_id, call = read_call(installed_for, json.dumps(payload).encode(), "/project")
        stored = redact_call(call, REDACTOR)
        assert session_id and codec.decode(codec.encode(stored)).type == call.type
        assert "why" in json.dumps(host.render(stored, Reply(verdict="deny", reason="why")))


def variants(value, odd):
    """The value with each of its parts in turn replaced."""
    yield odd
    if isinstance(value, dict):
        for key in value:
            yield from (value | {key: part} for part in variants(value[key], odd))
    elif isinstance(value, list):
        yield from ([part] for item in value for part in variants(item, odd))


@settings(max_examples=3 * settings().max_examples)
@given(st.sampled_from(SAMPLES), st.lists(st.tuples(JSON, st.integers(0, 99)), min_size=1, max_size=3))
def test_no_json_in_any_field_makes_an_adapter_raise(payload, changes):
    for odd, place in changes:
        options = list(variants(payload, odd))
        payload = options[-1 - place % len(options)]

    answer_everywhere(payload)


@pytest.mark.slow
def test_any_field_may_be_missing_null_or_empty():
    for sample in SAMPLES:
        missing = ({key: value for key, value in sample.items() if key != gone} for gone in sample)
        for payload in (*missing, *(one for odd in (None, "", [], {}) for one in variants(sample, odd))):
            assert all(isinstance(host.parse(payload or {})[0], str) for host in HOSTS.values())
