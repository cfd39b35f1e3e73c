"""What tells one session from another in a list: its first prompt and its branch."""

import re
import threading
from collections import OrderedDict
from itertools import chain, islice

from msgspec import Struct

from hookledger.events import codec, limits
from hookledger.events.calls import PromptSubmitted
from hookledger.events.display import cut
from hookledger.events.facts import BranchObserved
from hookledger.ledger.store import Store, Stream
from hookledger.sources.work import asked

# Claude Code opens every session that carries out a plan with "Implement the following plan:", and then the plan.
_INTRODUCED_HEADING = re.compile(r".{1,80}:\s+# (\S.*)")


class Title(Struct, frozen=True):
    """A session's first prompt and its latest branch, as of the first `read` events."""

    prompt: str = ""
    branch: str = ""
    read: int = 0


def _headline(prompt: str) -> str:
    """Returns the start of a prompt on one line or, if the prompt only introduces a document, that one's heading."""
    if heading := _INTRODUCED_HEADING.match(prompt):
        prompt = heading[1]
    return cut(" ".join(prompt.split()), limits.WEB_TITLE)


def _read_on(store: Store, stream: Stream, known: Title) -> Title:
    """Reads the next page of a session. Only the events that can change its title are decoded."""
    prompt, branch, read = known.prompt, known.branch, known.read
    for _, index, _, body in islice(chain.from_iterable(store.pages(stream, read)), limits.WEB_PAGE_EVENTS):
        read = index + 1
        if b"branch.observed" in body or (not prompt and b"prompt.submitted" in body):
            event = codec.decode(body)
            if isinstance(event, BranchObserved):
                branch = event.branch or branch
            elif isinstance(event, PromptSubmitted) and event.agent_id is None and not prompt:
                prompt = _headline(asked(codec.unpack(event, store.blob, ("prompt",)).prompt))
    return Title(prompt, branch, read)


class Titles:
    """Remembers sessions' titles, so that each event is read once however often the page asks."""

    def __init__(self) -> None:
        self._known: OrderedDict[tuple[str, int, bytes], Title] = OrderedDict()
        self._lock = threading.Lock()

    def of(self, store: Store, stream: Stream) -> Title:
        """Returns a session's title. A long session's branch catches up over several calls, so that none is slow."""
        key = stream.ledger_id, stream.number, stream.salt
        title = self._known.get(key, Title())
        if stream.calls and title.read < stream.length:
            title = _read_on(store, stream, title)
            with self._lock:
                self._known[key] = title
                if len(self._known) > limits.WEB_TITLES:
                    self._known.popitem(last=False)
        return title
