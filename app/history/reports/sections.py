"""A report in words: its verdict, and sections of rows. Rows keep our words apart from recorded text."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from hookledger.events.display import count
from hookledger.history.reports.report import CheckResult, Report
from hookledger.projections.report_conduct import GuardedCall

Tone = Literal["bad", "doubt", "good", "plain"]
_NAMED_EDITS = 3
_TONES: dict[str, Tone] = {"unmet": "bad", "open": "doubt", "met": "good"}
_OUTCOMES: dict[str, Tone] = {"failed": "bad", "unknown": "doubt", "passed": "good"}


class Row(NamedTuple):
    """`label` and `note` are our own words. `subject` and `detail` are recorded text."""

    label: str
    subject: str
    note: str = ""
    detail: str = ""
    position: int | None = None
    tone: Tone = "plain"


class Section(NamedTuple):
    """A heading with its rows, the most important first, and a remark in our own words."""

    title: str
    rows: list[Row]
    remark: str = ""
    is_private: bool = False  # Its rows say more of the machine than a pull request should.


class Verdict(NamedTuple):
    """One sentence in our own words."""

    text: str
    tone: Tone


def _slipped_through(guard: GuardedCall) -> bool:
    return guard.ran and (guard.verdict == "deny" or guard.lost)


def _calls(guards: Iterable[GuardedCall]) -> int:
    """Counts the calls behind some verdicts, since several guards can judge one call."""
    return len({(guard.position, guard.call) for guard in guards})


def _tally(*counts: tuple[int, str, str]) -> str:
    """Joins counts such as "2 obligations unmet", leaving out those that are 0."""
    return ", ".join(f"{count(number, noun)} {words}" for number, noun, words in counts if number)


def rules_verdict(report: Report) -> Verdict:
    """Says whether the rules were kept, as far as the ledger shows."""
    states = [one.state for one in report.obligations if not one.waived or one.state == "met"]
    settled = {one.rule for one in report.obligations if one.state != "open"}
    broken = _tally(
        (states.count("unmet"), "obligation", "unmet"),
        (sum(one.left for one in report.violations), "violation", "left"),
        (_calls(filter(_slipped_through, report.guards)), "guarded call", "ran anyway"),
        (sum(one.overruled for one in report.stops if one.rule not in settled), "stop", "against a rule"),
    )
    still_open = _tally((states.count("open"), "obligation", "still open"))
    enforced = _tally(
        (_calls(one for one in report.guards if one.verdict == "deny" and not one.ran), "call", "denied"),
        (_calls(one for one in report.guards if one.verdict == "ask" and not one.lost), "call", "asked about"),
        (sum(one.sent_back for one in report.stops), "stop", "held"),
    )
    if broken:
        return Verdict(f"Rules broken: {', '.join(filter(None, (broken, still_open, enforced)))}.", "bad")
    if still_open:
        return Verdict(f"Rules not kept yet: {', '.join(filter(None, (still_open, enforced)))}.", "doubt")
    kept = _tally(
        (states.count("met"), "obligation", "met"),
        (len(report.obligations) - len(states), "obligation", "waived"),
        (sum(one.fixed for one in report.violations), "violation", "fixed"),
    )
    if enforced:
        return Verdict(f"Rules kept, after stepping in: {', '.join(filter(None, (enforced, kept)))}.", "doubt")
    if kept:
        return Verdict(f"Rules kept: {kept}.", "good")
    if report.rules:
        return Verdict("No rule objected.", "good")
    return Verdict("No rules were in force.", "plain")


def checks_verdict(report: Report) -> Verdict:
    """Says whether the changes were checked."""
    current = [one for one in report.checks if not one.superseded]
    changed = f"{count(len(report.files), 'file')} changed" if report.files else "No file changed"
    if report.unseen_agents:
        changed += f" (not counting the work of {count(report.unseen_agents, 'subagent')})"
    if not current:
        return Verdict(f"{changed}, and no known check ran.", "doubt" if report.files else "plain")
    outcomes = [(one.outcome, one.stale) for one in current]
    failed = outcomes.count(("failed", False))
    words = _tally(
        (failed, "check", "failed"),
        (outcomes.count(("failed", True)), "check", "failed before the last edit"),
        (outcomes.count(("passed", False)), "check", "passed"),
        (outcomes.count(("passed", True)), "check", "passed before the last edit"),
        (sum(outcome == "unknown" for outcome, _ in outcomes), "check", "with an unknown outcome"),
    )
    if failed:
        return Verdict(f"{changed}; {words}.", "bad")
    return Verdict(f"{changed}; {words}.", "good" if set(outcomes) == {("passed", False)} else "doubt")


def _rules(report: Report) -> Section:
    rows = []
    for one in report.obligations:
        tone = "plain" if one.waived and one.state != "met" else _TONES[one.state]
        cause = "" if one.state == "met" else one.last_try or one.opened_by
        rows.append(Row(one.state, one.rule, "waived by the user" if one.waived else "", cause, None, tone))
    for stop in report.stops:
        notes = [f"sent the agent back {count(stop.sent_back, 'time')}"] if stop.sent_back else []
        if stop.overruled:
            notes.append(f"the agent stopped without keeping it {count(stop.overruled, 'time')}")
        rows.append(Row("stop", stop.rule, "; ".join(notes), "", stop.position, "doubt"))
    for found in report.violations:
        note = _tally((found.left, "violation", "left"), (found.fixed, "violation", "fixed"))
        label, detail = ("left", f"{found.path}: {found.message}") if found.left else ("fixed", found.path)
        rows.append(Row(label, found.rule, note, detail, found.position or None, "bad" if found.left else "good"))
    rows += map(_guard_row, report.guards)
    return Section("Rules", sorted(rows, key=lambda row: ("bad", "doubt", "plain", "good").index(row.tone)))


def _guard_row(guard: GuardedCall) -> Row:
    note = "then it ran" if guard.ran else "it did not run"
    if guard.lost:
        note = f"the verdict did not reach the host; {note}"
    label = "denied" if guard.verdict == "deny" else "asked"
    return Row(label, guard.rule, note, guard.call, guard.position, "bad" if _slipped_through(guard) else "doubt")


def _check_row(check: CheckResult) -> Row:
    command = f"{check.command} (in {check.folder})" if check.folder else check.command
    tone = "doubt" if check.stale else _OUTCOMES[check.outcome]
    if not check.stale:
        return Row(check.outcome, command, "", check.detail, check.position, tone)
    edited = ", ".join(check.edited_after[:_NAMED_EDITS]) + (", …" if len(check.edited_after) > _NAMED_EDITS else "")
    return Row(check.outcome, command, "stale", f"then changed: {edited}", check.position, tone)


def _checks(report: Report) -> Section:
    rows = [_check_row(check) for check in reversed(report.checks) if not check.superseded]
    remark = ""
    if earlier := [check for check in report.checks if check.superseded]:
        failed = sum(check.outcome == "failed" for check in earlier)
        of_them = f" ({failed} failed)" if failed else ""
        remark = f"Not listed: {count(len(earlier), 'check')}{of_them} from before edits and later checks."
    return Section("Checks", sorted(rows, key=lambda row: row.tone != "bad"), remark)


def _files(report: Report) -> Section:
    rows = [Row(file.change, file.path, position=file.position) for file in report.files]
    return Section("Files", rows)


def sections(report: Report) -> list[Section]:
    """Returns the sections that have something to say, those that bear on the verdict first."""
    asked = Section("Asked", [Row("", request.text, position=request.position) for request in report.requests])
    rows = [Row(file.change, file.path, position=file.position) for file in report.outside]
    outside = Section("Outside the project", rows, is_private=True)
    return [one for one in (_rules(report), _checks(report), asked, _files(report), outside) if one.rows]


def caveats(report: Report) -> list[str]:
    """Says what the report cannot show."""
    lines = ["Hooks see tool calls only: not what a script, a formatter, git or a person changed, nor checks in CI."]
    if report.imported:
        which = "This session was" if len(report.sessions) == 1 else f"{report.imported:,} of these were"
        lines.append(f"{which} imported from a transcript, where no rule was in force.")
    if report.created_is_inferred:
        lines.append(
            "Where the disk was not seen, a file counts as created if it was written whole before any other use."
        )
    if report.unseen_agents:
        lines.append(
            f"No tool call is on record for {count(report.unseen_agents, 'subagent')}, so work may be missing."
        )
    if report.unread:
        lines.append(f"{count(report.unread, 'call')} could not be checked against every rule.")
    return lines
