"""Follows a line command by command, into its wrappers and the scripts within it."""

from collections.abc import Callable

from msgspec import Struct, structs

from hookledger.engine.shell.absence import mark_writes_if_absent
from hookledger.engine.shell.commands import FileUse, Flow, SimpleCommand
from hookledger.engine.shell.fd import FD, fd_placeholder, found_by_fd
from hookledger.engine.shell.files import files_of
from hookledger.engine.shell.finds import found_by
from hookledger.engine.shell.gathered import Gathered
from hookledger.engine.shell.inline_scripts import InlineScript, code_of
from hookledger.engine.shell.options import option_values
from hookledger.engine.shell.output import NO_OUTPUT, NOT_KNOWN, output_of
from hookledger.engine.shell.powershell import as_posix
from hookledger.engine.shell.programs import (
    DATABASE_CLIENTS,
    EVALUATORS,
    INTERPRETERS,
    SHELLS,
    Interpreter,
    program_of,
    without_version,
)
from hookledger.engine.shell.redirects import read_redirects, redirected_files, takes_output
from hookledger.engine.shell.scan import lift_heredocs
from hookledger.engine.shell.state import STATE_CHANGERS, ShellState
from hookledger.engine.shell.syntax import Command, CommandReader
from hookledger.engine.shell.unseen import mark_unseen_reads
from hookledger.engine.shell.views import append_operator, hide_messages, view_of
from hookledger.engine.shell.words import UNKNOWN, Word, join, literal, one_of, pattern, rounds
from hookledger.engine.shell.wrappers import Unwrapped, runs_input, unwrap
from hookledger.events import limits

_NESTING = dict.fromkeys(["if", "do", "{"], 1) | dict.fromkeys(["fi", "done", "}"], -1)
_ALWAYS_ON = frozenset(["\n", ";", "|", "&&"])  # With any other operator, it is not known which commands print.


class _Layer(Struct):
    """A command with some of its wrappers off."""

    words: list[Word]
    state: ShellState
    depth: int
    is_shown: bool = True  # Whether command patterns see it.
    given: Word | None = None  # The files that `find` or `xargs` give it,
    placeholder: str = ""  # in place of this text or else at its end.


class _Step(Struct):
    """A simple command while it is walked: what it reads and prints, and the state in which it leaves the shell."""

    command: SimpleCommand
    state: ShellState
    stdin: Word
    output: Word
    is_certain: bool  # It is not in a branch that may be skipped.
    written: str = ""  # Its view as written,
    bare: str = ""  # and without wrappers.


class Walker:
    """Walks one line, and puts what it finds into `gathered`."""

    def __init__(self, gathered: Gathered) -> None:
        self.gathered = gathered
        self.check_deadline: Callable[[], None] = gathered.check_deadline

    def script(self, text: str, state: ShellState, depth: int, flow: Flow) -> tuple[Word, ShellState]:
        """Walks a script into `flow`. Returns its output and its view, as a word, and the state that it leaves."""
        if not self.gathered.charge(len(text), depth):
            return Word(UNKNOWN, "…", exact=False), state
        if "<<" in text:
            text = lift_heredocs(text, self.gathered.heredocs, self.check_deadline)
        substituted: list[Flow] = []  # The scripts within the words of the command that is being read.

        def substitute(inner: str) -> Word:
            substituted.append([])
            return self.script(inner, state, depth + 1, substituted[-1])[0]

        reader = CommandReader(text, self.check_deadline, substitute, lambda name: self.gathered.expand(name, state))
        whole: list[str] = []
        steps: list[_Step] = []  # Those of the current pipeline.
        outputs: list[Word] = []
        outer: list[ShellState] = []
        piped, nesting, mark = False, 0, ""
        for item in reader.read():
            if isinstance(item, Command):
                if not piped:
                    self._end_pipeline(steps)
                    steps = []
                stdin = outputs.pop() if piped and outputs else NOT_KNOWN
                step = _Step(SimpleCommand(), state, stdin, NOT_KNOWN, is_certain=not nesting and mark != "||")
                self._walk_command(item, step, depth, substitute)
                step.command.substitutions += substituted
                substituted.clear()
                mark_writes_if_absent(step.command, flow)
                flow.append(step.command)
                steps.append(step)
                outputs.append(step.output)
                whole += step.written, " "
                if not piped or mark in ("while", "until"):
                    state = step.state
                piped = False
                continue
            flow.append(mark := item)
            piped = piped or item in ("|", "|&")
            nesting = max(0, nesting + _NESTING.get(item, 0))
            if item == "(":
                outer.append(state)
            elif item == ")" and outer:
                state = outer.pop()
            append_operator(whole, item, piped)
        self._end_pipeline(steps)
        view = "".join(whole).rstrip(" ;\n")
        self.gathered.views[view] = None
        self.gathered.sound &= reader.sound
        return _script_output(outputs, flow, view) if depth else NOT_KNOWN, state

    def _end_pipeline(self, steps: list[_Step]) -> None:
        """Marks the reads that a pipeline does not show, and adds its two views: as written, and without wrappers."""
        if any(step.command.files for step in steps):
            mark_unseen_reads([step.command for step in steps])
        if len(steps) > 1:
            self.gathered.views[" | ".join([step.written for step in steps])] = None
            self.gathered.views[" | ".join([step.bare for step in steps])] = None

    def _walk_command(self, read: Command, step: _Step, depth: int, substitute: Callable[[str], Word]) -> None:
        """Walks one simple command, taking off its wrappers one by one."""
        command, state = step.command, step.state
        command.redirects, command.is_local = read.redirects, state.is_local
        command.cwd, command.env = state.cwd if state.is_local else None, state.exported
        if read.redirects:
            step.stdin = read_redirects(read.redirects, step.stdin, state, self.gathered, substitute)
        command.number, command.stdin = len(self.gathered.commands), step.stdin.value
        self.gathered.commands.append(command)
        layers = [_Layer(read.words, state, depth)] if read.words else []
        for layer in layers:  # Grows as wrappers come off.
            layers += self._walk_layer(layer, step)
        command.layers = [layer.words for layer in layers]
        redirects = ""
        if read.redirects:
            uses, redirects = redirected_files(read.redirects, step.output, state, self.gathered)
            self.gathered.add_files(command, uses, state.is_local)
            if takes_output(read.redirects):
                step.output = NO_OUTPUT
        # Only now are the words that name files told from those that are prose.
        self._add_command_views([layer.words for layer in layers if layer.is_shown], redirects, step)

    def _walk_layer(self, layer: _Layer, step: _Step) -> list[_Layer]:
        """Follows one layer of a command, and returns those under it."""
        words, command, depth = layer.words, step.command, layer.depth + 1
        translated = as_posix(words, with_aliases=layer.state.is_powershell)
        inner = Unwrapped([translated]) if translated else unwrap(words)
        self.gathered.significant.add(words[0].shown)
        if inner.assignments and inner.commands == [[]]:
            step.state, step.output = step.state.assigned(words, is_certain=step.is_certain), NO_OUTPUT
            return []
        state = _state_within(inner, layer.state, command)
        under = [
            _Layer(each, state, depth, layer.is_shown and not inner.is_file, *_given_files(layer, step.stdin))
            for each in inner.commands
            if each and self.gathered.charge(len(each), depth)
        ]
        if inner.script:
            script, state = _script_with_given(inner.script, layer, state)
            after = self._walk_script(script, state, depth, command)
            if words[0].value == "eval":
                step.state = after
        elif not under or words[0].value == "find":
            self._walk_program(structs.replace(layer, state=state), step)
        return under

    def _walk_script(self, text: str, state: ShellState, depth: int, command: SimpleCommand) -> ShellState:
        """Walks a script that a command hands to a shell."""
        command.scripts.append([])
        return self.script(text, state, depth, command.scripts[-1])[1]

    def _walk_program(self, layer: _Layer, step: _Step) -> None:
        """Follows a command that wraps no other."""
        words, state, stdin, depth = layer.words, layer.state, step.stdin, layer.depth + 1
        program = program_of(words)
        hide_messages(program, words)
        self.gathered.add_files(step.command, self._files(layer, stdin), state.is_local)
        self.gathered.note_mentions(program, words)
        step.output = output_of(program, words, stdin, state)
        if program in STATE_CHANGERS and words[0].value == program:
            step.state = step.state.after(words, is_certain=step.is_certain)
            if program == "read" and stdin.choices:  # As in `find … | while read f`.
                step.state = step.state.assigned([join([literal(f"{words[-1].value}="), stdin])])
        elif program in DATABASE_CLIENTS:
            self.gathered.show_queries(program, words, stdin.value, layer.depth)
        elif interpreter := INTERPRETERS.get(without_version(program)) or EVALUATORS.get(program):
            self._walk_code(interpreter, layer, step)
        elif stdin.value and runs_input(words):
            # Some shells' `echo` turns `\n` into a line break.
            text = stdin.value if stdin.quoted else stdin.value.replace("\\n", "\n")
            self._walk_script(text, state, depth, step.command)
        elif (program in SHELLS or program in ("source", ".")) and words[-1].shown.startswith("<("):
            self._walk_script(words[-1].value, state, depth, step.command)

    def _walk_code(self, interpreter: Interpreter, layer: _Layer, step: _Step) -> None:
        """Follows the code that an interpreter is given on the line."""
        code = code_of(layer.words, interpreter, step.stdin)
        if code and self.gathered.charge(len(code), layer.depth):
            inline = InlineScript(code, interpreter, layer.state, self.check_deadline)
            self.gathered.add_files(step.command, inline.files, layer.state.is_local)
            if ":memory:" not in code:
                step.command.queries += inline.queries
            for text in inline.commands:
                step.command.substitutions.append([])
                self.script(text, layer.state, layer.depth + 1, step.command.substitutions[-1])

    def _files(self, layer: _Layer, stdin: Word) -> list[FileUse]:
        """Lists the files that a command uses, in every round of a loop and with each name that it is given."""
        if layer.given is None and not [word for word in layer.words if word.choices]:
            return list(files_of(layer.words, stdin, layer.state, self.check_deadline))
        uses: list[FileUse] = []
        for number, words in enumerate(rounds(_with_given(layer))):
            if number and not self.gathered.charge_round(len(words)):
                break
            uses += files_of(words, stdin, layer.state, self.check_deadline)
        return uses

    def _add_command_views(self, layers: list[list[Word]], redirects: str, step: _Step) -> None:
        """Adds a view of each layer of a command, with and without its redirects."""
        views = self.gathered.views
        for words in layers:
            self.check_deadline()
            view = view_of(words)
            step.bare = view + redirects
            step.written = step.written or step.bare
            views[step.bare] = views[view] = None
            step.command.views += step.bare, view
        if not layers:
            step.written = step.bare = redirects.lstrip()
            views[step.bare] = None
            step.command.views.append(step.bare)


def _state_within(inner: Unwrapped, state: ShellState, command: SimpleCommand) -> ShellState:
    """The state in which a wrapper runs its command. The command's own place and variables follow it."""
    if inner.assignments:
        state = state.assigned(inner.assignments, exports=True)
        command.env = state.exported
    for folder in inner.folders:
        state = state.moved_to(folder)
        command.cwd = state.cwd if state.is_local else command.cwd
    if inner.is_remote:
        state = structs.replace(state, is_local=False, exported={})
        command.is_local = False
    return state


def _given_files(layer: _Layer, stdin: Word) -> tuple[Word | None, str]:
    """The files that the command under a layer is given, and the text that stands for them."""
    program = layer.words[0].value
    if program == "find":
        return one_of(found_by(layer.words), UNKNOWN), "{}"
    if program in FD:
        return one_of(found_by_fd(layer.words), UNKNOWN), fd_placeholder(layer.words)
    if program == "xargs":
        names = stdin.choices or [pattern(name) for name in stdin.value.split() if stdin.exact]
        placeholders = option_values(layer.words[:6], "-I -J")
        return one_of(names, UNKNOWN), placeholders[0].value if placeholders else ""
    return layer.given, layer.placeholder


def _script_with_given(script: str, layer: _Layer, state: ShellState) -> tuple[str, ShellState]:
    """Lets a script see the files that `find` or `xargs` give its shell: in place of `{}`, or as `$1` and `$0`."""
    if layer.given is None or not layer.given.choices:
        return script, state
    if layer.placeholder:
        for written in (f"'{layer.placeholder}'", layer.placeholder):
            script = script.replace(written, "${1}")
    script = script.replace("$@", "${1}")
    return script, structs.replace(state, variables={**state.variables, "0": layer.given, "1": layer.given})


def _with_given(layer: _Layer) -> list[Word]:
    """A command's words, with the files that `find` or `xargs` give it."""
    if layer.given is None:
        return layer.words
    if not layer.placeholder:
        return [*layer.words, layer.given]
    words = []
    for word in layer.words:
        before, found, after = word.value.partition(layer.placeholder)
        words.append(join([literal(before), layer.given, literal(after)]) if found else word)
    return words


def _script_output(outputs: list[Word], flow: Flow, view: str) -> Word:
    """What a script gives when it is substituted, shown as its first line."""
    shown = view.partition("\n")[0][: limits.NAME]
    if all(each.exact for each in outputs) and all(item in _ALWAYS_ON for item in flow if isinstance(item, str)):
        return Word("".join([each.value for each in outputs]).rstrip("\n"), shown)
    text = "\n".join([each.value.rstrip("\n") for each in outputs if each.value])
    choices = one_of([choice for each in outputs for choice in each.choices], "").choices
    return Word(text or UNKNOWN, shown, exact=False, choices=choices)
