"""An obligation through parallel subagents, compaction, lost replies and kills, against a model of a few fields."""

import json
import tempfile
from collections import Counter
from unittest import mock

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule

from hookledger.history.replay.compare import replay
from hookledger.history.stores import open_local
from hookledger.ledger.sqlite import Ledger
from hookledger.ledger.store import records
from hookledger.projections import fold
from hookledger.service import answering, open_session, pipeline
from hookledger.service.pipeline import Pipeline, Request
from tests.rig import Rig

RETRIES = 2
KILL_POINTS = [(pipeline, "match_for"), (open_session, "evolve"), (Ledger, "append"), (answering, "compose")]

agents = st.sampled_from([None, "a1", "a2"])
# Which of two processes takes a call, whether it is killed on the way, and whether the reply is then lost.
fates = st.tuples(st.integers(0, 1), st.none() | st.sampled_from(KILL_POINTS), st.booleans())


class Killed(BaseException):
    """Nothing catches it, as nothing catches a kill."""


class OneObligation(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        self.rig = Rig(self.scratch.name)
        self.rig.add_rule(
            "tests",
            "Run the tests.",
            action="deny",
            after={"write": "src/**"},
            need={"run": "pytest", "outcome": "passed"},
            before=["stop", {"moment": "subagent-stop"}, {"run": "git commit"}],
            waive={"says": "skip"},
        )
        self.pipelines = [Pipeline(self.rig.home) for _ in range(2)]
        self.number, self.running, self.unfinished = 0, {None}, []
        self.state, self.openers = "idle", set()
        self.opened_this_turn, self.waived, self.refusals = False, False, Counter()
        self.send((0, None, False), None, "SessionStart")

    def send(self, fate, agent, event, **fields):
        process, kill_point, is_lost = fate
        self.number += 1
        payload = self.rig.payload(event, agent_id=agent, **fields)
        request = Request("claude", f"call-{self.number}", json.dumps(payload).encode(), self.rig.env)
        if kill_point:
            with mock.patch.object(*kill_point, side_effect=Killed), pytest.raises(Killed):
                self.pipelines[1 - process].handle(request)
        answer = self.pipelines[process].handle(request)
        if is_lost and answer.on_lost:
            answer.on_lost()
        return answer.reply

    def wake(self, agent):
        if agent not in self.running:
            self.running.add(agent)
            self.send((0, None, False), agent, "SubagentStart", agent_type="worker")

    def request(self, fate, agent, tool, **arguments):
        self.wake(agent)
        fields = {"tool_name": tool, "tool_input": arguments, "tool_use_id": f"use-{self.number}"}
        return fields, self.send(fate, agent, "PreToolUse", **fields)

    @property
    def is_open(self):
        return self.state in ("open", "unmet") and not self.waived

    @rule(agent=agents, what=st.sampled_from(["edit", "pass", "fail"]), fate=fates)
    def begin_a_tool(self, agent, what, fate):
        if what == "edit":
            fields, reply = self.request(fate, agent, "Write", file_path=str(self.rig.project / "src/a.py"), content="")
        else:
            fields, reply = self.request(fate, agent, "Bash", command="pytest")
        assert reply.verdict is None
        self.unfinished.append((agent, what, fields))

    @precondition(lambda self: self.unfinished)
    @rule(which=st.integers(0, 3), fate=fates)
    def finish_a_tool(self, which, fate):
        agent, what, fields = self.unfinished.pop(which % len(self.unfinished))
        if what == "fail":
            self.send(fate, agent, "PostToolUseFailure", **fields, error="Exit code 1")
            self.state = "open" if self.state == "met" else self.state
            return
        self.send(fate, agent, "PostToolUse", **fields, tool_response={"stdout": ""})
        if what == "edit":
            self.openers = {agent} if self.state == "met" else self.openers | {agent}
            self.state, self.opened_this_turn = "open", True
        elif self.state != "idle":
            self.state = "met"

    @rule(agent=agents, what=st.sampled_from(["edit", "edit", "pass", "fail"]), fate=fates)
    def use_a_tool(self, agent, what, fate):
        self.begin_a_tool(agent, what, fate)
        self.finish_a_tool(len(self.unfinished) - 1, fate)

    @rule(agent=agents, fate=fates)
    def commit(self, agent, fate):
        _, reply = self.request(fate, agent, "Bash", command="git commit -m x")
        expected = ("deny" if self.refusals[agent, "tool"] < RETRIES else "ask") if self.is_open else None
        assert reply.verdict == expected
        self.refusals[agent, "tool"] += self.is_open

    @rule(agent=agents, fate=fates, times=st.integers(1, 4))
    def stop(self, agent, fate, times):
        for _ in range(times):
            self.wake(agent)
            event = "SubagentStop" if agent else "Stop"
            reply = self.send(fate, agent, event, last_assistant_message=f"Done, {self.number}.")
            at_work = (self.openers & self.running) - {None}
            is_due = self.is_open and (agent in self.openers if agent else self.opened_this_turn and not at_work)
            is_sent_back = is_due and self.refusals[agent, "stop"] < RETRIES
            assert (reply.verdict == "deny") is is_sent_back
            self.refusals[agent, "stop"] += is_sent_back
            if is_due and not is_sent_back:
                self.state = "unmet"
            if agent and not is_sent_back:
                self.running.remove(agent)

    @rule(words=st.sampled_from(["Go on.", "Go on, and skip the tests."]), fate=fates)
    def prompt(self, words, fate):
        self.send(fate, None, "UserPromptSubmit", prompt=f"{words} {self.number}")
        self.opened_this_turn, self.waived, self.refusals = False, "skip" in words, Counter()

    @rule(agent=agents, fate=fates)
    def compact_or_be_notified(self, agent, fate):
        self.wake(agent)
        self.send(fate, agent, "PreCompact")
        self.send(fate, None, "SessionStart", source="compact")
        self.send(fate, None, "UserPromptSubmit", prompt=f"<task-notification>skip {self.number}</task-notification>")

    def teardown(self):
        for one in self.pipelines:
            one.close()
        with self.scratch, open_local(self.rig.home) as ledger:
            (stream,) = ledger.streams()
            recorded = fold(records(ledger, stream)).obligations.get("tests")
            assert (recorded.state if recorded else "idle") == self.state
            assert replay(ledger, [stream]).differences == []


TestOneObligation = pytest.mark.slow(OneObligation.TestCase)
TestOneObligation.settings = settings(max_examples=25, stateful_step_count=20)
