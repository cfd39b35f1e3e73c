"""What the client does at its deadline. This is compiled into it: see client.py."""

import _signal  # type: ignore[import-not-found]
import posix
import time

from hookledger.service.host_pipes import HostPipes
from hookledger.service.unjudged import find_guard, stand_in_reply

TYPE_CHECKING = False  # As in `typing`, which is slow to import.
if TYPE_CHECKING:
    from collections.abc import Callable

LATE = "hook.late"  # A line for each call that reached the deadline: its time, and what the host was told.
RECEIPTS = {"": b"L", "ask": b"A", "deny": b"D"}  # By what the host was told in place of the output.
_SEARCH_SECONDS = 0.25  # For finding a guard at the deadline. Rules that take longer to look through may hold one.
_LINGER_SECONDS = 60  # After the deadline, for having the call recorded.


def interrupt_after(seconds: float, action: "Callable[[], object]") -> None:
    """Has an action interrupt this process after some time, in place of the one that was set before."""
    _signal.setitimer(_signal.ITIMER_REAL, 0)
    _signal.signal(_signal.SIGALRM, lambda *_: action())
    _signal.setitimer(_signal.ITIMER_REAL, max(seconds, 0.001))


def exit_hook() -> None:
    """Ends the process at once, with status 0."""
    posix._exit(0)  # Any other status could block the tool. Skipping the interpreter's shutdown saves time too.


def _may_have_guards(payload: bytes, home: str, cwd: bytes) -> bool:
    """Looks for a guard, briefly. If the search fails or takes too long, there may be one."""

    def give_up() -> None:
        raise RuntimeError  # Not TimeoutError, which the search would take for a file that cannot be read.

    try:
        interrupt_after(_SEARCH_SECONDS, give_up)
        import os

        found = bool(find_guard(payload, home, os.fsdecode(cwd), dict(os.environ)))
        interrupt_after(_SEARCH_SECONDS, exit_hook)
    except Exception:  # noqa: BLE001
        interrupt_after(_SEARCH_SECONDS, exit_hook)
        return True
    return found


def reply_unjudged(pipes: HostPipes, host: str, home: str, cwd: bytes) -> None:
    """Gives the host a reply of the client's own: a tool call is asked about, if there are guards.

    The client then goes on without the host, so that the call is still recorded, and with it what the host was told.
    """
    if pipes.replied:
        exit_hook()
    payload = b"".join(pipes.chunks)
    told, output = stand_in_reply(host, payload)
    if told and not _may_have_guards(payload, home, cwd):
        told, output = "", b""
    if pipes.reply(output):
        told = ""
    pipes.receipt = RECEIPTS[told]
    try:
        with open(f"{home}/{LATE}", "ab") as note:
            note.write(b"%d %s\n" % (time.time(), told.encode()))
    except OSError:
        pass
    try:
        pipes.leave()
    except OSError:
        exit_hook()
    interrupt_after(_LINGER_SECONDS, exit_hook)
