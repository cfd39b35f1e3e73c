"""Shared rules, from repositories and folders on this machine."""

import os
import shutil
import subprocess

import pytest

from hookledger.events import limits
from tests.inline import Inline

GUARD = "---\naction: deny\nbashPatterns: ['^deploy']\n---\nDeploy from CI.\n"


class Team:
    def __init__(self, session, folder):
        self.source, self.project, self.inline = folder / "team-rules", session.project, Inline(session.home)
        self.copy = self.project / ".hookledger/rules/team-rules/deploy.md"
        self.lock = self.project / ".hookledger/rules.lock"
        self.source.mkdir()
        self.git("init", "-b", "main")
        self.commit({"rules/deploy.md": GUARD, "rules/run.sh": "true", "README.md": "Ours."})

    def git(self, *arguments, stdin=None):
        command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *arguments]
        env = {"PATH": os.environ["PATH"], "HOME": str(self.source)}
        done = subprocess.run(
            command, cwd=self.source, env=env, input=stdin, capture_output=True, text=True, check=True
        )
        return done.stdout.strip()

    def commit(self, files):
        for path, text in files.items():
            (self.source / path).parent.mkdir(parents=True, exist_ok=True)
            (self.source / path).write_text(text)
        self.git("add", "-A")
        self.git("commit", "-m", "Change")

    def rules(self, *arguments, status=0):
        return self.inline.run("rules", *arguments, "--project", self.project, status=status) + self.inline.errors

    def refused(self, *arguments, status=2):
        """Returns the message, having checked that nothing changed."""
        before = self.files()
        message = self.rules(*arguments, status=status)
        assert self.files() == before
        return message

    def files(self):
        return {path: path.is_file() and path.read_bytes() for path in self.project.rglob("*")}


@pytest.fixture
def team(session, tmp_path):
    return Team(session, tmp_path)


def test_rules_are_added_updated_and_removed(team, session):
    team.rules("add", team.source)
    assert session.run("deploy").guard == "deny"
    assert os.listdir(team.copy.parent) == ["deploy.md"]
    assert team.git("rev-parse", "HEAD") in team.lock.read_text()

    team.commit({"rules/deploy.md": GUARD.replace("deny", "ask")})
    team.rules("check", "--locked")
    assert "changed" in team.rules("update")
    assert session.run("deploy").guard == "ask"

    team.rules("remove", "team-rules")
    assert session.run("deploy").guard is None
    assert not team.lock.exists()


@pytest.mark.parametrize("kind", ["tag", "commit", "short commit", "branch"])
@pytest.mark.slow
def test_a_ref_holds_while_main_moves_on(team, kind):
    team.git("tag", "-am", "One", "v1")
    team.git("branch", "release/1")
    commit = team.git("rev-parse", "HEAD")
    ref = {"tag": "v1", "commit": commit, "short commit": commit[:8], "branch": "release/1"}[kind]
    team.commit({"rules/deploy.md": "Other."})

    team.rules("add", f"file://{team.source}@{ref}")
    team.rules("update")

    assert team.copy.read_text() == GUARD


def test_a_plain_folder_is_pinned_by_its_path_from_the_project(team, monkeypatch):
    shutil.rmtree(team.source / ".git")
    monkeypatch.chdir(team.source.parent)
    team.rules("add", "team-rules")

    assert 'source = "../team-rules"' in team.lock.read_text()
    assert "No rule has changed" in team.rules("update")


@pytest.mark.slow
def test_the_top_of_a_repository_gives_only_its_rules(team):
    shutil.rmtree(team.source / "rules")
    team.commit({"deploy.md": GUARD, "CHANGELOG.md": "New.", "package.json": "{}", "docs/a.md": GUARD})
    team.rules("add", team.source)

    assert os.listdir(team.copy.parent) == ["deploy.md"]


@pytest.mark.slow
def test_local_changes_fail_the_check_and_are_not_overwritten(team):
    assert "nothing is pinned" in team.rules("check", "--locked", status=1)
    team.rules("add", team.source)
    for path in (team.copy, team.lock):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    team.rules("check", "--locked")

    team.copy.rename(team.copy.with_name("mine.md"))
    found = team.rules("check", "--locked", status=1)
    assert "deploy.md:1: error: it was deleted" in found
    assert "mine.md:1: error: it was added" in found
    team.rules("update", "--force")

    team.copy.write_text(GUARD.replace("deny", "ask"))
    assert "it was edited" in team.rules("check", "--locked", status=1)
    assert "would be lost" in team.refused("update", status=1)
    assert "would be lost" in team.refused("remove", status=1)


@pytest.mark.slow
def test_a_source_that_moved_changes_nothing(team):
    team.git("tag", "v1")
    team.rules("add", f"{team.source}@v1")
    team.commit({"rules/deploy.md": "Other."})
    team.git("tag", "-f", "v1")

    assert "the tag v1 has moved" in team.refused("update", status=1)
    assert "v2" in team.refused("add", f"{team.source}@v2", status=1)
    shutil.rmtree(team.source)
    assert "no such folder" in team.refused("update", status=1)
    team.rules("check", "--locked")


@pytest.mark.parametrize(
    "pin",
    [
        '[a]\nsource = "ext::true"',
        '[a]\nsource = "--upload-pack=true"',
        '[a]\nsource = "ssh://-oProxyCommand=true/x"',
        '[a]\nsource = "../team-rules"\nref = "--upload-pack=true"',
        '[a]\nsource = "../team-rules"\npath = "../project"',
        '["../../a"]\nsource = "../team-rules"',
        "<<<<<<< HEAD",
    ],
)
def test_a_hostile_lock_file_is_refused(team, pin):
    team.lock.parent.mkdir()
    team.lock.write_text(f"{pin}\nfiles = {{}}\n")

    assert "Nothing was changed" in team.refused("update")


@pytest.mark.slow
def test_links_and_paths_out_of_the_folder_are_refused(team):
    blob = team.git("hash-object", "rules/deploy.md")
    inner = team.git("mktree", stdin=f"100644 blob {blob}\tout.md\n")
    outer = team.git("mktree", stdin=f"040000 tree {inner}\t..\n")
    team.git("branch", "out", team.git("commit-tree", "-m", "Out", outer))
    assert "unsafe path" in team.refused("add", f"{team.source}@out")

    (team.source / "rules/link.md").symlink_to("../README.md")
    team.commit({})
    assert "link.md is a link" in team.refused("add", team.source)
    assert "link.md is a link" in team.refused("add", team.source / "rules")


@pytest.mark.slow
def test_no_filter_or_hook_runs(team, tmp_path):
    team.commit({".gitattributes": "* filter=mark"})
    hook = tmp_path / "hooks/reference-transaction"
    hook.parent.mkdir()
    hook.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    hook.chmod(0o755)
    (tmp_path / ".gitconfig").write_text(f'[filter "mark"]\nsmudge = {hook}\n[core]\nhooksPath = {hook.parent}\n')

    team.rules("add", f"{team.source}@{team.git('rev-parse', '--short=8', 'HEAD')}")

    assert not (tmp_path / "ran").exists()


@pytest.mark.slow
def test_a_broken_or_oversized_source_is_refused(team, monkeypatch):
    team.commit({"rules/bad.md": "---\naction: deny\nbashPatterns: [\n---\nNo.\n"})
    assert "bad.md:" in team.refused("add", team.source)

    monkeypatch.setattr(limits, "SHARED_RULES_BYTES", 10)
    assert "its rules are larger" in team.refused("add", team.source)

    team.commit({"noise": os.urandom(50_000).hex()})
    monkeypatch.setattr(limits, "SHARED_FETCH_BYTES", 20_000)
    assert "it is larger" in team.refused("add", team.source, status=1)


@pytest.mark.slow
def test_a_folder_of_the_project_is_not_taken_over(team):
    team.copy.parent.mkdir(parents=True)
    team.copy.write_text("Mine.")

    assert "--name" in team.refused("add", team.source, "--force")


def test_a_discarded_edit_is_reported_as_a_change(team):
    team.rules("add", team.source)
    team.copy.write_text(GUARD + "Mine.")

    assert "changed  .hookledger/rules/team-rules/deploy.md" in team.rules("update", "--force")
    assert "No rule has changed" in team.rules("update")


def test_a_shared_rule_with_the_name_of_a_projects_rule_is_named(team, session):
    session.add_rule("deploy", "Ours.", bashPatterns=["^ship"], action="deny")

    assert "has the same name as" in team.rules("add", team.source)
