"""What `doctor` reports."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

Status = Literal["ok", "warn", "fail"]


class Check(Struct, frozen=True):
    """`fail` means that calls are not guided or recorded as they should be. Only `ok` goes without a fix."""

    name: str
    status: Status
    detail: str
    fix: str = ""


def when(seconds: float) -> str:
    """A Unix time, for people."""
    return datetime.fromtimestamp(seconds).strftime("%Y-%m-%d %H:%M:%S")
