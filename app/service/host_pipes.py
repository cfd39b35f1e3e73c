"""The client's two pipes to the host: the payload that comes in, and the one reply that goes out. See client.py."""

import posix
import select

_PAUSE_SECONDS = 0.1  # After this long without more input, a payload that is whole need not wait for its end.
_PAUSES = 25  # One that is not whole is given up after this many, which leaves time to record it and to ask.


def _is_whole(payload: bytes) -> bool:
    """Whether a payload is one complete JSON object."""
    if not payload.rstrip().endswith(b"}"):
        return False
    import json

    try:
        json.loads(payload.decode("utf-8-sig", "replace"), strict=False)
    except (ValueError, RecursionError):
        return False
    return True


class HostPipes:
    """Reads stdin and writes stdout. `receipt` is empty until a reply has been lost or replaced."""

    def __init__(self) -> None:
        self.chunks: list[bytes] = []
        self.receipt = b""
        self.replied = False

    def read_payload(self, limit: int) -> bytes:
        """Reads the payload, even if the host leaves stdin open, and keeps only a little more of it than `limit`."""
        size = pauses = checked = 0
        try:
            while pauses < _PAUSES:
                if not select.select([0], [], [], _PAUSE_SECONDS)[0]:
                    if size > checked and _is_whole(b"".join(self.chunks)):
                        break
                    pauses, checked = pauses + 1, size
                elif not (chunk := posix.read(0, 1 << 16)):
                    break
                elif size <= limit:  # The rest is read all the same, or the host would see a broken pipe.
                    self.chunks.append(chunk)
                    size += len(chunk)
        except OSError:
            pass
        return b"".join(self.chunks)

    def reply(self, output: bytes) -> bytes:
        """Passes the output on, unless the host has had a reply. Returns the receipt for whoever made the output."""
        if not self.replied:
            self.replied = True
            try:
                while output:
                    output = output[posix.write(1, output) :]
            except OSError:
                self.receipt = b"L"
        return self.receipt

    def leave(self) -> None:
        """Ends the hook as the host sees it, and goes on in a detached copy of this process. Raises OSError."""
        if posix.fork():
            posix._exit(0)
        posix.setsid()
        nowhere = posix.open("/dev/null", posix.O_RDWR)
        for descriptor in (0, 1, 2):
            posix.dup2(nowhere, descriptor)
