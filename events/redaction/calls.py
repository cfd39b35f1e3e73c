"""What the ledger keeps of a call: redacted first, then bounded, and nothing from a file of secrets."""

import posixpath
import re
from collections.abc import Callable, Iterable
from itertools import islice, takewhile
from typing import Any, TypeVar

from msgspec import structs

from hookledger.events import limits
from hookledger.events.calls import Call, ToolCall, Touch
from hookledger.events.codec import encode
from hookledger.events.redaction.redactor import Redactor

C = TypeVar("C", bound=Call)

_SECRET_FILE = re.compile(
    r"(?:^|/)(?:\.env(?:[._-][^/]*)?|[^/]*\.env|\.envrc|\.dev\.vars|id_(?:rsa|dsa|ecdsa|ed25519)[^/.]*"
    r"|[^/]*\.(?:pem|key|p8|p12|pfx|jks|keystore|ppk|tfvars|tfstate)|[._]netrc|\.pgpass|\.pypirc|\.npmrc|\.htpasswd"
    r"|\.git-credentials|\.?credentials(?:\.json|\.toml)?|secrets?\.(?:json|ya?ml|toml)|\.kube/config"
    r"|\.docker/config\.json|\.ssh/(?!config$|known_hosts|authorized_keys)[^/.]+)$",
    re.IGNORECASE,
)
_TEMPLATE = re.compile(r"[._-](?:example|sample|template|dist|d\.ts)\b", re.IGNORECASE)
_ASSIGNED = re.compile(r"(?<![\w-])(\w++[ \t]?=[ \t]?[\"']?)(?!\[REDACTED:)(?:[^\s\"'`;&|<>()$]|\$(?!\())+")
_ENV_FILE = re.compile(r"\.env(?<![^\s/:\"']\.env)(?:[.*][\w.*-]{0,64})?(?![^\s\"';|&)])")
_SECRET_CONTENTS = "[REDACTED:secret-file]"
_FIELD_LIMITS = {"command": limits.WHOLE_TEXT, "prompt": limits.WHOLE_TEXT, "replaced": limits.WHOLE_TEXT}
_FIELD_LIMITS |= {"output": limits.OUTPUT, "cwd": limits.PATH}
_FIELDS_NOT_FROM_HOST = frozenset(
    {"blobs", "call_id", "fingerprint", "via", "cut", "packages", "links", "kind", "requested"}
)


def is_secret_file(path: str) -> bool:
    """Whether a path names a file of secrets, such as `.env` or a private key. Templates of them do not count."""
    return bool(_SECRET_FILE.search(path[-limits.NAME :])) and not _TEMPLATE.search(posixpath.basename(path))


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


def _keep_written(written: dict[str, str], redactor: Redactor) -> tuple[dict[str, str], bool]:
    """Redacts and clips the text written to each file, within one shared limit. Also returns whether any was lost."""
    kept, cut, room = {}, len(written) > limits.TOUCHES, limits.WHOLE_TEXT
    for path, text in islice(written.items(), limits.TOUCHES):
        kept[_keep_path(path, redactor)], lost = _redact_within(redactor.text, text, max(room, limits.OUTPUT))
        cut, room = cut or lost, room - len(text)
    return kept, cut


def redact_call(call: C, redactor: Redactor) -> C:
    """Redacts a call and clips its fields, so that it may be matched, logged and stored.

    The result's `cut` names the fields that lost something to a limit.
    """
    kept: dict[str, Any] = {"edits": ()} if isinstance(call, ToolCall) else {}
    cut = list(call.cut)
    for name in call.__struct_fields__:
        if name in _FIELDS_NOT_FROM_HOST or not (value := getattr(call, name)):
            continue
        if isinstance(value, str):
            redact = redactor.command if name == "command" else redactor.text
            kept[name], lost = _redact_within(redact, value, _FIELD_LIMITS.get(name, limits.NAME))
        elif name == "written":
            kept[name], lost = _keep_written(value, redactor)
        elif name == "files":
            kept[name] = tuple(
                Touch(_keep_path(touch.path, redactor), touch.access) for touch in value[: limits.TOUCHES]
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


def without_secret_files(call: C, touches: Iterable[Touch]) -> C:
    """Removes from a call what it read from, or wrote to, a file of secrets. `touches` include a command's files."""
    if not isinstance(call, ToolCall):
        return call
    secret = [t for t in touches if is_secret_file(t.path) or is_secret_file(call.links.get(t.path, ""))]
    path_arguments = [value for key, value in call.input.items() if re.search("(?i)path|file|glob", key)]
    if secret or any(isinstance(value, str) and is_secret_file(value) for value in path_arguments):
        return structs.replace(call, **_fields_without_contents(call, secret, path_arguments))
    # Any program may print a file that it is given, as `git diff .env` does.
    if call.output and any(not _TEMPLATE.search(name) for name in _ENV_FILE.findall(call.command)):
        return structs.replace(call, output=_SECRET_CONTENTS, cut=(*call.cut, "secret-file"))
    return call


def _fields_without_contents(call: ToolCall, secret: list[Touch], path_arguments: list[Any]) -> dict[str, Any]:
    """New values for each field of a call that could hold the contents of the `secret` files."""
    paths = {touch.path for touch in secret}
    writes = any(touch.access == "write" for touch in secret)
    return {
        "command": _ASSIGNED.sub(rf"\1{_SECRET_CONTENTS}", call.command) if writes else call.command,
        "written": {path: _SECRET_CONTENTS if path in paths else text for path, text in call.written.items()},
        "replaced": call.replaced and _SECRET_CONTENTS,
        "input": {key: value for key, value in call.input.items() if value in path_arguments or isinstance(value, int)},
        "output": call.output and _SECRET_CONTENTS,
        "extra": {key: value for key, value in call.extra.items() if isinstance(value, str) and len(value) <= 64},
        "cut": (*call.cut, "secret-file"),
    }
