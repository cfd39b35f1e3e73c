"""What exit statuses prove about a line's commands: the line's own, and those that it printed with `echo $?`."""

import re
from collections.abc import Iterator

from hookledger.engine.shell.commands import SimpleCommand
from hookledger.engine.shell.order import Order, Point, Step
from hookledger.events import limits
from hookledger.events.lazy_patterns import lazy_pattern

_STATUS = lazy_pattern(r"\$\?|\$\{\?\}|\$\{PIPESTATUS\[(\d)\]\}")
_LABELLED_OK = lazy_pattern(r"(?i)\w+:?[ _-]ok")  # As in "tsc OK". Runners print a bare "OK" or "done" themselves.


def echoed_text(command: SimpleCommand) -> str | None:
    """Returns what a plain `echo` is given, and None for any other command."""
    words = [word.value for word in command.layers[-1]] if command.layers else []
    return " ".join(words[1:]).strip() if words[:1] == ["echo"] and not command.redirects else None


def line_pattern(text: str) -> str:
    """Returns a pattern for the line that `echo` prints, with a group for each status in it."""
    return "^" + r"(\d+)".join(map(re.escape, _STATUS.split(text)[::2])) + "$"


def points_reached(commands: list[SimpleCommand], order: Order, status: str, output: str) -> list[Point]:
    """Lists points that the line is known to have reached, its end first."""
    ending = {"succeeded": order.exits.passed, "failed": order.exits.failed}.get(status) or order.exits.either()
    echoes: dict[str, list[Step]] = {}
    for command in commands:
        text, step = echoed_text(command), order.steps.get(command.number)
        if text and step and len(text) <= limits.NAME and len(echoes) < limits.LINE_CHECKS:
            echoes.setdefault(text, []).append(step)
    points = [ending]
    for text, steps in echoes.items():
        if not any(step.in_loop or step.outlet.pipe for step in steps):
            points += _points_echoed(text, steps, output)
    return [point for point in points if point]


def _points_echoed(text: str, steps: list[Step], output: str) -> Iterator[Point | None]:
    """Yields what follows from the lines that some `echo` commands with the same text printed."""
    lines = list(re.finditer(line_pattern(text), output, re.M))
    if len(lines) != len(steps):
        return
    stages = _STATUS.findall(text)
    for step, line in zip(steps, lines, strict=True):
        is_last = not output[line.end() :].strip()  # As in `tsc && echo fine || echo broken`.
        if not stages and (is_last or _LABELLED_OK.fullmatch(text)):
            yield step.started
        for stage, code in zip(stages, line.groups(), strict=True):
            for exits in step.previous_stages[int(stage) :][:1] if stage else [step.previous]:
                yield exits.passed if code == "0" else exits.failed
