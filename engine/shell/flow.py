"""Follows a line's operators and keywords, to say which commands run after which, and whose status is the line's."""

from collections.abc import Collection
from itertools import pairwise

from hookledger.engine.shell.commands import Flow, SimpleCommand
from hookledger.engine.shell.order import Exits, Order, Outlet, Point, Step
from hookledger.engine.shell.programs import SHELLS, program_of
from hookledger.engine.shell.script import Script
from hookledger.events import limits

_CLOSERS = frozenset([")", "}", "then", "elif", "else", "fi", "done", "esac"])
_OPENERS = frozenset(["(", "{", "if", "while", "until", "do"])
# They run a command later, or many times, and do not end with its status.
_DETACHING = frozenset(["find", "watch", "tmux", "trap", "nodemon", "coproc"])
_latest: list[tuple[Script, Order]] = []  # Many pairs of one line's commands are asked about in a row.


def runs_after(script: Script, earlier: SimpleCommand, later: SimpleCommand, *, passed: bool) -> bool:
    """Tells whether, whenever `later` runs, `earlier` has run to its end and, with `passed`, has succeeded."""
    order = next((order for known, order in _latest if known is script), None)
    if order is None:
        order = order_of(script)
        _latest[:] = [(script, order)]
    first, second = order.steps.get(earlier.number), order.steps.get(later.number)
    if first is None or second is None:
        return False
    return second.started.implies(first.exits.passed if passed else first.ended)


def order_of(script: Script, succeeded: Collection[int] = ()) -> Order:
    """Places each command of a line. `succeeded` has the numbers of commands that are known not to have failed."""
    steps: dict[int, Step] = {}
    try:
        return Order(steps, _Shell(script.flow, steps, succeeded).run(Point(None, is_start=True)))
    except _TooDeep:
        return Order({}, Exits())


class _TooDeep(Exception):
    """Groups are nested past the limit."""


def _words(item: SimpleCommand | str | None) -> list[str]:
    """Returns a command's words without its wrappers, and none for an operator."""
    return [word.value for word in item.layers[-1]] if isinstance(item, SimpleCommand) and item.layers else []


class _Shell:
    """Walks one script as a shell would run it, taking every branch."""

    def __init__(self, flow: Flow, steps: dict[int, Step], succeeded: Collection[int]) -> None:
        self.flow, self.position = flow, 0
        self.steps, self.succeeded = steps, succeeded
        self.pipefail = self.errexit = self.in_loop = False
        self.is_tested = False  # Within a condition, where `set -e` has no effect.
        self.depth = 0
        self.outlet: Outlet | None = None
        self.pipeline_start: Point | None = None  # Set in a pipeline's later stages, which start with its first.
        self.left = Exits()  # Where `exit` and `set -e` have ended the shell.
        self.previous, self.previous_stages = Exits(), tuple[Exits, ...]()

    def run(self, start: Point) -> Exits:
        """Walks the whole script. After a stray closer, nothing is taken as certain."""
        exits = self._statements(start)
        while self._take():
            self._statements(Point(start))
            exits = Exits(start, start)
        return exits.joined(self.left)

    def _peek(self) -> SimpleCommand | str | None:
        return self.flow[self.position] if self.position < len(self.flow) else None

    def _take(self, *marks: str) -> SimpleCommand | str | None:
        """Moves past the next item and returns it. With `marks`, only if it is one of them."""
        item = self._peek()
        if item is None or (marks and item not in marks):
            return None
        self.position += 1
        return item

    def _at(self, marks: Collection[str]) -> bool:
        return isinstance(item := self._peek(), str) and item in marks

    def _statements(self, start: Point | None, until: str = "") -> Exits:
        """Walks statements up to a closing keyword."""
        exits = Exits(start)
        while self._peek() is not None and not self._at(_CLOSERS) and not self._at([until]):
            if self._take(";", "\n", "&", ";;", ";&", ";;&"):
                continue
            point, left = Point(exits.either()), self.left
            exits = self._chain(point)
            if self._take("&"):
                exits, self.left = Exits(point), left
            if point.depth == 0:  # It follows an `exit`.
                exits, self.left = Exits(), left
            self.previous = exits
        return exits

    def _chain(self, start: Point) -> Exits:
        """Walks pipelines that are joined by `&&` and `||`."""
        spared = Exits()  # The ways that skip the last pipeline.
        is_negated, last = self._at(["!"]), self._pipeline(start)
        while operator := self._take("&&", "||"):
            while self._take("\n"):
                pass
            self.previous = passed, failed = spared.joined(last)
            spared = Exits(None, failed) if operator == "&&" else Exits(passed, None)
            entry = passed if operator == "&&" else failed
            is_negated, last = self._at(["!"]), self._pipeline(Point(entry or spared.either()))
            if entry is None:
                last = Exits()
        if self.errexit and not self.is_tested and not is_negated:
            self.left = self.left.joined(Exits(None, last.failed))
            last = Exits(last.passed)
        return spared.joined(last)

    def _pipeline(self, start: Point) -> Exits:
        is_negated = False
        while self._take("!"):
            is_negated = not is_negated
        around, left, outlet = self.pipeline_start, self.left, Outlet(self.outlet)
        stages = [exits := self._stage(start, outlet)]
        while pipe := self._take("|", "|&"):
            while self._take("\n"):
                pass
            if self.left is not left:  # A stage is a subshell, so its `exit` ends only that.
                exits, self.left = exits.joined(self.left), left
            outlet.pipe = str(pipe)
            outlet.reader = reader if isinstance(reader := self._peek(), SimpleCommand) else None
            self.pipeline_start, outlet = around or start, Outlet(self.outlet)
            stages.append(self._stage((exits.passed if self.pipefail else exits.either()) or start, outlet))
            exits = stages[-1].joined(Exits(None, exits.failed)) if self.pipefail else stages[-1]
        self.pipeline_start, self.previous_stages = around, tuple(stages)
        return Exits(exits.failed, exits.passed) if is_negated else exits

    def _stage(self, start: Point, outlet: Outlet) -> Exits:
        """Walks a command, or a group with the redirects that follow it."""
        item = self._peek()
        if isinstance(item, SimpleCommand):
            self.position += 1
            if _words(item)[:1] != ["case"] and not self._at(["(", "{"]):
                return self._command(item, start, outlet)
        elif not self._at(_OPENERS):
            self._take("&&", "||", "|", "|&")
            return Exits(start, start)
        if self.depth >= limits.SHELL_GROUPS:
            raise _TooDeep
        around, self.outlet, self.depth = self.outlet, outlet, self.depth + 1
        exits = self._headed(item, start) if isinstance(item, SimpleCommand) else self._group(start)
        self.outlet, self.depth = around, self.depth - 1
        if isinstance(after := self._peek(), SimpleCommand) and not after.layers:
            outlet.redirects = after.redirects
            self._take()
            self.steps[after.number] = Step(start, Point(start), Exits(), outlet, self.in_loop, Exits(), ())
        return exits

    def _headed(self, head: SimpleCommand, start: Point) -> Exits:
        """Walks a timed group, a `case` or a function's definition. The bodies of the last two may never run."""
        if _words(head)[:1] == ["time"]:
            return self._group(start)
        if _words(head)[:1] == ["case"]:
            self._statements(Point(start))
            while self._take(")"):
                self._statements(Point(start))
            self._take("esac")
        else:
            while self._take("(", ")", "\n"):
                pass
            self._stage(Point(start), Outlet(self.outlet))
        return Exits(start, start)

    def _group(self, start: Point) -> Exits:
        opener = self._take()
        if opener == "if":
            return self._branches(start)
        if opener == "{":
            exits = self._statements(start)
            self._take("}")
            return exits
        if opener == "(":
            around = self.left, self.pipefail, self.errexit
            self.left = Exits()
            exits = self._statements(start).joined(self.left)
            self.left, self.pipefail, self.errexit = around
            self._take(")")
            return exits
        around_loop, self.in_loop = self.in_loop, True
        entry: Point | None = start
        if opener != "do":
            tested = self._condition(start, "do")
            entry = tested.passed if opener == "while" else tested.failed
            self._take("do")
        self._statements(Point(entry))
        self._take("done")
        self.in_loop = around_loop
        return Exits(start, start)

    def _condition(self, start: Point | None, until: str = "") -> Exits:
        around, self.is_tested = self.is_tested, True
        exits = self._statements(start, until)
        self.is_tested = around
        return exits

    def _branches(self, start: Point | None) -> Exits:
        """Walks an `if` from after that word."""
        exits = Exits()
        while True:
            passed, start = self._condition(start)
            self._take("then")
            exits = exits.joined(self._statements(passed))
            if not self._take("elif"):
                break
        exits = exits.joined(self._statements(start) if self._take("else") else Exits(start))
        self._take("fi")
        return exits

    def _command(self, command: SimpleCommand, start: Point, outlet: Outlet) -> Exits:
        words, outlet.redirects = _words(command), command.redirects
        programs = {program_of(layer) for layer in command.layers if layer}
        is_detached = bool(programs & _DETACHING) and (len(programs) > 1 or bool(command.scripts))
        inner = [self._nested(flow, words, Point(start), outlet) for flow in command.scripts]
        if len(inner) == 1 and not is_detached:
            exits, ended = inner[0], inner[0].either() or Point(start)
        else:
            ended = Point(start)
            exits = Exits(Point(ended), None if command.number in self.succeeded else Point(ended))
        started, own = self.pipeline_start or start, Exits() if is_detached else exits
        self.steps[command.number] = Step(
            started, ended, own, outlet, self.in_loop, self.previous, self.previous_stages
        )
        if words[:1] == ["set"]:
            self._set_options(words)
        elif words[:1] == ["exit"]:
            self.left = self.left.joined(_exit_with(words[1:], ended))
            return Exits()
        elif words in (["break"], ["continue"], ["return"]):
            return Exits()
        return exits

    def _nested(self, flow: Flow, words: list[str], start: Point, outlet: Outlet) -> Exits:
        """Walks a script that a command hands to a new shell."""
        shell = _Shell(flow, self.steps, self.succeeded)
        shell.outlet, shell.depth, shell.pipeline_start = outlet, self.depth + 1, self.pipeline_start
        shell.in_loop = self.in_loop
        if words and words[0] in SHELLS:
            shell._set_options(words[:-1])
        return shell.run(start)

    def _set_options(self, words: list[str]) -> None:
        """Follows `-e` and `-o pipefail`, as `set` or a shell is given them."""
        for before, word in pairwise(words):
            if word == "pipefail":
                self.pipefail = before.startswith("-")
            elif word == "errexit":
                self.errexit = before.startswith("-")
            elif word[:1] in ("-", "+") and word[1:].isalpha() and "e" in word:
                self.errexit = word.startswith("-")


def _exit_with(arguments: list[str], point: Point) -> Exits:
    """Returns how `exit` ends a shell. Only a literal status says which way."""
    if arguments == ["0"]:
        return Exits(point)
    return Exits(None, point) if arguments and arguments[0].isdecimal() else Exits(point, point)
