"""What the author of a rule meets: templates, warnings, `--fix`, and the static files of the tools in use."""

import pytest

from hookledger.testing import Session
from tests.inline import Inline


class Author(Inline):
    """Runs commands in a scratch project."""

    def __init__(self, folder):
        super().__init__(folder / "user/.hookledger")
        self.project = folder / "project"
        self.rules = self.project / ".hookledger/rules"
        (self.project / ".git").mkdir(parents=True)
        self.home.parent.mkdir()

    def save(self, path, text):
        (file := self.project / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode())
        return file

    def rule(self, name, keys, text="Text."):
        return self.save(f".hookledger/rules/{name}.md", f"---\n{keys}\n---\n{text}\n")

    def targets(self, *options):
        return [row["target"] for row in self.json("rules", "generate", *options)["targets"]]


@pytest.fixture
def author(tmp_path, monkeypatch):
    made = Author(tmp_path)
    monkeypatch.chdir(made.project)
    return made


@pytest.mark.parametrize("when", ["run: pip install", "{run: pip install}", "run: pip install\nflag: -U"])
def test_a_new_guard_takes_its_condition_as_yaml(author, when):
    author.run("rules", "new", "no-pip", "--action", "deny", "--when", when, "--text", "Use uv.")

    assert author.json("explain", "pip install -U rich")["guard"] == "deny"
    assert "running pip install" in author.run("rules", "list")


def test_a_new_obligation_holds_a_commit_and_a_stop(author, tmp_path):
    keys = "--after", "write: src/**", "--need", "run: pytest", "--before", "[stop, {run: git commit}]"
    author.run("rules", "new", "tested", "--action", "deny", *keys)

    with Session(tmp_path / "session", rules=[author.rules]) as session:
        session.write("src/a.py")
        assert session.run("git commit -m x").guard == "deny"
        assert (held := session.stop()).guard == "deny"
        assert "Write here" not in held.text
    author.run("rules", "generate", "--target", "codex-cli")
    assert "Required before finishing; or running" in (author.project / "AGENTS.md").read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--when", "rn: git push"], "did you mean run?"),
        (["--when", "git push"], "write it with a key"),
        (["--when", "{run: git push"], "not YAML"),
        (["--when", ""], "when is empty"),
        (["--after", "write: a"], "must also say what it will need"),
        (["--when", "run: ls", "--path", "*.md"], "cannot stand beside pathPatterns"),
    ],
)
def test_a_faulty_condition_writes_nothing(author, options, cause):
    assert cause in author.refusal("rules", "new", "x", *options)
    assert not author.rules.exists()


@pytest.mark.parametrize("options", [[], ["--path", "*.ts"], ["--when", "read: '*.ts'"]])
def test_a_template_that_was_not_edited_is_not_sent(author, tmp_path, options):
    author.run("rules", "new", "x", *options)

    with Session(tmp_path / "session", rules=[author.rules]) as session:
        assert session.read("src/x/index.ts").withheld == {"x": "empty"}
    assert "still the template's text" in author.run("rules", "check", "--strict", status=1)
    assert author.json("rules", "test")["ok"]


@pytest.mark.parametrize("folder", ["tests", "examples/a", "build", ".github", "vendor/x"])
def test_a_guard_in_any_folder_is_listed(author, folder):
    author.save(f"{folder}/.hookledger/rules/g.md", "---\naction: deny\nwhen: {write: '*.snap'}\n---\nNo.")

    assert [rule["scope"] for rule in author.json("rules", "list")] == [folder]


def test_a_rule_copied_from_a_page_with_no_break_spaces_holds(author):
    author.rule("a", "action:\xa0deny\nwhen:\n\xa0\xa0-\xa0{run:\xa0git\xa0push}")

    assert author.json("explain", "git push")["guard"] == "deny"
    author.run("rules", "check", "--strict")


def test_explain_names_the_limit_that_applied(author):
    for name in "ab":
        author.rule(name, "paths: '*.py'", "word " * 1500)

    assert "over Claude Code's limit of 10,000" in author.run("explain", "a.py")
    assert "over the budget of 9,000 bytes" in author.run("explain", "a.py", "--budget", "9000")


@pytest.mark.parametrize("glob", ["*.(ts|tsx)", "src/**/*.@(ts|tsx)", "@(src)/*.tsx"])
def test_another_tools_alternatives_are_honoured(author, glob):
    author.save(".cursor/rules/ts.mdc", f"---\nglobs: {glob}\n---\nText.")

    assert author.json("explain", "src/a.tsx")["selected"] == ["ts"]
    assert author.json("rules", "check")["findings"] == []


@pytest.mark.parametrize("glob", ["!*.ts", "src/!(*.test).ts", "*.+(ts|js)", "v{1..3}/*", r".*\.ts$", "*.ts;*.js"])
def test_a_glob_that_is_not_read_is_warned_of(author, glob):
    author.save(".cursor/rules/theirs.mdc", f"---\nglobs: '{glob}'\n---\nText.")
    author.rule("ours", f"when: {{run: rm, not: {{write: '{glob}'}}}}")
    author.rule("sound", "paths: ['app/(auth)/[id]/**', 'app/@modal/(.)photo/*', 'routes/$id.tsx']")

    findings = author.json("rules", "check")["findings"]

    assert [(one["rule"], one["line"]) for one in findings if "unlikely" in one["message"]] == [
        ("theirs", 2),
        ("ours", 2),
    ]


@pytest.mark.slow
def test_size_is_held_against_the_hosts_in_use(author):
    author.rule("long", "paths: '*.py'", "word " * 2400)
    author.run("install", "--host", "gemini")
    author.run("rules", "check", "--strict")

    author.run("install", "--host", "claude")

    assert "too large for Claude Code (10,000), so" in author.run("rules", "check", "--strict", status=1)


@pytest.mark.slow
def test_files_are_generated_for_the_tools_in_use(author):
    author.rule("a", "paths: '*.py'")
    assert len(author.targets("--dry-run")) == 6
    author.run("install", "--host", "claude")
    assert author.targets() == []
    author.save("opencode.json", "{}")
    author.run("install", "--host", "cursor")

    assert author.targets() == author.targets() == ["cursor", "opencode"]
    assert len(author.targets("--target", "all")) == 6


def test_the_globs_of_a_condition_become_the_tools_globs(author):
    author.rule("a", "when: [{read: 'api/**'}, {write: 'db/**', not: {write: '*.md'}}]")

    author.run("rules", "generate", "--target", "cursor")

    assert "globs: api/**,db/**\n" in (author.project / ".cursor/rules/a.mdc").read_text()


def test_generate_check_fails_on_stale_files_and_writes_nothing(author):
    author.rule("a", "paths: '*.py'")
    author.run("rules", "generate")
    author.run("rules", "generate", "--check")
    author.rule("a", "paths: '*.py'", "Changed.")

    assert ".cursor/rules/a.mdc" in author.run("rules", "generate", "--check", status=1)
    assert "Changed." not in (author.project / ".cursor/rules/a.mdc").read_text()


def test_a_plugins_commands_and_agents_are_reported_as_skipped(author):
    for path in ("skills/a/SKILL.md", "commands/deploy.md", "agents/reviewer.md"):
        author.save(f"plugin/{path}", "---\ndescription: Something.\n---\nText.")
    author.save("plugin/.claude-plugin/plugin.json", "{}")

    skipped = author.json("rules", "generate", "--plugins", "plugin")["skipped"]

    assert [one["name"] for one in skipped] == ["plugin/commands/deploy.md", "plugin/agents/reviewer.md"]


def test_explain_tells_a_prompt_from_a_command(author):
    author.rule("tests", "promptSignals: {phrases: [write tests]}")
    author.rule("make", "action: deny\nwhen: {run: make}")

    assert author.json("explain", "write tests for the client")["selected"] == ["tests"]
    assert author.json("explain", "make the docs")["guard"] == "deny"
    author.run("explain", "write tests")
    assert "use --prompt" in author.errors


def test_starters_are_listed_by_purpose(author):
    listed = author.run("rules", "enable")
    marks = ["Have the work checked", "tests-before-done", "Stop a mistake", "secret-files", "(playbooks)", "onboard"]

    assert sorted(marks, key=listed.index) == marks


CHAIN = "  - pattern: x\n    targetSkill: a\n"
CHECK = "validate:\n  - pattern: y\n    severity: warn\n"


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("faulty", "sound"),
    [
        (r"commands: ['\\bgit\\s+push', 'a\.b']  # why", r"commands: ['\bgit\s+push', 'a\.b']  # why"),
        (r'commands: "\\\\bgit\\\\s"', r'commands: "\\bgit\\s"'),
        ("commands: [\u2018^git push\u2019]", "commands: ['^git push']"),
        ("when:\n  write: *.ts   # why", "when:\n  write: '*.ts'   # why"),
        (f"paths: a\n{CHECK}{CHAIN}priority: 1", f"paths: a\n{CHECK}priority: 1\nchainTo:\n{CHAIN.rstrip()}"),
        (
            f"paths:\n  - a\n{CHAIN}chainTo:\n- pattern: z\n  targetSkill: a",
            "paths:\n  - a\nchainTo:\n- pattern: z\n  targetSkill: a\n- pattern: x\n  targetSkill: a",
        ),
    ],
)
def test_fix_mends_what_has_one_cure_and_keeps_every_other_byte(author, faulty, sound, ending):
    def whole(keys):
        return f"\ufeff---\n# A comment.\n{keys}\n---\n\u2018Body\u2019 \\\\s  \n\n".replace("\n", ending)

    file = author.save(".hookledger/rules/a.md", whole(faulty))
    author.run("rules", "check", "--strict", status=1)
    assert "--fix` can mend" in author.errors

    assert author.json("rules", "check", "--fix", "--strict")["fixed"] == [".hookledger/rules/a.md"]
    assert file.read_bytes() == whole(sound).encode()


@pytest.mark.parametrize(
    "keys", [r"commands: 'C:\\Windows'", r"commands: 'src\\data\\.env'", "when: {rn: ls}", "examples: {a: [b}"]
)
def test_fix_does_not_guess(author, keys):
    file = author.rule("a", keys)

    assert author.json("rules", "check", "--fix", status=1)["fixed"] == []
    assert keys in file.read_text()


def test_findings_can_be_annotations_for_github(author):
    author.rule("a,b", "paths: a\ncommands: '100%('")

    first = author.run("rules", "check", "--format", "github", status=1).splitlines()[0]

    assert first.startswith("::error file=.hookledger/rules/a%2Cb.md,line=3::the pattern `100%25(`")


def test_a_range_in_brackets_is_warned_of_only_where_brackets_are_literal(author):
    author.save(".cursor/rules/theirs.mdc", "---\nglobs: '[0-9]*.sql'\n---\nText.")
    author.rule("ours", "when: {write: '[0-9]*.sql'}")

    findings = author.json("rules", "check")["findings"]

    assert [one["rule"] for one in findings if "brackets are literal" in one["message"]] == ["ours"]
