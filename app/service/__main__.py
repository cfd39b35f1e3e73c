"""What the client starts: `HOME once` handles one call on stdin, and `HOME LOCK SOCKET` is the service."""

import os
import signal
import socket
import sys

from hookledger.service import wire
from hookledger.service.pipeline import Pipeline
from hookledger.sources.home import Home

ONCE_SECONDS = 30  # So that processes cannot pile up, whatever they are stuck on.


def handle_one_call(home: Home) -> None:
    """Answers the request on stdin without a service, and exits. Its claims are released if the answer is lost."""
    signal.alarm(ONCE_SECONDS)
    line = sys.stdin.buffer.readline(32)
    request, _ = wire.read_request(line + sys.stdin.buffer.read(wire.request_size(line) - len(line)))
    answer = Pipeline(home).handle(request)
    try:
        sys.stdout.buffer.write(wire.write_answer(answer.output))
        sys.stdout.flush()
        lost = answer.on_lost and sys.stdin.buffer.read(1)
    except OSError:
        lost = True
    if lost and answer.on_lost:
        answer.on_lost()
    os._exit(0)  # A clean close would checkpoint the ledger for each call, and lock out the calls that race with it.


if __name__ == "__main__":
    if sys.argv[2] == "once":
        handle_one_call(Home(sys.argv[1]))
    else:
        from hookledger.service.launcher import refresh_client
        from hookledger.service.server import serve

        refresh_client(Home(sys.argv[1]))
        os.set_inheritable(int(sys.argv[2]), False)
        serve(Home(sys.argv[1]), int(sys.argv[2]), socket.socket(fileno=int(sys.argv[3])))
