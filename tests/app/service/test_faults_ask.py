"""A fault while a call is read, observed or matched makes the guards that cover its tool ask."""

from contextlib import closing
from unittest import mock

import pytest

from hookledger.ledger.sqlite import Ledger
from hookledger.ledger.store import records
from hookledger.sources.home import Home

STEPS = [
    "hookledger.sources.observer._working_places",
    "hookledger.sources.project_config.read_command",
    "hookledger.sources.observer.worktree_of",
    "hookledger.sources.observer.read_profile",
    "hookledger.engine.index.ClauseSet.test",
    "hookledger.engine.context.MatchContext.search",
    "hookledger.engine.match.tool_candidates",
]

EARLIER_STEPS = [
    "hookledger.service.pipeline.read_call",
    "hookledger.handlers.reading.sending_host",
    "hookledger.service.pipeline.root_for",
    "hookledger.sources.observer.read_project",
    "hookledger.service.pipeline.redact_call",
    "hookledger.events.redaction.redactor.Redactor.text",
    "hookledger.sources.observer.read_rules",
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


@pytest.mark.parametrize("step", EARLIER_STEPS)
def test_a_fault_before_matching_asks_and_is_recorded_without_the_command(guarded, step):
    with mock.patch(step, side_effect=RuntimeError("broken")):
        result = guarded.run("git push --force unredacted")

    assert result.guard == "ask"
    assert "could not check this call against rule no-force" in result.text
    with closing(Ledger(Home(guarded.home).ledger)) as ledger:
        call, verdict = (record.event for record in records(ledger, next(iter(ledger.streams()))))
    assert (call.fault, verdict.verdict, "unredacted" in repr(call)) == ("RuntimeError", "ask", False)
    assert guarded.run("git push --force").guard == "deny"
    assert guarded.replays_exactly()


@pytest.mark.parametrize("step", EARLIER_STEPS)
def test_a_fault_before_matching_is_silent_without_guards(session, step):
    session.add_rule("advice", "Text.", bashPatterns=["^git"])

    with mock.patch(step, side_effect=RuntimeError("broken")):
        assert session.run("git push --force").guard is None


def test_a_lone_surrogate_in_the_folder_hides_no_guard(guarded):
    command = {"tool_name": "Bash", "tool_input": {"command": "git push --force"}}

    assert guarded.call("PreToolUse", cwd=f"{guarded.project}/\ud83d", **command).guard == "deny"


def test_a_fault_leaves_tools_alone_that_no_guard_covers(guarded):
    with mock.patch("hookledger.sources.observer._working_places", side_effect=RuntimeError("broken")):
        assert guarded.call("PreToolUse", tool_name="WebSearch", tool_input={"query": "x"}).guard is None


@pytest.mark.parametrize("trigger", [{"bashPatterns": ["^rm "]}, {"cues": [{"bashPatterns": ["^rm "]}]}])
@pytest.mark.slow
def test_a_command_too_long_to_read_asks(session, trigger):
    session.add_rule("no-rm", "Keep it.", action="deny", **trigger)
    filler = "x" * 600_000

    assert session.run(f"echo {filler}; rm a; echo {filler}").guard == "ask"
