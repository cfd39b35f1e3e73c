"""Regular expressions that are compiled when they are first used.

Compiling all of the program's own at import would take a sixth of a cold start, and one call uses few of them.
"""

import re
from typing import Any, AnyStr, cast


class _LazyPattern:
    """Stands in for a compiled pattern. It keeps each method that it is asked for, so later uses cost no more."""

    def __init__(self, pattern: str | bytes, flags: int) -> None:
        self.pattern, self._flags = pattern, flags
        self._compiled: re.Pattern[Any] | None = None

    def compiled(self) -> re.Pattern[Any]:
        if self._compiled is None:
            self._compiled = re.compile(self.pattern, self._flags)
        return self._compiled

    def __getattr__(self, name: str) -> object:
        value = self.__dict__[name] = getattr(self.compiled(), name)
        return value


_PATTERNS: list[_LazyPattern] = []


def lazy_pattern(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Like `re.compile`, for a module's constants. Use the result's methods: the functions of `re` do not take it."""
    _PATTERNS.append(lazy := _LazyPattern(pattern, flags))
    return cast(re.Pattern[AnyStr], lazy)


def compile_all() -> None:
    """Compiles the patterns that have not been used yet, so that no later call waits for them."""
    for lazy in _PATTERNS:
        lazy.compiled()
