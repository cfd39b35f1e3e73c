"""The JSON Schema of the frontmatter. HOOKLEDGER_UPDATE_GOLDEN=1 rewrites the published file."""

import json
import os
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from hookledger.engine.rules.formats.markdown import parse_markdown
from hookledger.engine.rules.formats.schema import frontmatter_schema
from hookledger.events.rules import Rule
from hookledger.sources.bundled import starter_files
from tests.inline import Inline

ROOT = Path(__file__).parents[3]
VALIDATOR = Draft202012Validator(frontmatter_schema())


def test_the_published_golden_file_is_what_the_command_prints(tmp_path):
    printed, published = Inline(tmp_path / "home").run("rules", "schema"), ROOT / "docs/rule.schema.json"
    if os.environ.get("HOOKLEDGER_UPDATE_GOLDEN"):
        published.write_text(printed, "utf-8")

    Draft202012Validator.check_schema(json.loads(printed))
    assert published.read_text("utf-8") == printed, "`make golden` rewrites docs/rule.schema.json"


@pytest.mark.parametrize("file", starter_files(), ids=lambda file: file.stem)
def test_a_starter_is_valid(file):
    VALIDATOR.validate(yaml.safe_load(file.read_text("utf-8").split("---\n")[1]))


@pytest.mark.slow
def test_the_sound_rules_of_the_scenarios_are_valid():
    lines = (ROOT / "tests/data/rule-scenarios.jsonl").read_text("utf-8").splitlines()
    rules = [rule for line in lines for rule in json.loads(line)["rules"].values()]
    sound = [rule for rule in rules if not parse_markdown(f"---\n{yaml.safe_dump(rule)}---\n", Rule("a")).problems]

    assert len(sound) > 50
    assert [rule for rule in sound if not VALIDATOR.is_valid(rule)] == []


@pytest.mark.parametrize(
    "keys",
    [
        "wen: {run: ls}",
        "when: {not: {rn: ls}}",
        "when: git push",
        "when: {}",
        "when: {env: prod}",
        "when: {outside: maybe}",
        "need: {check: tests}",
        "after: {write: a}",
        "{when: stop, need: stop}",
        "action: block",
        "requires: {groups: [{fils: a}]}",
        "validate: [{severity: fatal}]",
    ],
)
def test_a_mistake_is_invalid(keys):
    assert not VALIDATOR.is_valid(yaml.safe_load(keys))
