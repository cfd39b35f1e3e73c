"""Keeps a repository's rules from stalling the user's own guards.

Thousands of rules take longer to read than a host waits. So a tool call that is still unmatched after a second is
run again, on another thread, against the user's rules alone. The first run to claim the call is recorded and
answered. The repository's rules go on loading, for the calls that follow.
"""

import threading
import time
from collections.abc import Callable

from msgspec import structs

from hookledger.events import limits
from hookledger.events.calls import ToolRequested
from hookledger.events.decisions import ToolGuarded
from hookledger.handlers.hosts import host_named
from hookledger.handlers.reading import read_call
from hookledger.service.answering import Matched, decide_without_state
from hookledger.service.faults import last_reply
from hookledger.service.log import Log
from hookledger.service.pipeline import Answer, Pipeline, Request
from hookledger.service.unjudged import guard_file_in, project_folders
from hookledger.sources.project_config import USERS_OWN

# A quick call gives up the GIL dozens of times, and waits this long each time behind a slow one.
SWITCH_SECONDS = 0.00005


class RunningCall:
    """One call in the pipeline. `send` gets its one answer, from `run` or from the thread that `hurry` starts."""

    def __init__(self, pipeline: Pipeline, request: Request, send: Callable[[Answer], None]) -> None:
        self._pipeline, self._request, self._send = pipeline, request, send
        self._started = time.monotonic()
        self._lock = threading.Lock()
        self._answering: threading.Thread | None = None  # The thread that has claimed the call.
        self._hurried = False
        self.answered = threading.Event()

    def _claim(self) -> bool:
        """Claims the call for this thread, unless the other one has. Returns whether it is this thread's."""
        with self._lock:
            self._answering = self._answering or threading.current_thread()
            return self._answering is threading.current_thread()

    def _finish(self, answer: Answer) -> None:
        try:
            self._send(answer)
        finally:
            self.answered.set()

    def run(self) -> None:
        """Handles the call, and returns once it has been answered."""
        answer = self._pipeline.handle(self._request, lambda matched: matched if self._claim() else None)
        if self._claim():
            self._finish(answer)
        self.answered.wait()

    def hurry(self) -> None:
        """Starts the second run, if it is due. Call it every so often, from one thread."""
        if not (self._hurried or self._answering) and time.monotonic() - self._started >= limits.SLOW_RULES_SECONDS:
            self._hurried = True
            threading.Thread(target=self._run_with_users_own, daemon=True).start()

    def _run_with_users_own(self) -> None:
        """Runs a tool call against the user's rules alone, and answers it if that settles it first."""
        request, log = self._request, Log(self._pipeline.home)
        try:
            if not isinstance(read_call(host_named(request.host), request.payload, request.cwd)[2], ToolRequested):
                return
            answer = self._pipeline.run(structs.replace(request, env={**request.env, USERS_OWN: "1"}), self._if_settled)
        except Exception as error:  # noqa: BLE001
            log.fault("matching failed", error)
            answer = Answer(last_reply(self._pipeline.home, request.host, request.payload, request.env, request.cwd))
        if self._answering is threading.current_thread():
            self._finish(answer)

    def _if_settled(self, matched: Matched) -> Matched | None:
        """Claims a call for the user's guards, unless they pass it and the repository may have guards too."""
        request = self._request
        if not any(isinstance(decision, ToolGuarded) for decision in decide_without_state(matched)):
            if any(map(guard_file_in, project_folders(request.payload, request.cwd, dict(request.env)))):
                return None
            time.sleep(max(0, self._started + limits.SLOW_ADVICE_SECONDS - time.monotonic()))
        if not self._claim():
            return None
        slow = TimeoutError(f"the rules of {matched.project} took too long, so only your own guards ran")
        matched.log.fault("slow rules", slow, expected=True)
        return structs.replace(matched, call=structs.replace(matched.call, fault=TimeoutError.__name__), context=None)
