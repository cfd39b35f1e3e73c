"""How a tool call ended, as reports say it."""

import pytest

from hookledger.events.decisions import ReplyLost, ToolGuarded, Trigger
from hookledger.projections.report_calls import call_result


@pytest.mark.parametrize(("told", "result"), [("", "not_run"), ("ask", "not_run"), ("deny", "denied")])
def test_a_call_whose_reply_was_lost_is_denied_only_if_the_host_was_told_so(told, result):
    denial = ToolGuarded(skill="a", source="a.md", verdict="deny", trigger=Trigger("bash"))

    assert call_result(None, [denial]) == "denied"
    assert call_result(None, [denial, ReplyLost(told=told)]) == result
