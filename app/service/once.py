"""One call in a process of its own, for when there is no service."""

import os
import signal
import sys
import threading

from hookledger.service import wire
from hookledger.service.pipeline import Answer, Pipeline
from hookledger.service.slow_rules import SWITCH_SECONDS, RunningCall
from hookledger.sources.home import Home
from hookledger.sources.parse_cache import ParseCache

ONCE_SECONDS = 30  # So that processes cannot pile up, whatever they are stuck on.
_POLL_SECONDS = 0.1


def _send(answer: Answer) -> None:
    """Writes an answer to the client, and waits to hear whether it reached the host."""
    try:
        sys.stdout.buffer.write(wire.write_answer(answer.output))
        sys.stdout.flush()
        receipt = sys.stdin.buffer.read(1) if answer.on_lost else b""
    except OSError:
        receipt = b"L"
    if receipt and answer.on_lost:
        answer.on_lost(wire.read_receipt(receipt))


def handle_one_call(home: Home) -> None:
    """Answers the request on stdin without a service, and exits. Its claims are released if the answer is lost."""
    signal.alarm(ONCE_SECONDS)
    line = sys.stdin.buffer.readline(32)
    request, _ = wire.read_request(line + sys.stdin.buffer.read(wire.request_size(line) - len(line)))
    sys.setswitchinterval(SWITCH_SECONDS)
    running = RunningCall(Pipeline(home, parses=ParseCache(home)), request, _send)
    threading.Thread(target=running.run, daemon=True).start()
    while not running.answered.wait(_POLL_SECONDS):
        running.hurry()
    os._exit(0)  # A clean close would checkpoint the ledger for each call, and lock out the calls that race with it.
