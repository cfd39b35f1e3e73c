"""Reads after which nothing that a file holds is shown or sent: it is only counted, or loaded into the environment."""

import posixpath
from collections.abc import Iterable, Sequence

from msgspec import structs

from hookledger.engine.shell.arguments import read_invocation
from hookledger.engine.shell.commands import Flow, SimpleCommand
from hookledger.engine.shell.programs import name_set
from hookledger.events import limits
from hookledger.events.lazy_patterns import lazy_pattern

_FILTERS = name_set("cat grep egrep sed cut tr sort uniq head tail xargs")  # They only pass text along a pipe.
_ONLY_NAMES = lazy_pattern(r"(?:-d ?= -f ?1|-f ?1 -d ?=)(?: [^-]\S*)*")  # What `cut` is given to list variables.
_READS_ENVIRONMENT = lazy_pattern(r"\benviron\b|process\.env|getenv|\bENV\b")  # In inline code.
_SHOWS_VARIABLES = name_set("env printenv set export declare")
_LONGEST_PIPELINE = 8


def _only_filter(commands: Iterable[SimpleCommand | str]) -> bool:
    """Tells whether commands send what they read nowhere but to their output."""
    return all(
        one.program in _FILTERS
        and all(use.access == "read" for use in one.files)
        and all(operator.startswith(("<", "2>")) for operator, _ in one.redirects)
        for one in commands
        if not isinstance(one, str)
    )


def _may_cut_lines(command: SimpleCommand) -> bool:
    """Tells whether a filter may print a value without the name before it."""
    is_whole = command.program in ("cat", "grep", "egrep", "sort", "head", "tail")
    return not is_whole or read_invocation(command.layers[-1]).has("-o", "--only-matching")


def mark_unseen_reads(pipeline: Sequence[SimpleCommand]) -> None:
    """Marks the reads of a pipeline that come before a count, a quiet search, or a list of variables' names."""
    for end in range(1, min(len(pipeline), _LONGEST_PIPELINE) + 1):
        _mark_if_hidden_by_last(pipeline[:end])


def _mark_if_hidden_by_last(pipeline: Sequence[SimpleCommand]) -> None:
    program = pipeline[-1].program
    if program not in ("wc", "grep", "cut") or not _only_filter(pipeline[:-1]):
        return
    words = pipeline[-1].layers[-1]
    if program == "grep" and (len(pipeline) == 1 or not read_invocation(words).has("-q", "-c")):
        return
    if program == "cut" and not _ONLY_NAMES.fullmatch(" ".join(word.value for word in words[1:])):
        return
    if program == "cut" and any(map(_may_cut_lines, pipeline[:-1])):
        return
    for command in pipeline:
        command.files = [
            structs.replace(use, is_unseen=True) if program != "cut" or "env" in posixpath.basename(use.path) else use
            for use in command.files
        ]


def is_only_loaded(reader: SimpleCommand, commands: Sequence[SimpleCommand]) -> bool:
    """Tells whether a file is loaded for the commands after it, as `--env-file` would, and none prints it."""
    if not (loader := _loader(reader, commands)):
        return False
    later = commands[loader.number + 1 : loader.number + 1 + limits.TOUCHES]
    runs_program = any(one.program not in ("", "set") for one in later)
    return runs_program and len(later) < limits.TOUCHES and not any(map(_shows_variables, later))


def _loader(reader: SimpleCommand, commands: Sequence[SimpleCommand]) -> SimpleCommand | None:
    """Finds the `source` or the `export $(…)` that takes what a command reads."""
    if reader.program in ("source", "."):
        return reader

    def feeds(flow: Flow) -> bool:
        return any(one is reader for one in flow) and _only_filter(flow)

    near = commands[reader.number + 1 : reader.number + 1 + _LONGEST_PIPELINE]
    return next((one for one in near if one.program == "export" and any(map(feeds, one.substitutions))), None)


def _shows_variables(command: SimpleCommand) -> bool:
    """Tells whether a command prints the environment, or a variable that its line does not set."""
    words = command.layers[-1] if command.layers else []
    if words and words[0].value in ("echo", "printf"):
        return any("$" in word.value.replace("$?", "") for word in words)
    if any(_READS_ENVIRONMENT.search(text) for text in (command.stdin, *(word.value for word in words))):
        return True
    if not words or words[0].value not in _SHOWS_VARIABLES:
        return False
    return words[0].value == "printenv" or all(word.value in ("-p", "-x", "-0") for word in words[1:])
