"""Typed values out of a rule's keys. What is wrong is noted with its line and left out, and the rest is kept."""

import difflib
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import TypeVar

from hookledger.engine.conditions.keys import plain_key
from hookledger.engine.globs import glob_regex
from hookledger.engine.patterns import compile_linear, pattern_problem
from hookledger.engine.rules.formats.frontmatter import Node, split_list
from hookledger.events import limits

T = TypeVar("T", bound=str)
Complaint = tuple[int, str]  # A line, and what is wrong there.
Complain = Callable[[int, str], None]
_plain = lru_cache(maxsize=512)(plain_key)  # Each rule is asked for the same hundred keys.

_TRUE, _FALSE = ("true", "yes", "on", "1"), ("false", "no", "off", "0")


def _escaped_twice(pattern: str) -> bool:
    """Tells whether a pattern has a doubled backslash before a class, and never a single one."""
    escapes = re.findall(r"\\(\\?)([sSdDwWb.(])|\\\\", pattern)
    return {doubled for doubled, letter in escapes if letter} == {"\\"}


def suggestion(word: str, known: Iterable[str]) -> str:
    """Returns the end of a message about an unknown word: the closest known one, if there is any."""
    by_spelling = {_plain(name): name for name in known}
    close = difflib.get_close_matches(_plain(word[: limits.SUGGESTED_WORD]), by_spelling, 1, 0.7)
    return f"; did you mean {by_spelling[close[0]]}?" if close else ""


class Keys:
    """A mapping whose keys match in any letter case, with or without dashes and underscores."""

    def __init__(self, node: Node, complain: Complain) -> None:
        self.line, self.complain = node.line, complain
        fields = node.value if isinstance(node.value, dict) else {}
        self._left = {_plain(key): (key, value) for key, value in fields.items()}
        self._known: list[str] = []

    def take(self, *names: str) -> Node | None:
        """Takes a key under any of its spellings, and returns the first that has a value."""
        self._known.append(names[0])
        first = None
        for name in names:
            _, node = self._left.pop(_plain(name), ("", None))
            if node and node.value != "" and not first:
                first = node
        return first

    def take_even_empty(self, name: str) -> Node | None:
        """Takes a key whose being empty is a fault, and not the same as its being absent."""
        self._known.append(name)
        return self._left.pop(_plain(name), ("", None))[1]

    def untaken(self) -> list[tuple[str, Node]]:
        """Lists the keys that nobody has taken, as they were spelt."""
        return list(self._left.values())[: limits.FINDINGS]

    def absorb(self, name: str) -> None:
        """Lifts the keys of a nested mapping to this level."""
        if nested := self.mapping(name):
            self._left = nested._left | self._left

    def finish(self, *, misspelt_only: bool = False) -> None:
        """Complains of the keys that nobody took. In a file that other tools read too, most of those are theirs."""
        for key, node in self.untaken():
            if (hint := suggestion(key, self._known)) or not misspelt_only:
                self.complain(node.line, f"unknown key {key[:80]}{hint}")

    def text(self, *names: str) -> str:
        """Takes a key whose value is one text."""
        node = self.take(*names)
        if node and not isinstance(node.value, str):
            self.complain(node.line, f"{names[0]} must be text; put it in quotes")
        return node.value.strip() if node and isinstance(node.value, str) else ""

    def number(self, name: str, default: float) -> float:
        """Takes a key whose value is a number."""
        if not (node := self.take(name)):
            return default
        try:
            if isinstance(node.value, str) and math.isfinite(number := float(node.value)) and abs(number) < 1e9:
                return int(number) if number.is_integer() else number
        except ValueError:
            pass
        self.complain(node.line, f"{name} must be a number, so it counts as {default:g}")
        return default

    def count(self, name: str, default: int) -> int:
        """Takes a key whose value is a whole number of at least 1."""
        return max(1, int(self.number(name, default)))

    def choice(self, name: str, options: Sequence[T]) -> T | None:
        """Takes a key whose value is one of some words."""
        return next(iter(self.choices(options, name)), None)

    def choices(self, options: Sequence[T], *names: str) -> tuple[T, ...]:
        """Takes a key whose values are among some words."""
        by_spelling, chosen = {_plain(option): option for option in options}, []
        for node, word in self.items(*names, commas=True):
            if _plain(word) in by_spelling:
                chosen.append(by_spelling[_plain(word)])
            else:
                self.complain(node.line, f"{names[0]} cannot be {word!r}; use one of {', '.join(options)}")
        return tuple(chosen)

    def flag(self, name: str) -> bool:
        """Takes a key whose value is yes or no. It is no if the key is absent."""
        return self.choice(name, (*_TRUE, *_FALSE)) in _TRUE

    def items(self, *names: str, commas: bool = False) -> Iterator[tuple[Node, str]]:
        """Takes a list of texts, or a lone text, each with its node. With `commas`, a lone text may be several."""
        if not (node := self.take(*names)):
            return
        if isinstance(node.value, str) and commas:
            yield from ((node, item.strip("\"'")) for item in split_list(node.value))
            return
        for item in node.value if isinstance(node.value, list) else [node]:
            if not isinstance(item.value, str):
                self.complain(item.line, f"an item of {names[0]} is not text, so it was left out")
            elif item.value:
                yield item, item.value

    def words(self, *names: str, commas: bool = True) -> tuple[str, ...]:
        """Takes a list of texts, with their spaces trimmed."""
        return tuple(text.strip() for _, text in self.items(*names, commas=commas))

    def globs(self, *names: str, classes: bool = False, split_items: bool = False) -> tuple[str, ...]:
        """Takes a list of globs, and leaves out the malformed ones."""
        sound, written = [], self.items(*names, commas=True)
        for node, glob in ((n, g) for n, item in written for g in (split_list(item) if split_items else [item])):
            pattern = glob_regex(glob := glob.strip(), classes)
            if pattern and ("[" not in glob or compile_linear(pattern)):
                sound.append(glob)
            else:
                self.complain(node.line, f"the glob {glob[:80]!r} is malformed, so it matches nothing")
        return tuple(sound)

    def patterns(self, *names: str) -> tuple[str, ...]:
        """Takes a list of regular expressions, and leaves out those that do not compile."""
        sound = []
        for node, pattern in self.items(*names):
            # In YAML's double quotes, \b is a backspace, which nobody means.
            if problem := pattern_problem(pattern := pattern.replace("\b", r"\b")):
                self.complain(node.line, f"the pattern `{pattern[:80]}` does not compile: {problem}")
            else:
                sound.append(pattern)
            if _escaped_twice(pattern):
                cure = r"halve its backslashes, or write [\\] for a real one"
                self.complain(node.line, f"the pattern `{pattern[:80]}` is escaped twice; {cure}")
        return tuple(sound)

    def pattern(self, name: str) -> str:
        """Takes one regular expression."""
        return next(iter(self.patterns(name)), "")

    def mapping(self, *names: str) -> "Keys | None":
        """Takes a key whose value has keys of its own."""
        return next(iter(self.mappings(*names)), None)

    def mappings(self, *names: str, like: str = "") -> list["Keys"]:
        """Takes a list of mappings. `like` is an example, for the complaint about an item that is none."""
        node, found = self.take(*names), []
        for item in (node.value if isinstance(node.value, list) else [node]) if node else ():
            if isinstance(item.value, dict):
                found.append(Keys(item, self.complain))
            else:
                example = like and f" (such as {like})"
                self.complain(item.line, f"{names[0]} takes keys with values{example}, so this was left out")
        return found

    def each(self) -> Iterator[tuple[str, "Keys"]]:
        """Yields each key with its value's own keys, for a mapping by free names, such as a manifest's rules."""
        return ((key, Keys(node, self.complain)) for key, node in self._left.values())
