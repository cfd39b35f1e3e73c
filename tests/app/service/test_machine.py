"""Whole sessions, with their mishaps, against a model that is a few sets and counters."""

import json
import sqlite3
import tempfile
from collections import Counter, defaultdict
from unittest import mock

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule

from hookledger.history.replay.compare import replay
from hookledger.history.stores import open_local
from hookledger.ledger.sqlite import Ledger
from hookledger.ledger.store import records
from hookledger.ledger.verify import verify
from hookledger.projections import fold
from hookledger.service import answering, open_session, pipeline
from hookledger.service.pipeline import Pipeline, Request
from tests.rig import Rig

FOLDERS = ("app", "lib", "docs")
CONTEXTS = [("claude", None), ("claude", "agent-1"), ("claude", "agent-2"), ("codex", None), ("gemini", None)]
EVENTS = {
    "claude": ("PreToolUse", "PostToolUse"),
    "codex": ("PreToolUse", "PostToolUse"),
    "gemini": ("BeforeTool", "AfterTool"),
}
STEPS = [(pipeline, "match_for"), (open_session, "evolve"), (Ledger, "append"), (answering, "compose")]

contexts, folders, processes = st.sampled_from(CONTEXTS), st.sampled_from(FOLDERS), st.integers(0, 1)


class Crash(BaseException):
    """Nothing catches it, as nothing catches a kill."""


def tool(host, path, write):
    if host == "codex":
        patch = f"*** Begin Patch\n*** Add File: {path}\n+x\n*** End Patch"
        return ("apply_patch", {"command": patch}) if write else ("Bash", {"command": f"cat {path}"})
    names = ("Read", "Write") if host == "claude" else ("read_file", "write_file")
    return names[write], {"file_path": path}


class Sessions(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        self.rig = Rig(self.scratch.name)
        self.pipelines = [Pipeline(self.rig.home, watching=watching) for watching in (True, False)]
        self.rules, self.seen, self.edits, self.calls = {}, defaultdict(set), Counter(), Counter()
        self.number, self.last = 0, None
        self.edit_rule("a", "app")
        self.edit_rule("b", "lib")

    def request(self, context, event, **fields):
        (host, agent), self.number = context, self.number + 1
        payload = self.rig.payload(event, host, agent_id=agent, turn=self.number, **fields)
        self.calls[host] += 1
        return Request(host, f"call-{self.number}", json.dumps(payload).encode(), self.rig.env)

    def use(self, context, folder, write, side):
        name, arguments = tool(context[0], f"{folder}/x.tsx", write)
        ids = {} if context[0] == "gemini" else {"tool_use_id": f"use-{self.number}"}
        return self.request(context, EVENTS[context[0]][side], tool_name=name, tool_input=arguments, **ids)

    def delivering(self, context, folder):
        return self.use(context, folder, False, side=int(context[0] == "gemini"))

    def due(self, context, folder):
        return sorted(name for name, place in self.rules.items() if place == folder and name not in self.seen[context])[
            :3
        ]

    def expect(self, answer, context, due):
        assert [line.split()[1] for line in answer.reply.context.splitlines() if line.startswith("[rule ")] == due
        self.seen[context].update(due)

    @rule(name=st.sampled_from("abcde"), folder=folders | st.none())
    def edit_rule(self, name, folder):
        self.rules[name] = folder
        path = self.rig.add_rule(name, "Text." * (self.number + 1), pathPatterns=[f"{folder}/**"])
        if folder is None:
            path.unlink()

    @rule(context=contexts, folder=folders, process=processes, write=st.booleans())
    def use_a_tool(self, context, folder, process, write):
        for side in (0, 1):
            request = self.use(context, folder, write, side)
            answer = self.pipelines[process].handle(request)
            self.expect(answer, context, self.due(context, folder) if side == (context[0] == "gemini") else [])
            self.last = request, answer.output, self.number
        self.edits[context[0]] += write

    @precondition(lambda self: self.last and self.last[2] == self.number)
    @rule(process=processes)
    def retry(self, process):
        assert bool(self.pipelines[process].handle(self.last[0]).output) == bool(self.last[1])

    @rule(context=contexts, folder=folders, process=processes, step=st.sampled_from(STEPS))
    def crash_and_fall_back(self, context, folder, process, step):
        request, due = self.delivering(context, folder), self.due(context, folder)
        try:
            with mock.patch.object(*step, side_effect=Crash):
                self.pipelines[process].handle(request)
        except Crash:
            self.expect(self.pipelines[1 - process].handle(request), context, due)
        else:
            raise AssertionError("the step was not reached")

    @rule(context=contexts, folder=folders, process=processes)
    def lose_a_reply(self, context, folder, process):
        answer = self.pipelines[process].handle(self.delivering(context, folder))
        if answer.on_lost:
            answer.on_lost()

    @rule(context=contexts, folder=folders, process=processes)
    def edit_while_the_ledger_is_down(self, context, folder, process):
        with mock.patch.object(Ledger, "transaction", side_effect=sqlite3.OperationalError("disk is full")):
            self.expect(self.pipelines[process].handle(self.use(context, folder, True, side=1)), context, [])
        self.edits[context[0]] += 1

    @rule(context=contexts, process=processes)
    def compact(self, context, process):
        host, agent = context
        self.pipelines[process].handle(self.request(context, "PreCompress" if host == "gemini" else "PreCompact"))
        if host != "gemini":
            self.seen[context].clear()
            if not agent:
                self.pipelines[process].handle(self.request(context, "SessionStart", source="compact"))

    @rule(context=st.sampled_from(CONTEXTS[1:3]), event=st.sampled_from(["SubagentStart", "SubagentStop"]))
    def start_or_stop_a_subagent(self, context, event):
        self.pipelines[0].handle(self.request(context, event))

    def teardown(self):
        for one in self.pipelines:
            one.close()
        with self.scratch, open_local(self.rig.home) as ledger:
            streams = list(ledger.streams())
            states = {stream.host: fold(records(ledger, stream)) for stream in streams}
            assert {host: state.calls for host, state in states.items()} == self.calls
            assert +Counter({host: state.tsx_edits for host, state in states.items()}) == +self.edits
            for (host, agent), seen in self.seen.items():
                assert set(states[host].context(agent).seen_skills) == seen
            assert replay(ledger, streams).differences == []
            assert verify(ledger).ok


TestSessions = pytest.mark.slow(Sessions.TestCase)
TestSessions.settings = settings(max_examples=40, stateful_step_count=30)
