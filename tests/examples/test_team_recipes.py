"""The commands of the recipes for a team work. Only the step that installs the package is left out."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from hookledger.handlers.hosts import HOSTS
from hookledger.install.entries import wanted_hook

EXAMPLES = Path(__file__).parents[2] / "examples/team"


def status_of(rig, commands):
    env = rig.env | {"PATH": f"{Path(sys.executable).parent}:{os.defpath}"}
    script = " && ".join(command for command in commands if "$HOOKLEDGER_SOURCE" not in command)
    return subprocess.run(script, shell=True, cwd=rig.project, env=env).returncode


@pytest.mark.slow
def test_the_workflow_fails_once_a_shared_rule_is_edited(rig):
    steps = yaml.safe_load((EXAMPLES / "github-workflow.yml").read_text())["jobs"]["rules"]["steps"]
    commands = [step["run"] for step in steps if "run" in step]
    rig.add_rule("deploy", "No.", rig.folder / "team", bashPatterns=["^deploy"], action="deny")
    rig.run("rules", "add", "../team")
    assert status_of(rig, commands) == 0

    rig.add_rule("deploy", "No.", ".hookledger/rules/team", bashPatterns=["^deploy"], action="ask")
    assert status_of(rig, commands) == 1


@pytest.mark.slow
def test_the_devcontainer_ends_with_working_hooks(rig):
    command = json.loads((EXAMPLES / "devcontainer.json").read_text())["postCreateCommand"]
    rig.home.folder.mkdir(mode=0o755)  # As a new volume is.
    rig.add_rule("deploy", "No.", bashPatterns=["^deploy"], action="deny")

    assert status_of(rig, command.split(" && ")) == 0
    assert rig.hook(rig.tool("Bash", command="deploy"))["hookSpecificOutput"]["permissionDecision"] == "deny"


def test_the_plugin_and_the_managed_settings_have_every_event():
    host = HOSTS["claude"]
    plugin = json.loads((EXAMPLES / "marketplace/hookledger/hooks/hooks.json").read_text())

    assert plugin["hooks"] == {event: [{"hooks": [wanted_hook(host, event)]}] for event in host.wiring.events}
    assert json.loads((EXAMPLES / "managed-settings.json").read_text())["hooks"].keys() == plugin["hooks"].keys()
