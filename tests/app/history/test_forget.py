"""`forget` and `prune`."""

import os
import pty
import subprocess
import sys
from contextlib import closing

import pytest

from hookledger.events import DeviceLogged, DeviceObserved, NoteRecorded
from hookledger.install.doctor.ledger import check_ledger
from hookledger.ledger.spool import Spool, Spooled
from hookledger.ledger.sqlite import Ledger, now
from hookledger.sources.home import Home
from hookledger.testing import Session
from tests.fixture_maker import play
from tests.inline import Inline

DAY = 86_400_000_000


@pytest.mark.slow
def test_nothing_is_left_in_any_file_while_the_service_runs(rig):
    cli, trace = Inline(rig.home.folder), {"HOOKLEDGER_LOG_LEVEL": "trace"}
    rig.run("install")
    (private := rig.folder / "private-client").mkdir()

    def prompt(session, text, cwd):
        rig.hook(rig.payload("UserPromptSubmit", session, prompt=text, cwd=str(cwd)), env=trace)

    prompt("stays", "An ordinary question", rig.project)
    prompt("secret-session", "Plans for the merger", private)
    rig.wait_until(lambda: rig.home.log.exists() and "merger" in rig.home.log.read_text())
    rig.home.log.rename(rig.home.log.with_suffix(".log.1"))
    prompt("secret-session", "More on the merger", private)
    rig.wait_until(lambda: rig.home.log.exists() and "merger" in rig.home.log.read_text())
    Spool(rig.home.spools).put(Spooled("claude", "secret-session", str(private), now(), []), "c1")
    (waiting,) = rig.home.spools[0].iterdir()
    waiting.rename(waiting.with_suffix(".damaged"))
    service = rig.json("service", "status")

    assert rig.json("forget", "secret", "--yes")["sessions"] == 1

    assert service["running"]
    assert rig.json("service", "status") == service
    assert [cli.files_with(text) for text in ("merger", "secret-session", "private-client")] == [[], [], []]
    assert "service.log.1" in cli.files_with("An ordinary question")
    assert cli.json("verify")["ok"]
    assert [one["session_id"] for one in cli.json("sessions")] == ["stays"]


def test_others_stay_replayable_and_a_forgotten_session_starts_afresh(session, tmp_path):
    cli = Inline(session.home)
    play(session)
    with Session(tmp_path) as other:
        other.read("app/page.tsx")

    cli.run("forget", session.id, "--yes")

    assert other.replays_exactly()
    assert session.read("app/page.tsx").claimed == ["pages"]
    assert (session.state().calls, session.replays_exactly(), cli.json("verify")["ok"]) == (2, True, True)


def test_a_device_takes_its_signals_with_it(tmp_path):
    cli = Inline(tmp_path)
    with closing(Ledger(tmp_path / "ledger.db")) as ledger:
        ledger.record("device", "board-7", [DeviceLogged(text="up")], "/lab-project")
        ledger.signal("/lab-project", DeviceObserved(device="board-7", moment="device-panic", incident="1"))

    cli.run("forget", "board-7", "--yes")

    assert cli.files_with("board-7") == cli.files_with("lab-project") == []


def test_files_that_may_still_hold_it_are_named_and_left(session, tmp_path):
    cli = Inline(session.home)
    session.home.mkdir()
    (session.home / "config.toml").write_text('audit_log_file = "audit.jsonl"')
    (session.home / "corrupt-1.db").write_text("old")
    play(session)

    left = cli.json("forget", "last", "--yes")["elsewhere"]

    assert left == [str(session.home / "corrupt-1.db"), str(session.project / "audit.jsonl")]
    assert all(os.path.exists(path) and f"{path} may still hold" in cli.errors for path in left)


@pytest.mark.parametrize(("answer", "status", "left"), [(b"\n", 1, 1), (b"y\n", 0, 0)])
@pytest.mark.slow
def test_it_asks_first_and_does_not_guess_without_a_terminal(rig, answer, status, left):
    cli = Inline(rig.home.folder)
    cli.run("emit", "note", "--session", "s1")
    assert "--yes" in rig.run("prune", "--max-size", "1", stdin="y\n", status=2).stderr
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)

    done = subprocess.run(
        [sys.executable, "-Pm", "hookledger", "forget", "s1"], env=rig.env, stdin=terminal, capture_output=True
    )

    os.close(keyboard)
    os.close(terminal)
    assert b"Remove 1 session with 1 event?" in done.stderr
    assert (done.returncode, len(cli.json("sessions"))) == (status, left)


@pytest.fixture
def months(tmp_path):
    """Ten sessions of 100 KB, the first of them ten days old."""
    with closing(Ledger(tmp_path / "ledger.db")) as ledger, ledger.transaction():
        for age in range(10, 0, -1):
            notes = [NoteRecorded(name="step", data=os.urandom(2000).hex()) for _ in range(45)]
            ledger.append(ledger.open_stream("script", f"age-{age}"), notes, now() - age * DAY + DAY // 2)
    return Inline(tmp_path)


@pytest.mark.slow
def test_prune_by_age_and_then_by_size(months):
    assert months.json("prune", "--yes", "--older-than=8d")["sessions"] == 2
    assert months.json("prune", "--older-than=8d")["sessions"] == 0

    result = months.json("prune", "--yes", "--older-than=30d", "--max-size=600KB")

    kept = [one["session_id"] for one in months.json("sessions")]
    assert 400 * 1024 < result["size"] == (months.home / "ledger.db").stat().st_size <= 600 * 1024
    assert kept == [f"age-{age}" for age in range(1, len(kept) + 1)]
    rounds = months.events("--type", "session.forgotten")  # The size is estimated, so it can take more than one.
    assert months.json("verify")["events"] == 45 * len(kept) + len(rounds)


def test_prune_needs_a_limit_that_it_can_read(months):
    assert "Say what to remove" in months.refusal("prune", "--yes")
    assert "is not a time" in months.refusal("prune", "--yes", "--older-than", "30")
    assert "minutes or months" in months.refusal("prune", "--yes", "--older-than", "6m")
    assert "is not a size" in months.refusal("prune", "--yes", "--max-size", "big")
    assert len(months.json("sessions")) == 10


@pytest.mark.parametrize("retry", [("forget", "last"), ("forget", "private"), ("prune", "--older-than", "100y")])
@pytest.mark.slow
def test_a_run_that_is_killed_after_its_commit_is_finished_by_the_next(session, retry):
    cli, session.env["HOOKLEDGER_LOG_LEVEL"] = Inline(session.home), "trace"
    session.prompt("An ordinary question")
    kept, session.id = session.id, "private"
    session.prompt("Plans for the merger")
    killed = """import os, sys
from hookledger.cli.commands import run
from hookledger.ledger.spool import Spool
Spool.discard = lambda *arguments: os._exit(9)
run(["forget", "private", "--yes"])"""
    env = {"HOOKLEDGER_HOME": str(cli.home), "HOME": str(cli.home.parent)}
    assert subprocess.run([sys.executable, "-Pc", killed], env=env).returncode == 9

    def warnings():
        return [one for one in check_ledger(Home(cli.home), "/", []) if "forgetting" in one.detail]

    assert cli.files_with("merger") and warnings()

    cli.run(*retry, "--yes")

    assert (cli.files_with("merger"), cli.files_with("private"), warnings()) == ([], [], [])
    assert [one["session_id"] for one in cli.json("sessions")] == [kept]
