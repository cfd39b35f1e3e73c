"""The timeline, when replies are lost."""

from itertools import count

from hookledger.events import PromptSubmitted, ReplyLost, limits
from hookledger.events.base import Record
from hookledger.projections.entries import Timeline, timeline
from hookledger.projections.session import Session
from tests.app.web import stories


def test_a_loss_some_calls_later_marks_what_that_reply_carried(session):
    stories.before_a_loss(session)
    stories.lose_replies(session, "api-routes", "no-force-push")

    outcomes = [outcome for entry in timeline(session.records()) for outcome in entry.outcomes]

    lost = [outcome.type for outcome in outcomes if outcome.lost]
    assert lost == ["skill.claimed", "violation.found", "findings.reported", "tool.guarded"]
    assert [outcome.skill for outcome in outcomes if "delivered," in outcome.summary] == ["migrations"]


def test_a_loss_in_a_later_read_names_the_call_and_its_rules(session):
    stories.before_a_loss(session)
    reader, known = Timeline(Session()), session.records()
    *_, call = (entry for entry in reader.read(known) if any(one.skill == "migrations" for one in entry.outcomes))
    stories.lose_replies(session, "migrations")

    (loss,) = reader.read(session.records()[len(known) :])

    assert loss.summary == f"the reply to position {call.position} did not reach the host: migrations"


def test_only_so_many_entries_are_held_and_an_older_loss_still_has_its_own():
    def prompt(index):
        return Record(index + 1, index, 0, PromptSubmitted(hook="UserPromptSubmit", prompt="Go on"))

    assert next(timeline(map(prompt, count()))).position == 1

    late = limits.LOST_REPLY_CALLS + 1
    *_, loss = timeline([*map(prompt, range(late)), Record(late + 1, late, 0, ReplyLost(call=0))])
    assert loss.summary == "the reply to an earlier call did not reach the host"
