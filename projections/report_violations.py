"""Which findings of rules' checks a session brought into its files, and which of them it left there."""

from collections.abc import Callable, Container, Sequence

from msgspec import Struct

from hookledger.events import limits
from hookledger.events.base import Event
from hookledger.events.decisions import ContextReset, FindingsReported, ViolationFound
from hookledger.events.facts import FileObserved


class Violations(Struct):
    """One rule's findings in one file. `message` and `position` are those of the latest."""

    rule: str
    path: str
    fixed: int = 0
    left: int = 0
    message: str = ""
    position: int = 0


class _Tracked(Struct):
    counts: Violations
    first: frozenset[int] = frozenset()  # The marks of the first report,
    inherited: int = 0  # and how many of them were on lines that the agent had not written.
    own: frozenset[int] = frozenset()  # Marks that came later, and are still there.
    told: set[str | None] = set()  # The agents that know of the findings. Only for them is a cure recorded.

    def set_left(self, left: int, replaced: int = 0) -> None:
        """Notes how many findings are there now, of which `replaced` may have taken the place of fixed ones."""
        self.counts.fixed += max(0, self.counts.left - (left - replaced))
        self.counts.left = left


class ViolationTally:
    """A fold over one session's calls."""

    def __init__(self) -> None:
        self._files: dict[str, dict[str, _Tracked]] = {}  # By path and rule.

    def results(self) -> list[Violations]:
        """Lists each rule and file in which the agent had a finding of its own."""
        counts = (one.counts for rules in self._files.values() for one in rules.values())
        return [one for one in counts if one.fixed or one.left]

    @property
    def has_findings(self) -> bool:
        """Whether any file has had a finding so far."""
        return bool(self._files)

    def files_deleted(self, is_gone: Callable[[str], bool]) -> None:
        """Counts the findings in the files that are gone as fixed. `is_gone` is asked with each file's shown path."""
        for path in filter(is_gone, self._files):
            for tracked in self._files[path].values():
                tracked.set_left(0)

    def take(self, position: int, agent_id: str | None, consequences: Sequence[Event], project: str) -> None:
        """Takes the facts and decisions of one call."""
        listed: dict[tuple[str, str], list[ViolationFound]] = {}
        reports: dict[tuple[str, str], FindingsReported] = {}
        for event in consequences:
            if isinstance(event, ViolationFound):
                listed.setdefault((event.path, event.skill), []).append(event)
            elif isinstance(event, FindingsReported):
                reports[event.path, event.skill] = event
            elif isinstance(event, ContextReset):
                for tracked in (one for rules in self._files.values() for one in rules.values()):
                    tracked.told.discard(agent_id)
        mentioned = dict.fromkeys([*listed, *reports])
        for event in consequences:
            if isinstance(event, FileObserved) and event.status in ("read", "as-written"):
                self._written(event.path.removeprefix(project + "/"), agent_id, mentioned)
        for key in mentioned:
            self._update(*key, listed.get(key, []), reports.get(key), position)

    def _written(self, path: str, agent_id: str | None, mentioned: Container[tuple[str, str]]) -> None:
        """Takes silence about a file as a cure, if any finding in it would have been news to its writer."""
        for rule, tracked in self._files.get(path, {}).items():
            if agent_id not in tracked.told and (path, rule) not in mentioned:
                tracked.set_left(0)

    def _update(
        self, path: str, rule: str, listed: list[ViolationFound], report: FindingsReported | None, position: int
    ) -> None:
        rules = self._files.setdefault(path, {})
        if rule not in rules:
            rules[rule] = _Tracked(Violations(rule, path))
            if report and report.unlisted and len(listed) < limits.FINDINGS:
                rules[rule].first, rules[rule].inherited = frozenset(report.marks), report.unlisted
        tracked = rules[rule]
        if listed:
            tracked.counts.message, tracked.counts.position = listed[0].message, position
        if report is None:  # Release 0.1 listed all of a file's findings at each write.
            tracked.set_left(len(listed))
            return
        marks = frozenset(report.marks)
        own = marks - tracked.first
        tracked.set_left(len(own) + max(0, len(marks & tracked.first) - tracked.inherited), len(own - tracked.own))
        tracked.own = own
        tracked.told.add(report.agent_id)
