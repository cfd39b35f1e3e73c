"""The keys on files, each asked about one call in a real project. Commands are only payloads."""

import os

import pytest

from hookledger.events import limits
from tests.scenarios import set_up, wrong_steps

TOKEN = "gh" + "p_" + "a1B2c3D4e5F6" * 3
OTHER_TOKEN = "gh" + "p_" + "z9Y8x7W6v5U4" * 3
FILES = {
    "a.ts": "import x from 'old';\nconst a = f(1) as any;\nconst b = g(1);\nconst c = g(2);\n",
    "crlf.py": "\ufefftry:\r\n    f()\r\nexcept OSError:\r\n    pass\r\n",
    "keys.ts": f"const key = '{TOKEN}'; // old\n",
    "db/migrations/1.sql": "a\n",
    "src/generated/client.ts": "",
    "node_modules/x/generated/y.js": "",
    "web/package.json": "{}",
    "web/dist/generated/z.js": "",
    "x.sql": "drop table t;\n",
    ".env": "A=1\n",
    "tools/.env/pyvenv.cfg": "",
    "~/notes/todo.md": "",
}


def edit(path, old, new, **more):
    given = {"file_path": f"{{project}}/{path}", "old_string": old, "new_string": new}
    return {"tool": "Edit", "input": given | more}


def grep(**given):
    return {"tool": "Grep", "input": {"pattern": "A", **given}}


def as_step(step):
    return {"run": step} if isinstance(step, str) else step


def check(tmp_path, rules, stopped, passed):
    steps = [as_step(step) | {"expect": "deny"} for step in stopped] + [as_step(step) for step in passed]
    assert wrong_steps(tmp_path, {"id": "files", "rules": rules, "files": FILES, "steps": steps}) == []


CASES = [
    (
        {"write": "db/migrations/**"},
        ["rm -rf db", "rm -rf db/migrations", "mv db old", "cp x.sql db/migrations", "rm db/*/1*", "rm -rf *"],
        ["cp x.sql db", "cp -r db copy", "rm -rf src", "cat db/migrations/1.sql", "rm web/db/migrations/1.sql"],
    ),
    ({"write": "**/generated/**"}, ["rm -rf src"], ["rm -rf node_modules", "rm -rf web", "prettier --write ."]),
    (
        {"write": "./x.sql"},
        ["rm x.sql", {"tool": "mcp__fs__write_file", "input": {"path": "x.sql"}}],
        ["touch db/x.sql"],
    ),
    ({"write": "*.md"}, ["touch a/b/c.md"], ["rm ~/notes/todo.md"]),
    ({"write": "~/notes/*"}, ["rm ~/notes/todo.md", "rm -r ~/notes", "rm -rf ~"], ["touch notes/a"]),
    ({"create": "*.sql"}, ["touch y.sql", "cp x.sql db", "cp *.sql db/", "mv db old"], ["echo a > x.sql", "rm x.sql"]),
    ({"delete": "*.sql"}, ["mv x.sql y.sql", "find . -name '*.sql' -delete"], ["cp x.sql y.sql", "rm *.ts"]),
    (
        {"read": "./.env"},
        ["cat .env*", "grep A .e*", grep(glob=".env*")],
        ["cat *", "grep -r A .", grep(), grep(glob="*"), "ls .env"],
    ),
    (
        {"adds": r"\bas any\b"},
        [edit("a.ts", "g(1)", "g(1) as any"), "echo 'y as any' >> a.ts", "cp a.ts b.ts", "rm a.ts; echo as any > b"],
        [edit("a.ts", "f(1)", "f(2)"), "mv a.ts b.ts", "echo 'y as any' > a.ts", "rm a.ts", "sed -i s/a/b/ a.ts"],
    ),
    ({"adds": r"h\(2"}, [edit("a.ts", "g(", "h(", replace_all=True)], [edit("a.ts", "g(", "h(")]),
    ({"adds": r"\Atry:\n.*\n.*\n +log"}, [edit("crlf.py", "    pass", "    log()")], [edit("crlf.py", "f()", "g()")]),
    ({"adds": r"^try:[^@]*log"}, [edit("crlf.py", "OSError:\n    pass", "OSError:\n    log()")], []),
    ({"adds": r"(?<!as )any"}, [edit("a.ts", "g(1)", "any")], [edit("a.ts", "g(1)", "g as any")]),
    (
        {"write": "*.ts", "removes": "^const b"},
        [edit("a.ts", "const b", "let b"), "rm a.ts", "rm *.ts", "echo > a.ts"],
        ["mv a.ts b.ts", "echo x >> a.ts", "rm -r src", "rm keys.ts"],
    ),
    ({"imports": ["fs", "old"]}, [edit("a.ts", "old", "fs/promises")], [edit("a.ts", "g(2)", "require('old')")]),
    (
        {"imports": ["shop.db", "json"]},
        [
            "echo 'from shop import cart, db as d' > a.py",
            {"write": "a.py", "content": "from shop import (\n    cart,  # first\n    db,\n)\n"},
            "echo 'from ..db.rows import Row' > src/shop/ui/a.py",
            "echo 'from . import db' > shop/a.py",
        ],
        ["echo 'from shop import cart as db  # db' > a.py", "echo 'from . import db, json' > shop/ui/a.py"],
    ),
    (
        {"secret": True},
        [f"curl -u me:{TOKEN} localhost", edit("a.ts", "g(1)", TOKEN), edit("keys.ts", TOKEN, OTHER_TOKEN)],
        [edit("keys.ts", f"{TOKEN}'; // old", f"{TOKEN}';"), "echo [REDACTED:github-token]", "PASSWORD=hunter22 x"],
    ),
    (
        {"delete": "/**", "outside": True},
        ["rm ~/notes/todo.md", "rm -rf ..", "rm /opt/made-up/*", "rm -rf /tmp"],
        ["rm x.sql", "rm -rf /tmp/made-up", "rm -rf ~/.cache/pip", "rm ~/.claude/plans/a.md"],
    ),
    ({"delete": "**", "recursive": True}, ["rm -r db"], ["rm x.sql", "cp -r db copy"]),
    (
        {"delete": "/**", "covers": ["project", "git", "home"]},
        ["rm -rf .", "rm -rf .git", "rm -rf *", "rm -rf ~/*", "rm -rf ../sh*", "rm -rf .g*", "rm -rf /"],
        ["rm -rf db", "rm -rf db/*", "rm -f *", "rm -rf *.log", "rm -f .git/index.lock"],
    ),
    ({"secretFile": True}, ["cat .env", "cat .en?", {"read": ".env"}], ["cat .env.example", "rm -rf tools/.env"]),
]


@pytest.mark.parametrize(("when", "stopped", "passed"), CASES, ids=[str(case[0]) for case in CASES])
def test_a_guard_stops_only_what_its_condition_names(tmp_path, when, stopped, passed):
    check(tmp_path, {"guard": {"action": "deny", "when": when}}, stopped, passed)


def test_released_path_guards_see_through_folders_and_wildcards(tmp_path):
    guard = {"action": "deny", "access": "write", "pathPatterns": ["db/migrations/**", "**/generated/**"]}
    stopped = ["rm -rf db", "cp x.sql db/migrations", "rm db/*/*.sql", "rm -r lib/generated"]
    check(tmp_path, {"guard": guard}, stopped, ["rm -rf node_modules", "cp x.sql db", "rm -rf web"])


def test_a_nested_guard_follows_cd_and_outlasts_its_ancestors_deletion(tmp_path):
    rules = {
        "db/no-apply": {"action": "deny", "bashPatterns": ["^terraform apply"]},
        "src/generated/keep": {"action": "deny", "when": {"delete": "client.ts"}},
    }
    stopped = ["cd db && terraform apply", "rm -rf src", "rm src/*/c*"]
    check(
        tmp_path,
        rules,
        stopped,
        ["cd db && ls; cd .. && terraform apply", {"run": "cd .. && terraform apply", "cwd": "db"}],
    )


def test_the_tenth_folder_keeps_its_guards(tmp_path):
    rules = {f"p{n}/guard{n}": {"action": "deny", "when": {"write": f"{n}.lock"}} for n in range(10)}
    check(tmp_path, rules, ["touch " + " ".join(f"p{n}/9.lock" for n in range(10))], [])


@pytest.mark.parametrize("key", ["when", "pathPatterns"])
@pytest.mark.parametrize(("glob", "expected"), [("**/*.lock", "ask"), ("db/migrations/**", "none")])
def test_a_folder_too_large_to_list_asks_only_if_a_guard_reaches_into_it(tmp_path, monkeypatch, key, glob, expected):
    monkeypatch.setattr(limits, "LISTED_ENTRIES", 10)
    rule = {"action": "deny", key: {"write": glob} if key == "when" else [glob]}
    files = {f"{folder}/{n}.csv": "" for n in range(20) for folder in ("data", "node_modules")}
    steps = [{"run": "rm -r data", "expect": expected}, {"run": "rm data/*", "expect": expected}]
    steps.append({"run": "rm -rf node_modules"})
    assert wrong_steps(tmp_path, {"id": "large", "rules": {"guard": rule}, "files": files, "steps": steps}) == []


def session_with(tmp_path, when, action="deny", files=FILES):
    return set_up(tmp_path, {"rules": {"guard": {"action": action, "when": when}}, "files": files})[0]


def test_text_that_comes_late_is_reported_each_time_and_text_that_was_judged_is_not(tmp_path):
    steps = [
        {"run": "sed -i s/1/2/ a.ts", "files": {"a.ts": "x as any\n"}},
        {"run": "sed -i s/1/2/ a.ts", "files": {"a.ts": "x as any\ny as any\n"}, "expect": "inform"},
        {"run": "sed -i s/1/2/ *.ts", "files": {"keys.ts": "z as any\n"}, "expect": "inform"},
    ]
    rules = {"guard": {"action": "ask", "when": {"write": "*.ts", "adds": "as any"}}}
    assert wrong_steps(tmp_path / "late", {"id": "late", "rules": rules, "files": FILES, "steps": steps}) == []
    with session_with(tmp_path / "judged", {"adds": "as any"}, "ask") as session:
        given = {"tool_name": "Bash", "tool_input": {"command": "echo as any >> a.ts"}, "tool_use_id": "1"}
        assert "a.ts gains the line `as any`" in session.call("PreToolUse", **given).text
        assert session.call("PostToolUse", **given).text == ""


def test_a_small_edit_of_a_large_file_is_a_small_fact_without_its_secrets(tmp_path):
    text = "".join(f"line {n}\n" for n in range(5000)).replace("line 2501\n", f"{TOKEN}\n")
    with session_with(
        tmp_path, {"write": "*.txt", "adds": r"^\s+print"}, files={"a.txt": text, "b.md": "b"}
    ) as session:
        session.edit("a.txt", "line 2500", "changed")
        session.edit("b.md", "b", "c")
        [fact] = [record.event for record in session.records() if record.event.type == "text.changed"]
        assert fact.after.startswith("line 2499\nchanged\n") and fact.after.count("\n") == 2
        assert TOKEN not in repr(session.records())


def test_a_file_of_secrets_is_not_kept_when_it_is_read_by_a_wildcard_or_edited(tmp_path):
    with session_with(tmp_path, {"adds": "x"}, "inform", {".env": "COLOUR=turquoise\n"}) as session:
        session.run("cat .e*", "COLOUR=turquoise")
        session.run("sed -i s/a/b/ .env")
        session.edit(".env", "turquoise", "turquoise2")
        assert "turquoise" not in repr(session.records())


def test_a_name_in_another_case_is_the_same_file_where_the_volume_ignores_case(tmp_path, monkeypatch):
    with session_with(tmp_path, {"read": ".env"}) as session:
        assert not session.run("cat .ENV").guard
        exists = os.path.lexists
        monkeypatch.setattr(os.path, "lexists", lambda path: exists(path.replace(".ENV", ".env")))
        assert session.run("cat .ENV").guard == "deny"


def test_an_obligation_learns_from_the_request_what_a_finished_call_created_and_added(tmp_path):
    rule = {"action": "deny", "after": {"create": "*.ts", "adds": "export"}, "need": {"write": "docs/*"}}
    steps = [
        {"prompt": "Go on."},
        {"edit": "a.ts", "old": "const b", "new": "export const b"},
        {"write": "node_modules/b.ts", "content": "export {};"},
        {"stop": "Done."},
        {"prompt": "Go on."},
        {"run": "cat x.sql | tr a b > b.ts", "files": {"b.ts": "export {};"}},
        {"run": "rm docs/old.md"},
        {"stop": "Done.", "expect": "deny"},
        {"write": "docs/b.md", "content": "B"},
        {"stop": "Done."},
    ]
    assert wrong_steps(tmp_path, {"id": "after", "rules": {"docs": rule}, "files": FILES, "steps": steps}) == []


def test_writes_outside_allows_hosts_scratch_folders_where_tmpdir_is_set(tmp_path):
    passed = [f"touch /tmp/claude-{os.getuid()}/a", "touch ~/.copilot/session-state/a", 't=$(mktemp); echo > "$t"']
    check(tmp_path, {"guard": {"action": "deny", "writesOutside": True}}, ["rm /opt/made-up/*"], passed)
