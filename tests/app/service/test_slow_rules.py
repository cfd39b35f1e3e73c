"""A tool call while the repository's rules are still being read."""

import json
import threading
from contextlib import closing

import pytest

from hookledger.events import limits
from hookledger.service.pipeline import Pipeline, Request
from hookledger.service.slow_rules import RunningCall
from hookledger.sources import rule_set


@pytest.fixture
def answers(rig, monkeypatch):
    """Runs a command, and gives the verdicts that were sent before the project's rules had been read, and in all."""
    monkeypatch.setattr(limits, "SLOW_RULES_SECONDS", 0)
    monkeypatch.setattr(limits, "SLOW_ADVICE_SECONDS", 0)
    rig.add_rule("mine", "No.", rig.home.rules, bashPatterns=["^make deploy"], action="deny")
    reading, may_go_on, read_folder = threading.Event(), threading.Event(), rule_set.read_folder

    def read_slowly(reads, folder, **options):
        if folder.owner == "project":
            reading.set()
            may_go_on.wait()
        return read_folder(reads, folder, **options)

    def answers(command):
        request = Request("claude", "one", json.dumps(rig.tool("Bash", command=command)).encode(), rig.env)
        sent = []
        with closing(Pipeline(rig.home)) as pipeline:
            running = RunningCall(pipeline, request, lambda answer: sent.append(answer.reply.verdict))
            (first := threading.Thread(target=running.run)).start()
            reading.wait()
            before = set(threading.enumerate())
            running.hurry()
            for second in set(threading.enumerate()) - before:
                second.join()
            early = list(sent)
            may_go_on.set()
            first.join()
        return early, sent

    monkeypatch.setattr(rule_set, "read_folder", read_slowly)
    return answers


@pytest.mark.slow
def test_the_users_guard_answers_and_the_call_is_recorded_once(rig, answers):
    rig.add_rule("theirs", "No.", bashPatterns=["^make clean"], action="deny")

    assert answers("make deploy") == (["deny"], ["deny"])
    assert [event["type"] for event in rig.events()] == ["tool.requested", "tool.guarded"]
    assert rig.json("replay")["differences"] == []


def test_a_call_that_the_users_guards_pass_waits_for_the_repositorys(rig, answers):
    rig.add_rule("theirs", "No.", bashPatterns=["^make clean"], action="deny")

    assert answers("make clean") == ([], ["deny"])


def test_it_does_not_wait_for_mere_advice(rig, answers):
    rig.add_rule("theirs", "Text.", bashPatterns=["^make clean"])

    assert answers("make clean") == ([None], [None])
