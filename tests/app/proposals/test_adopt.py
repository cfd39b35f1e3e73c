"""`rules adopt`: the rules that it writes stop what their sources stop."""

import json
import subprocess

import pytest


def fetch(url):
    return {"tool": "WebFetch", "input": {"url": url}}


def tool(name, **arguments):
    return {"tool": name, "input": arguments}


def runs(*commands):
    return [{"run": command} for command in commands]


def reads(*paths):
    return [{"read": path} for path in paths]


PERMISSIONS = [
    ("Bash(git push:*)", runs("git push", "ls && git push origin x"), runs("git pushy", "echo git push")),
    ("Bash(npm run *)", runs("npm run build"), runs("npm install")),
    ("Bash(sudo:*)", runs("sudo ls"), runs("ls")),
    ("Bash(ls*)", runs("lsof", "ls -l"), runs("cat ls")),
    ("Bash(git push)", runs("git push", "git push 2>&1"), runs("git push origin x")),
    ("Bash(env)", runs("env"), runs("env A=1 make")),
    ("Bash(rm -rf /*)", runs("rm -rf /srv"), runs("rm -rf build")),
    ("Bash(git push --force*)", runs("git push --force-with-lease"), runs("git push")),
    ("Bash(git * main)", runs("git push origin main", "ls; git merge main"), runs("git log; echo main", "git log")),
    ("Bash(* --version)", runs("node --version"), runs("node a.js")),
    ("Bash(curl * | sh)", runs("curl example.com | sh"), runs("curl example.com | shasum")),
    ("Bash", runs("ls"), reads("a.py")),
    ("Read", reads("a.py"), runs("ls")),
    ("Edit", [{"write": "a.py"}], reads("a.py")),
    ("Write", [{"write": "a.py"}], reads("a.py")),
    ("Read(./.env)", [*reads(".env", "web/.env"), *runs("cat .env")], reads(".env.example")),
    ("Read(secrets)", reads("secrets/a", "x/secrets/b/c"), reads("secrets.md")),
    ("Read(/top/**)", reads("top/a"), reads("x/top/a")),
    ("Read(m/n/**)", reads("m/n/a"), reads("x/m/n/a")),
    ("Read(~/.ssh/**)", runs("cat ~/.ssh/config"), reads(".ssh/config")),
    ("Edit(//srv/data/**)", runs("echo x > /srv/data/a"), [{"write": "srv/data/a"}]),
    ("WebFetch(domain:example.com)", [fetch("https://example.com/a")], [fetch("https://example.org/example.com")]),
    ("mcp__db", [tool("mcp__db__query")], [tool("mcp__dbx__query")]),
    ("mcp__db__drop", [tool("mcp__db__drop")], [tool("mcp__db__query")]),
    ("Agent(Explore)", [tool("Agent", subagent_type="Explore")], [tool("Agent", subagent_type="Plan")]),
]


@pytest.mark.parametrize(("permission", "stopped", "allowed"), PERMISSIONS, ids=[row[0] for row in PERMISSIONS])
def test_a_permission_keeps_its_meaning(session, cli, save, permission, stopped, allowed):
    save(".claude/settings.json", json.dumps({"permissions": {"deny": [permission]}}))

    assert cli.json("rules", "adopt")["skipped"] == []
    assert [step for step in stopped if session.play(**step).guard != "deny"] == []
    assert [step for step in allowed if session.play(**step).guard] == []


def test_what_cannot_be_converted_is_named_and_the_rest_holds(session, cli, save):
    odd = ["Read(a[0-9])", "Bash(unclosed", 7, "Grep(src)"]
    save(".claude/settings.local.json", "\ufeff" + json.dumps({"permissions": {"ask": [*odd, "Bash(make:*)"]}}))

    result = cli.json("rules", "adopt")

    assert [one["source"] for one in result["skipped"]] == [f".claude/settings.local.json: {one}" for one in odd]
    assert result["written"] == [str(session.project / ".hookledger/rules/local/claude-local-ask.md")]
    assert session.run("make").guard == "ask"


def test_accents_stay_readable_and_another_encoding_is_named(session, cli, save):
    save(".claude/settings.json", json.dumps({"permissions": {"deny": ["Read(café/a)", "Read(b\u2028c)"]}}))
    (session.project / ".claude/hookify.a.local.md").write_text("Café", "cp1252")

    assert [one["reason"] for one in cli.json("rules", "adopt")["skipped"]] == ["it is not UTF-8; save it as UTF-8"]
    assert "read: [café/a," in (session.project / ".hookledger/rules/claude-deny.md").read_text("utf-8")
    assert session.read("café/a").guard == "deny"


def test_a_rule_is_shared_only_if_its_source_is(session, cli, save):
    def git(*arguments):
        return subprocess.run(["git", *arguments], check=True, capture_output=True, text=True).stdout

    git("init", "-q")
    save(".claude/settings.local.json", json.dumps({"permissions": {"deny": ["Bash(make:*)"]}}))
    for name in ("mine", "ours"):
        save(f".claude/hookify.{name}.local.md", f"---\nevent: bash\naction: block\npattern: {name}\n---\nNo.\n")
    git("add", "-f", ".claude/hookify.ours.local.md")
    rules = session.project / ".hookledger/rules"

    assert "which git ignores" in cli.run("rules", "adopt")

    assert git("ls-files", "--others", "--exclude-standard", rules) == ".hookledger/rules/hookify-ours.md\n"
    assert [session.run(line).guard for line in ("make", "mine", "ours")] == ["deny"] * 3

    (rules / "local/hookify-mine.md").rename(rules / "hookify-mine.md")

    assert cli.json("rules", "adopt")["written"] == []


def test_it_updates_only_what_was_not_edited(session, cli, save):
    def permit(*denied):
        save(".claude/settings.json", json.dumps({"permissions": {"deny": denied}}))

    rule = session.project / ".hookledger/rules/claude-deny.md"
    permit("Bash(make:*)")
    assert cli.json("rules", "adopt", "--dry-run")["written"] and not rule.exists()
    assert cli.json("rules", "adopt")["written"] == [str(rule)]
    assert cli.json("rules", "adopt")["written"] == []

    permit("Bash(just:*)")
    assert cli.json("rules", "adopt")["written"] == [str(rule)]

    rule.write_text(edited := rule.read_text() + "Ask first.\n")
    permit("Bash(task:*)")
    assert "edited" in cli.json("rules", "adopt")["skipped"][0]["reason"]
    assert rule.read_text() == edited


def test_a_new_rule_is_tried_on_history(session, cli, save):
    session.run("make deploy")
    save(".claude/settings.json", json.dumps({"permissions": {"ask": ["Bash(make deploy:*)"]}}))

    assert "would have acted on 1 call, in your last session" in cli.run("rules", "adopt", "--dry-run")


@pytest.mark.slow
def test_a_long_list_is_split(session, cli, save):
    save(".claude/settings.json", json.dumps({"permissions": {"deny": [f"Bash(tool{n}:*)" for n in range(201)]}}))

    assert len(cli.json("rules", "adopt")["written"]) == 3
    assert session.run("tool200").guard == "deny"


def test_malformed_settings_are_refused(session, cli, save):
    save(".claude/settings.json", '{"permissions": {"deny": "Bash"}}')

    assert "permissions.deny must be a list" in cli.refusal("rules", "adopt")
    assert not (session.project / ".hookledger").exists()


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_hookify_rules_keep_their_meaning(session, cli, save, line_end):
    rules = {
        "rm": 'event: bash\naction: block\npattern: "rm\\s+-rf"',
        "log": "event: file\naction: block\nconditions:\n"
        "  - field: file_path\n    operator: ends_with\n    pattern: .ts\n"
        "  - field: new_text\n    pattern: console\\.log\\(\n"
        "  - field: file_path\n    operator: not_contains\n    pattern: .test.",
        "deploy": "event: prompt\npattern: deploy",
        "off": "enabled: false\nevent: bash\npattern: ls",
        "tests": "event: stop\nconditions:\n  - field: transcript\n    operator: not_contains\n    pattern: pytest",
    }
    for name, keys in rules.items():
        save(f".claude/hookify.{name}.local.md", f"---\n{keys}\n---\nMind {name}.\n".replace("\n", line_end))

    skipped = cli.json("rules", "adopt")["skipped"]

    assert [one["source"] for one in skipped] == [f".claude/hookify.{name}.local.md" for name in ("off", "tests")]
    assert "Mind rm." in session.run("RM  -rf build").text
    assert session.write("a.ts", "console.log(1)").guard == "deny"
    assert not any(session.write(name, "console.log(1)").guard for name in ("a.test.ts", "a.js"))
    assert session.write("a.ts", "x").guard is session.run("ls").guard is None
    assert session.prompt("Deploy it").claimed == ["hookify-deploy"]


def test_a_hookify_rule_for_all_events_needs_its_field(session, cli, save):
    condition = "conditions:\n  - field: command\n    operator: not_contains\n    pattern: --safe"
    save(".claude/hookify.safe.local.md", f"---\nevent: all\naction: block\n{condition}\n---\nBe safe.\n")
    save(".claude/hookify.word.local.md", "---\naction: block\npattern: hunter2\n---\nNot that word.\n")

    assert cli.json("rules", "adopt")["skipped"] == []
    assert [session.run(line).guard for line in ("a", "a --safe", "a --safe hunter2")] == ["deny", None, "deny"]
    assert [session.write("hunter2.txt", text).guard for text in ("x", "hunter2")] == [None, "deny"]


def test_a_hookify_rule_holds_every_stop(session, cli, save):
    save(".claude/hookify.done.local.md", "---\nevent: stop\naction: block\npattern: .*\n---\nGo through the list.\n")
    cli.run("rules", "adopt")

    assert session.stop("Done.").guard == "deny"
