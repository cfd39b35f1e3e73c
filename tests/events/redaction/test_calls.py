"""What reaches the disk."""

import json

import pytest

from hookledger.events import ToolCompleted, limits
from tests.events.fake_secrets import SECRETS, fake


def stored(session):
    return repr(session.records()) + "".join(
        path.read_text("latin-1") for path in session.home.iterdir() if path.is_file()
    )


@pytest.mark.slow
def test_no_secret_reaches_the_ledger_or_the_log_by_any_field(session):
    session.env["HOOKLEDGER_LOG_LEVEL"] = "trace"
    for text, _ in SECRETS.values():
        session.prompt(text)
        session.run(text, output=text)
        session.write("a.txt", text)
        session.call("Notification", unknown={"deep": [{text: text}]})
        session.call("PostToolUse", tool_name="mcp__a__b", tool_input={"x": text}, tool_response=[{"y": text}])

    kept = stored(session)

    assert [kind for kind, (_, secret) in SECRETS.items() if secret in kept] == []
    assert '"event": "received"' in (session.home / "service.log").read_text()


@pytest.mark.parametrize("path", [".env", "web/.env.local", "keys/id_ed25519", "site.KEY"])
def test_nothing_of_a_secret_file_is_kept(session, path):
    value = fake(10)
    content, named = f"COLOUR={value}\n", {"file_path": str(session.project / path)}

    session.write(path, content)
    session.edit(path, value, value + "x")
    session.run(f"cat {path}", output=content)
    session.run(f"cat > {path} <<EOF\n{content}EOF")
    session.call("PostToolUse", tool_name="Read", tool_input=named, tool_response={"file": {"content": content}})
    session.call("PostToolUse", tool_name="mcp__fs__read", tool_input={"path": path}, tool_response=content)
    session.call("PostToolBatch", tool_calls=[{"tool_name": "Read", "tool_input": named, "tool_response": content}])
    (session.project / "link.txt").symlink_to(path)
    session.run("cat link.txt", output=content)

    assert value not in stored(session)
    assert session.replays_exactly()


def test_an_example_env_file_is_kept(session):
    session.write(".env.example", "COLOUR=mauve\n")

    assert "mauve" in stored(session)


@pytest.mark.slow
def test_output_keeps_its_head_and_tail_and_a_command_stays_whole(session):
    command = "echo " + "word " * 20_000
    secret = fake(36)

    session.run(command, output="head" + " " * (limits.OUTPUT // 2 - 20) + f"ghp_{secret}" + " ." * 50_000 + "tail")

    done = next(record.event for record in session.records() if isinstance(record.event, ToolCompleted))
    assert (done.command, done.cut) == (command, ("output",))
    assert (done.output[:4], done.output[-4:]) == ("head", "tail")
    assert len(done.output) < limits.OUTPUT + 50
    assert secret[:8] not in done.output


@pytest.mark.slow
def test_unknown_moments_and_fields_are_kept_within_a_limit(session):
    session.call("Teleport", where={"to": "there"})
    session.call("Teleport", many=list(range(100_000)), deep=json.loads("[" * 200 + "]" * 200))

    small, large = (record.event for record in session.records() if record.event.type == "hook.received")
    assert (small.hook, small.extra) == ("Teleport", {"where": {"to": "there"}})
    assert large.cut == ("extra",)
    assert len(json.dumps(large.extra)) < limits.LOOSE_FIELDS


@pytest.mark.parametrize(
    ("command", "kept"),
    [
        *((command, False) for command in ("cat .env*", "git show HEAD:.env", 'docker exec a cat "$PWD/.env.local"')),
        *((command, True) for command in ("git diff .env.example", "grep -r process.env src", "ls .envoy")),
        *((command, False) for command in ("ls .env | xargs show", "ls .env && show", "ls $(show .env)")),
        ("ls -la .env* 2>&1", True),
    ],
)
def test_the_output_of_any_program_that_is_given_an_env_file_is_dropped(session, command, kept):
    session.run(command, output="COLOUR=mauve")

    assert ("mauve" in stored(session)) == kept
