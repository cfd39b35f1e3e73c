"""A fault while a call is observed or matched makes the guards that cover its tool ask."""

from unittest import mock

import pytest

STEPS = [
    "hookledger.sources.observer.read_command",
    "hookledger.sources.observer._links",
    "hookledger.sources.observer.worktree_of",
    "hookledger.sources.observer.read_profile",
    "hookledger.engine.index.ClauseSet.test",
    "hookledger.engine.context.MatchContext.search",
    "hookledger.engine.match.tool_candidates",
]


@pytest.fixture
def guarded(session):
    session.add_rule("no-force", "Do not force.", bashPatterns=["^git push.*--force"], action="deny")
    return session


@pytest.mark.parametrize("first", [r"cat $'a\0b'", r"cat $'a\x00b/c'", "cat a\0b", r"cd $'\0'", f"cat {'a/' * 3000}"])
def test_a_path_that_no_system_takes_does_not_hide_the_next_command(guarded, first):
    assert guarded.run(f"{first}; git push --force").guard == "deny"
    assert guarded.replays_exactly()


@pytest.mark.parametrize("step", STEPS)
def test_a_step_that_raises_makes_the_guard_ask(guarded, step):
    with mock.patch(step, side_effect=RuntimeError("broken")):
        result = guarded.run("git push --force")

    assert result.guard == "ask"
    assert "could not check this call against rule no-force" in result.text
    assert guarded.run("git push --force").guard == "deny"
    assert guarded.replays_exactly()


def test_a_fault_leaves_tools_alone_that_no_guard_covers(guarded):
    with mock.patch("hookledger.sources.observer._links", side_effect=RuntimeError("broken")):
        assert guarded.call("PreToolUse", tool_name="WebSearch", tool_input={"query": "x"}).guard is None


@pytest.mark.parametrize("trigger", [{"bashPatterns": ["^rm "]}, {"cues": [{"bashPatterns": ["^rm "]}]}])
def test_a_command_too_long_to_read_asks(session, trigger):
    session.add_rule("no-rm", "Keep it.", action="deny", **trigger)
    filler = "x" * 600_000

    assert session.run(f"echo {filler}; rm a; echo {filler}").guard == "ask"
