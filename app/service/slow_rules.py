"""Keeps a repository's rules from stalling the user's own guards.

Thousands of rules take longer to read than a host waits. So a tool call that is still unmatched after a second is
matched again, on another thread, against the user's rules alone. The first match to claim the call is recorded and
answered. The repository's rules go on loading, for the calls that follow.
"""

import threading
import time
from collections.abc import Callable

from msgspec import structs

from hookledger.events import limits
from hookledger.events.calls import ToolRequested
from hookledger.events.decisions import ToolGuarded
from hookledger.handlers.guarding import decide_guards
from hookledger.service.pipeline import Answer, Incoming, Matched, Pipeline, Request
from hookledger.service.unjudged import guard_file_in, project_folders
from hookledger.sources.project_config import USERS_OWN

# A quick call gives up the GIL dozens of times, and waits this long each time behind a slow one.
SWITCH_SECONDS = 0.00005


class RunningCall:
    """One call in the pipeline. `send` gets its one answer, from `run` or from the thread that `hurry` starts."""

    def __init__(self, pipeline: Pipeline, request: Request, send: Callable[[Answer], None]) -> None:
        self._pipeline, self._request, self._send = pipeline, request, send
        self._started = time.monotonic()
        self._incoming: Incoming | None = None
        self._claim = threading.Lock()  # Whoever takes it, for good, answers the call.
        self._hurried = self._overtaken = False
        self.answered = threading.Event()

    def run(self) -> None:
        """Handles the call, and returns once it has been answered."""
        answer = self._pipeline.handle(self._request, self._match)
        if self._overtaken:
            self.answered.wait()
            return
        try:
            self._send(answer)
        finally:
            self.answered.set()

    def _match(self, incoming: Incoming) -> Matched | None:
        self._incoming = incoming
        try:
            matched = self._pipeline.match(incoming)
        except Exception:
            if self._claim.acquire(blocking=False):
                raise
        else:
            if self._claim.acquire(blocking=False):
                return matched
        self._overtaken = True
        return None

    def hurry(self) -> None:
        """Starts the second match, if it is due. Call it every so often, from one thread."""
        if self._hurried or self._claim.locked() or time.monotonic() - self._started < limits.SLOW_RULES_SECONDS:
            return
        if self._incoming and isinstance(self._incoming.call, ToolRequested):
            self._hurried = True
            threading.Thread(target=self._answer_early, args=[self._incoming], daemon=True).start()

    def _answer_early(self, incoming: Incoming) -> None:
        try:
            matched = self._match_users_own(incoming)
        except Exception as error:  # noqa: BLE001
            incoming.log.fault("matching failed", error)  # The first match, or the client's deadline, answers.
            return
        if matched and self._claim.acquire(blocking=False):
            try:
                self._send(self._pipeline.answer(matched))
                slow = TimeoutError(f"the rules of {incoming.project.root} took too long, so only your own guards ran")
                incoming.log.fault("slow rules", slow, expected=True)
            finally:
                self.answered.set()

    def _match_users_own(self, incoming: Incoming) -> Matched | None:
        """Matches the user's guards. Returns None if they pass the call and the repository may have guards too."""
        request = self._request
        own = self._pipeline.observer.project(incoming.project.root, {**request.env, USERS_OWN: "1"})
        own = structs.replace(own, redactor=incoming.project.redactor)
        matched = self._pipeline.match(structs.replace(incoming, project=own))
        if not any(isinstance(one, ToolGuarded) for one in decide_guards(matched.guards, None, incoming.host)):
            if any(map(guard_file_in, project_folders(request.payload, request.cwd, dict(request.env)))):
                return None
            time.sleep(max(0, self._started + limits.SLOW_ADVICE_SECONDS - time.monotonic()))
        return structs.replace(matched, call=structs.replace(matched.call, fault=TimeoutError.__name__), whole=None)
