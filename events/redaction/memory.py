"""What redaction remembers of a session. It lives in the process's memory only, and no part of it is ever written."""

import re
import threading
from collections.abc import Iterable
from itertools import islice

from hookledger.events import limits
from hookledger.events.lazy_patterns import lazy_pattern
from hookledger.events.redaction.secret_values import PLACEHOLDER, Span, is_unlike_words

_RANDOM_RUN = lazy_pattern(rb"(?<![A-Za-z0-9])(?=[A-Za-z]*+\d)(?=\d*+[A-Za-z])[A-Za-z0-9]{8,}+")
_PIECE = lazy_pattern(rb"[^\s\"'`,;=]{6,}+=*+")
_FLAG_OR_PATH = lazy_pattern(rb"-|[\w.-]*://|[a-z\d_.~-]*(?:/[a-z\d_.*-]*)+$")
_BEFORE_WORD = lazy_pattern(rb"(?:[^A-Za-z0-9]|\\[nrt]|\[[\d;]*[mK])$")


def looks_random(word: bytes) -> bool:
    """Whether a word has a run of eight or more letters and digits, with some of each."""
    return bool(_RANDOM_RUN.search(word))


def _is_distinctive(value: bytes, kind: str) -> bool:
    """Whether a value can be told from ordinary text. A password such as `postgres` cannot."""
    if not 6 <= len(value) <= limits.PATH or PLACEHOLDER in value or _FLAG_OR_PATH.match(value):
        return False
    if kind == "secret-file":  # Such a file also holds regions, hosts and the names of environments.
        return looks_random(value) or (is_unlike_words(value) and bool(re.search(rb"[!#$%^&*]|[a-z][A-Z]", value)))
    return len(value) >= 14 or (len(value) >= 7 and is_unlike_words(value))


class SessionMemory:
    """The values that were removed in one session, and which of its background shells print secrets."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kinds: dict[bytes, str] = {}  # Replaced on each change, so that it is read without the lock.
        self._shells: dict[str, bool] = {}

    def remember(self, removed: Iterable[tuple[bytes, str]]) -> None:
        """Notes values with their kinds. The oldest give way."""
        found = ((value, kind) for value, kind in removed if _is_distinctive(value, kind))
        if new := dict(islice(found, limits.REMEMBERED_SECRETS)):
            with self._lock:
                kinds = {value: kind for value, kind in self._kinds.items() if value not in new}
                kinds |= {value: self._kinds.get(value, kind) for value, kind in new.items()}
                self._kinds = dict([*kinds.items()][-limits.REMEMBERED_SECRETS :])

    def remember_file(self, contents: str) -> None:
        """Notes the values in what was removed as the contents of a file of secrets."""
        pieces = (piece[0] for piece in _PIECE.finditer(re.sub(rb"(?m)^[\w -]*+=(?!=|$)", b" ", contents.encode())))
        self.remember((piece, "secret-file") for piece in pieces)

    def find(self, data: bytes) -> list[Span]:
        """Where remembered values stand. A short one counts only as a whole word."""
        spans = []
        for value, kind in self._kinds.items():
            start = data.find(value)
            while start >= 0:
                end = start + len(value)
                starts_word = not start or _BEFORE_WORD.search(data, max(0, start - 16), start)
                if len(value) >= 12 or (starts_word and not data[end : end + 1].isalnum()):
                    spans.append((start, end, kind))
                start = data.find(value, end)
        return spans

    def note_shell(self, name: str, prints_secrets: bool) -> None:
        """Notes a background shell. One that has printed secrets may print them again."""
        with self._lock:
            self._shells[name] = self._shells.pop(name, False) or prints_secrets
            if len(self._shells) > limits.REMEMBERED_SHELLS:
                del self._shells[next(iter(self._shells))]

    def prints_secrets(self, shell: str) -> bool | None:
        """Whether a background shell prints secrets, or None if its start was not seen."""
        return self._shells.get(shell)
