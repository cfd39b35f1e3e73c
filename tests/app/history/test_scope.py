"""Inside a project, `last` and `replay --rules` mean that project and its worktrees."""

import shutil
from contextlib import closing

import pytest

import hookledger
from hookledger.history.scope import scope_of
from hookledger.ledger.sqlite import Ledger
from tests.inline import Inline


@pytest.fixture
def cli(tmp_path):
    return Inline(tmp_path / "home")


def repository(folder, rule=""):
    (folder / ".git").mkdir(parents=True)
    if rule:
        (folder / ".hookledger/rules").mkdir(parents=True)
        (folder / f".hookledger/rules/{rule}.md").write_text("---\nbashPatterns: [make]\n---\nMind the cache.\n")
    return folder


def worktree(main, folder):
    """Lays out the files that `git worktree add` writes."""
    admin = main / ".git/worktrees" / folder.name
    admin.mkdir(parents=True)
    folder.mkdir(parents=True)
    (admin / "commondir").write_text("../..\n")
    (admin / "gitdir").write_text(f"{folder}/.git\n")
    (folder / ".git").write_text(f"gitdir: {admin}\n")
    return folder


def work(cli, folder, session):
    payload = {"hook_event_name": "PreToolUse", "session_id": session, "cwd": str(folder), "tool_name": "Bash"}
    payload["tool_input"] = {"command": "make"}
    hookledger.handle_call("claude", payload, home=cli.home, env={"HOME": str(cli.home.parent)})


def sessions_at(cli, root):
    with closing(Ledger(cli.home / "ledger.db")) as ledger:
        return {stream.session_id for stream in scope_of(ledger, str(root)).streams}


def test_last_is_this_projects_and_elsewhere_the_newest(cli, tmp_path, monkeypatch):
    a, b = repository(tmp_path / "a", "alpha"), repository(tmp_path / "b", "beta")
    work(cli, a, "in-a")
    work(cli, b, "in-b")

    monkeypatch.chdir(a / ".hookledger")
    assert cli.json("state")["session_id"] == "in-a"
    assert cli.json("why", "alpha")[0]["outcome"] == "delivered"
    assert "in-b" in cli.run("timeline", "--all")
    assert cli.json("state", "in-b")["session_id"] == "in-b"
    monkeypatch.chdir(repository(tmp_path / "unused"))
    assert cli.json("state")["session_id"] == "in-b"


def test_unedited_rules_change_nothing_whatever_other_projects_did(cli, tmp_path, monkeypatch):
    a, b = repository(tmp_path / "a", "alpha"), repository(tmp_path / "b", "beta")
    work(cli, a, "in-a")
    work(cli, b, "in-b")
    monkeypatch.chdir(a)

    assert cli.json("replay", "--rules", ".hookledger/rules")["differences"] == []
    cli.run("replay", "--rules", ".hookledger/rules")
    assert "--all takes every project's" in cli.errors
    assert len(cli.json("replay", "--rules", ".hookledger/rules", "--all", status=1)["differences"]) == 1


def test_worktrees_belong_to_a_project_and_nested_repositories_do_not(cli, tmp_path):
    main = repository(tmp_path / "shop")
    beside, inside = worktree(main, tmp_path / "fix"), worktree(main, main / ".claude/worktrees/try")
    others = repository(main / "vendor/lib"), repository(tmp_path / "shop2")
    for folder in (main, beside, inside, *others):
        work(cli, folder, folder.name)
    (tmp_path / "link").symlink_to(main)

    for root in (main, beside, inside, tmp_path / "link"):
        assert sessions_at(cli, root) == {"shop", "fix", "try"}
    shutil.rmtree(inside)
    shutil.rmtree(main / ".git/worktrees/try")
    assert sessions_at(cli, main) == {"shop", "fix", "try"}
