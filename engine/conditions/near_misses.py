"""How close a pattern came to matching, for `why`. No decision depends on this."""

from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from functools import lru_cache

from hookledger.engine.conditions.base import MISS, Miss
from hookledger.engine.globs import glob_matches
from hookledger.events import limits
from hookledger.events.lazy_patterns import lazy_pattern

# The closeness of a miss runs from 0 to 1.
EXCLUDED = 0.95  # The pattern matches, and something else stands in the way.
ONE_EDIT = 0.9  # It would match after one small edit.
ALIKE = 0.8  # The text has all of its words.
NEAR = 0.55  # From here on a miss is worth showing unasked.

_WORD = lazy_pattern(r"[^\W_]{2,}")
_REGEX_SYNTAX = lazy_pattern(r"\\[A-Za-z]|\[[^\]]*\]|\{[\d,]*\}")
_CHOICE = lazy_pattern(r"\(([^()]*\|[^()]*)\)")


def closest(misses: Iterable[Miss]) -> Miss:
    """Returns the miss that came nearest, among those that have a reason."""
    return max((miss for miss in misses if miss.reason), key=lambda miss: miss.closeness, default=MISS)


@lru_cache(maxsize=4096)
def _wanted_words(pattern: str, regex: bool) -> tuple[frozenset[str], ...]:
    """Finds the plain words of a pattern. Alternatives form one group, of which any word will do."""
    text = _REGEX_SYNTAX.sub(" ", pattern) if regex else pattern.translate(str.maketrans("{},", "()|"))
    groups = [_WORD.findall(choice) for choice in _CHOICE.findall(text.lower())]
    groups += [[word] for word in _WORD.findall(_CHOICE.sub(" ", text.lower()))]
    return tuple(frozenset(group) for group in groups if group)


@lru_cache(maxsize=16384)
def _word_likeness(wanted: str, word: str) -> float:
    """Scores a word as a slip for another, from 0.75 to 1. It gives 0 if they are not that alike."""
    if wanted[0] != word[0] or abs(len(wanted) - len(word)) > 3:
        return 0
    ratio = SequenceMatcher(None, wanted, word).ratio()
    return ratio if ratio >= 0.75 else 0


def likeness(pattern: str, text: str, *, regex: bool) -> float:
    """Scores the share of a pattern's words that a text has, up to ALIKE. Slips count, and long words count more."""
    groups, words = _wanted_words(pattern, regex), set(_WORD.findall(text[: limits.NAME].lower()))
    found = total = 0.0
    for group in groups:
        total += (weight := min(max(map(len, group)), 8))
        alike = (_word_likeness(wanted, word) for wanted in group for word in words)
        found += weight * (1 if group & words else max(alike, default=0))
    return ALIKE * found / total if total else 0


def _glob_edits(glob: str, path: str) -> Iterator[str]:
    """Yields the usual cures for a glob that misses: more depth at either end, or another extension."""
    rooted = glob.removeprefix("./").lstrip("/")
    folder, slash, name = rooted.rpartition("/")
    deeper = f"{folder}/**/{name}" if slash and not folder.endswith("**") else rooted
    yield from (f"**/{rooted}", deeper, f"{rooted}/**", f"**/{deeper}", f"**/{rooted}/**")
    stem, dot, extension = name.rpartition(".")
    if slash and stem and dot and "." in path.rpartition("/")[2]:
        yield f"{folder}/{stem}.{{{extension.strip('{}')},{path.rpartition('.')[2]}}}"


@lru_cache(maxsize=4096)
def glob_miss(glob: str, path: str, classes: bool = False) -> Miss:
    """Explains a glob that does not match a path, with an edit that would if there is one."""
    reason = f"{path} does not match {glob}"
    if (alike := likeness(glob, path, regex=False)) < ALIKE / 3:
        return Miss(reason, alike, glob)
    if glob_matches((glob.lower(),), path.lower(), classes):
        return Miss(f"{reason}: the letter case differs", ONE_EDIT, glob)
    if hint := glob_matches(tuple(_glob_edits(glob, path)), path, classes):
        return Miss(reason, ONE_EDIT if alike >= ALIKE else max(NEAR, alike), glob, hint)
    return Miss(reason, alike, glob)
