"""Traces, decoded with the official protobuf types, and taken by the OpenTelemetry Collector's own receiver."""

import base64
import io
import json
import os
import re
import select
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from hookledger.events.errors import BadInput, Failure
from hookledger.history.stores import open_store
from hookledger.history.transfer.otlp import CONTENT_VARIABLE, export_otlp
from hookledger.sources.home import Home
from tests.app.web.stories import lose_replies
from tests.cluster import free_port, wait_for

pytestmark = pytest.mark.extras


@pytest.fixture
def worked(session):
    session.add_rule("react", "Prefer server components.", pathPatterns=["app/**"])
    session.add_rule("no-deploy", "Deploys go through CI.", bashPatterns=["^make deploy"], action="deny")
    session.start()
    session.prompt("a private wish")
    session.read("app/page.tsx")
    session.run("make deploy TO=production")
    helper, _ = session.subagent("Explore")
    helper.run("ls")
    helper.call("SubagentStop")
    return session


@pytest.fixture
def collector():
    """An HTTP server that keeps what it is sent, and answers with its `status`."""

    class Keeper(BaseHTTPRequestHandler):
        def do_POST(self):
            server.received.append((self.path, self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(server.status)
            for header in server.headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(server.body)

    with HTTPServer(("127.0.0.1", 0), Keeper) as server:
        server.received, server.status, server.url = [], 200, f"http://127.0.0.1:{server.server_port}"
        server.headers, server.body = {}, b""
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def export(session, endpoint=None):
    with open_store(Home(session.home)) as store:
        export_otlp(store, store.streams(), output := io.BytesIO(), endpoint)
    return output.getvalue().decode()


def request_type():
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

    return ExportTraceServiceRequest


def decoded(line):
    from google.protobuf.json_format import Parse

    def as_base64(found):
        return found[1] + base64.b64encode(bytes.fromhex(found[2])).decode()

    return Parse(re.sub(r'(Id":")([0-9a-f]+)', as_base64, line), request_type()())


def spans(session):
    return list(decoded(export(session)).resource_spans[0].scope_spans[0].spans)


def attributes(holder):
    return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in holder.attributes}


def test_a_session_is_a_trace_of_agents_and_tools(worked):
    found = spans(worked)
    names = {span.span_id: span.name for span in found}

    assert len({span.trace_id for span in found}) == 1 and len(names) == len(found)
    assert sorted((names.get(span.parent_span_id, ""), span.name) for span in found) == [
        ("", "invoke_agent claude"),
        ("invoke_agent Explore", "execute_tool Bash"),
        ("invoke_agent claude", "execute_tool Agent"),
        ("invoke_agent claude", "execute_tool Bash"),
        ("invoke_agent claude", "execute_tool Read"),
        ("invoke_agent claude", "invoke_agent Explore"),
    ]
    read, denied = found[0], next(span for span in found if span.status.code)
    assert read.start_time_unix_nano < read.end_time_unix_nano
    assert attributes(read)["gen_ai.conversation.id"] == worked.id
    assert [(event.name, attributes(event)["hookledger.skill"]) for event in (*read.events, *denied.events)] == [
        ("skill.claimed", "react"),
        ("tool.guarded", "no-deploy"),
    ]
    assert (denied.status.code, attributes(denied)["error.type"]) == (2, "denied")


def test_a_repeat_creates_no_new_spans_even_after_the_session_has_grown(worked):
    tool = {"tool_name": "Bash", "tool_input": {"command": "sleep 9"}, "tool_use_id": "t1"}
    worked.call("PreToolUse", **tool)
    assert export(worked) == export(worked)
    before = {(span.trace_id, span.span_id) for span in spans(worked)}
    worked.call("PostToolUseFailure", **tool, error="killed")

    assert {(span.trace_id, span.span_id) for span in spans(worked)} == before
    assert "tool_failed" in export(worked)


def test_steps_without_a_beginning_still_get_spans_of_their_own(session):
    session.call("PostToolUse", tool_name="Read", tool_input={}, agent_id="a1", agent_type="Explore")

    assert len({span.span_id for span in spans(session)}) == 3


def test_commands_are_left_out_unless_they_are_asked_for(worked, monkeypatch):
    assert "production" not in export(worked)
    monkeypatch.setenv(CONTENT_VARIABLE, "true")

    (denied,) = (span for span in spans(worked) if span.status.code)
    assert json.loads(attributes(denied)["gen_ai.tool.call.arguments"]) == {"command": "make deploy TO=production"}
    assert "private wish" not in export(worked)


def test_a_collector_gets_what_the_file_holds_and_only_when_it_is_named(worked, collector, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url)
    export(worked)
    assert collector.received == []

    written = export(worked, collector.url)
    [(path, body)] = collector.received
    assert (path, request_type().FromString(body)) == ("/v1/traces", decoded(written))


def test_a_refusal_is_a_failure_with_its_cause(worked, collector):
    collector.status = 401

    with pytest.raises(Failure, match="401"):
        export(worked, collector.url)
    with pytest.raises(BadInput, match="OTLP/HTTP port"):
        export(worked, collector.url.removeprefix("http://"))


def test_the_real_receiver_takes_the_trace(worked, tmp_path):
    """otel-tui is a build of the Collector that shows what it receives on a terminal."""
    program = os.environ.get("HOOKLEDGER_COLLECTOR")
    assert program, "set HOOKLEDGER_COLLECTOR to conda-forge's otel-tui"
    port, (screen, terminal), shown = free_port(), os.openpty(), bytearray()
    options = f"--host 127.0.0.1 --http {port} --grpc {free_port()} --disable-internal-metrics"
    command = ["sh", "-c", f'stty rows 40 cols 200 <>"$1"; exec "$0" {options} <>"$1"', program, os.ttyname(terminal)]
    env = {"TERM": "xterm", "HOME": str(tmp_path), "PATH": os.defpath, "LANG": "C.UTF-8"}

    def shows(text):
        while select.select([screen], [], [], 0)[0]:
            shown.extend(os.read(screen, 1 << 16))
        return text in re.sub(rb"\x1b[\[(][0-9;?]*[A-Za-z]| ", b"", shown)

    with subprocess.Popen(command, env=env, start_new_session=True) as process, open(screen), open(terminal):
        try:
            wait_for(lambda: shows(b"Traces"))
            export(worked, f"http://127.0.0.1:{port}")
            wait_for(lambda: shows(b"invoke_agentclaude") and shows(b"spancount:6"))
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("status", "headers", "body", "cause"),
    [
        (302, {"Location": "/login"}, b"", "redirect"),
        (200, {"Content-Type": "text/html"}, b"<p>Sign in", "web page"),
        (200, {}, b"<html>Sign in</html>", "not OTLP"),
        (200, {"Content-Type": "application/x-protobuf"}, b"\n\t\x08\x06\x12\x05quota", "rejected 6 .*quota"),
        (200, {"Content-Type": "application/json"}, b'{"partialSuccess":{"rejectedSpans":"2"}}', "rejected 2"),
    ],
)
def test_an_answer_that_only_looks_like_success_is_a_failure(worked, collector, status, headers, body, cause):
    collector.status, collector.headers, collector.body = status, headers, body

    with pytest.raises(Failure, match=cause):
        export(worked, collector.url)
    assert len(collector.received) == 1


def test_an_agent_s_span_has_its_provider_model_and_tokens(session, tmp_path):
    message = {"id": "m1", "model": "opus", "usage": {"input_tokens": 7, "output_tokens": 3}}
    line = {"type": "assistant", "sessionId": session.id, "message": message}
    (tmp_path / "t.jsonl").write_text(json.dumps(line) + "\n")
    session.call("Stop", transcript_path=str(tmp_path / "t.jsonl"))

    found = attributes(spans(session)[0])

    names = ("provider.name", "request.model", "usage.input_tokens", "usage.output_tokens")
    assert [found[f"gen_ai.{name}"] for name in names] == ["anthropic", "opus", 7, 3]


@pytest.mark.parametrize(
    ("told", "ending", "error"),
    [("", None, None), ("deny", None, "denied"), ("", "PostToolUse", None), ("", "PostToolUseFailure", "tool_failed")],
)
def test_a_call_whose_denial_was_lost_is_one_span_with_what_really_happened(session, told, ending, error):
    session.add_rule("no-deploy", "Deploys go through CI.", bashPatterns=["^make deploy"], action="deny")
    call = {"tool_name": "Bash", "tool_input": {"command": "make deploy"}, "tool_use_id": "t"}
    session.call("PreToolUse", **call)
    session.prompt("Meanwhile.")
    lose_replies(session, "no-deploy", told=told)
    if ending:
        session.call(ending, **call)

    tool, _ = spans(session)

    assert attributes(tool).get("error.type") == error
    assert [event.name for event in tool.events] == ["tool.guarded", "reply.lost"]
