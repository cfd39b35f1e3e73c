"""Rules that a subagent gets for the prompt with which it was launched."""

import pytest


@pytest.fixture
def requested(session):
    """A session in which a subagent has been asked for, and has not started."""
    session.add_rule("flags", "About flags.", promptSignals={"phrases": ["feature flag"]})
    session.add_rule("billing", "About billing.", promptSignals={"phrases": ["refund policy"]})
    arguments = {"prompt": "Add a feature flag to the checkout", "subagent_type": "general-purpose"}
    session.call("PreToolUse", tool_name="Agent", tool_input=arguments, tool_use_id="launch")
    return session


def test_a_launch_that_the_user_refused_ends_with_its_turn(requested):
    requested.call("Stop")

    _, briefing = requested.subagent("general-purpose", "Summarise the refund policy")

    assert briefing.claimed == ["billing"]


def test_a_launch_outlasts_the_stop_of_another_subagent(requested):
    requested.call("SubagentStart", agent_id="other", agent_type="Explore")
    requested.call("SubagentStop", agent_id="other", agent_type="Explore")

    assert requested.call("SubagentStart", agent_id="a1", agent_type="general-purpose").claimed == ["flags"]
