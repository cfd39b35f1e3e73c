"""Every step of a session's life and of a subagent's, from every status.

A row is the status before, a column is the step, and a cell is the status after. `!` marks a step as out of order.
"""

import pytest

from hookledger import events
from hookledger.projections import fold

SESSION = """
            start    prompt   work     stop     compact      end
new         active   active!  active!  idle!    compacting!  ended!
active      active   active   active   idle     compacting   ended
idle        active   active   active   idle     compacting   ended
compacting  active   active   active   idle     compacting   ended
ended       active   active!  ended!   ended!   ended!       ended!
"""
SUBAGENT = """
            start     work       stop       compact
new         running   running!   orphaned!  running!
running     running!  running    stopped    running
stopped     running   stopped!   stopped!   stopped
orphaned    stopped!  orphaned!  orphaned!  orphaned
"""

SESSION_STEPS = {
    "start": [events.SessionStarted],
    "prompt": [events.PromptSubmitted],
    "work": [events.ToolRequested, events.ToolCompleted, events.ToolFailed],
    "stop": [events.TurnStopped],
    "compact": [events.CompactionStarted],
    "end": [events.SessionEnded],
}
SUBAGENT_STEPS = SESSION_STEPS | {"start": [events.SubagentStarted], "stop": [events.SubagentStopped]}

CALLS_THAT_LEAD_TO = {
    "new": [],
    "active": [events.SessionStarted],
    "idle": [events.SessionStarted, events.TurnStopped],
    "compacting": [events.SessionStarted, events.CompactionStarted],
    "ended": [events.SessionStarted, events.SessionEnded],
    "running": [events.SubagentStarted],
    "stopped": [events.SubagentStarted, events.SubagentStopped],
    "orphaned": [events.SubagentStopped],
}


def cells(table, steps):
    """The status before, the type of call and the expected cell, for each call that a column stands for."""
    columns, *rows = (line.split() for line in table.strip().splitlines())
    for before, *row in rows:
        for step, cell in zip(columns, row, strict=True):
            for call_type in steps[step]:
                yield before, call_type, cell


def state_after(calls):
    return fold(events.Record(index + 1, index, 0, call) for index, call in enumerate(calls))


def take_step(earlier, call):
    """What a call leads to, written as a cell of the tables."""
    before, after = state_after(earlier), state_after([*earlier, call])
    status = after.contexts[call.agent_id].status
    return f"{status}!" if after.out_of_order > before.out_of_order else status


@pytest.mark.parametrize(("before", "call_type", "cell"), list(cells(SESSION, SESSION_STEPS)))
def test_a_step_of_a_session(before, call_type, cell):
    earlier = [earlier_type() for earlier_type in CALLS_THAT_LEAD_TO[before]]

    assert take_step(earlier, call_type()) == cell


@pytest.mark.parametrize(("before", "call_type", "cell"), list(cells(SUBAGENT, SUBAGENT_STEPS)))
def test_a_step_of_a_subagent(before, call_type, cell):
    agent = {"agent_id": "a1", "agent_type": "Explore"}
    earlier = [events.SessionStarted(), *(earlier_type(**agent) for earlier_type in CALLS_THAT_LEAD_TO[before])]

    assert take_step(earlier, call_type(**agent)) == cell
