"""What the ledger keeps of a call: redacted first, then bounded, and nothing from a file of secrets."""

from collections.abc import Callable
from itertools import islice, takewhile
from typing import Any, TypeVar

from msgspec import structs

from hookledger.events import limits
from hookledger.events.calls import Call, ToolCall, Touch
from hookledger.events.codec import encode
from hookledger.events.redaction.redactor import Redactor
from hookledger.events.redaction.secret_contents import without_secret_files
from hookledger.events.redaction.secret_files import is_secret_file

__all__ = ["clip", "is_secret_file", "redact_call", "without_secret_files"]

C = TypeVar("C", bound=Call)

_FIELD_LIMITS = {"command": limits.WHOLE_TEXT, "prompt": limits.WHOLE_TEXT, "replaced": limits.WHOLE_TEXT}
_FIELD_LIMITS |= {"output": limits.OUTPUT, "cwd": limits.PATH}
_FIELDS_NOT_FROM_HOST = frozenset(
    {"blobs", "call_id", "fingerprint", "via", "cut", "packages", "links", "kind", "requested"}
)


def clip(text: str, size: int) -> str:
    """Shortens a text that is longer than `size` to its head and tail, around a note of how much is missing."""
    if len(text) <= size:
        return text
    return f"{text[: size // 2]}\n[cut: {len(text) - size:,} characters]\n{text[-(size // 2) :]}"


def _redact_within(redact: Callable[[str], str], text: str, size: int) -> tuple[str, bool]:
    """Redacts a text and then clips it to `size`. Also returns whether the clipping lost anything.

    Of a huge text only the ends are redacted, each with a margin. Half of the margin is always dropped, and with it
    whatever secret the first cut went through.
    """
    if len(text) <= size + 2 * limits.REDACTION_MARGIN:
        redacted = redact(text)
        return clip(redacted, size), len(redacted) > size
    reach, dropped = size // 2 + limits.REDACTION_MARGIN, limits.REDACTION_MARGIN // 2
    head, tail = redact(text[:reach])[:-dropped][: size // 2], redact(text[-reach:])[dropped:][-(size // 2) :]
    return f"{head}\n[cut: {len(text) - len(head) - len(tail):,} characters]\n{tail}", True


def _clip_strings(value: Any, size: int) -> Any:
    """Clips every string within a JSON value."""
    if isinstance(value, dict):
        return {key: _clip_strings(item, size) for key, item in value.items()}
    if isinstance(value, list):
        return [_clip_strings(item, size) for item in value]
    return clip(value, size) if isinstance(value, str) else value


class _LooseFieldLimiter:
    """Brings fields that no decision reads within their limit, without looking at much more than will be kept."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor, self._characters_left, self.cut = redactor, 4 * limits.LOOSE_FIELDS, False

    def _sample(self, value: Any, depth: int = 0) -> Any:
        """Copies as much of a JSON value as is worth redacting, and sets `cut` if that is not all of it."""
        self._characters_left -= 2 + min(len(value), limits.OUTPUT) if isinstance(value, str) else 2
        if isinstance(value, str) and len(value) > limits.OUTPUT:
            self.cut = True
            return _redact_within(self._redactor.text, value, limits.OUTPUT)[0]
        if not isinstance(value, dict | list):
            return value
        items = takewhile(lambda _: self._characters_left > 0 and depth < limits.NESTING, value)
        sample: Any
        if isinstance(value, list):
            sample = [self._sample(item, depth + 1) for item in items]
        else:
            sample = {self._sample(key): self._sample(value[key], depth + 1) for key in items}
        self.cut |= len(sample) < len(value)
        return sample

    def keep(self, fields: dict[str, Any]) -> dict[str, Any]:
        """Redacts the fields and brings them within the limit. Long strings go first, and only then the structure."""
        fields = self._redactor.json(self._sample(fields))
        if len(encode(fields)) > limits.LOOSE_FIELDS:
            self.cut, fields = True, dict(_clip_strings(fields, limits.NAME))
            if len(data := encode(fields)) > limits.LOOSE_FIELDS:
                return {"json": clip(data.decode(), limits.OUTPUT)}
        return fields


def _keep_written(written: dict[str, str], redactor: Redactor, for_names: Redactor) -> tuple[dict[str, str], bool]:
    """Redacts and clips the text written to each file, within one shared limit. Also returns whether any was lost."""
    kept, cut, room = {}, len(written) > limits.TOUCHES, limits.WHOLE_TEXT
    for path, text in islice(written.items(), limits.TOUCHES):
        kept[_keep_path(path, for_names)], lost = _redact_within(redactor.text, text, max(room, limits.OUTPUT))
        cut, room = cut or lost, room - len(text)
    return kept, cut


def redact_call(call: C, redactor: Redactor) -> C:
    """Redacts a call and clips its fields, so that it may be matched, logged and stored.

    The result's `cut` names the fields that lost something to a limit.
    """
    kept: dict[str, Any] = {"edits": ()} if isinstance(call, ToolCall) else {}
    cut = list(call.cut)
    for_names = redactor.for_session(None)  # Ids and paths must not change with what the session has seen.
    for name in call.__struct_fields__:
        if name in _FIELDS_NOT_FROM_HOST or not (value := getattr(call, name)):
            continue
        if isinstance(value, str):
            redact: Callable[[str], str] = redactor.text if name in call.BULKY else for_names.text
            if name == "command":
                redact = redactor.command
            kept[name], lost = _redact_within(redact, value, _FIELD_LIMITS.get(name, limits.NAME))
        elif name == "written":
            kept[name], lost = _keep_written(value, redactor, for_names)
        elif name == "files":
            kept[name] = tuple(
                Touch(_keep_path(touch.path, for_names), touch.access) for touch in value[: limits.TOUCHES]
            )
            lost = len(value) > limits.TOUCHES
        elif isinstance(value, dict):
            limiter = _LooseFieldLimiter(redactor)
            kept[name] = limiter.keep(value)
            lost = limiter.cut
        else:
            continue
        if lost:
            cut.append(name)
    return structs.replace(call, cut=tuple(cut), **kept)


def _keep_path(path: str, redactor: Redactor) -> str:
    """Redacts a path and cuts it to the limit."""
    return redactor.text(path[: 2 * limits.PATH])[: limits.PATH]
