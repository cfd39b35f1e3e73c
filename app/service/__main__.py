"""What the client starts: `HOME once` handles one call on stdin, and `HOME LOCK SOCKET` is the service.

A host is waiting, so each step imports what it needs only when its turn has come.
"""

import gc
import os
import socket
import sys
from contextlib import suppress

from hookledger.sources.home import Home


def _detach(*kept: int) -> None:
    """Leaves the hook's session and folder, and closes all that the host left open in it."""
    os.chdir("/")
    with suppress(PermissionError):  # The client of release 0.1 has done it.
        os.setsid()
    with suppress(OSError):
        for descriptor in map(int, os.listdir("/dev/fd")):
            if descriptor > 2 and descriptor not in kept:
                os.closerange(descriptor, descriptor + 1)  # Unlike `close`, it passes over the listing's own.


def _load_the_rest() -> None:
    """Loads what the first call may have done without, so that no later one waits for it."""
    from hookledger.engine.shell.syntax import bash_grammar
    from hookledger.events import codec, lazy_patterns

    bash_grammar()
    codec.event_decoder()
    lazy_patterns.compile_all()


def _start_service(home: Home, lock: int, listener: socket.socket) -> None:
    """Answers the client that is waiting already, and then starts the rest of the service."""
    from hookledger.service.workers import Workers

    os.set_inheritable(lock, False)
    workers = Workers(home, listener)
    workers.take_over_process(lock)
    workers.start_early()
    workers.wait_for_first_answer()

    from hookledger.service.launcher import refresh_client
    from hookledger.service.server import serve

    refresh_client(home)
    _load_the_rest()
    serve(workers, lock)


if __name__ == "__main__":
    gc.disable()  # Imports make many objects and little garbage.
    if sys.argv[2] == "once":
        from hookledger.service.once import handle_one_call

        gc.freeze()
        gc.enable()
        handle_one_call(Home(sys.argv[1]))
    else:
        _detach(int(sys.argv[2]), int(sys.argv[3]))
        _start_service(Home(sys.argv[1]), int(sys.argv[2]), socket.socket(fileno=int(sys.argv[3])))
