"""Real Codex CLI against the scripted model."""

import pytest

from tests.hosts.real import drive, times_said

pytestmark = pytest.mark.hosts


def patch(*lines):
    return {"tool": "apply_patch", "input": "\n".join(["*** Begin Patch", *lines, "*** End Patch\n"])}


def run(command):
    return {"tool": "exec_command", "input": {"cmd": command}}


def test_a_rule_reaches_the_model_once_and_guards_stop_it(rig):
    rig.add_rule("pages", "Pages fetch their own data", pathPatterns=["app/**"])
    rig.add_rule("welcome", "Tests come first", moments=["session-start"])
    rig.add_rule("keep-it", "Nothing is removed here", bashPatterns=["^rm "], action="deny")
    rig.add_rule("lockfile", "The lock is generated", pathPatterns=["*.lock"], action="ask")
    rig.run("install", "--host", "codex")
    steps = [
        {"prompt": "Add a home page."},
        patch("*** Add File: app/page.tsx", "+export default 1;"),
        patch("*** Update File: app/page.tsx", "@@", "-export default 1;", "+export default 2;"),
        run("cat app/page.tsx"),
        run("rm app/page.tsx"),
        patch("*** Add File: notes.txt", "+one", "*** Add File: yarn.lock", "+two"),
        {"say": "It stays."},
    ]

    requests = drive(rig, "codex", steps)

    assert [times_said(request, "Pages fetch their own data") for request in requests] == [0, 1, 1, 1, 1, 1]
    assert {times_said(request, "Tests come first") for request in requests} == {1}
    assert times_said(requests[-1], "Nothing is removed here") == times_said(requests[-1], "The lock is generated") == 1
    assert (rig.project / "app/page.tsx").read_text() == "export default 2;\n"
    assert not (rig.project / "yarn.lock").exists()
    assert [(row["host"], row["status"]) for row in rig.json("sessions")] == [("codex", "ended")]
    assert rig.json("replay")["differences"] == []


def test_entries_in_both_of_its_files_record_each_call_once(rig):
    rig.add_rule("listing", "Prefer git ls-files", bashPatterns=["^ls"])
    rig.run("install", "--host", "codex")
    rig.run("install", "--host", "codex", "--user")

    requests = drive(rig, "codex", [{"prompt": "Look around."}, run("ls"), run("ls")])

    assert [times_said(request, "Prefer git ls-files") for request in requests] == [0, 1, 1]
    assert [event["hook"] for event in rig.events() if "hook" in event] == [
        *("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PreToolUse", "PostToolUse"),
        *("Stop", "SessionEnd"),
    ]


def test_it_reads_the_static_files(rig):
    rig.add_rule("welcome", "Tests come first", moments=["session-start"])
    rig.add_rule("pages", "Pages fetch their own data", description="How pages load", pathPatterns=["app/**"])
    rig.run("rules", "generate")

    request = drive(rig, "codex", [{"say": "Hello."}])[-1]

    assert times_said(request, "Tests come first") == times_said(request, "How pages load") == 1
