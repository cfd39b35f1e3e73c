"""Judges each command of a finished line, from the line's status and its output."""

import re
from functools import cached_property
from typing import Literal

from msgspec import Struct

from hookledger.engine.outcomes.checks import Check, check_of
from hookledger.engine.outcomes.filters import Views
from hookledger.engine.outcomes.runners.base import CheckKind
from hookledger.engine.outcomes.statuses import echoed_text, line_pattern, points_reached
from hookledger.engine.outcomes.summaries import Summaries, Summary
from hookledger.engine.shell.commands import SimpleCommand
from hookledger.engine.shell.flow import order_of
from hookledger.engine.shell.order import Point, Step
from hookledger.engine.shell.script import Script
from hookledger.events import limits
from hookledger.events.display import cut
from hookledger.events.lazy_patterns import lazy_pattern

Verdict = Literal["passed", "failed", "unknown"]

_COLOUR = lazy_pattern(r"\x1b\[[\d;?]*[A-Za-z]")
_CD_ERROR = lazy_pattern(r"\b(?:cd|pushd):")


class RunResult(Struct, frozen=True):
    """How one command or tool ended."""

    outcome: Verdict
    ran: bool = True  # False if it may have been skipped.
    advice: str = ""  # For an unknown outcome: how to run the command so that it counts.
    check: CheckKind | None = None  # The kind of check that it is, if it is one.
    lacks_status: bool = False  # The line's exit status would have decided, and it is not on record.


def plain_output(output: str) -> str:
    """Returns output without its colours and carriage returns."""
    return _COLOUR.sub("", output).replace("\r\n", "\n")


class FinishedLine:
    """A line that has run. It judges a command only when asked.

    `status` is succeeded, failed, background or unknown.
    """

    def __init__(self, script: Script, status: str, output: str, *, is_output_known: bool = True) -> None:
        self._is_output_known = is_output_known
        self._commands, self._status, self._output = list(script.commands), status, plain_output(output)
        entered = [] if _CD_ERROR.search(self._output) else filter(_changes_folder, self._commands)
        self._order = order_of(script, {command.number for command in entered})
        self._reached = points_reached(self._commands, self._order, status, self._output)
        self._results: dict[int, RunResult] = {}

    def result(self, command: SimpleCommand) -> RunResult:
        """Returns the result of one of the line's commands."""
        if command.number not in self._results:
            self._results[command.number] = self._judge(command)
        return self._results[command.number]

    def has_run(self, command: SimpleCommand) -> bool:
        """Tells whether a command is known to have run. It reads the output only if the line's shape leaves doubt."""
        return self._surely_ran(command.number) or self.result(command).ran

    def _judge(self, command: SimpleCommand) -> RunResult:
        step, check = self._order.steps.get(command.number), self._checks.get(command.number)
        kind = check.kinds[0] if check and check.kinds else None
        summary = self._summary(command, check) if check else "none"
        ran = self._surely_ran(command.number) or summary != "none"
        if (outcome := self._weigh(command, step, summary)) != "unknown":
            return RunResult(outcome, check=kind)
        lacks_status = self._status == "unknown" and self._decides_line(step)
        return RunResult("unknown", ran, self._advice(command, step, ran), kind, lacks_status)

    def _weigh(self, command: SimpleCommand, step: Step | None, summary: Summary) -> Verdict:
        """Applies the first piece of evidence that fits."""
        if self._status == "background":
            return "unknown"
        if summary == "failed":
            return "failed"
        if step and self._is_reached(step.exits.passed):
            return "unknown" if summary == "maybe empty" else "passed"
        if step and self._is_reached(step.exits.failed):
            return "failed"
        if summary == "passed" and not (self._status == "failed" and self._ends_line(command, step)):
            return "passed"
        return "unknown"

    def _summary(self, command: SimpleCommand, check: Check) -> Summary:
        if not self._is_output_known or len(self._checks) > limits.LINE_CHECKS:
            return "none"
        ran = self._surely_ran(command.number)
        others = {number: other for number, other in self._checks.items() if number != command.number}
        step = self._order.steps.get(command.number)
        repeats = step is not None and step.in_loop
        finished = ran and self._status == "succeeded" and not check.may_be_killed and not _writes_to_file(command)
        summary = self._summaries.of(check, self._views.of(command), list(others.values()), repeats, finished)
        is_shared = any((other.runner, other.kinds) == (check.runner, check.kinds) for other in others.values())
        if not ran and summary != "passed" and is_shared and not repeats and command.number != min(self._checks):
            return "none"  # It may be the summary of an earlier run, which kept this one from starting.
        if not ran and summary == "passed" and _writes_to_file(command):
            return "none"  # The file that was shown may be an old one.
        return summary

    @cached_property
    def _checks(self) -> dict[int, Check]:
        return {command.number: check for command in self._commands if (check := check_of(command))}

    @cached_property
    def _views(self) -> Views:
        return Views(self._commands, self._order, self._output)

    @cached_property
    def _summaries(self) -> Summaries:
        unechoed = self._output
        ending, steps = self._reached[:1], self._order.steps
        # An echo that only a failure leads to is left in, since it is a complaint.
        sure = [
            command
            for command in self._commands
            if command.number in steps and any(point.implies(steps[command.number].started) for point in ending)
        ]
        for text in list(filter(None, map(echoed_text, sure)))[: limits.LINE_CHECKS]:
            unechoed = re.sub(line_pattern(text[: limits.NAME]), "", unechoed, count=1, flags=re.M)
        return Summaries(self._output, unechoed)

    def _is_reached(self, point: Point | None) -> bool:
        return any(reached.implies(point) for reached in self._reached)

    def _surely_ran(self, number: int) -> bool:
        return number in self._order.steps and self._is_reached(self._order.steps[number].started)

    def _decides_line(self, step: Step | None) -> bool:
        """Tells whether the line can succeed only if this command does."""
        success = self._order.exits.passed
        return step is not None and success is not None and success.implies(step.exits.passed)

    def _ends_line(self, command: SimpleCommand, step: Step | None) -> bool:
        """Tells whether a command is in the line's last pipeline, so that the line's failure may be its own."""
        last = self._order.steps.get(self._commands[-1].number)
        return step is not None and last is not None and last.started is step.started

    def _advice(self, command: SimpleCommand, step: Step | None, ran: bool) -> str:
        """Says in one sentence why a command's outcome is unknown, and how to run it instead."""
        words = command.layers[0] if command.layers else []
        shown = cut(" ".join(_quoted(word.value) if word.quoted else word.value for word in words), limits.NAME)
        if self._status == "background":
            return f"Run `{shown}` in the foreground and wait for it: a run in the background has no result."
        if not ran:
            return f"Run `{shown}` as a command of its own: on that line it may have been skipped."
        if step and step.outlet.pipe:
            return f"Run `{shown}` without the pipe, which hides whether it passed."
        if self._status == "unknown" and self._decides_line(step):
            return f'Run `{shown}; echo "exit: $?"`, since its exit status was not reported.'
        return f"Run `{shown}` in the foreground as a command of its own: that line's exit status was not its own."


def _quoted(text: str) -> str:
    return f'"{text}"' if "'" in text or "$" in text else f"'{text}'"


def _changes_folder(command: SimpleCommand) -> bool:
    return bool(command.layers) and command.layers[-1][0].value in ("cd", "pushd") and not command.redirects


def _writes_to_file(command: SimpleCommand) -> bool:
    return any(use.access == "write" for use in command.files) and bool(command.redirects)
