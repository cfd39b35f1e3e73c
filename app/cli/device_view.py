"""What the device commands show a person: the live view while they run, and their results."""

import sys
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from hookledger.boards.flash import Flashed
from hookledger.boards.monitor import Monitored
from hookledger.boards.progress import OnProgress, Progress
from hookledger.cli.plot import sparkline
from hookledger.cli.terminal import Part, console, print_table, say, tell
from hookledger.devices.flashing import FlashPlan
from hookledger.devices.recording import Totals
from hookledger.events.display import count, safe

_HISTORY = 40
_STATUS_STYLES = {"streaming": "green", "panicked": "bold red", "unplugged": "yellow"}


def _describe_counts(totals: Totals) -> str:
    """Says how many frames and log lines came, and how many of any rarer thing."""
    always = [count(totals.csi_frames, "CSI frame"), count(totals.log_lines, "log line")]
    others = {
        "sample": totals.samples,
        "reset": totals.resets,
        "panic": totals.panics,
        "disconnect": totals.disconnects,
        "unreadable piece": totals.malformed + totals.garbled,
    }
    return ", ".join([*always, *(count(number, noun) for noun, number in others.items() if number)])


def _describe_values(totals: Totals) -> str:
    return "  ".join(f"{name}={value:g}" for name, value in totals.values.items())


def _live_lines(port: str, progress: Progress, history: dict[str, deque[float]]) -> Iterator[Sequence[Part]]:
    """Yields the lines of the live view, and adds the latest readings to `history` for their sparklines."""
    clock = f"{progress.elapsed:.0f}" + (f" of {progress.seconds:g} s" if progress.seconds else " s")
    if not (totals := progress.totals):
        yield [(port, "bold"), f"  {clock}  {progress.message}"]
        return
    yield [(port, "bold"), "  ", (progress.status, _STATUS_STYLES.get(progress.status, "")), f"  {clock}"]
    yield [_describe_counts(totals)]
    over = (totals.score or 0) > (progress.threshold or 0)
    for name, value, wording, least_range in (
        ("rate", progress.rate, "{:,.0f} a second", max(progress.rate / 2, 1)),
        ("signal", totals.rssi, "{:.0f} dBm", 10),
        ("deviation", totals.score, f"{{:.2f}} {'>' if over else '<'} {progress.threshold or 0:.2f}", 1),
    ):
        if value is not None:
            history.setdefault(name, deque(maxlen=_HISTORY)).append(value)
            figure = (f"{wording.format(value):<17}", "bold red" if over and name == "deviation" else "")
            yield [(f"{name:<11}", "dim"), figure, (sparkline(history[name], least_range), "cyan")]
    if totals.values:
        yield [(f"{'values':<11}", "dim"), _describe_values(totals)]
    yield from ([(f"│ {line}", "dim")] for line in progress.last_lines)


@contextmanager
def live_view(port: str) -> Iterator[OnProgress]:
    """Gives a progress callback that draws a live view on stderr.

    Where that is no terminal, each stage is named once.
    """
    stages: set[str] = set()
    history: dict[str, deque[float]] = {}

    async def name_stage(progress: Progress) -> None:
        if progress.stage not in stages:
            stages.add(progress.stage)
            tell(f"{port}: {progress.stage}" + (f" for {progress.seconds:g} s" if progress.seconds else ""))

    if not sys.stderr.isatty():
        yield name_stage
        return
    from rich.live import Live
    from rich.text import Text

    async def draw(progress: Progress) -> None:
        view = Text(no_wrap=True, overflow="ellipsis")
        for line in _live_lines(port, progress, history):
            for text, style in ((part, "") if isinstance(part, str) else part for part in line):
                view.append(safe(text), style)
            view.append("\n")
        live.update(view, refresh=True)

    with Live(console=console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False) as live:
        yield draw


def show_monitored(result: Monitored) -> None:
    """Prints a recording's last lines, its totals, and where it is in the ledger."""
    for line in result.last_lines:
        say((f"│ {line}", "dim"), crop=True)
    say((result.port, "bold"), f"  {_describe_counts(result)} in {result.seconds:.1f} s")
    if result.rate:
        say(
            f"{result.rate:,g} readings a second"
            + (f", last at {result.rssi:g} dBm" if result.rssi is not None else "")
        )
    if result.values:
        say(_describe_values(result))
    if result.windows:
        flagged = f"{result.flagged} of {count(result.windows, 'window')} over the threshold of {result.threshold:.2f}"
        say((flagged, "red" if result.flagged else "green"), f"; the highest scored {result.highest_score:.2f}")
    if panic := result.last_panic:
        say((panic.reason, "red"), f"\nBacktrace: {panic.backtrace}" if panic.backtrace else "")
    say((f"Recorded at positions {result.first_position} to {result.last_position}.", "dim"))


def show_plan(plan: FlashPlan) -> None:
    """Prints the chip, the options and the images that a flash would write."""
    firmware = plan.firmware
    options = "".join(
        f", {name.removeprefix('--').replace('-', ' ')} {value}" for name, value in firmware.options.items()
    )
    say((plan.port, "bold"), f"  chip {firmware.chip}, {plan.baud} baud{options}")
    rows = [(f"{image.offset:#x}", f"{image.size:,}", image.sha256[:16], image.path) for image in firmware.images]
    print_table(("OFFSET", "BYTES", "SHA-256", "FILE"), rows)


def show_flashed(result: Flashed) -> None:
    """Prints what a flash wrote and how the board booted or, if it failed, the end of esptool's output."""
    if not result.written:
        for line in result.output.splitlines()[-8:]:
            tell(f"│ {line}")
        return
    images = count(len(result.plan.firmware.images), "image")
    say(f"Wrote and verified {images}; recorded at position {result.position}.")
    if boot := result.boot:
        for line in boot.last_lines:
            say((f"│ {line}", "dim"), crop=True)
        if boot.panic and boot.panic.backtrace:
            say(f"Backtrace: {boot.panic.backtrace}")
        if boot.verdict != "failed":
            say(boot.hint or "The board is running.")
