"""Follows a command's output through its redirects and pipes, to tell what could have been lost on the way."""

import re
from typing import Literal, NamedTuple

import re2

from hookledger.engine.outcomes.runners.base import MORE, STDERR
from hookledger.engine.shell.commands import SimpleCommand
from hookledger.engine.shell.order import Order, Outlet
from hookledger.events import limits
from hookledger.events.lazy_patterns import lazy_pattern
from hookledger.events.redaction.redactor import re2_options

# The note that stands where the ledger or a host left out the middle of an output.
_CUT = lazy_pattern(r"^\[cut: [\d,]+ characters\]$|\d+ (?:characters|chars|lines|tokens) truncated|TRUNCATED\]", re.M)
_LINE_COUNT = lazy_pattern(r"(?:-n ?|--lines[= ]|-)(\d{1,9})")
_GREP_OPTION = lazy_pattern(r"-[EFGPivwanhsHe]*(?:[ABC]\d*)?|-\d+|--(?:colou?r(?:=\w+)?|line-buffered|text)")
# These keep each line, though not its colours or what lies past column 80.
_KEEPS_ALL = lazy_pattern(r"cat|cut -c ?1?-(?:[89]\d|\d{3,})|sed (?:-[Er] )?s/\\(?:x1[bB]|033)\\\[\[0-9;\]\*m//g")
_BLANK_LINES = 4  # As many as a runner prints around its output, and a host may trim.
_SHOWN, _LOST, _PIPED = "shown", "lost", "piped"  # Where a stream goes, if not to a file.


class Filter(NamedTuple):
    """One thing that output goes through. An "other" may drop anything."""

    kind: Literal["head", "tail", "grep", "cut", "other"]
    lines: int = 0
    pattern: str = ""
    inverts: bool = False

    def apply(self, lines: list[str]) -> list[str]:
        """Returns those lines of a sample that are sure to get through."""
        if self.kind == "grep":
            compiled = re2.compile(self.pattern, re2_options())
            return [line for line in lines if line == MORE or bool(compiled.search(line)) != self.inverts]
        if self.kind not in ("tail", "cut") or not self.lines:
            return []
        kept = lines[-self.lines :]
        while MORE in kept:
            kept = kept[kept.index(MORE) + 1 :]
        return kept


_OTHER = Filter("other")


class View(NamedTuple):
    """The filters that may have dropped some of a command's standard output, and of its standard error."""

    stdout: list[Filter]
    stderr: list[Filter]

    def of(self, sample: str) -> str:
        """Returns what would be seen of a runner's sample."""
        lines = sample.split("\n")
        if self.stdout == self.stderr:
            streams = [([line.removeprefix(STDERR) for line in lines], self.stdout)]
        else:
            errors = [line.removeprefix(STDERR) for line in lines if line.startswith(STDERR)]
            streams = [([line for line in lines if not line.startswith(STDERR)], self.stdout), (errors, self.stderr)]
        seen: list[str] = []
        for kept, filters in streams:
            for each in filters:
                kept = each.apply(kept)
            seen += kept
        return "\n".join(seen)

    def has(self, *kinds: str) -> bool:
        """Tells whether either stream goes through a filter of these kinds."""
        return any(each.kind in kinds for each in self.stdout + self.stderr)


class Views:
    """Works out the view that one line's output gives of each of its commands."""

    def __init__(self, commands: list[SimpleCommand], order: Order, output: str) -> None:
        self._order = order
        self._readers = {words[-1]: command for command in commands if (words := _words(command))[1:]}
        self._cut = [Filter("cut", output.count("\n", cut.end()) - 1) for cut in _CUT.finditer(output)][-1:]
        self._line_count = output.count("\n") + (0 if output.endswith("\n") else _BLANK_LINES)

    def of(self, command: SimpleCommand) -> View:
        """Returns the view of one command."""
        return View(self._filters(command, "1"), self._filters(command, "2"))

    def _filters(self, command: SimpleCommand, stream: str) -> list[Filter]:
        filters: list[Filter] = []
        for _ in range(limits.OUTPUT_FILTERS):
            step = self._order.steps.get(command.number)
            place, reader = _destination(step.outlet, stream) if step else (_LOST, None)
            if place == _SHOWN:
                last = filters[-1] if filters else _OTHER
                if last.kind in ("head", "tail") and self._line_count < last.lines and not self._cut:
                    filters.pop()  # It had room for more, so it dropped nothing.
                return filters + self._cut
            if place != _PIPED:
                reader = self._readers.get(place)
            if reader is None or reader.number <= command.number:
                break
            words = _words(reader)
            filters += _read_filter(words if place == _PIPED else words[:-1])
            command, stream = reader, "1"
        return [_OTHER]


def _words(command: SimpleCommand) -> list[str]:
    return [word.value for word in command.layers[-1]] if command.layers else []


def _destination(outlet: Outlet | None, stream: str) -> tuple[str, SimpleCommand | None]:
    """Says where a stream ends up: shown, lost, in a file, or piped to a command."""
    while outlet:
        places = {"1": "1", "2": "2"}
        for operator, target in outlet.redirects:
            source = operator[0] if operator[0].isdigit() else "1"
            if operator.endswith(">&") and target.value.isdigit():
                places[source] = places.get(target.value, _LOST)
            elif ">" in operator:
                sources = "12" if "&" in operator else source
                places |= dict.fromkeys(sources, _LOST if ">>" in operator else target.value)
        stream = places["1" if outlet.pipe == "|&" else stream]
        if stream not in ("1", "2"):
            return stream, None
        if outlet.pipe and stream == "1":
            return _PIPED, outlet.reader
        outlet = outlet.outer
    return _SHOWN, None


def _read_filter(words: list[str]) -> list[Filter]:
    """Reads a command that output is piped to. One that drops nothing gives no filter."""
    program, arguments = words[0] if words else "", words[1:]
    if program == "tee" or _KEEPS_ALL.fullmatch(" ".join(words)):
        return []
    if program in ("head", "tail") and (count := _LINE_COUNT.fullmatch(" ".join(arguments) or "-10")):
        return [Filter("head" if program == "head" else "tail", int(count[1]))]
    if program == "sed" and (count := re.fullmatch(r"-n 1,(\d{1,9})p", " ".join(arguments))):
        return [Filter("head", int(count[1]))]
    if program in ("grep", "egrep", "rg"):
        return [_read_grep(arguments, "" if program == "grep" else "E")]
    return [_OTHER]


def _read_grep(arguments: list[str], options: str) -> Filter:
    """Reads the arguments of grep. Lines of context are not counted on."""
    patterns, previous = [], ""
    for word in arguments:
        if word.startswith("-") and not _GREP_OPTION.fullmatch(word):
            return _OTHER
        if not word.startswith("-") and not re.fullmatch(r"-\w*[ABC]", previous):
            patterns.append(word)
        elif not word.startswith("--"):
            options += word
        previous = word
    if not patterns or (len(patterns) > 1 and "e" not in options) or sum(map(len, patterns)) > limits.PATH:
        return _OTHER
    if "F" in options:
        patterns = [re.escape(pattern) for pattern in patterns]
    elif "E" not in options and "P" not in options:  # In a basic pattern, these are special only when escaped.
        patterns = [re.sub(r"\\?[|(){}+?]", _swap_escape, pattern) for pattern in patterns]
    pattern = "|".join(patterns)
    pattern = rf"\b(?:{pattern})\b" if "w" in options else pattern
    pattern = f"(?i){pattern}" if "i" in options else pattern
    try:
        re2.compile(pattern, re2_options())
    except re2.error:
        return _OTHER
    return Filter("grep", pattern=pattern, inverts="v" in options)


def _swap_escape(found: re.Match[str]) -> str:
    return found[0][1:] or f"\\{found[0]}"
