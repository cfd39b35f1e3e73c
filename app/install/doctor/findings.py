"""What `doctor` reports."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

Status = Literal["ok", "warn", "fail"]


class Diagnosis(Struct, frozen=True):
    """The result of one of doctor's checks.

    `fail` means that calls are not guided or recorded as they should be. Only `ok` goes without a fix.
    """

    name: str
    status: Status
    detail: str
    fix: str = ""


def format_time(seconds: float) -> str:
    """Writes a Unix time as a local date and time."""
    return datetime.fromtimestamp(seconds).strftime("%Y-%m-%d %H:%M:%S")
