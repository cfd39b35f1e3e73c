"""Making a result fit to hand to a model: redacted, and small enough for its window."""

from collections.abc import Callable
from typing import Any

import msgspec

from hookledger.events import limits
from hookledger.events.redaction.calls import clip

_FIELDS = 32  # More than any struct has, so that only tables of names lose entries.
_SHORTEST = 400  # Characters. A hint stays whole.


def bounded(result: dict[str, Any], redact: Callable[[str], str]) -> dict[str, Any]:
    """Lists keep their beginning and texts their two ends. `truncated` names the fields that lost something."""
    cut: set[str] = set()

    def shrink(value: Any, field: str, items: int, size: int) -> Any:
        if isinstance(value, str):
            value = redact(value)  # First, since half a secret is no longer recognised.
            cut.update([field] * (len(value) > size))
            return clip(value, size)
        if isinstance(value, list | tuple):
            cut.update([field] * (len(value) > items))
            return [shrink(item, field, items, size) for item in value[:items]]
        if isinstance(value, dict):
            kept = list(value.items())[: max(items, _FIELDS)]
            cut.update([field] * (len(kept) < len(value)))
            return {clip(redact(key), limits.NAME): shrink(item, field, items, size) for key, item in kept}
        return value

    items, size = limits.MCP_ITEMS, limits.CHILD_OUTPUT_BYTES
    while True:
        fitted = {field: shrink(value, field, items, size) for field, value in result.items()}
        fitted |= {"truncated": sorted(cut)} if cut else {}
        if not items or len(msgspec.json.encode(fitted)) <= limits.MCP_RESULT_BYTES:
            return fitted
        items, size = items * 2 // 3, max(size // 2, _SHORTEST)
