"""A call that comes again: after its reply was lost, or as a twin through a second registration of the hook."""

import json
import uuid
from contextlib import closing

import pytest

from hookledger.service.pipeline import Pipeline, Request
from hookledger.sources.home import Home


@pytest.fixture
def request_read(session):
    """Asks to read a file in `session`, and returns the pipeline's whole answer."""
    with closing(Pipeline(Home(session.home))) as pipeline:

        def request_read(path, tool_use_id):
            payload = {
                "session_id": session.id,
                "cwd": str(session.project),
                "hook_event_name": "PreToolUse",
                "tool_name": "Read",
                "tool_input": {"file_path": str(session.project / path)},
                "tool_use_id": tool_use_id,
            }
            return pipeline.handle(Request("claude", uuid.uuid4().hex, json.dumps(payload).encode(), session.env))

        yield request_read


def test_a_once_guard_stops_the_next_call_if_its_reply_was_lost(session, request_read):
    session.add_rule("schema", "Read me first.", pathPatterns=["*.sql"], action="deny", once=True)

    request_read("a.sql", "first").on_lost()

    again = request_read("a.sql", "second").reply
    assert (again.verdict, "Read me first." in again.reason) == ("deny", True)
    assert request_read("a.sql", "third").reply.verdict is None
    assert session.replays_exactly()


def test_a_twin_is_recorded_once_but_the_same_call_in_a_new_context_is_no_twin(session, request_read):
    session.add_rule("schema", "About the schema.", pathPatterns=["*.sql"])

    assert "About the schema." in request_read("a.sql", "same").reply.context
    assert request_read("a.sql", "same").output == b""
    assert session.state().calls == 1

    session.compact()

    assert "About the schema." in request_read("a.sql", "same").reply.context
