import pytest

from hookledger.engine.conditions.keys import BadCondition
from hookledger.engine.conditions.when import read_condition
from hookledger.events.rules import Rule
from hookledger.testing import Session


@pytest.fixture
def session(tmp_path):
    with Session(tmp_path) as session:
        yield session


def test_an_unknown_outcome_makes_no_rule_act_even_under_not(session):
    session.add_rule("red", "Fix it.", when={"check": "test", "output": ".", "not": {"outcome": "passed"}})
    call = {"tool_name": "Bash", "tool_input": {"command": "pytest | tail -1"}}

    assert session.call("PostToolUse", **call, tool_response={"stdout": "Killed"}).claimed == []
    assert session.call("PostToolUse", **call, tool_response={"stdout": "1 failed in 0.1s"}).claimed == ["red"]
    assert session.replays_exactly()


def test_a_tool_that_is_no_command_passes_or_fails_as_its_host_says(session):
    session.add_rule("down", "Retry later.", when={"tool": "mcp__db__*", "outcome": "failed"})
    call = {"tool_name": "mcp__db__query", "tool_input": {}}

    assert session.call("PreToolUse", **call).claimed == []
    assert session.call("PostToolUse", **call, tool_response="rows").claimed == []
    assert session.call("PostToolUseFailure", **call, error="timeout").claimed == ["down"]


def test_output_is_searched_by_line_and_without_colours(session):
    session.add_rule("port", "Use another port.", when={"run": "pnpm dev", "output": "^Error: listen EADDRINUSE$"})

    assert session.run("pnpm dev", "ready\n").claimed == []
    assert session.run("pnpm dev", "starting\n\x1b[31mError\x1b[0m: listen EADDRINUSE\r\nbye\n").claimed == ["port"]


@pytest.mark.parametrize("key", [{"outcome": "passed"}, {"output": "ok"}])
@pytest.mark.parametrize(
    ("role", "action"), [("before", "inform"), ("when", "deny"), ("when", "ask"), ("when", "allow")]
)
def test_a_result_cannot_be_asked_for_before_the_call(key, role, action):
    with pytest.raises(BadCondition, match="known only after a call"):
        read_condition({"not": key}, Rule(name="rule", action=action), role)
