"""Which guard has the say when several rules match a call, or when the call cannot be checked."""

import pytest

from hookledger.events import ToolGuarded, limits


@pytest.mark.parametrize(("allow_priority", "verdict"), [(4, "deny"), (5, None), (6, None)])
def test_an_allow_lifts_only_guards_of_equal_or_lower_priority(session, allow_priority, verdict):
    session.add_rule("no-deploy", "No.", bashPatterns=["^make deploy"], action="deny", priority=5)
    session.add_rule("staging", "", bashPatterns=["^make deploy staging"], action="allow", priority=allow_priority)

    assert session.run("make deploy staging").guard == verdict


@pytest.mark.parametrize("ask_priority", [1, 9])
def test_an_ask_is_not_sent_beside_a_deny(session, ask_priority):
    session.add_rule("no-deploy", "Deploys go through CI.", bashPatterns=["^make deploy"], action="deny")
    session.add_rule("confirm", "Are you sure?", bashPatterns=["^make"], action="ask", priority=ask_priority)

    result = session.run("make deploy")

    guarded = [(found.skill, found.verdict) for found in result.decisions if isinstance(found, ToolGuarded)]
    assert guarded == [("no-deploy", "deny")]
    assert result.withheld == {"confirm": "denied"}
    assert "Are you sure?" not in result.text


def test_an_import_guard_asks_about_a_write_that_is_too_large_to_check(session):
    session.add_rule("no-moment", "Use Temporal.", importPatterns=["moment"], action="deny")
    padding = f"// {'x' * 97}\n" * (limits.WHOLE_TEXT // 100)

    assert session.write("small.ts", "import moment from 'moment'\n").guard == "deny"
    assert session.write("large.ts", f"{padding}import moment from 'moment'\n{padding}").guard == "ask"
    assert session.replays_exactly()
