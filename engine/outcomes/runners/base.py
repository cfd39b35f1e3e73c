"""What is known of one runner."""

from typing import Literal

from msgspec import Struct

CheckKind = Literal["test", "lint", "types", "build"]

MORE = "..."  # In a sample, any number of lines from tests that passed.
STDERR = "2>"  # In a sample, the start of a line on standard error.

N = r"[1-9]\d*"  # In a pattern, a count above zero.


class Runner(Struct, frozen=True, eq=False):
    """A program that checks a project. Its patterns are searched in output without colours, `^` at each line.

    `samples` has one ending for each way in which a run can fail. A pass is believed only if the line's filters,
    tried on each sample, leave something that `failed` or `trouble` finds.
    """

    kind: CheckKind | None
    commands: str  # With commas between. Each is a program, globs for its first operands, and options that it needs.
    passed: str = ""  # At least one test ran, or the check is clean.
    failed: str = ""  # A summary that shows a failure. It outweighs the exit status.
    empty: str = ""  # No tests ran, unless `passed` or `progress` is found too.
    progress: str = ""  # A test ran.
    trouble: str = ""  # Not proof of a failure, but enough to doubt a summary.
    samples: tuple[str, ...] = ()
    samples_with: dict[str, str | tuple[str, ...]] = {}  # More samples, for a command or an output that has this text.
    unless: tuple[str, ...] = ()  # With one of these words, the command is no check.
    in_parts: bool = False  # It prints a summary for each package, and some of those may have no tests.
    last_counts: bool = False  # One run prints one summary, so any before the last were printed by tests.
    is_silent: bool = False  # It prints nothing when it passes.
    quiet_options: tuple[str, ...] = ()  # With one of these, it is silent.
    is_script: bool = False  # It runs other runners, whose summaries speak for it.
    # How it shows that it has started a task. Only for one that always ends a failed task with a line of its own.
    banner: str = ""
    echoes: bool = False  # Such a one, whose only banner is the command that it starts.
