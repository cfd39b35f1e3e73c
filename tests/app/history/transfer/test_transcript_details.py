"""What an import finds beside tool calls: commands, queued prompts, tokens, and a project on another machine."""

import pytest

from hookledger import open_ledger
from hookledger.projections import usage
from tests.app.history.transfer.test_transcripts import Transcript
from tests.inline import Inline


@pytest.fixture
def cli(tmp_path):
    return Inline(tmp_path / "home")


@pytest.fixture
def transcript(tmp_path):
    return Transcript(tmp_path / "s1.jsonl")


def prompts(cli, transcript):
    cli.run("import", transcript.path)
    return [event["prompt"] for event in cli.events("--type", "prompt")]


def tokens_of(records):
    used = {}
    for record in records:
        usage.evolve(used, record.event)
    return usage.total(used.values())


def imported_tokens(cli):
    with open_ledger(cli.home) as ledger:
        return tokens_of(ledger.records("last"))


def answer(transcript, name, output, **fields):
    counts = {"input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": output}
    message = {"id": name, "model": "opus", "content": [], "usage": counts, "stop_reason": "end_turn"}
    transcript.add("assistant", "", message=message, **fields)


def test_custom_commands_are_prompts_and_built_in_ones_are_not(cli, transcript):
    transcript.add("user", "<command-name>/model</command-name><command-args>opus</command-args>")
    transcript.add("user", "<local-command-stdout>Set</local-command-stdout>")
    transcript.add("user", "<command-message>plan</command-message>\n<command-name>/plan</command-name>")
    transcript.add("user", "<command-name>/fix</command-name>\n<command-args>the <b> retry</command-args>")
    transcript.add("user", "Fix this: the retry", isMeta=True)
    transcript.add("assistant", "Fixed.")
    transcript.add("user", "<command-name>/exit</command-name>")

    assert prompts(cli, transcript) == ["/plan", "/fix the <b> retry"]


def test_a_prompt_typed_while_a_tool_ran_comes_once_however_it_was_noted(cli, transcript):
    def queue(operation, text=None):
        transcript.add("queue-operation", None, operation=operation)
        line = transcript.path.read_text().removesuffix("}\n")
        transcript.path.write_text(line + (f', "content": "{text}"}}\n' if text else "}\n"))

    transcript.add("user", "Start")
    for text, attached in (("early release", False), ("later release", True)):
        queue("enqueue", "<task-notification>")
        queue("enqueue", text)
        queue("remove")
        if attached:
            transcript.add("attachment", None, attachment={"type": "queued_command", "prompt": text})
        transcript.tool("Bash", "ok", command="make")
    queue("enqueue", "taken back")
    queue("popAll")
    transcript.add("assistant", "Done.")

    assert prompts(cli, transcript) == ["Start", "early release", "later release"]


def test_calls_are_known_by_their_lines_whatever_the_file_or_a_scrubbed_id(cli, transcript, tmp_path):
    for command in ("make one", "make two"):
        transcript.add("assistant", [{"type": "tool_use", "id": "X", "name": "Bash", "input": {"command": command}}])
        transcript.add("user", [{"type": "tool_result", "tool_use_id": "X", "content": "ok"}])
    (tmp_path / "agent-copy.jsonl").write_bytes(transcript.path.read_bytes())

    cli.run("import", tmp_path)

    assert [event["command"] for event in cli.events("--type", "tool.completed")] == ["make one", "make two"]


def test_a_tool_that_the_user_refused_has_no_result(cli, transcript):
    transcript.add("assistant", [{"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": "pytest"}}])
    refusal = "The user doesn't want to proceed with this tool use. The tool use was rejected."
    transcript.add("user", [{"type": "tool_result", "tool_use_id": "t", "is_error": True, "content": refusal}])

    cli.run("import", transcript.path)

    assert [event["type"] for event in cli.events("--type", "tool")] == ["tool.requested"]


def test_each_message_counts_once_with_its_subagents_and_over_several_imports(cli, transcript):
    answer(transcript, "m1", 1)
    cli.run("import", transcript.path)
    answer(transcript, "m1", 50)
    answer(transcript, "m2", 7, agentId="a1", isSidechain=True)
    cli.run("import", transcript.path)

    assert imported_tokens(cli) == usage.Tokens(200, 57, 180, 0, ["opus"])
    assert cli.json("import", transcript.path)["events"] == 0
    assert cli.json("verify")["ok"]


def test_a_session_from_another_machine_moves_into_the_project(cli, tmp_path):
    (here := tmp_path / "shop/web").mkdir(parents=True)
    (here.parent / ".git").mkdir()
    transcript = Transcript(tmp_path / "s1.jsonl", "/Users/dev/store/web")
    transcript.tool("Write", "ok", file_path="/Users/dev/store/api/a.py", content="pass")
    transcript.tool("Bash", "ok", command="cat /Users/dev/store/b /Users/dev/store2/c")

    cli.run("import", transcript.path, "--project", here.parent)

    write, run = cli.events("--type", "tool.requested")
    assert (write["cwd"], write["written"]) == (str(here), {f"{here.parent}/api/a.py": "pass"})
    assert run["command"] == f"cat {here.parent}/b /Users/dev/store2/c"
    assert cli.json("sessions")[0]["project"] == str(here.parent)
    assert cli.json("import", transcript.path, "--project", tmp_path)["reasons"] == {"misplaced_sessions": 1}


def test_todays_project_stands_in_for_the_evidence_that_a_transcript_lacks(cli, transcript, tmp_path):
    (rules := tmp_path / "shop/.hookledger/rules").mkdir(parents=True)
    (rules / "build.md").write_text("---\nbashPatterns: [make]\nrequires: {files: [Makefile]}\n---\nUse -j.\n")
    transcript.tool("Bash", "ok", command="make")
    cli.run("import", transcript.path)
    here = "--project", tmp_path / "shop", "--all"
    assert cli.json("rules", "stats", *here)["never_fires"] == ["build"]

    (tmp_path / "shop/Makefile").touch()

    assert cli.json("rules", "stats", *here)["never_fires"] == []
    assert "today's project stands in" in cli.run("rules", "stats", *here)
    assert cli.json("replay", "--rules", rules, *here, status=1)["differences"][0]["replayed"] == ["build"]


def test_the_branch_is_recorded_when_it_changes(cli, transcript):
    for branch in ("main", "main", "fix-retry", "HEAD"):
        transcript.add("user", "Go on", gitBranch=branch)
        cli.run("import", transcript.path)

    assert [event.get("branch", "") for event in cli.events("--type", "branch")] == ["main", "fix-retry", ""]


@pytest.mark.parametrize("variable", ["HOOKLEDGER_HOME", "CLAUDE_PROJECT_DIR"])
def test_a_file_of_secrets_is_known_through_the_variables_that_the_hook_knows(cli, transcript, variable):
    transcript.tool("Bash", "mauve", command=f'cd "${variable}" && cat team.key')

    cli.run("import", transcript.path)

    assert [event["output"] for event in cli.events("--type", "tool.completed")] == ["[REDACTED:secret-file]"]
