"""`rules list`, `new`, `enable`, `check`, `test` and `build`, and the starter rules."""

import json
import shutil

import pytest
from msgspec import structs

from hookledger.rulebook.checks import findings_of, parity_findings
from hookledger.rulebook.inventory import take_inventory
from hookledger.sources.bundled import BUNDLED

STARTERS = sorted(path.stem for path in BUNDLED.glob("starters/*.md"))


@pytest.mark.slow
def test_a_new_rule_is_listed_and_passes_its_checks(rig):
    rig.run("rules", "new", "billing", "--text", "Amounts are in cents.")
    rig.run("rules", "new", "no-deploy", "--command", r"^make 'deploy\b", "--action", "deny", "--user", "--text", "No.")
    rig.add_rule("nested", "Text.", "apps/web/.hookledger/rules", pathPatterns=["*"])

    listed = [(rule["name"], rule["scope"], rule["triggers"]) for rule in rig.json("rules", "list")]

    assert listed == [("billing", "", ["paths"]), ("nested", "apps/web", ["paths"]), ("no-deploy", "", ["commands"])]
    assert rig.json("rules", "check", "--strict") == {"ok": True, "rules": 3, "findings": []}
    assert "exists already" in rig.run("rules", "new", "billing", status=1).stderr
    rig.run("rules", "new", "../out", status=2)


def test_a_guard_pasted_with_curly_quotes_still_denies(rig):
    rig.save(".hookledger/rules/push.md", "---\naction: deny\nbashPatterns: [\u2018^git push\u2019]\n---\nNo.")

    assert "deny" in rig.run("explain", "git push").stdout
    assert "push.md:3: warning: these curly quotes" in rig.run("rules", "check").stdout


def test_nothing_is_written_through_a_link_out_of_the_project(rig):
    (rig.project / ".hookledger").symlink_to(rig.user_home)

    rig.run("rules", "enable", "secret-files", status=1)

    assert list(rig.user_home.iterdir()) == []


@pytest.mark.parametrize("name", ["push.md.txt", "push.markdown"])
def test_a_rule_saved_with_another_extension_is_pointed_out(rig, name):
    rig.save(f".hookledger/rules/{name}", "---\naction: deny\nbashPatterns: ['^git push']\n---\nNo.")

    assert f"{name}:1: warning: it is not read" in rig.run("rules", "check", "--strict", status=1).stdout


@pytest.mark.slow
def test_starters_pass_their_own_examples_and_an_edited_copy_is_kept(rig):
    assert len(rig.json("rules", "enable", *STARTERS)["written"]) == len(STARTERS)
    assert findings_of(take_inventory(rig.home, str(rig.project), rig.env)) == []
    trials = rig.json("rules", "test")["examples"]
    assert {(trial["rule"], trial["outcome"]) for trial in trials} == {(name, "passed") for name in STARTERS}

    copy = rig.save(".hookledger/rules/secret-files.md", "Mine.")
    rig.run("rules", "enable", "secret-files", status=1)
    assert copy.read_text() == "Mine."


@pytest.mark.parametrize("above", ["# No pushes\n\n", "```markdown\n", "-"])
def test_a_guard_with_something_above_its_frontmatter_is_an_error(session, above):
    session.add_rule("push", "No.", action="deny", bashPatterns=["^git push"])
    file = session.project / ".hookledger/rules/push.md"
    file.write_text(above + file.read_text())

    assert "may not stop what it should: .hookledger/rules/push.md:1" in session.start().text


@pytest.mark.slow
def test_starters_wait_for_evidence(session):
    shutil.copytree(BUNDLED / "starters", session.project / ".hookledger/rules")

    def work():
        results = [*(session.write(f"{n}.tsx") for n in range(3)), *(session.run("npm run dev") for _ in range(3))]
        return [name for result in results for name in result.claimed]

    assert work() == []
    session.write("package.json", json.dumps({"dependencies": {"react": "19"}, "scripts": {"dev": "vite"}}))
    assert work() == ["react-review", "dev-server-check", "dev-server-check"]
    assert (session.read(".env").guard, session.run("git reset --hard").guard) == ("ask", "ask")


@pytest.mark.parametrize(
    ("lines", "line", "severity", "words"),
    [
        ("promptSignals:\n  minScore: 6\n  - pattern: x", 5, "error", "not YAML"),
        ("importPatterns:\n  - pattern: x", 4, "error", "is not text"),
        ("validate:\n  - {pattern: x, targetSkill: a}", 4, "error", "belongs under chainTo"),
        (r"bashPatterns: ['\\bmake\\s']", 3, "error", "escaped twice"),
        ("bashPatterns: ['(']", 3, "error", "does not compile"),
        ("priorty: 3", 3, "error", "did you mean priority?"),
        ("chainTo:\n  - pattern: x\n    targetSkill: alhpa", 5, "error", "did you mean alpha?"),
        ("coInject: [{targetSkill: nobody}]", 3, "error", "nobody, which is no rule"),
        ("requires: {facts: [greenfeld]}", 3, "error", "did you mean greenfield?"),
        ("exceptPaths: *.md", 3, "warning", "read as plain text"),
    ],
)
def test_check_finds_damage_by_line(rig, lines, line, severity, words):
    sound = r"'^make\s+C:\\bin'"
    rig.save(".hookledger/rules/sound.md", f"---\nbashPatterns: {sound}\n---\nText.")
    rig.save(".hookledger/rules/alpha.md", f"---\npathPatterns: a\n{lines}\n---\nText.")

    [finding] = findings_of(take_inventory(rig.home, str(rig.project), rig.env))

    assert (finding.rule, finding.line, finding.severity) == ("alpha", line, severity)
    assert words in finding.message


def test_check_fails_on_errors_and_not_on_warnings(rig):
    rig.add_rule("idle", "Text.")
    rig.add_rule("long", "word " * 2_500, pathPatterns=["*"])
    said = rig.run("rules", "check").stdout
    assert "idle.md:1: warning: it has no trigger" in said
    assert "too large for Claude Code" in said

    rig.add_rule("guard", "No.", action="deny", description="Deploying")
    assert "guard.md:1: error: it has no trigger" in rig.run("rules", "check", status=1).stdout


def test_an_example_that_fails_or_cannot_be_read_fails_the_run(rig):
    examples = {"shouldMatch": [{"path": "a.ts"}, {"path": "a.py"}], "shouldNotMatch": [{"command": "cat b.ts"}]}
    rig.add_rule("ts", "Text.", pathPatterns=["*.ts"], examples=examples)
    found = rig.json("rules", "test", status=1)
    assert [trial["outcome"] for trial in found["examples"]] == ["passed", "failed", "failed"]

    rig.add_rule("ts", "Text.", pathPatterns=["*.ts"], examples={"shouldMatch": ["a.ts"]})
    rig.run("rules", "test", status=1)


def test_examples_of_recording_and_nested_rules_are_tried(rig):
    examples = {"shouldMatch": [{"command": "make"}], "shouldNotMatch": [{"command": "make -k"}, {"command": "ls"}]}
    rig.add_rule("log", "", action="record", bashPatterns=["^make"], examples=examples)
    rig.add_rule("web", "Text.", folder="web/.hookledger/rules", bashPatterns=["^make"], examples=examples)

    found = rig.json("rules", "test", status=1)

    assert [trial["outcome"] for trial in found["examples"]] == ["passed", "failed", "passed"] * 2


@pytest.mark.slow
def test_a_manifest_holds_the_whole_rule_and_goes_stale_when_that_changes(rig):
    shutil.copytree(BUNDLED / "starters", rig.project / ".hookledger/rules")
    rig.add_rule("fence", "Stay in.", action="deny", writesOutside=True, suppressWhenProjectFacts=["greenfield"])
    companion = {"targetSkill": "fence", "mode": "force", "when": {"allProjectFacts": ["greenfield"]}}
    rig.add_rule("a", "Text.", pathPatterns=["a/**"], coInject=[companion], boosts=[{"by": 2, "when": {"files": "x"}}])

    def rules(**env):
        found = take_inventory(rig.home, str(rig.project), rig.env | env).rules.rules
        return [structs.replace(rule, source="", owner="user", format="markdown", examples=()) for rule in found]

    path = rig.json("rules", "build")["path"]
    assert rules(HOOKLEDGER_RULES=path) == rules()
    assert not rig.json("rules", "build")["changed"]
    assert parity_findings(take_inventory(rig.home, str(rig.project), rig.env)) == []

    rig.add_rule("fence", "Stay in.", action="ask", writesOutside=True, suppressWhenProjectFacts=["greenfield"])
    assert "fence.md in action" in rig.run("rules", "build", "--check", status=1).stdout


@pytest.mark.corpus
def test_check_finds_the_damage_in_the_plugins_rules(rig, corpus):
    findings = rig.json("rules", "check", "--rules", corpus / "vercel/engine", status=1)["findings"]

    def having(words):
        return [(finding["rule"], finding["line"]) for finding in findings if words in finding["message"]]

    assert [line for _, line in having("not YAML")] == [92, 161, 22, 57, 56]
    assert set(dict(having("is not text"))) == {"bootstrap", "sign-in-with-vercel"}
    assert len(having("belongs under chainTo")) == 82
    assert (len(dict(having("escaped twice"))), len(having("does not compile"))) == (9, 2)
    assert rig.json("rules", "build", "--check", "--rules", corpus / "vercel")["ok"]


def test_an_unreadable_rule_with_a_name_in_capitals_is_reported(rig):
    rig.save(".hookledger/rules/API.md", "").write_text("---\naction: deny\npaths: api/**\n---\nÉvitez.", "cp1252")

    assert "API.md:1: error: cannot be read: it is not UTF-8" in rig.run("rules", "check", status=1).stdout


def test_a_check_of_a_folder_without_rules_does_not_pass(rig):
    (rig.project / "empty").mkdir()

    assert rig.json("rules", "check")["ok"]
    assert not rig.json("rules", "check", "--rules", "empty", status=1)["ok"]
