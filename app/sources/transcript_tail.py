"""Reads from the end of a host's transcript what its payload leaves out, such as a command's exit status."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress

import msgspec
from msgspec import structs

from hookledger.events import limits
from hookledger.events.calls import Call
from hookledger.events.facts import Fact
from hookledger.handlers.hosts.host import Host, Payload

_POLL_SECONDS = 0.02
_entry_decoder = msgspec.json.Decoder(Payload)


def _last_entries(path: str, size: int) -> Iterator[Payload]:
    """Yields the JSON objects in the last `size` bytes of a file, newest first. Raises OSError."""
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - size))
        tail = file.read(size)
    for line in reversed(tail.rsplit(b"\n", limits.TRANSCRIPT_TAIL_LINES)):
        with suppress(ValueError, RecursionError):  # The first line is cut, and the last may be half written.
            yield _entry_decoder.decode(line)


def complete_from_transcript(call: Call, host: Host) -> tuple[Call, list[Fact]]:
    """Returns a call that is not yet redacted with what its transcript adds, and the facts that were found there.

    Hosts write their transcripts in the background, so an entry that is not there yet is given a moment.
    """
    if not (path := call.transcript):
        return call, []
    call = structs.replace(call, transcript="")
    deadline = time.monotonic() + limits.TRANSCRIPT_WAIT_SECONDS
    while os.path.isdir(os.path.dirname(path)):  # The file itself comes with its first entry.
        with suppress(OSError):
            for size in limits.TRANSCRIPT_TAIL_BYTES:
                if os.path.isfile(path) and (completed := host.read_transcript(call, _last_entries(path, size))):
                    return completed
        if time.monotonic() > deadline:
            break
        time.sleep(_POLL_SECONDS)
    return call, []
