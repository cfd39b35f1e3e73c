"""Making a result fit to hand to a model: redacted, and small enough for its window."""

from collections.abc import Callable
from typing import Any

import msgspec

from hookledger.events import limits
from hookledger.events.redaction.calls import clip

_FIELDS = 32  # More than any struct has, so that only tables of names lose entries.
_SHORTEST = 400  # Characters. A hint stays whole.


class _Shrinker:
    """Copies values, redacted and cut short. `truncated` collects the top-level fields that lost something."""

    def __init__(self, redact: Callable[[str], str]) -> None:
        self._redact = redact
        self.truncated: set[str] = set()

    def shrink(self, value: Any, field: str, items: int, size: int) -> Any:
        """Copies a value with at most `items` items in each list and `size` characters in each text."""
        if isinstance(value, str):
            value = self._redact(value)  # First, since half a secret is no longer recognised.
            if len(value) > size:
                self.truncated.add(field)
            return clip(value, size)
        if isinstance(value, list | tuple):
            if len(value) > items:
                self.truncated.add(field)
            return [self.shrink(item, field, items, size) for item in value[:items]]
        if isinstance(value, dict):
            kept = list(value.items())[: max(items, _FIELDS)]
            if len(kept) < len(value):
                self.truncated.add(field)
            return {clip(self._redact(key), limits.NAME): self.shrink(item, field, items, size) for key, item in kept}
        return value


def fit_result(result: dict[str, Any], redact: Callable[[str], str]) -> dict[str, Any]:
    """Redacts a tool's result, and shrinks it until it fits the size limit.

    Lists keep their beginning and texts their two ends. `truncated` names the fields that lost something.
    """
    shrinker = _Shrinker(redact)
    items, size = limits.MCP_ITEMS, limits.CHILD_OUTPUT_BYTES
    while True:
        fitted = {field: shrinker.shrink(value, field, items, size) for field, value in result.items()}
        if shrinker.truncated:
            fitted["truncated"] = sorted(shrinker.truncated)
        if not items or len(msgspec.json.encode(fitted)) <= limits.MCP_RESULT_BYTES:
            return fitted
        items, size = items * 2 // 3, max(size // 2, _SHORTEST)
