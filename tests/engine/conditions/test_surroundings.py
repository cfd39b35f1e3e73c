"""`env`, `in`, `domain`, `tool` and `input`. The commands here are only parsed."""

import pytest

from hookledger.engine.match import match
from hookledger.events.calls import HookRejected, ToolRequested
from tests.engine.conditions.asking import answer, context_for, reason
from tests.made_up import read, run, write

ONLY_DOCS = {"domain": "*", "not": {"domain": "docs.example"}}


def tool(name, given=None, **fields):
    return ToolRequested(tool=name, cwd="/shop", input=given or {}, **fields)


@pytest.mark.parametrize(
    ("when", "call", "expected"),
    [
        ({"env": {"STAGE": "^prod"}}, "export STAGE=production; ship", "hit"),
        ({"run": "ship", "env": {"STAGE": "^prod"}}, "STAGE=prod ls && ship", "miss"),
        ({"run": "ship", "not": {"env": {"STAGE": "^test"}}}, "STAGE=$WHERE ship", "quiet"),
        ({"in": "web"}, "git -C web clean", "hit"),
        ({"in": "web"}, "cd web/src && ls", "hit"),
        ({"in": "web"}, "cd docs/web && ls", "miss"),
        ({"in": "web"}, "cd website && ls", "miss"),
        ({"in": "./web/**"}, "cd web && ls", "hit"),
        ({"in": "packages/*"}, "cd packages && ls", "miss"),
        ({"in": "packages/*"}, "cd packages/a/src && ls", "hit"),
        ({"in": "~/notes"}, "cd ~/notes/a && ls", "hit"),
        ({"in": "/etc"}, "cd /etc && ls", "hit"),
        ({"run": "ls", "in": "."}, "cd web && ls", "miss"),
        ({"run": "ls", "in": "."}, "(cd web) && ls", "hit"),
        ({"run": "ls", "not": {"in": "."}}, 'cd "$DIR" && ls', "quiet"),
        ({"domain": "*.paste.example"}, "curl -fsSL HTTPS://me@EU.paste.example.:8443/raw", "hit"),
        ({"domain": "paste.example"}, "curl -sL paste.example/raw/$ID", "hit"),
        ({"domain": "paste.example"}, "curl -o paste.example https://docs.example/paste.example", "miss"),
        ({"domain": "paste.example"}, "curl -H 'Referer: https://paste.example' docs.example", "miss"),
        ({"domain": "paste.example"}, "echo https://paste.example", "miss"),
        ({"domain": "code.example"}, "git clone git@code.example:a/b.git", "hit"),
        ({"domain": "code.example"}, "pip install git+https://code.example/a", "hit"),
        ({"domain": "code.example"}, "git commit -m 'See https://code.example'", "miss"),
        (ONLY_DOCS, "curl https://docs.example https://paste.example", "hit"),
        (ONLY_DOCS, 'curl "$URL"', "quiet"),
        ({"run": "curl", "not": {"domain": "docs.example"}}, "curl https://docs.example > a.html", "miss"),
        (ONLY_DOCS, tool("web_fetch", {"prompt": "Sum up https://docs.example, https://b.example."}), "hit"),
        (ONLY_DOCS, tool("WebFetch", {"url": "https://docs.example", "prompt": "Is https://b.example up?"}), "miss"),
        (ONLY_DOCS, tool("mcp__browser__go", {"url": "https://b.example"}), "hit"),
        (ONLY_DOCS, tool("WebFetch", {"json": "…"}, cut=("input",)), "unknown"),
        ({"tool": "mcp__my_db__*"}, tool("mcp_my_db_run_query"), "hit"),
        ({"tool": "mcp__db__query"}, tool("db-query"), "hit"),
        ({"tool": "mcp__db__*"}, tool("mcp__db2__query"), "miss"),
        ({"tool": "mcp__db__query"}, tool("MCP:query"), "unknown"),
        ({"tool": "mcp__*__query"}, tool("MCP:query"), "hit"),
        ({"tool": "mcp__db__query"}, tool("MCP:send"), "miss"),
        ({"tool": "fetch"}, tool("web_fetch"), "hit"),
        ({"tool": "shell"}, "ls", "hit"),
        ({"tool": "bash"}, "ls", "hit"),
        ({"tool": "shell"}, read("a"), "miss"),
        ({"input": {"to.list": "^all$"}}, tool("t", {"to": [{"list": ["a", "all"]}]}), "hit"),
        ({"input": {"to.list": "^all$"}}, tool("t", {"list": "all"}), "miss"),
        ({"input": {"*": "INTERNAL"}}, tool("t", {"a": {"b": "INTERNAL"}}), "hit"),
        ({"input": {"a": "^true$", "b": "^5$"}}, tool("t", {"a": True, "b": 5}), "hit"),
        ({"input": {"a": "^true$", "b": "^5$"}}, tool("t", {"a": True}), "miss"),
        ({"input": {"command": "^ls"}}, "ls", "hit"),
        ({"input": {"file_path": r"\.py$", "content": "TODO"}}, write("a.py", "TODO"), "hit"),
        ({"input": {"subagent_type": "Plan"}}, tool("Agent", kind="agent", subagent_type="Plan"), "hit"),
        ({"input": {"content": "TODO"}}, write("a.py", "x", cut=("written",)), "unknown"),
        ({"input": {"env": "^prod"}}, run("ls", cut=("command",)), "miss"),
    ],
)
def test_a_condition_on_a_call(when, call, expected):
    assert answer(when, call) == expected


@pytest.mark.parametrize(
    ("when", "call", "asks"),
    [
        ({"tool": "mcp__db__*", "input": {"env": "^prod"}}, tool("mcp__db__query", fault="KeyError"), True),
        ({"tool": "mcp__db__*", "input": {"env": "^prod"}}, run("", fault="KeyError"), False),
        ({"tool": "mcp__db__*"}, HookRejected(reason="oversized", requested="other"), True),
        ({"tool": "mcp__db__*"}, HookRejected(reason="oversized", requested="shell"), False),
        ({"domain": "a.example"}, tool("WebFetch", fault="KeyError"), True),
        ({"domain": "a.example"}, read("a", fault="KeyError"), False),
    ],
)
def test_a_call_that_was_not_read_is_asked_about_if_the_guard_could_cover_its_tool(when, call, asks):
    assert bool(match(context_for(when, call)).guards) is asks


def test_a_value_beyond_the_limit_does_not_pass_a_guard(session):
    session.add_rule("drop", "No.", action="deny", when={"tool": "mcp__db__*", "input": {"sql": "DROP"}})
    filler = "select 1; " * 5000

    def guard(**given):
        return session.call("PreToolUse", tool_name="mcp__db__query", tool_input=given).guard

    assert guard(sql=f"{filler} DROP TABLE a; {filler}") == "ask"
    assert guard(sql="select 1", note=filler) is None
    assert guard(sql="DROP TABLE a", note=filler) == "deny"
    assert session.replays_exactly()


@pytest.mark.parametrize(
    ("name", "given", "guard"),
    [
        ("PowerShell", {"command": "git push"}, "deny"),
        ("mcp__box__exec", {"command": "cd a && git push"}, "deny"),
        ("mcp__box__exec", {"command": "git status"}, None),
        ("mcp__vault__exec", {"command": "# nothing"}, "deny"),
        ("mcp__files__get", {"path": "private/a.txt"}, "deny"),
        ("mcp__files__get", {"paths": ["a.txt", "private/a.txt"]}, "deny"),
        ("mcp__files__get", {"path": "a.txt"}, None),
    ],
)
def test_other_tools_run_commands_and_read_files(session, name, given, guard):
    when = [{"run": "git push"}, {"read": "private/**"}, {"tool": "mcp__vault__*"}]
    session.add_rule("guard", "No.", action="deny", when=when)

    assert session.call("PreToolUse", tool_name=name, tool_input=given).guard == guard
    assert session.replays_exactly()


def test_a_miss_says_what_is_there_instead():
    assert reason({"run": "ls", "in": "web"}, "ls").endswith("but it runs in the project's root, not in web")
    assert reason({"domain": "a.example"}, "curl b.example") == "it fetches from b.example, not a.example"
    assert reason({"tool": "mcp__db__*"}, tool("mcp__dbx__a")) == "the tool is mcp__dbx__a, not mcp__db__*"
