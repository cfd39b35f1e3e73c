"""What the readers of every host's transcripts share: a line, and the call that one stands for."""

from datetime import UTC, datetime, timedelta
from typing import Any

from msgspec import Struct

from hookledger.events.facts import Fact
from hookledger.handlers.hosts.host import Payload
from hookledger.handlers.reading import decode_json

Line = dict[str, Any]
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class TranscriptCall(Struct, frozen=True):
    """A hook call that a transcript implies. `call_id` is the same in every import, so that a call is added once."""

    time: int
    call_id: str
    payload: Payload
    branch: str = ""
    facts: tuple[Fact, ...] = ()


def decode_line(data: bytes) -> Line:
    """Decodes one line. Raises ValueError unless it is a JSON object."""
    try:
        decoded = decode_json(data)
    except RecursionError:
        raise ValueError("nested too deeply") from None
    if not isinstance(decoded, dict):
        raise ValueError("not a JSON object")
    return decoded


def text_at(value: object, *path: str) -> str:
    """Returns the string at a path of keys, or "" if anything else is there."""
    found = value_at(value, *path)
    return found if isinstance(found, str) else ""


def value_at(value: Any, *path: str) -> Any:
    """Returns the value at a path of keys, or None."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def time_of(line: Line) -> int:
    """Returns a line's time in Unix microseconds. Raises ValueError if it has none that makes sense."""
    written_at = datetime.fromisoformat(text_at(line, "timestamp"))
    time = (written_at.replace(tzinfo=written_at.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)
    if time <= 0 or written_at.year > 9000:
        raise ValueError("not a plausible time")
    return time


def joined_text(content: object) -> str:
    """Returns a message's text, whether that is a string or a list of blocks."""
    if isinstance(content, list):
        return "\n".join(filter(None, (text_at(block, "text") for block in content)))
    return content if isinstance(content, str) else ""
