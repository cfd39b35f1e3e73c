"""Secrets that come back later in a session."""

import pytest

from hookledger.events.calls import ToolCompleted
from hookledger.events.redaction.memory import SessionMemory
from hookledger.events.redaction.redactor import Redactor
from hookledger.events.redaction.secret_contents import without_secret_files
from hookledger.testing import Session
from tests.events.fake_secrets import fake
from tests.events.redaction.test_calls import stored


def finish(session, tool, response, **arguments):
    session.call("PostToolUse", tool_name=tool, tool_input=arguments, tool_response=response)


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("env", "DB_PASSWORD={}"),
        ("cat .env", "PORT=3000\nMOTTO={}\n"),
        ("cat .env", "DATABASE_URL=postgres://app:{}@db/app\n"),
        ("printenv API_KEY", "{}\n"),
        ("echo MOTTO={} >> .env", ""),
    ],
)
def test_a_value_that_was_removed_once_is_removed_wherever_it_appears(session, command, output):
    secret = fake(12)
    session.env["HOOKLEDGER_LOG_LEVEL"] = "trace"

    session.run(command.format(secret), output=output.format(secret))
    session.prompt(f"Try {secret} again")
    session.run(f"./login root {secret}", output=f"welcome\\n{secret}")
    session.write("notes.txt", f"use {secret}")
    finish(session, "mcp__a__b", "ok", text=secret)
    session.call("Stop", last_assistant_message=f"You can sign in with `{secret}`.")

    assert secret not in stored(session)
    assert "You can sign in with" in stored(session)
    assert session.replays_exactly()


def test_ordinary_words_are_not_remembered(session):
    session.run("cat .env", output="DB_PASSWORD=postgres\nRAILS_ENV=production\nREGION=us-east-1\n")

    session.prompt("Start postgres for production in us-east-1")

    assert "Start postgres for production in us-east-1" in stored(session)


def test_no_stored_digest_can_confirm_a_guess_at_a_file_of_secrets(tmp_path):
    calls = []
    for number, value in enumerate(["apple", "apple", "pear"]):
        (folder := tmp_path / str(number)).mkdir()
        with Session(folder) as session:
            session.call("PreToolUse", tool_name="Bash", tool_input={"command": f"echo MOTTO={value} > .env"})
            calls.append(session.records()[0].event)

    assert calls[0].fingerprint != calls[1].fingerprint
    assert calls[0].pairing == calls[2].pairing


@pytest.mark.parametrize(("command", "kept"), [("cat .env", False), ("gh auth token", False), ("npm test", True)])
def test_what_is_fetched_from_a_background_shell_is_judged_by_its_command(session, command, kept):
    finish(session, "Bash", {"stdout": "", "backgroundTaskId": "b1"}, command=command, run_in_background=True)

    finish(session, "Read", {"file": {"content": "COLOUR=mauve"}}, file_path="/tmp/claude/tasks/b1.output")

    assert ("mauve" in stored(session)) == kept


@pytest.mark.parametrize(
    ("tool", "key"), [("BashOutput", "bash_id"), ("TaskOutput", "task_id"), ("read_bash", "shellId")]
)
@pytest.mark.parametrize(
    ("command", "shell", "kept"), [("cat .env", "a", False), ("npm test", "a", True), ("npm test", "unseen", False)]
)
def test_fetched_output_is_kept_only_of_a_shell_that_is_known_to_be_harmless(tool, key, command, shell, kept):
    redactor = Redactor().for_session(SessionMemory())
    started = ToolCompleted(kind="shell", command=command, output="<command started in background with shellId: a>")
    fetched = ToolCompleted(tool=tool, input={key: shell}, output="COLOUR=mauve")

    without_secret_files(started, (), redactor)

    assert ("mauve" in without_secret_files(fetched, (), redactor).output) == kept
