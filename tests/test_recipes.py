"""The rules that the docs show are sound, and the recipes do what their examples say."""

import re
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from hookledger.engine.conditions.kinds import KINDS
from hookledger.engine.rules.formats.condition_keys import OWN_KEYS
from hookledger.engine.rules.formats.markdown import parse_markdown
from hookledger.engine.rules.formats.schema import frontmatter_schema
from hookledger.events.rules import Rule
from tests.inline import Inline

DOCS = Path(__file__).parents[1] / "docs"


def page(name):
    return (DOCS / name).read_text("utf-8")


RECIPES = dict(re.findall(r"(?s)### ([^\n]*)\n\n```markdown\n(.*?)```", page("recipes.md")))


def test_every_recipe_is_found():
    assert len(RECIPES) == page("recipes.md").count("\n### ") >= 20


@pytest.mark.parametrize("title", RECIPES)
@pytest.mark.slow
def test_a_recipe_does_what_its_examples_say(title, tmp_path):
    (rule := tmp_path / "recipe.md").write_text(RECIPES[title], "utf-8")
    inline, where = Inline(tmp_path / "home"), ("--rules", rule, "--project", tmp_path)

    Draft202012Validator(frontmatter_schema()).validate(yaml.safe_load(RECIPES[title].split("---\n")[1]))
    inline.run("rules", "check", "--strict", *where)
    examples = inline.json("rules", "test", *where)["examples"]

    assert {(one["should_match"], one["outcome"]) for one in examples} == {(True, "passed"), (False, "passed")}


@pytest.mark.parametrize("name", ["rules.md", "conditions.md"])
def test_the_rules_on_a_page_have_no_fault(name):
    keys = re.findall(r"(?s)```yaml\n(.*?)```", page(name)) + re.findall(r"\| `(when: .*)` \|", page(name))
    files = [f"---\n{one}\n---\nText." for one in keys] + re.findall(r"(?s)```markdown\n(.*?)```", page(name))

    parsed = [parse_markdown(file, Rule("shown")) for file in files]

    assert parsed
    assert [problem for one in parsed for problem in (*one.problems, *one.warnings)] == []


def test_every_key_of_a_condition_is_described():
    described = page("conditions.md") + page("guards.md")

    assert [key for key in (*KINDS, *OWN_KEYS) if not re.search(f"`{key}[`:]", described)] == []
