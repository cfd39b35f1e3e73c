"""Reading one session for memory, within limits: its turns, and the state of its work."""

import time
from itertools import chain, takewhile

from msgspec import Struct

from hookledger.engine.retrieval.past_turns import PastTurn
from hookledger.events import codec, limits
from hookledger.events.calls import PromptSubmitted, ToolCall, ToolCompleted, TurnStopped
from hookledger.events.decisions import ObligationChanged
from hookledger.handlers.recalling import without_records
from hookledger.ledger.recalled import records_of_types
from hookledger.ledger.sqlite import Ledger
from hookledger.ledger.store import Stream, records
from hookledger.projections.call_groups import by_call
from hookledger.sources.work import SessionWork, asked, trees_of

_PLAN_TOOLS = {"todowrite": "todos", "write_todos": "todos", "update_plan": "plan"}  # And the argument with the list.
_STEP_WORDS = ("content", "description", "step")


class Turn(Struct):
    """What was said in one turn, when it began, and the indexes of its events."""

    words: PastTurn
    time: int
    indexes: range


class WorkState(Struct):
    """Where a session stands. With `is_partial`, not all of its tool calls were read."""

    turns: list[Turn]
    work: SessionWork
    to_do: list[str] = []  # The unfinished steps of the agent's own plan.
    is_partial: bool = False


def _own_words(text: str) -> str:
    return without_records(text).strip()[: limits.RECALL_TURN_TEXT]


def read_turns(ledger: Ledger, stream: Stream, indexes: range) -> list[Turn]:
    """Lists the main agent's turns that begin in a part of a stream."""
    turns: list[Turn] = []
    for record in records_of_types(ledger, stream, (PromptSubmitted, TurnStopped), indexes, ("prompt", "output")):
        call = record.event
        if isinstance(call, PromptSubmitted) and call.agent_id is None and (request := _own_words(asked(call.prompt))):
            if turns:
                turns[-1].indexes = range(turns[-1].indexes.start, record.index)
            turns.append(Turn(PastTurn(request), record.time, range(record.index, indexes.stop)))
        elif isinstance(call, TurnStopped) and call.agent_id is None and turns and call.output:
            turns[-1].words = turns[-1].words._replace(answer=_own_words(call.output))
    return turns


def _unfinished_steps(steps: object) -> list[str]:
    """Reads the list that an agent gave its planning tool."""
    unfinished = []
    for step in steps if isinstance(steps, list) else ():
        if isinstance(step, dict) and step.get("status") in ("pending", "in_progress"):
            unfinished += [step[name] for name in _STEP_WORDS if isinstance(step.get(name), str)][:1]
    return unfinished


def read_state(ledger: Ledger, stream: Stream, indexes: range | None = None) -> WorkState:
    """Folds a session, or a part of it. Of a long one, only the end is read for files and checks."""
    indexes = indexes or range(max(0, stream.length - limits.RECALL_SEARCH_EVENTS), stream.length)
    start = max(indexes.start, indexes.stop - limits.RECALL_EVENTS)
    work = SessionWork(stream.project, ledger.blob, trees_of(stream.project), slack=1)
    state = WorkState(read_turns(ledger, stream, indexes), work, is_partial=start > indexes.start)
    earlier = records_of_types(ledger, stream, (ObligationChanged,), range(indexes.start, start))
    latest = takewhile(lambda record: record.index < indexes.stop, records(ledger, stream, start))
    deadline = time.thread_time() + limits.RECALL_SECONDS
    for group in by_call(chain(earlier, latest)):
        call = group[0].event
        if isinstance(call, ToolCall) and call.kind == "shell" and time.thread_time() > deadline:
            state.is_partial = True
            work.checks.clear()  # This command may have run any of them again.
            group = group[1:]
        if group:
            work.take(group)
        if isinstance(call, ToolCompleted) and call.agent_id is None and (name := _PLAN_TOOLS.get(call.tool.lower())):
            state.to_do = _unfinished_steps(codec.unpack(call, ledger.blob, ("input",)).input.get(name))
    return state
