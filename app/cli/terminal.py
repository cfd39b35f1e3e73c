"""Writing for a terminal. Recorded text is shown as text: its escape sequences and markup have no effect."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING

import msgspec

from hookledger.events.display import count, safe
from hookledger.events.rules import Problem

if TYPE_CHECKING:
    from rich.console import Console

Part = str | tuple[str, str]  # Text, or text and its style.


@cache
def console(stderr: bool = False) -> "Console":
    """Returns the shared rich console for stdout or stderr. A broken pipe raises, where rich would exit."""
    from rich.console import Console  # Output for scripts does without it.

    class RaisingConsole(Console):
        def on_broken_pipe(self) -> None:
            raise BrokenPipeError

    return RaisingConsole(stderr=stderr, highlight=False, markup=False, emoji=False)


def say(*parts: Part, crop: bool = False) -> None:
    """Prints one line on stdout, styled if that is a terminal.

    With `crop`, a terminal shows only what fits its width.
    """
    styled = [(safe(part), "") if isinstance(part, str) else (safe(part[0]), part[1]) for part in parts]
    if not sys.stdout.isatty():
        print("".join(text for text, _ in styled).rstrip(" "))
        return
    from rich.text import Text

    console().print(Text.assemble(*styled), no_wrap=crop, overflow="ellipsis" if crop else None, soft_wrap=not crop)


def tell(message: str) -> None:
    """Prints a message for the person on stderr, where it stays out of piped output."""
    print(safe(message), file=sys.stderr)


def tell_problems(problems: Sequence[Problem]) -> None:
    """Reports problems in rules on stderr. It names those that left a rule or a file out, and counts the rest."""
    for problem in problems:
        if problem.fatal:
            tell(str(problem))
    if others := sum(not problem.fatal for problem in problems):
        tell(f"The rules or config have {count(others, 'problem')}. `hookledger rules check` lists them.")


def confirm(question: str) -> bool:
    """Asks a yes-or-no question on stderr. Anything but a yes is a no."""
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def print_json(value: object) -> None:
    """Prints a value as one line of JSON. A terminal gets it in ASCII if it holds a character that would act there."""
    line = msgspec.json.encode(value)
    if sys.stdout.isatty() and safe(text := line.decode()) != text:
        line = json.dumps(json.loads(text), separators=(",", ":")).encode()
    sys.stdout.buffer.write(line + b"\n")


def print_table(headings: Sequence[str], rows: Iterable[Sequence[Part]]) -> None:
    """Prints rows in columns as wide as their contents. The last is not padded, so that it can be long."""
    lines = [[(heading, "bold") for heading in headings]]
    lines += [[(cell, "") if isinstance(cell, str) else cell for cell in row] for row in rows]
    lines = [[(safe(" ".join(text.splitlines())), style) for text, style in line] for line in lines]
    widths = [max(len(line[column][0]) for line in lines) + 2 for column in range(len(headings) - 1)] + [0]
    for line in lines:
        say(*((text.ljust(width), style) for (text, style), width in zip(line, widths, strict=True)))


def local_time(rfc3339: str, pattern: str = "%Y-%m-%d %H:%M") -> str:
    """Formats an RFC 3339 time in the local time zone."""
    return datetime.fromisoformat(rfc3339).astimezone().strftime(pattern)


@contextmanager
def progress(title: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Shows a progress bar if stderr is a terminal. Gives a function that takes how much more is done."""
    if not sys.stderr.isatty():
        yield lambda done: None
        return
    from rich.progress import Progress

    with Progress(console=console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=total)
        yield lambda done: bar.advance(task, done)
