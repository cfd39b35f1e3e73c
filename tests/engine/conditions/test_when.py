"""Written conditions: how their keys join, and that a fault in them voids the whole rule."""

import pytest

from hookledger.engine.rules.formats.markdown import parse_markdown
from hookledger.events.rules import Rule


def parse(frontmatter):
    return parse_markdown(f"---\n{frontmatter}\n---\nText.\n", Rule("r", "r.md"))


@pytest.mark.parametrize(
    ("when", "denied"),
    [
        ({"host": "claude"}, True),
        ({"Host": ["codex", "Claude"]}, True),
        ({"host": "claude", "agent": "Explore"}, False),
        ([{"host": "codex"}, {"agent": "main"}], True),
        ({"not": {"host": "claude"}}, False),
        ({"host": "claude", "not": [{"agent": "Explore"}, {"agent": "Plan"}]}, True),
        ({"all": [{"host": "claude"}, {"agent": "Explore"}]}, False),
        ({"any": [{"host": "codex"}, {"all": [{"agent": "main"}, {"not": {"host": "gemini"}}]}]}, True),
    ],
)
def test_a_mapping_needs_all_its_keys_and_a_list_any_item(session, when, denied):
    session.add_rule("guard", "No.", action="deny", when=when)

    assert (session.run("ls").guard == "deny") is denied
    assert session.replays_exactly()


def test_a_guard_on_a_prompt_only_advises_and_a_programs_prompt_is_none(session):
    session.add_rule("prod", "Careful.", action="deny", when={"moment": "prompt", "says": "PROD"})

    assert session.prompt("<task-notification>PROD is up</task-notification>").claimed == []
    assert session.prompt("deploy to prod").claimed == []
    result = session.prompt("PROD!")
    assert (result.guard, result.claimed) == (None, ["prod"])


@pytest.mark.parametrize(
    ("frontmatter", "line", "words"),
    [
        ("when:\n  host: claude\n  agnet: main", 4, "did you mean agent?"),
        ("when:\n  host: claude\nagent: main", 4, "indent it"),
        ("when: git commit", 2, "{run: git commit}"),
        ("when:", 2, "when is empty"),
        ("when: {host: []}", 2, "host is empty"),
        ("when: {says: done}", 2, "needs a moment"),
        ("when:\n  - moment: stop\n  - moment: stop\n    says: '('", 5, "does not compile"),
        ("when: {moment: lunch}", 2, "use one of prompt, stop"),
        ("when: {contains: x}", 2, "reserved"),
        ("when: {agent: '{{name}}'}", 2, "reserved"),
        ("bashPatterns: ['^git push\\b']\nwhen: {host: claude}", 3, 'when: {"run": ["git push"], "host": "claude"}'),
        ("need: stop\nonce: true", 2, "cannot have once"),
        ("need: stop\naftre: stop", 3, "did you mean after?"),
        ("need: stop\nretries: -1", 1, "whole number"),
        ("need: stop\nper: file", 3, "reserved"),
        ("after: stop", 2, "must also say what it will need"),
        ("need: stop\nafter: [stop", 3, ""),
    ],
)
def test_a_fault_voids_the_whole_rule_and_names_its_line(frontmatter, line, words):
    parsed = parse(f"{frontmatter}\naction: deny")

    assert parsed.rules == ()
    assert parsed.unguarded
    assert any(one.fatal and one.line == line and words in one.message for one in parsed.problems), parsed.problems
