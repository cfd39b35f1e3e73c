"""Importing Claude Code's transcripts."""

import json
import shutil
from itertools import count

import pytest

from hookledger.events import limits
from tests.events.fake_secrets import SECRETS
from tests.hosts.real import drive
from tests.inline import Inline
from tests.rig import DATA

BASIC = DATA / "hosts/claude/transcript-basic.jsonl"
NESTED = DATA / "transcripts"  # Written by Claude Code, with the lines that stand for no call left out.


@pytest.fixture
def cli(tmp_path):
    (tmp_path / "home").mkdir()
    return Inline(tmp_path / "home")


class Transcript:
    def __init__(self, path, cwd="/project"):
        self.path, self.cwd, self.numbers = path, str(cwd), count()

    def add(self, kind, content, **fields):
        number = next(self.numbers)
        line = {"type": kind, "uuid": f"u{number}", "timestamp": f"2026-03-01T10:00:{number:02}.000Z"}
        line |= {"sessionId": "s1", "cwd": self.cwd, "message": {"content": content}, **fields}
        with self.path.open("a") as file:
            print(json.dumps(line), file=file)

    def tool(self, name, output, **arguments):
        self.add(
            "assistant",
            [{"type": "tool_use", "id": (use := f"t{next(self.numbers)}"), "name": name, "input": arguments}],
        )
        self.add("user", [{"type": "tool_result", "tool_use_id": use, "content": output}])


@pytest.fixture
def transcript(tmp_path):
    return Transcript(tmp_path / "s1.jsonl")


def outline(events):
    return [
        (event["type"], event.get("tool"), event["agent_id"], event.get("command"))
        for event in events
        if "call" not in event
    ]


def test_a_real_session_with_a_subagent_a_compaction_and_a_failure(cli):
    assert cli.json("import", next(NESTED.glob("*/*.jsonl"))) == {
        "sessions": 1,
        "events": 24,
        "skipped": 0,
        "reasons": {},
    }

    events = [event for event in cli.events() if "call" not in event]
    assert [event["type"] for event in events[6:16]] == [
        *("tool.requested", "subagent.started", "tool.requested", "tool.completed", "subagent.stopped"),
        *("tool.completed", "turn.stopped", "compaction.started", "session.started", "prompt.submitted"),
    ]
    assert [event["prompt"] for event in cli.events("--type", "prompt")] == ["Add a home page.", "Check it."]
    assert "No such file" in cli.events("--type", "tool.failed")[0]["output"]
    assert events[0]["time"] == "2026-12-25T09:52:49.928000Z"
    state = cli.json("state", "last")
    assert (state["tsx_edits"], state["out_of_order"], state["project"]) == (2, 0, "/project")
    assert [(c["agent_type"], c["status"]) for c in state["contexts"]] == [("", "idle"), ("general-purpose", "stopped")]
    assert cli.json("replay")["differences"] == []
    assert cli.json("verify")["ok"]


@pytest.mark.slow
def test_a_transcript_that_grows_adds_only_its_new_calls(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "IMPORT_EVENTS", 2)
    whole, data = Inline(tmp_path / "whole"), BASIC.read_bytes()
    whole.run("import", BASIC)

    for end in (*range(len(data) // 4, len(data), 3001), len(data)):  # Mostly in the middle of a line.
        (tmp_path / "growing.jsonl").write_bytes(data[:end])
        cli.run("import", tmp_path / "growing.jsonl")

    assert outline(cli.events()) == outline(whole.events())
    assert cli.json("sessions")[0]["calls"] == len(outline(whole.events()))
    assert cli.json("import", BASIC, BASIC)["events"] == 0


def test_secrets_and_files_of_secrets_stay_out(cli, transcript):
    text, secret = SECRETS["aws secret"]
    (cli.home / "config.toml").write_text('redact = ["TICKET-[0-9]+"]')
    transcript.add("user", f"Fix TICKET-4711 with {text}")
    transcript.tool("Read", "plain words one", file_path="/project/.env")
    transcript.tool("Bash", "plain words two", command="cd config && cat .env.local")
    transcript.tool("Write", "done", file_path="/project/.env", content="plain words three")
    transcript.add("user", [{"type": "tool_result", "tool_use_id": "lost", "content": "plain words four"}])
    transcript.tool("Bash", "this is kept", command="cat README.md")

    cli.run("import", transcript.path)

    exported = cli.run("export")
    assert [text for text in (secret, "4711", "plain words", "this is kept") if text in exported] == ["this is kept"]


def test_a_secret_that_comes_back_bare_stays_out(cli, transcript):
    secret = SECRETS["mysql"][1]
    transcript.tool("Bash", secret, command="printenv DB_PASSWORD")
    transcript.add("user", f"Sign in with {secret} please")

    cli.run("import", transcript.path)

    assert "Sign in with [REDACTED:secret] please" in cli.run("export")
    assert secret not in cli.run("export")


def test_the_project_is_the_repository_and_can_be_excluded(cli, tmp_path):
    (tmp_path / "repo/.git").mkdir(parents=True)
    Transcript(path := tmp_path / "s1.jsonl", tmp_path / "repo/web").add("user", "Hello")
    (cli.home / "config.toml").write_text('exclude = ["~/repo"]')
    assert cli.json("import", path)["reasons"] == {"excluded_sessions": 1}

    (cli.home / "config.toml").write_text('exclud = ["~/repo"]')
    assert "did you mean exclude?" in cli.refusal("import", path)
    assert cli.events() == []

    (cli.home / "config.toml").unlink()
    cli.run("import", path)
    assert cli.json("sessions")[0]["project"] == str(tmp_path / "repo")


def test_a_session_that_the_hook_recorded_is_skipped(session, transcript):
    session.id = "s1"
    session.prompt("Hello")
    transcript.add("user", "Hello")

    assert Inline(session.home).json("import", transcript.path)["reasons"] == {"recorded_sessions": 1}


def test_bad_lines_are_counted_and_the_rest_is_read(cli, transcript, monkeypatch):
    monkeypatch.setattr(limits, "TRANSCRIPT_LINE_BYTES", 10_000)
    transcript.add("user", "First \ud83d")
    transcript.add("user", 7)
    transcript.add("user", "No time", timestamp=None)
    transcript.add("user", "x" * 200_000)
    transcript.add("assistant", [None, {"type": "tool_use", "input": 3}, {"type": "text", "text": []}], cwd=4)
    transcript.add("user", "Last")
    lines = transcript.path.read_bytes().replace(b"\n", b"\r\n\r\n")
    transcript.path.write_bytes(b"\xef\xbb\xbf" + lines + b"[]\n\xff\xfe\n" + b"[" * 5000)

    assert cli.json("import", transcript.path)["reasons"] == {"bad_lines": 5, "oversized_lines": 1}
    assert [event["prompt"][:5] for event in cli.events("--type", "prompt")] == ["First", "Last"]


def test_a_folder_is_searched_and_older_layouts_are_read(cli, tmp_path):
    shutil.copytree(NESTED, folder := tmp_path / "projects")
    (folder / "summaries.jsonl").write_text('{"type":"summary","summary":"Earlier"}\n')
    Transcript(folder / "s1.jsonl").add("user", "Delegate")
    beside = Transcript(folder / "agent-a1.jsonl")
    beside.add("user", "Look", agentId="a1", isSidechain=True)
    beside.add("assistant", "Seen", agentId="a1", isSidechain=True)

    result = cli.json("import", folder)

    assert (result["sessions"], result["reasons"]) == (2, {"other_files": 1})
    assert [event["type"] for event in cli.events("--session", "s1")] == [
        *("session.started", "prompt.submitted", "subagent.started", "subagent.stopped")
    ]
    assert "No bundle or transcript" in cli.refusal("import", folder / "summaries.jsonl")
    assert "does not exist" in cli.refusal("import", folder / "missing")


@pytest.mark.hosts
def test_an_import_has_the_calls_that_the_hook_saw(rig, cli):
    rig.run("install")
    review = {"description": "Review", "prompt": "Review it.", "run_in_background": False}
    read = {"tool": "Read", "input": {"file_path": "{project}/a.txt"}}
    steps = [
        {"prompt": "Write a file."},
        {"tool": "Write", "input": {"file_path": "{project}/a.txt", "content": "a\n"}},
        {"tool": "Agent", "input": review | {"subagent_type": "general-purpose"}, "steps": [read, {"say": "Fine."}]},
        {"tool": "Bash", "input": {"command": "ls missing"}},
        {"say": "Written."},
    ]
    drive(rig, "claude", steps)

    cli.run("import", rig.user_home / ".claude/projects")

    assert outline(cli.events()) == outline(rig.events("--type", "session.started,prompt,tool,subagent,turn"))
