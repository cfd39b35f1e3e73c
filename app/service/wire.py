"""The service's side of the wire format, which client.py describes."""

import os

from hookledger.events import limits
from hookledger.service.deadline import RECEIPTS
from hookledger.service.pipeline import Request

_LONGEST = limits.PAYLOAD_BYTES + 4 * limits.MB  # The client stops a little past the limit, and adds its variables.


def request_size(start: bytes | bytearray) -> int:
    """Returns a request's whole length, given its first bytes. Raises ValueError if they begin no request."""
    line = bytes(start[: start.index(b"\n", 0, 32) + 1])
    if not 0 < (size := len(line) + sum(map(int, line.split()))) <= _LONGEST:
        raise ValueError(f"a request of {size:,} bytes")
    return size


def read_request(data: bytes) -> tuple[Request, str]:
    """Decodes a request. Also returns the interpreter with which its client would start a service."""
    start = data.index(b"\n") + 1
    end = start + int(data[:start].split()[0])
    host, call_id, cwd, python, *variables = os.fsdecode(data[start:end]).split("\0")
    env = dict(variable.split("=", 1) for variable in variables)
    return Request(host, call_id, data[end:], env, cwd), python


def read_receipt(receipt: bytes) -> str:
    """Returns what the host was told in place of an answer that did not reach it: "ask", "deny" or nothing."""
    return next((told for told, letter in RECEIPTS.items() if letter == receipt), "")


def write_answer(output: bytes) -> bytes:
    """Encodes the output for the host as an answer."""
    return b"=%d\n%s" % (len(output), output)
