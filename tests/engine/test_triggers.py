"""Which rules a call brings up."""

import subprocess

import pytest

CHECKS = [
    {"pattern": r"(?<!await )cookies\(\)", "message": "Await it.", "severity": "error", "upgradeToSkill": "async"},
    {"pattern": "useState", "message": "Needs the client.", "severity": "warn", "skipIfFileContains": "^'use client'"},
]


@pytest.mark.parametrize(
    ("glob", "path", "matches"),
    [
        ("workflows/**", "workflows/a/b.ts", True),
        ("workflows/**", ".github/workflows/ci.yml", False),
        ("*.config.*", "deep/down/next.config.js", True),
        ("app/[id]/*.tsx", "app/[id]/page.tsx", True),
        ("*/go.mod", "go.mod", False),
        ("./README.md", "docs/README.md", False),
        ("./README.md", "README.md", True),
        ("**/*.js", "node_modules/ai/index.js", False),
        ("**/*.js", "dist/main.js", False),
        ("dist/**", "dist/main.js", True),
        ("app/**", "app/build/page.tsx", True),
        ("cafe\u0301/**", "caf\u00e9/menu.md", True),
        ("caf\u00e9/**", "cafe\u0301/menu.md", True),
        ("*.ts", "../other/x.ts", False),
    ],
)
def test_paths_match_from_the_root(session, glob, path, matches):
    session.add_rule("rule", "Text.", pathPatterns=[glob])

    assert bool(session.read(path).claimed) == matches


def test_the_root_does_not_follow_the_working_directory(session):
    session.add_rule("pages", "Text.", pathPatterns=["app/**"])

    result = session.call(
        "PreToolUse", cwd="/", tool_name="Bash", tool_input={"command": f"cat {session.project}/app/x"}
    )

    assert result.claimed == ["pages"]


def test_a_monorepo_package_has_its_own_paths_evidence_and_rules(session):
    session.write("apps/web/package.json", '{"dependencies": {"next": "16"}}')
    session.write("apps/api/package.json", "{}")
    session.write("apps/web/.hookledger/rules/local.md", "---\npathPatterns: ['*.ts']\n---\nOnly here.")
    session.add_rule("next", "Text.", pathPatterns=["app/**"], requires={"dependencies": ["next"]})

    assert session.read("apps/api/app/x.ts").withheld == {"next": "no_evidence"}
    assert session.read("apps/web/app/x.ts").claimed == ["local", "next"]
    assert session.replays_exactly()


def add_worktree(session):
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", "-C", session.project]
    for arguments in (["init"], ["commit", "--allow-empty", "-m", "x"], ["worktree", "add", ".claude/worktrees/w"]):
        subprocess.run([*git, *arguments], check=True, capture_output=True)
    return session.project / ".claude/worktrees/w"


def test_paths_in_a_worktree_are_from_that_worktree(session):
    add_worktree(session)
    session.add_rule("pages", "Text.", pathPatterns=["app/**"])

    assert session.read(".claude/worktrees/w/app/page.tsx").claimed == ["pages"]


def test_the_projects_variable_names_the_main_checkout_from_a_worktree_and_in_replay(session):
    tree = add_worktree(session)
    session.add_rule("pages", "No.", action="deny", when={"write": "app/**"})

    assert session.play(run="rm app/a.ts", cwd=str(tree)).guard == "deny"
    assert session.play(run='rm "$CLAUDE_PROJECT_DIR/.claude/worktrees/w/app/a.ts"', cwd=str(tree)).guard == "deny"
    assert session.replays_exactly()


def test_evidence_is_noticed_when_it_appears(session):
    needs = {
        "files": ["infra/aws/main.tf"],
        "keys": ["deploy.json:targets.aws"],
        "dependencies": ["boto*"],
        "atLeast": 3,
    }
    session.add_rule("aws", "Text.", bashPatterns=["^deploy"], requires=needs)
    session.write("infra/aws/main.tf")
    session.write("deploy.json", '\ufeff{"targets": {"aws": 1}}')
    assert session.run("deploy").withheld == {"aws": "no_evidence"}

    session.write("pyproject.toml", '[project]\ndependencies = ["Boto3>=1"]')

    assert session.run("deploy").claimed == ["aws"]


def test_evidence_boosts_a_rule_and_config_mutes_one(session):
    session.add_rule("a", "Text.", pathPatterns=["*.ts"])
    session.add_rule("b", "Text.", pathPatterns=["*.ts"], likely={"files": ["b.config"]})
    session.add_rule("c", "Text.", pathPatterns=["*.ts"])
    session.write("b.config")
    session.write(".hookledger/config.toml", 'mute = ["c"]')

    result = session.read("x.ts")

    assert (result.claimed, result.withheld) == (["b", "a"], {"c": "muted"})


@pytest.mark.parametrize(
    ("command", "claimed"),
    [
        ("cat vite.config.ts", ["config"]),
        ("git add web/vite-env.d.ts && ls > vite.log; cd vite", []),
        ("grep -rn vite src", []),
        ("which vite && cd vite && npx vite", ["tool"]),
        ("cat vite.log | vite", ["tool"]),
        ("./node_modules/.bin/vite", ["tool"]),
        ("npm i @acme/vite-plugin", ["tool"]),
        ("git push origin vite", ["tool"]),
    ],
)
def test_a_word_within_a_name_is_no_command_for_advice(session, command, claimed):
    session.add_rule("tool", "Text.", bashPatterns=[r"\bvite\s*(dev)?\b"])
    session.add_rule("config", "Text.", bashPatterns=[r"\.config\.ts"])

    assert session.run(command).claimed == claimed


def test_a_guard_finds_a_word_within_a_name(session):
    session.add_rule("prod", "No.", bashPatterns=[r"\bprod\b"], action="deny")

    assert session.run("rm prod.db").guard == "deny"


def test_imports_match_in_code_but_not_in_comments(session):
    session.add_rule("ai", "Text.", importPatterns=["@ai-sdk/*"])
    session.add_rule("api", "Text.", importPatterns=["fastapi"])

    assert session.write("a.ts", "// import x from '@ai-sdk/react'").claimed == []
    assert session.write("a.ts", "import '@ai-sdk/react/hooks'").claimed == ["ai"]
    assert session.write("a.py", "from fastapi.routing import APIRouter").claimed == ["api"]


def test_a_written_file_is_checked_whole_and_each_finding_is_reported_once(session):
    session.add_rule("next", "Text.", pathPatterns=["*.tsx"], validate=CHECKS)
    session.add_rule("async", "How to await.")
    content = "useState()\r\nawait cookies()\r\ncookies()\r\n"

    first = session.write("a.tsx", content)

    assert [(found.line, found.severity) for found in first.violations] == [(3, "error"), (1, "warn")]
    assert "a.tsx:3: error: Await it." in first.text
    assert first.claimed == ["next", "async"]
    assert session.write("a.tsx", content).violations == []
    assert session.edit("a.tsx", "useState()", "'use client'\nuseState()").violations == []  # It only moved.
    assert session.replays_exactly()


def test_a_file_chains_to_at_most_two_rules(session):
    chains = [{"pattern": "legacy", "targetSkill": name, "message": f"See {name}."} for name in "abc"]
    session.add_rule("source", "", pathPatterns=["*.ts"], chainTo=chains)
    for name in "abc":
        session.add_rule(name, "Text.")

    result = session.write("x.ts", "legacy()")

    assert result.claimed == ["a", "b"]
    assert "See a.\nText." in result.text


def test_markdown_that_the_agent_writes_is_claim_checked_on_request(session):
    claim = "# Results\n\nThe model reaches 97% accuracy.\n"
    assert session.write("a.md", claim).violations == []

    session.env["HOOKLEDGER_CLAIM_CHECK"] = "1"

    assert [(found.skill, found.line) for found in session.write("a.md", claim).violations] == [("claim-check", 3)]
    assert "Too long to check" in session.write("a.md", claim * 5000).text
