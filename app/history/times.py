"""Ages and dates as people type them, for commands and for MCP tools."""

import re
import time
from datetime import datetime

from hookledger.events.errors import BadInput

_AMOUNT = re.compile(r"(\d{1,15}(?:\.\d{1,15})?) ?([a-z]*)", re.ASCII)
_SECONDS = {
    name: seconds
    for names, seconds in {
        "s sec second seconds": 1,
        "m min minute minutes": 60,
        "h hour hours": 3600,
        "d day days": 86_400,
        "w week weeks": 7 * 86_400,
        "y year years": 365 * 86_400,
    }.items()
    for name in names.split()
}


def read_amount(text: str, units: dict[str, int]) -> float | None:
    """Reads a number and a unit, and multiplies them. None if the text is not that, with one of these units."""
    found = _AMOUNT.fullmatch(text.strip().lower())
    return float(found[1]) * units[found[2]] if found and found[2] in units else None


def parse_since(text: str) -> int:
    """The moment, in Unix microseconds, that `2h`, `7d` or a date stands for. A date without a zone is local."""
    if (seconds := read_amount(text, _SECONDS)) is not None:
        return max(0, time.time_ns() // 1000 - int(seconds * 1e6))
    try:
        return round(datetime.fromisoformat(text.strip().upper()).timestamp() * 1e6)
    except (ValueError, OverflowError):
        raise BadInput(
            f"{text!r} is not a time. Give an age such as 30m, 2h, 7d or 4w, or a date such as 2026-03-01 "
            "or 2026-03-01T14:30."
        ) from None
