"""`branch`: on a line of commands, and as a fact that is read from HEAD. The commands here are only parsed."""

import pytest

from hookledger.events.calls import ToolCompleted
from hookledger.events.facts import BranchObserved
from tests.engine.conditions.asking import answer, reason
from tests.made_up import run

ON_MAIN = {"run": "git commit", "branch": ["main", "release/*"]}
OBSERVED = BranchObserved(branch="main", trees={"/shop": "main", "/shop/lib": "fix"}, files=("/shop/src",))


@pytest.mark.parametrize(
    ("before", "expected"),
    [
        ("true", "hit"),
        ("git switch -c fix", "miss"),
        ("git checkout -qb fix origin/main", "miss"),
        ("git -c a=b switch fix/main", "miss"),
        ("git switch -c release/3/rc", "hit"),
        ("git switch fix && git switch -", "hit"),
        ("git switch -", "quiet"),
        ('git switch "$NAME"', "quiet"),
        ("gh pr checkout 12", "quiet"),
        ("git checkout v1.x", "miss"),
        ("git checkout 1a2b3c4", "miss"),
        ("git switch --detach", "miss"),
        ("git switch --help fix", "hit"),
        ("git checkout .", "hit"),
        ("git checkout a.py", "hit"),
        ("git checkout src", "hit"),
        ("git checkout fix -- a", "hit"),
        ("git checkout -- a", "hit"),
        ("git branch fix", "hit"),
        ("git branch -m fix", "miss"),
        ("git worktree add -b fix trees/a", "hit"),
        ("git worktree add -b fix trees/a && cd trees/a", "miss"),
        ("cd lib/src", "miss"),
        ("(cd lib && git switch other)", "hit"),
        ("cd /elsewhere", "miss"),
    ],
)
def test_a_commit_is_on_the_branch_that_its_line_has_reached(before, expected):
    assert answer(ON_MAIN, f"{before} && git commit", branches=OBSERVED) == expected


def test_a_finished_line_does_not_take_its_last_branch_for_its_first():
    call = run("git commit && git switch main", ToolCompleted)
    assert answer(ON_MAIN, call, "after", OBSERVED) == "quiet"


def test_without_the_fact_only_a_command_that_matches_is_unknown():
    assert (answer(ON_MAIN, "git commit"), answer(ON_MAIN, "git log")) == ("unknown", "miss")


def test_a_miss_names_the_branch():
    said = reason(ON_MAIN, "git commit", BranchObserved(trees={"/shop": "fix"}))
    assert said == "`git commit` matches git commit, but the branch is fix"


@pytest.mark.parametrize(
    ("files", "guard"),
    [
        ({}, "deny"),
        ({"lib/.git/HEAD": "ref: refs/heads/fix\n"}, None),
        ({"lib/.git/HEAD": "ref: refs/heads/main\r\n"}, "deny"),
        ({"lib/.git/HEAD": "1" * 40}, None),
        ({"lib/.git/HEAD": "ref: refs/heads/.invalid\n"}, "ask"),
        ({"lib/.git/HEAD": "x" * 5000}, "ask"),
        ({"lib/.git": "gitdir: ../.git/modules/a\n", ".git/modules/a/HEAD": "ref: refs/heads/release/1\n"}, "deny"),
        ({"lib/.git": "gitdir: ../.git/worktrees/a\n", ".git/worktrees/a/HEAD": "ref: refs/heads/fix\n"}, None),
    ],
)
def test_the_branch_is_read_where_the_command_runs(session, files, guard):
    session.add_rule("main", "No.", action="deny", when=ON_MAIN)
    for name, text in {".git/HEAD": "ref: refs/heads/main\n", **files}.items():
        (session.project / name).parent.mkdir(parents=True, exist_ok=True)
        (session.project / name).write_text(text)

    assert session.run("cd lib && git commit").guard == guard
    assert session.replays_exactly()


def test_the_branch_is_recorded_only_when_it_changes(session):
    (session.project / ".git").mkdir(exist_ok=True)
    for name in ("main", "main", "fix", "fix"):
        (session.project / ".git/HEAD").write_text(f"ref: refs/heads/{name}\n")
        session.run("ls")

    events = [record.event for record in session.records()]
    assert [event.branch for event in events if isinstance(event, BranchObserved)] == ["main", "fix"]
