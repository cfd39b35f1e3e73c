"""`domain`: the host name of a URL that is fetched."""

from hookledger.engine.actions import Action
from hookledger.engine.conditions.base import (
    MISS,
    ON_TOOLS,
    Condition,
    Hit,
    Miss,
    Needle,
    Outcome,
    Phrase,
    Shape,
    Unknown,
    only_at_run_time,
    some,
)
from hookledger.engine.conditions.keys import Key
from hookledger.engine.conditions.near_misses import likeness
from hookledger.engine.context import MatchContext
from hookledger.engine.domains import AT_RUN_TIME, NOT_READ
from hookledger.engine.globs import glob_matches, glob_regex
from hookledger.events.decisions import Trigger

_URL_UNREAD = Unknown(("the whole of a URL that was cut",))


def _domain(action: Action, context: MatchContext) -> tuple[str, ...]:
    return (action.domain,) if action.domain else ()


class DomainIs(Condition):
    """Holds for an action that fetches from a host that one of the globs matches."""

    def __init__(self, globs: tuple[str, ...]) -> None:
        self._globs = globs

    def test(self, action: Action, context: MatchContext) -> Outcome:
        could_fetch = "command" in context.unread or context.tool_kind == "other"
        if action.domain == NOT_READ or (action.unread and could_fetch):
            return _URL_UNREAD
        if action.domain == AT_RUN_TIME:
            return only_at_run_time("the URL")
        if not action.domain:
            return Miss("it fetches no URL") if context.explains and action.command else MISS
        if glob := glob_matches(self._globs, action.domain):
            return Hit(Trigger("path", glob, action.domain, f"({action.domain})"))
        if not context.explains:
            return MISS
        alike, glob = max((likeness(glob, action.domain, regex=False), glob) for glob in self._globs)
        return Miss(f"it fetches from {action.domain}, not {some(self._globs, ' or ')}", alike, glob)

    def needles(self) -> list[Needle]:
        patterns = [glob_regex(glob) or "" for glob in self._globs]
        return [Needle(_domain, pattern) for pattern in (*patterns, f"^[{NOT_READ}]$")]

    def shapes(self) -> frozenset[Shape]:
        return ON_TOOLS

    def describe(self) -> Phrase:
        return Phrase("fetching from", self._globs, "domains")


def read_domain(key: Key) -> Condition:
    """A glob for the host name of a URL that a tool or a command fetches, such as `*.example.com`."""
    globs = tuple(glob.strip().lower().rstrip(".") for glob in key.globs())
    if wrong := [glob for glob in globs if not glob or "/" in glob or glob.count(":") == 1]:
        key.fail(f"takes a host name without scheme, port or path, and not {wrong[0][:80]!r}")
    return DomainIs(globs)
