"""Numbers from the lines that any board may print: JSON objects, key=value pairs and Arduino plotter lines."""

import re
from collections.abc import Iterator
from itertools import islice

import msgspec

from hookledger.events import limits
from hookledger.events.devices import Sample

_NUMBER = r"[-+]?(?:\d++\.?+\d*+|\.\d++)(?>(?:[eE][-+]?\d++)?)"
_NAME = r"[^\W\d][\w./%()-]*+"
_GAP = r"[,;\s]++"
_BARE = re.compile(rf"(?>(?:{_NUMBER}(?:{_GAP}|$))+)")
# A colon is common in prose and in a ROM's banner, so it counts only in a line of nothing but labelled numbers.
_LABELLED = re.compile(rf"(?>(?:>?{_NAME}: *+{_NUMBER}(?:{_GAP}|$))+)")
_LABEL = re.compile(rf"({_NAME}): *+({_NUMBER})")
_PAIR = re.compile(rf'({_NAME}) ?= ?("[^"]*+"|[^,;\s]*+)(?:{_GAP}|$)')
_PAIRS = re.compile(rf"(?>(?:{_PAIR.pattern})+)")
_WITH_UNIT = re.compile(rf"(?!0[xX])({_NUMBER})([^\W\d]{{0,3}}|%|°[CF]?)")
_LARGEST = 1e300  # Leaves room to add up a second of values.

Fields = list[tuple[str, float | None]]


def parse_sample(line: str) -> Sample | None:
    """Returns the numbers in a line, or None if it has none.

    Unnamed ones are called value1, value2 and so on; nested ones, `accel.x`.
    """
    fields = _parse_fields(line.strip())
    numbers = ((name[: limits.NAME], value) for name, value in fields if value is not None and abs(value) < _LARGEST)
    values = {name: float(value) for name, value in islice(numbers, limits.DEVICE_VALUES)}
    if not values:
        return None
    return Sample(values, "" if len(values) == len(fields) else line[: limits.DEVICE_LOG_LINE])


def _parse_fields(line: str) -> Fields:
    """Splits a line into names and numbers. A field that is not a number has the value None."""
    if line.startswith("{"):
        try:
            return list(_flatten_json("", msgspec.json.decode(line), limits.NESTING))
        except (ValueError, RecursionError):
            return []
    if _BARE.fullmatch(line):
        return [(f"value{place}", float(text)) for place, text in enumerate(re.findall(_NUMBER, line), 1)]
    if _LABELLED.fullmatch(line):
        return [(name, float(text)) for name, text in _LABEL.findall(line)]
    if _PAIRS.fullmatch(line):
        return [
            (name, float(number[1]) if (number := _WITH_UNIT.fullmatch(text)) else None)
            for name, text in _PAIR.findall(line)
        ]
    return []


def _flatten_json(name: str, value: object, depth: int) -> Iterator[tuple[str, float | None]]:
    """Yields the dotted name and the number of each value in decoded JSON, down to `depth` levels."""
    if isinstance(value, dict | list) and depth:
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flatten_json(f"{name[: limits.NAME]}.{key}" if name else str(key), inner, depth - 1)
    else:
        yield name, value if isinstance(value, int | float) else None
