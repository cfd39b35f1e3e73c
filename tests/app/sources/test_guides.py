"""A subfolder's AGENTS.md and CLAUDE.md, and .agents/skills."""

import pytest

from hookledger.rulebook.inventory import take_inventory
from hookledger.sources.home import Home

GUIDE = "# Payments\n\nAmounts are whole cents.\n"
SKILL = "---\ndescription: Write a database migration for the orders table\n---\nNever edit an old one.\n"


def save(session, files):
    for name, text in {"CLAUDE.md": "The root's guide.", **files}.items():
        (path := session.project / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())


def left_to(session):
    rules = take_inventory(Home(session.home), str(session.project), session.env).rules.rules
    return {rule.name: set(rule.loaded_by) for rule in rules if rule.format != "preset"}


def test_a_guide_comes_once_when_the_agent_works_in_its_folder(session):
    save(session, {"pay/AGENTS.md": GUIDE, "web/AGENTS.md": "Other."})

    assert session.start().claimed == session.read("README.md").claimed == []
    assert session.read("pay/src/a.py").claimed == ["pay/AGENTS.md"]
    assert session.write("pay/b.py").claimed == []
    assert session.run("cd web && make").claimed == ["web/AGENTS.md"]
    assert session.replays_exactly()


@pytest.mark.parametrize(
    "twin", ["@AGENTS.md\n", "\ufeff@./AGENTS.md\r\n", GUIDE, GUIDE.replace("\n", "\r\n"), None], ids=repr
)
def test_a_claude_guide_that_stands_for_the_other_counts_as_it(session, twin):
    save(session, {"pay/AGENTS.md": GUIDE} | ({"pay/CLAUDE.md": twin} if twin else {}))
    if twin is None:
        (session.project / "pay/CLAUDE.md").symlink_to("AGENTS.md")

    assert left_to(session) == {"pay/AGENTS.md": {"claude", "copilot", "cursor", "opencode"}}


def test_two_different_guides_each_go_to_the_hosts_that_lack_them(session):
    save(session, {"pay/AGENTS.md": GUIDE, "pay/CLAUDE.md": "Plan first.", "pay/GEMINI.md": "@AGENTS.md"})

    assert left_to(session) == {
        "pay/AGENTS.md": {"copilot", "cursor", "gemini", "opencode"},
        "pay/CLAUDE.md": {"claude", "copilot"},
    }


def test_a_long_guide_is_pointed_at(session):
    save(session, {"pay/AGENTS.md": GUIDE * 2000})

    context = session.read("pay/a.py").text

    assert "Read them" in context and "pay/AGENTS.md" in context and "whole cents" not in context


def test_guides_of_dependencies_and_links_that_leave_the_project_are_not_read(session, tmp_path):
    save(session, {"vendor/x/AGENTS.md": GUIDE, ".venv/x/AGENTS.md": GUIDE, "out/a.py": ""})
    (tmp_path / "private.md").write_text("Private.")
    (session.project / "out/AGENTS.md").symlink_to(tmp_path / "private.md")

    assert [session.read(f"{folder}/a.py").claimed for folder in ("vendor/x", ".venv/x", "out")] == [[], [], []]


def test_a_common_skill_reaches_claude_code_unless_it_has_its_own_copy(session):
    save(session, {".agents/skills/migrations/SKILL.md": SKILL})

    assert session.prompt("Write a database migration for the orders table").claimed == ["migrations"]
    assert "codex" in left_to(session)["migrations"]

    save(session, {".claude/skills/migrations/SKILL.md": SKILL})

    assert left_to(session) == {"migrations": {"claude", "codex", "copilot", "cursor", "gemini", "opencode"}}


def test_a_setting_turns_them_off(session):
    files = {"pay/AGENTS.md": GUIDE, ".agents/skills/migrations/SKILL.md": SKILL}
    save(session, files | {".hookledger/config.toml": "guides = false\n"})

    assert session.read("pay/a.py").claimed == []
    assert left_to(session) == {}
