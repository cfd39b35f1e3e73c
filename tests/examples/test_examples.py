"""The examples, run as their docstrings say."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def example(rig):
    rig.add_rule("greeting", "Be polite.", bashPatterns=["^echo"])
    rig.add_rule("no-touch", "Leave the files alone.", bashPatterns=["^touch"], action="deny")

    def start(name, *arguments):
        command = [sys.executable, EXAMPLES / name, *arguments]
        return subprocess.Popen(command, cwd=rig.project, env=rig.env, stdout=subprocess.PIPE, text=True)

    return start


def finished(process):
    output = process.communicate()[0]
    assert process.returncode == 0
    return output


@pytest.mark.slow
def test_the_adapter_obeys_rules_and_emits_its_own_events(rig, example):
    output = finished(example("custom_adapter.py", "echo hello", "touch file", r"printf '\377'; false"))

    assert "Be polite." in output and "hello\n" in output and "Leave the files alone." in output
    assert not (rig.project / "file").exists()
    events = rig.events()
    assert [event["data"] for event in events if event.get("data")] == [{"characters": 6}, {"characters": 1}]
    assert [event["exit_code"] for event in events if event.get("exit_code") is not None] == [0, 1]
    assert {event["host"] for event in events} == {"runner"}
    assert re.findall(r"ledger \d+: (\S+)", output)[-2:] == ["turn.stopped", "session.ended"]


@pytest.mark.slow
def test_the_follower_resumes_from_its_checkpoint(rig, example):
    with example("follow_ledger.py", "state.json") as follower:
        try:
            finished(example("custom_adapter.py", "echo one"))
            assert follower.stdout.readline() == 'skill.claimed "greeting" 1\n'
        finally:
            follower.kill()
    finished(example("custom_adapter.py", "echo two", "touch file"))
    finished(example("follow_ledger.py", "state.json", "--once"))

    assert json.loads((rig.project / "state.json").read_text())["counts"] == {"greeting": 2, "no-touch": 1}
