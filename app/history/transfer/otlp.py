"""Sessions as OpenTelemetry traces, written as OTLP JSON lines or sent to a collector over OTLP/HTTP."""

import base64
import logging
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from logging.handlers import BufferingHandler
from typing import TYPE_CHECKING, BinaryIO
from urllib.parse import urlsplit

from hookledger import __version__
from hookledger.events import codec, limits
from hookledger.events.devices import DEVICE_HOST
from hookledger.events.display import cut
from hookledger.events.errors import BadInput, Failure
from hookledger.history.transfer.otlp_spans import Attributes, derive_id, spans_of
from hookledger.ledger.store import Store, Stream
from hookledger.sources.extras import needs_extra

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import ReadableSpan
    from requests import Response

CONTENT_VARIABLE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"


def _without_empty(attributes: Attributes) -> Attributes:
    return {name: value for name, value in attributes.items() if value != ""}


def _sdk_spans(store: Store, streams: Iterable[Stream]) -> Iterator["ReadableSpan"]:
    """Yields the sessions' spans as the OpenTelemetry SDK's own objects. Devices are left out."""
    from opentelemetry.sdk.resources import OTELResourceDetector, Resource
    from opentelemetry.sdk.trace import Event, ReadableSpan
    from opentelemetry.sdk.util.instrumentation import InstrumentationScope
    from opentelemetry.trace import SpanContext, Status, StatusCode, TraceFlags

    def context(stream: Stream, index: int) -> SpanContext:
        return SpanContext(derive_id(stream), derive_id(stream, index), False, TraceFlags(TraceFlags.SAMPLED))

    scope, chosen = InstrumentationScope("hookledger", __version__), OTELResourceDetector().detect()
    content = os.environ.get(CONTENT_VARIABLE, "").strip().lower() in ("true", "span_only", "span_and_event")
    for stream in streams:
        if stream.host == DEVICE_HOST:
            continue
        resource = Resource({"service.name": "hookledger", "hookledger.ledger.id": stream.ledger_id}).merge(chosen)
        for span in spans_of(store, stream, content=content):
            yield ReadableSpan(
                span.name,
                context(stream, span.index),
                None if span.parent is None else context(stream, span.parent),
                resource,
                _without_empty(span.attributes | {"error.type": span.error}),
                [Event(name, _without_empty(attributes), time * 1000) for name, time, attributes in span.events],
                status=Status(StatusCode.ERROR if span.error else StatusCode.UNSET),
                start_time=span.start * 1000,
                end_time=span.end * 1000,
                instrumentation_scope=scope,
            )


def _json_line(batch: list["ReadableSpan"]) -> bytes:
    """Encodes spans as one line of OTLP JSON.

    That differs from protobuf's own JSON in two ways: enums are numbers, and ids are hexadecimal.
    """
    from google.protobuf.json_format import MessageToDict
    from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans

    request = MessageToDict(encode_spans(batch), use_integers_for_enums=True)
    for resource in request["resourceSpans"]:
        for span in resource["scopeSpans"][0]["spans"]:
            for name in span.keys() & {"traceId", "spanId", "parentSpanId"}:
                span[name] = base64.b64decode(span[name]).hex()
    return codec.encode(request) + b"\n"


def _traces_url(endpoint: str) -> str:
    """Checks a collector's address, and adds /v1/traces unless it has such a path. Raises BadInput."""
    try:
        parts = urlsplit(endpoint.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise BadInput("--endpoint must be the URL of a collector's OTLP/HTTP port, such as http://localhost:4318.")
    if "@" in endpoint:
        raise BadInput("--endpoint cannot hold a password. Put the header in $OTEL_EXPORTER_OTLP_HEADERS.")
    path = parts.path.rstrip("/")
    return parts._replace(path=path if path.endswith("/traces") else f"{path}/v1/traces").geturl()


def _refusal(response: "Response") -> str:
    """Says how an answer shows that spans were not taken, or returns "". The exporter looks only at its status."""
    from google.protobuf import json_format, message
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

    if 300 <= response.status_code < 400:
        return f"it answered with a redirect ({response.status_code}), as to a login page"
    if not response.ok:
        return ""  # The exporter tries again, or gives the reason.
    answer, kind = ExportTraceServiceResponse(), response.headers.get("Content-Type", "").lower()
    if "html" in kind:
        return "it answered with a web page"
    try:
        if "json" in kind and response.content:
            json_format.Parse(response.content, answer, ignore_unknown_fields=True)
        else:
            answer.ParseFromString(response.content)
    except (json_format.ParseError, message.DecodeError, UnicodeError):
        return "its answer is not OTLP"
    if rejected := answer.partial_success.rejected_spans:
        cause = cut(answer.partial_success.error_message, limits.NAME)
        return f"it rejected {rejected:,} of them ({cause or 'without saying why'})"
    return ""


@contextmanager
def _collector(url: str) -> Iterator[Callable[[list["ReadableSpan"]], None]]:
    """Gives a function that sends spans to a collector, and raises Failure if they are not taken."""
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace.export import SpanExportResult
    from requests import Session

    def check_answer(response: "Response", **options: object) -> None:
        if cause := _refusal(response):
            refusals.append(cause)
            response.status_code = 400  # So that it is neither followed nor tried again.

    def send(batch: list["ReadableSpan"]) -> None:
        messages.flush()
        if exporter.export(batch) is not SpanExportResult.SUCCESS:
            logged = (record.getMessage().replace(f"?{parts.query}", "") for record in messages.buffer)
            cause = next(chain(refusals, logged), "no reason given")
            raise Failure(
                f"The collector at {parts.netloc} did not take the spans: {cause.rstrip('.')}. Check that this is its "
                "OTLP/HTTP port, usually 4318, and export again: spans keep their ids."
            )

    # The exporter gives its reasons only to its log.
    parts, messages, log = urlsplit(url), BufferingHandler(100), logging.getLogger("opentelemetry")
    refusals: list[str] = []
    with ExitStack() as stack:
        log.addHandler(messages)
        stack.callback(log.removeHandler, messages)
        session = stack.enter_context(Session())
        session.hooks["response"].append(check_answer)
        exporter = OTLPSpanExporter(endpoint=url, session=session)
        stack.callback(exporter.shutdown)
        yield send


def export_otlp(store: Store, streams: Iterable[Stream], output: BinaryIO | None, endpoint: str | None) -> int:
    """Writes to `output`, sends to `endpoint`, or both, and returns the number of spans. Devices have no traces."""
    url = _traces_url(endpoint) if endpoint else None
    with needs_extra("team", "OTLP export"):
        import opentelemetry.exporter.otlp.proto.http.trace_exporter  # noqa: F401
    spans, total = _sdk_spans(store, streams), 0
    with ExitStack() as stack:
        send = stack.enter_context(_collector(url)) if url else None
        while batch := list(islice(spans, limits.OTLP_SPANS)):
            if output:
                output.write(_json_line(batch))
            if send:
                send(batch)
            total += len(batch)
    return total
