"""A key of a written condition, as the reader of its kind is given it."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, NoReturn

from msgspec import Struct

from hookledger.engine.globs import glob_regex
from hookledger.engine.patterns import pattern_problem
from hookledger.events.rules import Rule

Role = Literal["when", "after", "need", "before", "waive"]  # The key of the rule under which a condition stands.
Place = tuple[str | int, ...]  # The keys and list indexes that lead to a value, from the role down.


class BadCondition(Exception):
    """A condition cannot be used. The message names the cause and the cure."""

    def __init__(self, place: Place, message: str) -> None:
        super().__init__(message)
        self.place, self.message = place, message


class Key(Struct, frozen=True):
    """One key with its value, which is text, a list or a mapping. Its methods raise BadCondition."""

    name: str
    value: Any
    rule: Rule
    role: Role
    place: Place
    around: Mapping[str, Any]  # The keys of its own mapping and of those around it, which speak of the same action.

    @property
    def negations(self) -> int:
        """How many `not` keys it stands under."""
        return sum(str(step).lower() == "not" for step in self.place)

    @property
    def is_negated(self) -> bool:
        """Whether its hit counts against the whole condition."""
        return self.negations % 2 == 1

    def fail(self, message: str) -> NoReturn:
        """Rejects the key. The message goes on from its name, as in "takes a list of globs"."""
        raise BadCondition(self.place, f"{self.name} {message}")

    def items(self) -> list[Any]:
        """Returns the value as a list, since a lone value does for one."""
        items = self.value if isinstance(self.value, list) else [self.value]
        if not items or any(item in ("", {}, []) for item in items):
            self.fail("is empty")
        return items

    def texts(self) -> tuple[str, ...]:
        """Returns the value as a list of texts."""
        if not all(isinstance(item, str) for item in self.items()):
            self.fail("takes text, or a list of texts; put a value with braces or a colon in quotes")
        return tuple(self.items())

    def choices(self, options: tuple[str, ...]) -> tuple[str, ...]:
        """Returns the value as a list of these words, which may be written in any letter case."""
        words = tuple(text.strip().lower().replace("_", "-") for text in self.texts())
        if unknown := [word for word in words if word not in options]:
            self.fail(f"cannot be {unknown[0][:80]!r}; use one of {', '.join(options)}")
        return words

    def globs(self) -> tuple[str, ...]:
        """Returns the value as a list of globs."""
        if malformed := [glob for glob in self.texts() if not glob_regex(glob)]:
            self.fail(f"has the malformed glob {malformed[0][:80]!r}")
        return self.texts()

    def pattern(self, text: Any) -> str:
        """Checks one regular expression that stands in the value."""
        if not isinstance(text, str):
            self.fail("takes a regular expression as text; put it in single quotes")
        pattern = text.replace("\b", r"\b")  # In YAML's double quotes, \b is a backspace, which nobody means.
        if problem := pattern_problem(pattern):
            self.fail(f"has the pattern `{pattern[:80]}`, which does not compile: {problem}")
        return pattern

    def patterns(self) -> tuple[str, ...]:
        """Returns the value as a list of regular expressions."""
        return tuple(map(self.pattern, self.items()))

    def mappings(self, fields: Mapping[str, str]) -> list[dict[str, Any]]:
        """Returns each mapping of the value, with its keys in lower case. `fields` gives the JSON type of each key."""
        known, mappings = ", ".join(fields), []
        for item in self.items():
            if not isinstance(item, dict):
                self.fail(f"takes a mapping with the keys {known}")
            mapping = {name.lower(): value for name, value in item.items()}
            if unknown := [name for name in mapping if name not in fields]:
                self.fail(f"has no key {unknown[0][:80]!r}; use {known}")
            if len(mapping) < len(item):
                self.fail("has a key twice; remove one")
            mappings.append(mapping)
        return mappings

    def named_patterns(self) -> Iterator[dict[str, tuple[str, ...]]]:
        """Yields each mapping of the value, from names to regular expressions. All names of one must hold."""
        for item in self.items():
            if not isinstance(item, dict):
                self.fail("takes names with regular expressions, such as {name: '^prod'}")
            yield {
                name: tuple(map(self.pattern, value if isinstance(value, list) and value else [value]))
                for name, value in item.items()
            }


def plain_key(name: str) -> str:
    """Returns a key's name without its letter case, dashes and underscores, none of which matter."""
    return name.lower().replace("_", "").replace("-", "")
