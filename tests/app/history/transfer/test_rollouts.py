"""Importing Codex's rollout files."""

import json

import pytest
import zstandard

from tests.app.history.transfer.test_transcript_details import imported_tokens
from tests.app.history.transfer.test_transcripts import outline
from tests.hosts.real import drive
from tests.inline import Inline

PATCH = "*** Begin Patch\n*** Add File: a.py\n+pass\n*** End Patch\n"


@pytest.fixture
def cli(tmp_path):
    return Inline(tmp_path / "imported")


def rollout(path, *lines, **meta):
    head = "session_meta", {"id": "t1", "cwd": "/project", "git": {"branch": "fix-retry"}, **meta}
    with path.open("w") as file:
        for number, (kind, payload) in enumerate([head, *lines]):
            time = f"2026-03-01T10:00:{number:02}Z"
            print(json.dumps({"timestamp": time, "ordinal": number, "type": kind, "payload": payload}), file=file)
    return path


def event(kind, **fields):
    return "event_msg", {"type": kind, **fields}


def tool(use, name, output, **arguments):
    request = {"type": "function_call", "call_id": use, "name": name, "arguments": json.dumps(arguments)}
    return [
        ("response_item", request),
        ("response_item", {"type": "function_call_output", "call_id": use, "output": output}),
    ]


def count(total, last):
    parts = {"total_token_usage": total, "last_token_usage": last}
    return event("token_count", info={name: {"input_tokens": n, "output_tokens": n // 10} for name, n in parts.items()})


def test_commands_have_their_status_in_every_release_s_words(cli, tmp_path):
    running = "Wall time: 1\nProcess running with session ID 7\nOutput:\n"
    path = rollout(
        tmp_path / "rollout.jsonl",
        event("user_message", message="Test it."),
        *tool("a", "shell", '{"output":"no","metadata":{"exit_code":1}}', command=["bash", "-lc", "make a"]),
        *tool("b", "shell_command", "Exit code: 2\nWall time: 1\nOutput:\nno", command="make b", workdir="web"),
        *tool("c", "exec_command", "Process exited with code 0\nOutput:\nExit code: 9", cmd="make c"),
        *tool("d", "exec_command", running, cmd="make d"),
        *tool("poll1", "write_stdin", running, session_id=7),
        *tool("poll2", "write_stdin", "Process exited with code 4\nOutput:\nlate", session_id=7),
        *tool("stopped", "exec_command", "Wall time: 0.6 seconds\naborted by user", cmd="make x"),
        *tool("e", "apply_patch", "apply_patch verification failed", input=PATCH),
        event("agent_message", message="It fails."),
    )

    cli.run("import", path)

    done = cli.events("--type", "tool.completed")
    assert [(one["command"], one["output"]) for one in done] == [
        *(("make a", "no"), ("make b", "no"), ("make c", "Exit code: 9"), ("make d", "late"))
    ]
    assert [one["code"] for one in cli.events("--type", "command.exited")] == [1, 2, 0, 4]
    assert [one["branch"] for one in cli.events("--type", "branch")] == ["fix-retry"]
    assert done[1]["cwd"] == "/project/web"
    assert cli.events("--type", "tool.failed")[0]["files"][0]["path"] == "/project/a.py"
    assert cli.events("--type", "turn")[0]["output"] == "It fails."
    assert (cli.json("sessions")[0]["host"], cli.json("import", path)["events"]) == ("codex", 0)


def test_a_forked_subagent_joins_its_session_and_repeats_nothing(cli, tmp_path):
    own = [("turn_context", {"model": "gpt"}), *tool("a", "exec_command", "", cmd="ls"), count(100, 100)]
    rollout(tmp_path / "main.jsonl", *own, count(100, 100), event("token_count", info=None), count(300, 200))
    spawned = {"id": "t2", "session_id": "t1", "parent_thread_id": "t1", "subagent_history_start_ordinal": 5}
    child = rollout(tmp_path / "child", *own, ("turn_context", {"model": "mini"}), count(150, 50), **spawned)
    (tmp_path / "child.jsonl.zst").write_bytes(zstandard.compress(child.read_bytes()))

    assert cli.json("import", tmp_path)["sessions"] == 1

    found = imported_tokens(cli)
    assert (found.input, found.output, found.models) == (350, 35, ["gpt", "mini"])
    assert [one["agent_id"] for one in cli.events("--type", "subagent,tool.requested")] == ["t2", None]


@pytest.mark.hosts
def test_an_import_has_the_calls_that_the_hook_saw(rig, cli):
    rig.run("install", "--host", "codex")
    commands = [{"tool": "exec_command", "input": {"cmd": line}} for line in ("cat a.py", "ls missing")]
    steps = [{"prompt": "Add a file."}, {"tool": "apply_patch", "input": PATCH}, *commands, {"say": "Added."}]
    drive(rig, "codex", steps)

    cli.run("import", rig.user_home / ".codex/sessions")

    assert outline(cli.events()) == outline(rig.events("--type", "session.started,prompt,tool,turn"))
    assert [one["code"] for one in cli.events("--type", "command.exited")] == [0, 2]
    assert cli.events("--type", "tokens.counted")[0]["model"] == rig.events("--type", "tokens.counted")[0]["model"]
