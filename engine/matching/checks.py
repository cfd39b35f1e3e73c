"""Checks the files that a call has written: the lines that `validate` objects to, and the rules that they chain to."""

import zlib
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from msgspec import Struct

from hookledger.engine.actions import Action
from hookledger.engine.conditions.base import Hit
from hookledger.engine.context import MatchContext
from hookledger.engine.matching.candidates import Candidate, candidate_for, offer, ranked
from hookledger.engine.paths import TouchedFile
from hookledger.engine.patterns import Occurrences, PatternSet, matching_lines
from hookledger.events import limits
from hookledger.events.calls import ToolCall
from hookledger.events.codec import digest_of
from hookledger.events.decisions import Trigger, ViolationFound
from hookledger.events.facts import FileObserved
from hookledger.events.rules import Chain, Check, Rule, Severity

CLAIM_CHECK = "claim-check"
_SEVERITIES = ("error", "recommended", "warn")
_NEVER_READ = {"secret": "a file of secrets", "too-large": "too large", "outside": "outside the project"}

Objection = tuple[str, Check, int]  # A rule's name, its check, and the number of a line that fails it.


class FailedLine(Struct, frozen=True):
    """A line of a written file that fails a check."""

    violation: ViolationFound
    mark: int  # Tells it from the file's other findings, and stays the same when the line moves.
    added: bool  # Whether this call may have written the line.


class CheckedFile(Struct, frozen=True):
    """A written file with all that is wrong in it, which may be nothing, and the rules that its text chains to."""

    path: str
    findings: list[FailedLine]
    chained: list[Candidate]


def _contents(call: ToolCall, file: TouchedFile, context: MatchContext) -> tuple[str | None, str]:
    """Returns a written file's text, if it is known, and the name of the missing fact if it was never recorded."""
    observed = {fact.path: fact for fact in context.observed if isinstance(fact, FileObserved)}
    status = observed[file.path].status if file.path in observed else "missing"
    if status == "read":
        return observed[file.path].content, ""
    if status in _NEVER_READ:
        return None, f"the contents of {file.shown} ({_NEVER_READ[status]})"
    if status == "binary":
        return None, ""
    written = call.written.get(file.path) if status == "as-written" or not call.replaced else None
    is_whole = written is not None and not {"written", "secret-file"} & {*call.cut}
    return written, "" if observed or is_whole else "the contents of edited files"


def _checking_rules(file: TouchedFile, text: str | None, context: MatchContext) -> list[Rule]:
    """Finds the rules with checks or chains that match a file by its path or its imports, in rank order."""
    candidates = {}
    for clause, _, outcome in context.index.clauses_for("check").test(context, only=Action(file, text)):
        if isinstance(outcome, Hit) and not (one := candidate_for(clause.rule, outcome.trigger, context)).barred:
            candidates[clause.rule.name] = one
    return [candidate.rule for candidate in ranked(candidates.values())]


@lru_cache(maxsize=32)
def _pattern_set(patterns: tuple[str, ...]) -> PatternSet:
    return PatternSet(patterns, flags="(?m)")


class _FileSearch:
    """Searches one file for some rules' checks and chains. It is read once for each owner, not for each rule."""

    def __init__(self, rules: list[Rule], text: str, context: MatchContext) -> None:
        self._text, self._time_budget = text, context.time_budget
        patterns: dict[str, list[str]] = {}
        for rule in rules:
            items: list[Check | Chain] = [*rule.checks, *rule.chains]
            patterns.setdefault(rule.owner, []).extend(p for item in items for p in (item.pattern, item.skip_if))
        self._found = {
            owner: Occurrences((text,), _pattern_set(tuple(wanted)), owner, context.time_budget)
            for owner, wanted in patterns.items()
        }

    def applies(self, rule: Rule, item: Check | Chain) -> bool:
        """Tells whether the file has an item's pattern, and surely not its `skipIfFileContains`."""
        found = self._found[rule.owner]
        if not found.of(item.pattern):
            return False
        return not (found.of(item.skip_if) or self._time_budget.gave_up(rule.owner, item.skip_if))

    def objections(self, rule: Rule) -> Iterator[Objection]:
        """Yields the lines that fail a rule's checks, the gravest first."""
        for check in sorted(rule.checks, key=lambda check: _SEVERITIES.index(check.severity)):
            if self.applies(rule, check):
                for line in matching_lines(rule.owner, check.pattern, self._text, self._time_budget):
                    yield rule.name, check, line


def _claim_objections(file: TouchedFile, text: str) -> Iterator[Objection]:
    """Runs the claim check on a Markdown file."""
    if not (file.path.lower().endswith((".md", ".markdown", ".mdx")) and text.strip()):
        return
    if len(text) > limits.CLAIM_WRITTEN:
        yield CLAIM_CHECK, Check("", "Too long to check for claims here. Run `hookledger claim-check --file` on it."), 1
        return
    from hookledger.engine.claimcheck import check_claims  # Opt-in, and its Markdown parser is slow to import.

    for finding in check_claims(text):
        severity: Severity = "error" if finding.severity == "high" else "warn"
        yield CLAIM_CHECK, Check("", f"{finding.reason} {finding.suggestion}", severity), finding.line


def _edited_lines(call: ToolCall, file: TouchedFile, text: str) -> set[int] | None:
    """Returns the numbers of the lines that an edit put in, or None if any line may be new."""
    new = call.written.get(file.path, "").replace("\r\n", "\n")
    if not call.replaced and (not new or len(new) >= len(text)):
        return None
    kept = set(call.replaced.splitlines())
    added = {line for line in new.split("\n") if line.strip() and line not in kept}
    if new and (start := text.find(new)) >= 0 and text.find(new, start + 1) < 0:
        first = text.count("\n", 0, start) + 1
        return {first + offset for offset, line in enumerate(new.split("\n")) if line in added}
    # The new text stands in several places, or in several pieces.
    return {
        number for number, line in enumerate(text.split("\n"), 1) if line in added or (new in added and new in line)
    }


def _lines_from_command(command: str, text: str, objections: list[Objection]) -> set[int] | None:
    """Returns the failing lines that a command spells out, since a shell does not say which lines it changed.

    If it spells out none, a few findings may all be its own (None), while many are taken for old ones.
    """
    lines, head = text.split("\n"), command[: limits.OUTPUT]
    spelled = {line.strip() for line in command.split("\n")}
    failing = {number: "".join(lines[number - 1 : number]).strip() for _, _, number in objections}
    own = {number for number, line in failing.items() if line in spelled or line in head}
    return own if own or len(failing) > limits.UNPLACED_FINDINGS else None


def _upgrade_pointer(check: Check, context: MatchContext) -> str:
    if not (target := context.index.rules.get(check.upgrade_to)):
        return ""
    verb = "Read" if check.upgrade_mode == "hard" else "See"
    return f"{verb} rule {target.name} in {target.source}. {check.upgrade_why}".strip()[: limits.OUTPUT]


def _findings(
    objections: list[Objection], file: TouchedFile, text: str, edited: set[int] | None, context: MatchContext
) -> list[FailedLine]:
    """Gives each objection its mark. Equal lines are numbered, the edited ones last, so that a new copy is new."""
    lines, digest = text.split("\n"), digest_of(text)
    copies: Counter[str] = Counter()
    marks = {}
    for name, check, line in sorted(objections, key=lambda objection: bool(edited and objection[2] in edited)):
        what = f"{name}\n{check.pattern or check.message}\n{''.join(lines[line - 1 : line]).strip()}"
        copies[what] += 1
        marks[name, check, line] = zlib.crc32(f"{what}\n{copies[what]}".encode())
    return [
        FailedLine(
            ViolationFound(
                skill=name,
                path=file.shown,
                line=line,
                severity=check.severity,
                message=check.message[: limits.OUTPUT],
                digest=digest,
                upgrade=_upgrade_pointer(check, context),
            ),
            marks[name, check, line],
            edited is None or line in edited,
        )
        for name, check, line in objections
    ]


def _check_file(call: ToolCall, file: TouchedFile, context: MatchContext) -> CheckedFile | None:
    text, missing = _contents(call, file, context)
    text = text and text.removeprefix("\ufeff").replace("\r\n", "\n")
    rules = _checking_rules(file, text, context)
    if missing:
        context.missing.update((rule.name, missing) for rule in rules)
    if text is None:
        return None
    if not (rules or context.settings.claim_check):
        return CheckedFile(file.shown, [], [])
    search, chained = _FileSearch(rules, text, context), []
    for rule in rules:
        for chain in (chain for chain in rule.chains if search.applies(rule, chain)):
            for candidate in offer(chain.target, Trigger("chain", chain.pattern, file.shown), context):
                candidate.lead = chain.message
                chained.append(candidate)
    objections = [objection for rule in rules for objection in search.objections(rule)]
    if context.settings.claim_check:
        objections += _claim_objections(file, text)
    if not objections:
        return CheckedFile(file.shown, [], chained)
    if call.command and file.path not in call.written:
        edited = _lines_from_command(call.command, text, objections)
    else:
        edited = _edited_lines(call, file, text)
    return CheckedFile(file.shown, _findings(objections, file, text, edited, context), chained)


def check_written(call: ToolCall, context: MatchContext) -> list[CheckedFile]:
    """Checks each file that a call wrote and whose contents are known. A file that it deleted has no findings left."""
    written = [file for file in context.files if file.access == "write"][: limits.OBSERVED_FILES]
    checked = [result for file in written if (result := _check_file(call, file, context))]
    deleted = {file.shown for file in context.files if file.access == "delete"} - {file.shown for file in written}
    return checked + [CheckedFile(path, [], []) for path in sorted(deleted)]
