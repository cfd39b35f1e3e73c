"""The limits on readings that a project's rules name. A running monitor notices when the rules are edited."""

from hookledger.boards.device_context import DeviceContext
from hookledger.engine.facts import Facts
from hookledger.events.devices import ReadingLimit
from hookledger.sources.cache import Reads, SourceCache
from hookledger.sources.rule_set import read_rules


class WatchedLimits:
    """Reads the rules, and again only when their files have changed."""

    def __init__(self, context: DeviceContext) -> None:
        self._context = context
        self._cache = SourceCache()

    def current(self) -> tuple[ReadingLimit, ...]:
        """Returns the limits as the rules have them now."""
        self._cache.refresh()
        return tuple(self._cache.get(("rule set",), self._read).index.reading_limits)

    def _read(self, reads: Reads) -> Facts:
        return read_rules(reads, self._context.home, self._context.project, self._context.scopes)
