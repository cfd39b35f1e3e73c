"""A call that was found, as it is reported."""

import posixpath
from collections.abc import Sequence

from msgspec import Struct

from hookledger.events import limits
from hookledger.events.calls import ToolCall
from hookledger.events.display import cut
from hookledger.history.lost_replies import losses_of
from hookledger.history.search.calls import WholeCall, texts_of
from hookledger.history.search.words import Word, excerpt, fold
from hookledger.ledger.store import Store, Stream
from hookledger.projections.audit import rfc3339
from hookledger.projections.describe import describe_call
from hookledger.projections.report_calls import CallResult


class SearchHit(Struct, omit_defaults=True):
    """One call. For a tool, `position` and `time` are those of its request. `result` is None for any other call."""

    position: int
    session_id: str
    time: str
    project: str
    text: str
    result: CallResult | None
    host: str
    excerpt: str = ""  # Where a word stands that `text` does not show, such as a line of the output.

    # Only from a team's server.
    ledger_id: str = ""
    person: str = ""
    machine: str = ""
    repository: str = ""


def describe_hit(
    store: Store, stream: Stream, call: WholeCall, words: Sequence[Word], sender: tuple[str, str] | None
) -> SearchHit:
    """Describes a call that was found. `sender` is the person and the machine, on a team's server."""
    events, first = call.events(store.blob), call.first
    text = describe_call(events[0], stream.project)
    if isinstance(events[0], ToolCall) and events[0].command:
        text = cut(events[0].command, limits.SEARCH_COMMAND)
    result = call.result(store.blob)
    if result in ("denied", "not_run"):  # Which of the two depends on what the host was really told.
        result = call.result(store.blob, losses_of(store, stream, first.index))
    hit = SearchHit(first.position, stream.session_id, rfc3339(first.time), stream.project, text, result, stream.host)
    if unseen := next((word for word in words if word.find(fold(text)) is None), None):
        hit.excerpt = excerpt(texts_of(events), unseen)
    if sender:
        hit.ledger_id, hit.repository = stream.ledger_id, posixpath.basename(stream.project)
        hit.person, hit.machine = sender
    return hit
