"""The playbooks that ship with hookledger."""

import re
import shlex

import pytest

from hookledger.cli.commands import build
from hookledger.sources.bundled import read_playbooks

PLAYBOOKS = read_playbooks()


@pytest.mark.slow
def test_enabled_playbooks_pass_their_examples_and_become_skills(rig):
    rig.run("rules", "enable", *PLAYBOOKS)

    trials = rig.json("rules", "test")["examples"]
    rig.run("rules", "generate", "--target", "codex-cli")

    assert {(trial["rule"], trial["outcome"]) for trial in trials} == {(name, "passed") for name in PLAYBOOKS}
    for name, rule in PLAYBOOKS.items():
        assert rule.text.strip() in (rig.project / ".agents/skills" / name / "SKILL.md").read_text()


def test_skills_can_be_generated_without_enabling_them(rig):
    rig.run("rules", "generate", "--plugins", "playbooks", "--target", "codex-cli")

    assert {path.parent.name for path in rig.project.rglob("SKILL.md")} == set(PLAYBOOKS)
    assert len(PLAYBOOKS) == 6


def test_every_command_in_a_playbook_is_one_that_we_have():
    app = build()
    for rule in PLAYBOOKS.values():
        commands = re.findall(r"`hookledger ([^`]+)`", rule.text)

        assert commands
        for command in commands:
            app.parse_args(shlex.split(command), exit_on_error=False)
