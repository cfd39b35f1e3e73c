"""Real Copilot CLI and opencode against the scripted model, set up by `install` alone."""

import pytest

from tests.hosts.real import drive, shell, times_said, write

pytestmark = pytest.mark.hosts

TASK = {"description": "Review", "prompt": "Review the page."}
TASKS = {
    "copilot": TASK | {"name": "review", "agent_type": "general-purpose", "mode": "sync"},
    "opencode": TASK | {"subagent_type": "general"},
}


@pytest.mark.parametrize("host", TASKS)
def test_rules_come_once_guards_hold_in_a_subagent_and_a_failure_is_recorded(rig, host):
    texts = ("Tests come first", "Homes are static", "Pages fetch their own data", "Prefer git ls-files")
    rig.add_rule("welcome", texts[0], moments=["session-start"])
    rig.add_rule("home", texts[1], promptSignals={"phrases": ["home page"]})
    rig.add_rule("pages", texts[2], pathPatterns=["*.tsx"])
    rig.add_rule("listing", texts[3], bashPatterns=["^ls"])
    rig.add_rule("brief", "Review in one line", moments=["subagent-start"])
    rig.add_rule("no-touch", "Nothing is touched here", bashPatterns=["^touch "], action="deny")
    rig.run("install", "--host", host)
    steps = [
        {"prompt": "Add a home page."},
        write(host, "page.tsx"),
        write(host, "other.tsx"),
        shell(host, "ls missing"),
        shell(host, "touch main"),
        {"tool": "task", "input": TASKS[host], "steps": [shell(host, "touch inner"), {"say": "Fine."}]},
        {"say": "It is added."},
    ]

    requests = drive(rig, host, steps)

    main, inner = ([one for one in requests if one["agent"] == agent][-1] for agent in ("main", TASK["prompt"]))
    assert [times_said(main, text) for text in texts] == [1, 1, 1, 1]
    assert times_said(main, "Nothing is touched here") == times_said(inner, "Nothing is touched here") == 1
    assert (times_said(main, "Review in one line"), times_said(inner, "Review in one line")) == (0, 1)
    assert not (rig.project / "main").exists() and not (rig.project / "inner").exists()
    events = rig.events()
    assert [(one["command"], one["exit_code"]) for one in events if one["type"] == "tool.failed"] == [("ls missing", 2)]
    assert [one["output"] for one in events if one["type"].endswith(".stopped")] == ["Fine.", "It is added."]
    assert [(row["host"], row["status"]) for row in rig.json("sessions")] == [(host, "ended")]
    assert rig.json("replay")["differences"] == []


@pytest.mark.parametrize("host", TASKS)
def test_start_rules_return_after_compaction(rig, host):
    rig.add_rule("welcome", "Tests come first", moments=["session-start"])
    rig.run("install", "--host", host)
    steps = [
        shell(host, "true"),
        shell(host, "true") | {"tokens": 195_000},
        shell(host, "sleep 1"),
        shell(host, "true"),
    ]

    requests = drive(rig, host, [*steps, {"say": "Done."}])

    assert "context.reset" in [event["type"] for event in rig.events()]
    assert times_said([one for one in requests if one["agent"] == "main"][-1], "Tests come first") == 1
