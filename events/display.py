"""Counts, sizes, ids and recorded text as people are shown them."""

from hookledger.events.lazy_patterns import lazy_pattern

_RANDOM_ID = lazy_pattern(r"[0-9a-f]{12,}|[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f-]{21}")
# Control characters other than newline and tab, those that reorder text, and what UTF-8 cannot hold.
_UNSAFE = lazy_pattern("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def count(number: int, noun: str) -> str:
    """Writes a number with its noun, such as "1 call" or "2 calls"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def show_size(size: int) -> str:
    """Writes a number of bytes in the largest unit that fits, such as "1.5 MB"."""
    power = min(max(size.bit_length() - 1, 0) // 10, 4)
    return f"{size / 1024**power:.1f} {'KMGT'[power - 1]}B" if power else f"{size} B"


def cut(text: str, width: int) -> str:
    """Shortens a text to `width` characters, the last of which is then an ellipsis."""
    return text if len(text) <= width else text[: width - 1] + "…"


def short_id(name: str, length: int = 8) -> str:
    """Shortens an id for display.

    A random id is known by its start. Others, such as a UUID that opens with the time, keep their end too.
    """
    if _RANDOM_ID.fullmatch(name):
        return name[:length]
    return name if len(name) <= 3 * length else f"{name[:length]}…{name[-4:]}"


def safe(text: str) -> str:
    """Escapes control characters, so that recorded text cannot act on a terminal."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)
