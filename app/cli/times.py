"""Times and sizes as people type them."""

from hookledger.events.errors import BadInput
from hookledger.history.times import parse_since, read_amount

__all__ = ["parse_since", "parse_size"]

_BYTES = {"b": 1} | {unit + end: 1024**power for power, unit in enumerate("kmgt", 1) for end in ("", "b", "ib")}


def parse_size(text: str) -> int:
    """The bytes that `500MB` or `2G` stands for. A KB has 1,024, and a bare number counts bytes."""
    if (size := read_amount(text, _BYTES | {"": 1})) is None:
        raise BadInput(f"{text!r} is not a size. Give one such as 500MB or 2GB.")
    return int(size)
