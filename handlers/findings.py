"""Decides which findings in a written file the agent is told of: each once, and those on its own lines first."""

from collections import Counter
from collections.abc import Mapping, Sequence

from msgspec import structs

from hookledger.engine.matching.checks import CheckedFile
from hookledger.events import limits
from hookledger.events.decisions import Decision, FindingsReported
from hookledger.events.rules import Rule
from hookledger.handlers.hosts.host import Host, utf8_bytes
from hookledger.handlers.reply import finding_lines
from hookledger.projections.contexts import Context


def _news_in(file: CheckedFile, window: Context) -> list[Decision]:
    """Lists a file's new findings, and records what the context then knows.

    When a context first sees a file's findings, those on lines that it did not write are only counted.
    """
    if not (file.findings or file.path in window.reported):
        return []
    known = {rule: set(report.latest.marks) for rule, report in window.reported.get(file.path, {}).items()}
    marks: dict[str, list[int]] = {rule: [] for rule in known}
    for finding in file.findings:
        marks.setdefault(finding.violation.skill, []).append(finding.mark)
    new = [finding for finding in file.findings if finding.mark not in known.get(finding.violation.skill, ())]
    worth_a_line = (finding for finding in new if finding.added or finding.violation.skill in known)
    listed = [finding.violation for finding in sorted(worth_a_line, key=lambda f: not f.added)[: limits.FINDINGS]]
    unlisted = Counter(finding.violation.skill for finding in new) - Counter(one.skill for one in listed)
    reports = [
        FindingsReported(skill=rule, path=file.path, marks=tuple(now), unlisted=unlisted[rule])
        for rule, now in marks.items()
        if set(now) != known.get(rule)
    ]
    return [*listed, *reports]


def decide_findings(
    checked: Sequence[CheckedFile], window: Context, rules: Mapping[str, Rule], host: Host
) -> list[Decision]:
    """Returns the violations to report, and for each rule and file whose findings changed, what they now are."""
    decisions = [decision for file in checked for decision in _news_in(file, window)]
    if not decisions:
        return []
    sizes: Counter[tuple[str, str]] = Counter()
    for rule, path, line in finding_lines(decisions, rules, host):
        sizes[rule, path] += utf8_bytes(line) + 1
    return [
        structs.replace(one, size=sizes[one.skill, one.path]) if isinstance(one, FindingsReported) else one
        for one in decisions
    ]
