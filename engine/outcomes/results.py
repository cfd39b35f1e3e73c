"""The result of one action of a finished call."""

from hookledger.engine.actions import Action
from hookledger.engine.context import MatchContext
from hookledger.engine.exit_status import line_status
from hookledger.engine.outcomes.judge import FinishedLine, RunResult
from hookledger.events.calls import ToolCompleted, ToolFailed

__all__ = ["RunResult", "has_run", "passes_with_its_task", "result_of"]


def result_of(action: Action, context: MatchContext) -> RunResult:
    """Says how an action's command or tool ended. In a call that has not finished, nothing has run."""
    call = context.call
    if not isinstance(call, ToolCompleted | ToolFailed):
        return RunResult("unknown", ran=False)
    if action.command is None:
        if action.unread and call.command:
            return RunResult("unknown", ran=False, advice="Run it in a shorter line: that one could not be read.")
        return RunResult("failed" if isinstance(call, ToolFailed) else "passed")
    return _finished_line(call, context).result(action.command)


def has_run(action: Action, context: MatchContext) -> bool:
    """Tells whether an action's command or tool is known to have run, however it ended."""
    if action.command and isinstance(context.call, ToolCompleted | ToolFailed):
        return _finished_line(context.call, context).has_run(action.command)
    return result_of(action, context).ran


def _finished_line(call: ToolCompleted | ToolFailed, context: MatchContext) -> FinishedLine:
    if context.finished_line is None:
        context.finished_line = FinishedLine(context.script, line_status(call, context.observed), call.output)
    return context.finished_line


def passes_with_its_task(action: Action, context: MatchContext) -> bool:
    """Tells whether a command runs in the background, and will have passed if the host reports a success."""
    if not (action.command and isinstance(context.call, ToolCompleted) and context.call.task):
        return False
    if context.successful_line is None:
        context.successful_line = FinishedLine(context.script, "succeeded", "", is_output_known=False)
    return context.successful_line.result(action.command).outcome == "passed"
