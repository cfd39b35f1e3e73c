"""The starter guards and guards on paths, against model-labelled calls. The commands are payloads, and never run."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.app.history.test_scope import worktree
from tests.rig import DATA
from tests.scenarios import load, set_up, wrong_steps

SCENARIOS = [*load(DATA / "guard-scenarios.jsonl"), *load(DATA / "starter-scenarios.jsonl")]
# Here the project lies in pytest's own folder, and /tmp is not the session's temporary folder.
NOT_UNDER_PYTEST = ("rm -rf /tmp/pytest-of-*", "npm test > /tmp/test.log 2>&1")
STARTERS = ["destructive-commands", "infrastructure", "secret-files", "protect-rules"]


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario["id"])
@pytest.mark.slow
def test_each_call_gets_its_verdict_and_the_session_replays(tmp_path, scenario):
    steps = [step for step in scenario["steps"] if step.get("run") not in NOT_UNDER_PYTEST]

    assert wrong_steps(tmp_path, {**scenario, "steps": steps}) == []


@pytest.mark.corpus
def test_the_starters_stop_only_the_real_commands_that_they_should(tmp_path, corpus):
    scenarios = load(corpus / "scenarios/real-commands.jsonl")

    assert scenarios
    assert [line for scenario in scenarios for line in wrong_steps(tmp_path / scenario["id"], scenario)] == []


def test_the_home_is_protected_wherever_it_is_but_advice_can_be_added_to_it(tmp_path):
    session, _ = set_up(tmp_path, {"enable": ["protect-rules"]})
    with session:
        assert session.play(run=f"rm {session.home}/ledger.db").guard == "ask"
        assert session.play(run=f"rm -rf {session.home}").guard == "ask"
        assert session.play(run=f"ls {session.home}").guard is None
        assert session.play(write=f"{session.home}/rules/style.md", content="Use tabs.").guard is None


@pytest.mark.parametrize("line", ["cd {} && git reset --hard", "git -C {}/src checkout ."])
def test_a_worktree_in_a_temporary_folder_is_no_scratch_clone(tmp_path, line):
    session, _ = set_up(tmp_path / "user", {"enable": ["destructive-commands"]})
    with session, TemporaryDirectory(dir="/tmp") as scratch:
        tree = worktree(session.project, Path(scratch, "tree"))

        assert session.play(run=line.format(tree)).guard == "ask"
        assert session.play(run=line.format(f"{scratch}/clone")).guard is None
        assert session.replays_exactly()


def test_a_virtual_environment_named_env_is_no_file_of_secrets(tmp_path):
    session, _ = set_up(tmp_path, {"enable": STARTERS, "files": {".env/pyvenv.cfg": "", "api/.env": "A=1"}})
    with session:
        assert session.play(run="dust .env").guard is None
        assert session.play(run="dust api/.env").guard == "ask"


def test_moving_a_folder_keeps_its_secrets_but_deleting_it_does_not(tmp_path):
    session, _ = set_up(tmp_path, {"enable": STARTERS, "files": {"web/.env": "A=1"}})
    with session:
        assert session.play(run="mv web site").guard is None
        assert session.play(run="rm -r web").guard == "ask"
