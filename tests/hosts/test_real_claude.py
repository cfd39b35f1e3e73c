"""Real Claude Code against the scripted model."""

import sys

import pytest

from tests.hosts.real import drive, times_said

pytestmark = pytest.mark.hosts

TEXT = "Pages fetch their own data"
READ = {"tool": "Read", "input": {"file_path": "{project}/app/page.tsx"}}


def test_a_rule_reaches_the_model_once_for_each_context(rig):
    rig.add_rule("pages", TEXT, pathPatterns=["app/**"])
    rig.add_rule("keep-it", "Nothing is removed here", bashPatterns=["^rm "], action="deny")
    rig.run("install")
    review = {"description": "Review", "prompt": "Review it.", "subagent_type": "general-purpose"}
    steps = [
        {"prompt": "Add a home page."},
        {"tool": "Write", "input": {"file_path": "{project}/app/page.tsx", "content": "export default 1;\n"}},
        {"tool": "Edit", "input": {"file_path": "{project}/app/page.tsx", "old_string": "1", "new_string": "2"}},
        {"tool": "Agent", "input": review | {"run_in_background": False}, "steps": [READ, READ, {"say": "Fine."}]},
        {"say": "Added."},
        {"prompt": "/compact"},
        {"prompt": "Remove it."},
        {"tool": "Bash", "input": {"command": "cat app/page.tsx"}},
        {"tool": "Bash", "input": {"command": "rm app/page.tsx"}},
        {"say": "It stays."},
    ]

    requests = drive(rig, "claude", steps)

    def counts(agent):
        return [times_said(request, TEXT) for request in requests if request["agent"] == agent]

    assert counts("main") == [0, 1, 1, 1, 0, 1, 1]
    assert counts("Review it.") == [0, 1, 1]
    assert times_said(requests[-1], "Nothing is removed here") >= 1
    assert (rig.project / "app/page.tsx").exists()
    assert rig.json("state", "last")["tsx_edits"] == 2
    assert rig.json("replay")["differences"] == []


def test_the_working_state_comes_back_after_a_compaction(rig):
    rig.save("test_sum.py", "import unittest\nclass Sum(unittest.TestCase):\n    def test_sum(self): self.fail()\n")
    rig.run("rules", "enable", "working-state")
    rig.run("install")
    steps = [
        {"prompt": "Teach the calculator about quaternions."},
        {"tool": "Write", "input": {"file_path": "{project}/calculator.py", "content": "x = 1\n"}},
        {"tool": "Bash", "input": {"command": f"{sys.executable} -m unittest"}},
        {"say": "One test fails."},
        {"prompt": "/compact"},
        {"prompt": "Go on."},
        {"say": "Going on."},
    ]

    *before, after = (request for request in drive(rig, "claude", steps) if request["agent"] == "main")

    for line in ("Request 1 of 1: Teach the calculator about quaternions.", "calculator.py (created)", "Failing check"):
        assert (times_said(before[-1], line), times_said(after, line)) == (0, 1)
    assert rig.json("replay")["differences"] == []
