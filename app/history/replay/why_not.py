"""Explains a rule about which nothing was recorded at a call: it missed, it was not the moment, or it was not there."""

from collections.abc import Mapping
from difflib import get_close_matches
from functools import cached_property
from pathlib import PurePosixPath

from msgspec import Struct, structs

from hookledger.engine.conditions.base import Hit, because, some
from hookledger.engine.conditions.near_misses import ONE_EDIT
from hookledger.engine.context import MatchContext
from hookledger.engine.match import match, nearest_miss
from hookledger.engine.matching.candidates import Candidate
from hookledger.engine.matching.tools import tool_candidates
from hookledger.engine.rules.describe import trigger_words
from hookledger.events import limits
from hookledger.events.calls import HookRejected, ToolCall, ToolRequested
from hookledger.events.decisions import Trigger
from hookledger.events.rules import Rule, RuleSet
from hookledger.handlers.hosts.host import Host
from hookledger.history.replay.rerun import Rerun, RerunCall
from hookledger.history.replay.why_reasons import barred
from hookledger.projections.obligations import Obligation

_OTHER_SIDE = ONE_EDIT - 0.05  # It matched, but the other call around the tool has the answer, if that was recorded.


class Cause(Struct, frozen=True):
    """An outcome with its reason. Of a session's, those with the greatest `closeness` are shown."""

    closeness: float
    outcome: str
    reason: str
    pattern: str = ""
    hint: str = ""


def load_problem(name: str, rules: RuleSet) -> str:
    """Returns the first problem that a rule's file had, or nothing."""
    return next((str(problem) for problem in rules.problems if problem.rule == name), "")


class SilentRules:
    """Explains the rules that have no decision at one call. `requests` has the positions of recent tool requests."""

    def __init__(self, call: RerunCall, context: MatchContext, rerun: Rerun, requests: Mapping[str, int]) -> None:
        self._call, self._context, self._requests = call, context, requests
        self._host, self._host_name, self._session = rerun.host, rerun.host_name, rerun.session

    @cached_property
    def obstacle(self) -> Cause | None:
        """What kept every rule from the call, if anything did."""
        call = self._context.call
        if call.spooled:
            return Cause(0, "spooled", "the ledger could not be reached, so the call was spooled and only guards ran")
        if call.fault:
            return Cause(0, "fault", f"matching failed with {call.fault}; the service's log has the details")
        if isinstance(call, HookRejected):
            return Cause(0, "rejected", f"the hook's input was {call.reason}, so it could not be matched")
        if self._host is None:
            return Cause(0, "unknown_host", f"this release does not know the host {self._host_name}")
        return None

    @cached_property
    def matching(self) -> dict[str, Candidate]:
        """The rules whose conditions hold, whether or not this is the moment for them."""
        context = self._context
        found = (self._call.matches if self._call.context else match(context)).candidates
        if isinstance(context.call, ToolCall) and not context.call.fault:
            found += tool_candidates(context)
        return {candidate.rule.name: candidate for candidate in reversed(found)}

    def cause(self, rule: Rule) -> Cause:
        """Says why a rule did nothing at this call."""
        found = self.matching.get(rule.name)
        if obstacle := self.obstacle:
            reason = f"{because(found.trigger)}, but {obstacle.reason}" if found else obstacle.reason
            return Cause(1 if found else 0.005, obstacle.outcome, reason)
        if found and self._host:
            cause = self._despite_match(found, self._host)
            return structs.replace(
                cause, reason=f"{because(found.trigger)}{cause.reason}", pattern=found.trigger.pattern
            )
        if unopened := self._kept_from_opening(rule):
            return unopened
        if self._was_checked(rule):
            return self._let_through(rule)
        if (miss := nearest_miss(rule, self._context)).reason:
            return Cause(miss.closeness + 0.001, miss.outcome, miss.reason, miss.pattern, miss.hint)
        if applies := trigger_words(rule):
            return Cause(0, "no_match", f"nothing here that it could match: it applies {applies}")
        if problem := load_problem(rule.name, self._context.index.rule_set):
            return Cause(0, "failed_to_load", f"it has no trigger, and part of its file failed to load: {problem}")
        return Cause(0, "no_match", "it has no trigger, so only another rule can bring it in")

    def _kept_from_opening(self, rule: Rule) -> Cause | None:
        """Explains an obligation whose `after` holds for this call, but which a gate such as `requires` bars."""
        context = self._context
        for clause, _, outcome in context.index.clauses_for("after").test(context) if rule.after else ():
            if clause.rule.name == rule.name and isinstance(outcome, Hit):
                gate = barred(rule, Trigger("launch"), context)
                closeness = _OTHER_SIDE if isinstance(context.call, ToolRequested) else 1
                return gate and Cause(closeness, gate[0], f"{gate[1]}, so its obligation did not open")
        return None

    def _was_checked(self, rule: Rule) -> bool:
        """Tells whether an obligation's `before` holds for this call."""
        found = self._call.matches.obligations
        return bool(found and any(checkpoint.candidate.rule.name == rule.name for checkpoint in found.checkpoints))

    def _let_through(self, rule: Rule) -> Cause:
        """Explains why an obligation did not hold a call or a stop at which it is enforced."""
        obligation, turn = self._session.obligations.get(rule.name, Obligation()), self._session.turn
        if obligation.state in ("idle", "met"):
            reason = "its obligation was met" if obligation.state == "met" else "nothing had opened its obligation"
            return Cause(_OTHER_SIDE, obligation.state, reason)
        if rule.name in turn.waived:
            return Cause(1, "waived", "the user's prompt waived it for this turn")
        if rule.action == "record":
            return Cause(1, "no_text", "its obligation is open, but a rule with action record holds nothing")
        if isinstance(self._context.call, ToolCall):
            return Cause(1, "met", "an earlier command of the same line meets its obligation")
        if obligation.turn != turn.number:
            return Cause(1, "not_due", "its obligation is open, but only the turn that opened it is held")
        reason = "its obligation is open, but another agent's work opened it, or it has had its say on this stop"
        return Cause(1, "not_due", reason)

    def _despite_match(self, found: Candidate, host: Host) -> Cause:
        """Explains a rule that matches and has no decision. The reason is the end of a sentence."""
        call, rule = self._context.call, found.rule
        if rule.action in ("allow", "record"):
            closeness = 1 if isinstance(call, ToolRequested) else _OTHER_SIDE
            return Cause(closeness, "no_text", f", but a rule with action {rule.action} delivers nothing")
        if found in self._call.matches.at_stop:
            return Cause(1, "not_due", ", but it was waived, or has had its say already")
        advises_before = ToolRequested in host.carries
        if isinstance(call, ToolRequested):
            if not advises_before:
                reason = f", but {host.title} takes no text before a tool runs, so it waits until the tool is done"
                return Cause(_OTHER_SIDE, "not_carried", reason)
        elif isinstance(call, ToolCall) and found not in self._call.matches.candidates:
            where = f"at {at}" if (at := self._requests.get(call.use_id)) else "where no call was recorded"
            return Cause(_OTHER_SIDE, "other_moment", f", but that is decided before the tool runs, {where}")
        if type(call) not in host.carries or host.drops(call):
            return Cause(1, "not_carried", f", but {host.title} shows the model no text at this moment")
        if any(getattr(decision, "skill", None) == rule.name for decision in self._call.replayed):
            return Cause(1, "engine_changed", f" today, but engine {self._call.engine} recorded nothing for it")
        return Cause(1, "denied", ", but the call was stopped")


def _spellings(source: str) -> set[str]:
    """Lists what a user may call the rule in a file: its path, its name or, for NAME/SKILL.md, its folder."""
    path = PurePosixPath(source.lower())
    return {str(path), path.name, path.name.partition(".")[0], path.parent.name if path.stem == "skill" else path.stem}


def _close_names(name: str, rules: RuleSet) -> list[str]:
    """Guesses which rules a user meant: by file, by spelling, or by a part of the name."""
    names = {rule.name.lower(): rule.name for rule in rules.rules}
    return (
        [rule.name for rule in rules.rules if name in _spellings(rule.source)]
        or [names[near] for near in get_close_matches(name[: limits.NAME], names, 2, 0.7)]
        or [names[longer] for longer in names if name in longer][:2]
    )


def absence(name: str, rules: RuleSet) -> Cause:
    """Explains a name that no rule of the set has."""
    fatal = [problem for problem in rules.problems if problem.fatal]
    for problem in fatal:
        if name.lower() in {problem.rule.lower(), *_spellings(problem.source)}:
            return Cause(0, "failed_to_load", f"its file failed to load: {problem}")
    failed = f" Failed to load: {'; '.join(map(str, fatal[:3]))}" if fatal else ""
    if not rules.rules:
        return Cause(
            0, "no_rules", "no rules were found at all. They go in .hookledger/rules/ of the project." + failed
        )
    close, listed = _close_names(name.lower(), rules), some([rule.name for rule in rules.rules], most=5)
    advice = f"Did you mean {' or '.join(close)}?" if close else f"It had {listed}."
    return Cause(0, "not_loaded", f"{name} was not in the rule set then. {advice}{failed}")
