"""Each event in a line of plain words, for timelines."""

import re

from hookledger.events import calls, decisions, facts
from hookledger.events.base import Event, NoteRecorded, SessionForgotten
from hookledger.events.codec import encode
from hookledger.events.decisions import Reason, SkillWithheld, Trigger
from hookledger.events.devices import DeviceEvent
from hookledger.events.display import count, cut
from hookledger.events.lazy_patterns import lazy_pattern
from hookledger.projections.device_lines import describe_device

DESCRIBED_FIELDS = frozenset({"command", "prompt", "input", "data"})  # The bulky fields that a description reads.
_WIDTH = 300
_STATUS_LINE = lazy_pattern(r"Exit code:? \d+\s*$|Wall time: |Output:$", re.IGNORECASE)
_ERROR_WORD = lazy_pattern(r"\b(?:FAIL|FAILED|ERROR|[Ee]rror:|fatal:|panic:)(?!\w)|\wError\b|\berror \w+\d:")

REASONS: dict[Reason, str] = {
    "already_claimed": "this context has it already",
    "over_cap": "over the cap",
    "over_budget": "over the budget",
    "vetoed": "vetoed by the prompt's wording",
    "muted": "muted in config",
    "no_evidence": "the project lacks the evidence that it requires",
    "suppressed": "the project shows evidence that rules it out",
    "loaded_by_host": "the host loads this file itself",
    "other_agent": "it is for another type of agent",
    "counting": "its counter is not yet full",
    "displaced": "displaced by a pair of rules",
    "denied": "the call was denied",
    "exempted": "exempted by an allow rule",
    "for_subagent": "kept for the subagent",
    "next_call": "kept for the next call, since the host shows no text at this moment",
    "empty": "it has no text",
    "nothing_recalled": "nothing was recalled for it",
}
_GUARD_CHANGES = {"removed": "was removed", "weakened": "may stop less now", "exempts": "is an exemption"}
_STEPS = {
    "start": "is open from the start",
    "open": "is open",
    "renew": "is {state}",
    "progress": "has one item of its need",
    "meet": "is met",
    "miss": "is not met",
    "await": "waits for a run in the background",
    "give_up": "is left unmet",
}


def _line(text: str) -> str:
    return cut(" ".join(text[: 4 * _WIDTH].split()), _WIDTH)


def _relative(path: str, project: str) -> str:
    return path.removeprefix(project + "/") if project else path


def describe_trigger(trigger: Trigger) -> str:
    """Names a trigger's kind and pattern or, for a condition written under `when`, that condition."""
    if trigger.detail and trigger.pattern:
        return f"when {_line(trigger.pattern)}"
    return " ".join(filter(None, (trigger.kind, _line(trigger.pattern))))


def describe_reason(withheld: SkillWithheld) -> str:
    """Says why a rule was withheld."""
    rivals = f", lost to {', '.join(withheld.lost_to)}" if withheld.lost_to else ""
    tally = f" ({withheld.count} so far)" if withheld.reason == "counting" else ""
    later = "; it follows with a later call" if withheld.waits else ""
    return REASONS.get(withheld.reason, withheld.reason) + rivals + tally + later


def _call_words(call: calls.Call, project: str) -> str:
    match call:
        case calls.ToolCall():
            files = ", ".join(_relative(touch.path, project) for touch in call.files)
            texts = (call.command, files, call.prompt, call.input.get("pattern"), *call.input.values())
            return f"{call.tool} {next((text for text in texts if text and isinstance(text, str)), '')}"
        case calls.PromptSubmitted():
            return call.prompt
        case calls.SessionStarted():
            return call.source
        case calls.SessionEnded():
            return call.reason
        case calls.CompactionStarted():
            return call.trigger
        case calls.SubagentStarted() | calls.SubagentStopped():
            return call.agent_type
        case calls.HookRejected():
            size = f" of {call.size:,} bytes" if call.size else ""
            return f"{call.reason} input{size}{call.detail and ': ' + call.detail}"
        case calls.HookReceived():
            return call.hook
    return ""


def _decision_words(event: decisions.Decision) -> str:
    match event:
        case decisions.SkillClaimed():
            form = "" if event.delivery == "full" else f" as a {event.delivery}"
            return f"{event.skill} delivered{form}, {event.size:,} bytes ({describe_trigger(event.trigger)})"
        case decisions.SkillWithheld():
            return f"{event.skill} withheld: {describe_reason(event)}"
        case decisions.ToolGuarded():
            verb = "denied the call" if event.verdict == "deny" else "asked the user"
            return f"{event.skill} {verb} ({describe_trigger(event.trigger)})"
        case decisions.ViolationFound():
            return f"{event.skill} {event.severity} at {event.path}:{event.line}: {event.message}"
        case decisions.FindingsReported():
            found = f"{event.skill} has {count(len(event.marks), 'finding')} in {event.path}"
            unlisted = f" ({event.unlisted:,} given only as a count)" if event.unlisted else ""
            return f"{found}{unlisted}, {event.size:,} bytes sent" if event.size else found
        case decisions.CommandLabelled():
            return f"{event.skill} labelled it {event.label} {event.route}"
        case decisions.ContextReset():
            return f"new context after {event.cause}"
        case decisions.MatchAbandoned():
            return f"out of time for {event.pattern or 'the shell parse'}"
        case decisions.ReplyLost():
            return "the reply to an earlier call did not reach the host" + told_instead(event)
    return ""


def told_instead(lost: decisions.ReplyLost) -> str:
    """Words the verdict that the host got in place of a lost reply, if it got one, as the end of a sentence."""
    return f"; the host was told to {lost.told} instead" if lost.told else ""


def _obligation_words(event: decisions.ObligationChanged | decisions.StopHeld | decisions.TurnStarted) -> str:
    if isinstance(event, decisions.TurnStarted):
        return f"a new turn, which waives {', '.join(event.waived)}" if event.waived else "a new turn"
    if isinstance(event, decisions.StopHeld):
        return f"{event.skill} {'sent the agent back' if event.sent_back else 'told the user'}"
    words = _STEPS.get(event.step, event.step).format(state=event.state)
    return f"{event.skill} {words}{event.cause and ': ' + event.cause}"


def _fact_words(event: facts.Fact, project: str) -> str:
    match event:
        case facts.RulesLoaded():
            return f"{count(event.count, 'rule')} in force" if event.count else "no rules found"
        case facts.ProjectProfiled():
            return event.package or "."
        case facts.BranchObserved():
            return event.branch or "no branch"
        case facts.FileObserved() | facts.TextChanged():
            return f"{_relative(event.path, project)} ({event.status})"
        case facts.CommandExited():
            return f"exit status {event.code}"
        case facts.TokensCounted():
            return f"{event.model}: {event.input:,} tokens in and {event.output:,} out so far"
        case facts.GuardChanged():
            verb = _GUARD_CHANGES.get(event.change, f"is {event.change}")
            return f"rule {event.rule} ({event.source}) {verb}: {event.detail}"
        case facts.TextRecalled():
            return f"{event.kind}: {count(len(event.sizes), 'line')}"
        case facts.DeviceObserved():
            return f"{event.topic} on {event.device}"
    return ""


def _describe(event: Event, project: str) -> str:
    match event:
        case calls.Call():
            return _call_words(event, project)
        case decisions.ObligationChanged() | decisions.StopHeld() | decisions.TurnStarted():
            return _obligation_words(event)
        case decisions.UserNotified():
            return "the user was told"
        case decisions.Decision():
            return _decision_words(event)
        case facts.Fact():
            return _fact_words(event, project)
        case NoteRecorded():
            return event.name if event.data is None else f"{event.name} {encode(event.data).decode()}"
        case SessionForgotten():
            return f"{len(event.streams)} streams, {event.events:,} events"
        case DeviceEvent():
            return describe_device(event)
    return ""


def describe(event: Event, project: str = "") -> str:
    """Says in a line what an event holds beyond its type. It is recorded text: a terminal or a page must escape it."""
    return _line(_describe(event, project))


def is_minor(event: Event) -> bool:
    """Whether an event is a fact or bookkeeping, which a timeline shows only on request. Other decisions are shown."""
    if isinstance(event, SkillWithheld):
        return event.reason not in ("over_cap", "over_budget")
    return isinstance(event, facts.Fact | decisions.FindingsReported | decisions.CommandLabelled)


def describe_failure(output: str, code: int | None) -> str:
    """Says why a tool failed: its exit status, and the first line that names an error.

    Without such a line, a command's last line says most, and another tool's first.
    """
    output = output.removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")
    lines = [line for line in output.splitlines() if line.strip() and not _STATUS_LINE.match(line)]
    fallback = lines[-1:] if code else lines[:1]
    cause = next(filter(_ERROR_WORD.search, lines), "".join(fallback))
    return _line(": ".join(filter(None, (f"exit {code}" if code else "", cause))))


def describe_answer(output: str) -> str:
    """Gives the start of an agent's last message, on one line."""
    return _line(output)


def describe_call(call: Event, project: str = "") -> str:
    """Describes a call together with its type, for places where nothing else shows that."""
    words = describe(call, project)
    kind = "prompt" if isinstance(call, calls.PromptSubmitted) else call.type.replace(".", " ")
    return words if isinstance(call, calls.ToolCall) else f"{kind}{words and ': ' + words}"
