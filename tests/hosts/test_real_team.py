"""The recipes for a team, in real Claude Code against the scripted model."""

import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from tests.hosts.real import drive, shell, times_said

pytestmark = pytest.mark.hosts

EXAMPLES = Path(__file__).parents[2] / "examples/team"
STEPS = [{"prompt": "Go on."}, shell("claude", "ls"), shell("claude", "touch made"), {"say": "Done."}]
ONCE = {"session.started": 1, "prompt.submitted": 1, "tool.requested": 2, "tool.completed": 1, "turn.stopped": 1}


def check_each_call_counts_once(rig, requests):
    recorded = Counter(event["type"] for event in rig.events())
    assert {name: recorded[name] for name in ONCE} == ONCE
    assert times_said(requests[-1], "Lists are long") == 1
    assert not (rig.project / "made").exists()


@pytest.mark.parametrize("also_in_project", [False, True])
def test_a_plugin_records_each_call_once(rig, also_in_project):
    rig.add_rule("lists", "Lists are long", bashPatterns=["^ls"])
    rig.add_rule("no-touch", "No.", bashPatterns=["^touch"], action="deny")
    rig.run("install", "--require" if also_in_project else "--print")

    requests = drive(rig, "claude", STEPS, "--plugin-dir", str(EXAMPLES / "marketplace/hookledger"))

    check_each_call_counts_once(rig, requests)


@pytest.mark.parametrize("project", ["has entries", "disables all"])
def test_managed_settings_bring_the_system_rules(rig, monkeypatch, project):
    etc = rig.folder / "etc"
    managed = (EXAMPLES / "managed-settings.json").read_text()
    managed = managed.replace("/opt/hookledger/bin", str(Path(sys.executable).parent))
    rig.save(etc / "claude-code/managed-settings.d/hookledger.json", managed)
    rig.add_rule("lists", "Lists are long", etc / "hookledger/rules", bashPatterns=["^ls"])
    rig.add_rule("no-touch", "No.", etc / "hookledger/rules", bashPatterns=["^touch"], action="deny")
    rig.save(".hookledger/config.toml", 'mute = ["lists", "no-touch"]')
    if project == "has entries":
        rig.run("install")
    else:
        rig.save(".claude/settings.json", '{"disableAllHooks": true}')
    # The host sees these files in /etc through a mount of its own. The machine's /etc is not written.
    private_etc = [
        "unshare",
        "-rm",
        "sh",
        "-c",
        'mount -t overlay overlay -o "lowerdir=$0:/etc" /etc && exec "$@"',
        etc,
    ]
    with monkeypatch.context() as patched:
        run = subprocess.run
        patched.setattr(subprocess, "run", lambda command, **options: run([*private_etc, *command], **options))
        requests = drive(rig, "claude", STEPS)

    check_each_call_counts_once(rig, requests)
