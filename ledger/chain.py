"""The hash chain: a digest for each event, and a running hash over the digests."""

from hashlib import sha256

GENESIS = bytes(32)


def seal(salt: bytes, host: str, session_id: str) -> bytes:
    """Returns the hash that binds events to their stream.

    The salt keeps a forgotten event from being guessed from its digest.
    """
    return sha256(b"%s\0%s\0%s" % (salt, host.encode(), session_id.encode())).digest()


def digest(stream_seal: bytes, index: int, time: int, body: bytes) -> bytes:
    """Returns the hash of one event: its stream's seal, its index, its time and its bytes."""
    return sha256(b"%s%d\0%d\0%s" % (stream_seal, index, time, body)).digest()


def link(previous: bytes, event_digest: bytes) -> bytes:
    """Returns the chain hash after an event, given the one before it."""
    return sha256(previous + event_digest).digest()
