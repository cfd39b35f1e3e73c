"""What a shell command would run, and which files it plainly uses.

Patterns search views of a command, never its text. There is a view of each simple command as written, and one for
each wrapper taken off it; of each pipeline; and of each whole script, with a line break after `&&`, `||`, `;` and
`&`, so that `.*` stays within one pipeline while `&&\\s*` crosses to the next. Quotes are removed, and quoted prose
is replaced by `"…"`.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct

from hookledger.engine.shell.commands import FileUse, Flow, SimpleCommand
from hookledger.engine.shell.files import files_of, mentions_of, path_of
from hookledger.engine.shell.patches import read_patch
from hookledger.engine.shell.programs import (
    ELSEWHERE,
    SHELLS,
    hide_mentions,
    output_of,
    program_of,
    runs_input,
    runs_queries,
    unwrap,
)
from hookledger.engine.shell.scan import HEREDOC_MARK, Heredoc, find_substitutions, lift_heredocs
from hookledger.engine.shell.syntax import HIDDEN, UNKNOWN, Command, CommandReader, Word, as_path
from hookledger.events import limits
from hookledger.events.calls import Access, Touch

_PLAIN_WORD = re.compile(r"\w[\w-]*")
_WORD_END = re.compile(r"[\s;]")


class Script(Struct, frozen=True):
    """What a shell command would run and touch.

    `views` are the texts that command patterns search. If not `sound`, guards search the raw command too.
    """

    views: tuple[str, ...] = ()
    touches: tuple[Touch, ...] = ()
    sound: bool = True
    mentions: dict[str, bool] = {}  # See `mentions_of`.
    commands: Sequence[SimpleCommand] = ()  # All that would run, in order, those in substitutions and `sh -c` too.
    flow: Flow = []  # The line's own commands with their operators.

    def only_names(self, compiled: Any, view: str) -> bool:
        """Whether a pattern finds nothing but a plain word within a name, as `vite` in `cat vite.config.ts`."""
        if len(view) > limits.PATH:
            return False
        for number, found in enumerate(compiled.finditer(view)):
            if number == limits.NAME_CHECKS or not _PLAIN_WORD.fullmatch(text := found[0].strip()):
                return False
            start = found.start() + found[0].index(text)
            name = _WORD_END.split(view[:start])[-1] + _WORD_END.split(view[start:], maxsplit=1)[0]
            if name not in self.mentions or (name == text and not self.mentions[name]):
                return False
        return True


def parse_shell(command: str, cwd: str, user_home: str, expired: Callable[[], bool]) -> Script | None:
    """Works out what a command would run and which files it would use, without running it.

    Returns None if `expired` said so before the parse was done.
    """

    def check_deadline() -> None:
        if expired():
            raise TimeoutError

    walker = _ScriptWalker(user_home, check_deadline, limits.SHELL_REREADS * (len(command) + limits.KB))
    flow: Flow = []
    if "\r" in command:
        command = command.replace("\r\n", "\n")
    try:
        walker.script(command.replace(HEREDOC_MARK, "\ufffd"), _Location(cwd), 0, flow)
    except TimeoutError:
        return None
    walker.views.pop("", None)
    # A heredoc that no command took, or that never ends, may have swallowed code.
    sound = (
        walker.sound
        and len(walker.used_heredocs) == len(walker.heredocs)
        and all(each.closed for each in walker.heredocs)
    )
    mentions = {word: idle for word, idle in walker.mentions.items() if word not in walker.significant}
    return Script(tuple(walker.views), tuple(walker.touches), sound, mentions, walker.commands, flow)


class _Location(Struct, frozen=True):
    """Where a command runs. `cwd` is None if unknown; a command that is not `local` touches none of our files."""

    cwd: str | None
    previous: str | None = None
    local: bool = True


class _CommandSummary(Struct):
    """A simple command's view as written and without wrappers, what it prints, and where it leaves the shell."""

    written: str
    bare: str
    output: str
    location: _Location


class _ScriptWalker:
    """Gathers the views and touches of one command, and of every script within it."""

    def __init__(self, user_home: str, check_deadline: Callable[[], None], characters_left: int) -> None:
        self.user_home = user_home
        self.check_deadline = check_deadline
        self.characters_left = characters_left
        self.views: dict[str, None] = {}
        self.touches: dict[Touch, None] = {}
        self.mentions: dict[str, bool] = {}
        self.significant: set[str] = set()  # Words that are more than a mention somewhere.
        self.heredocs: list[Heredoc] = []
        self.used_heredocs: set[int] = set()
        self.sound = True
        self.commands: list[SimpleCommand] = []
        self.current = SimpleCommand()  # The one being walked.

    def script(self, text: str, location: _Location, depth: int, flow: Flow | None = None) -> tuple[Word, _Location]:
        """Walks a script into `flow`. Returns its output and its view, as a word, and where it leaves the shell."""
        if not self._charge(len(text), depth):
            return Word(UNKNOWN, "…"), location
        if "<<" in text:
            text = lift_heredocs(text, self.heredocs, self.check_deadline)
        reader = CommandReader(text, self.check_deadline, lambda inner: self.script(inner, location, depth + 1)[0])
        whole: list[str] = []
        stages: list[_CommandSummary] = []
        outputs: list[str] = []
        outer: list[_Location] = []
        piped = False
        flow = [] if flow is None else flow
        for item in reader.read():
            if isinstance(item, Command):
                if not piped:
                    self._add_pipeline_views(stages)
                    stages = []
                simple = SimpleCommand(len(self.commands), [], location.cwd, location.local, redirects=item.redirects)
                flow.append(simple)
                self.commands.append(simple)
                around, self.current = self.current, simple
                stages.append(self._walk_command(item, outputs.pop() if piped and outputs else "", location, depth))
                self.current = around
                outputs.append(stages[-1].output)
                whole += stages[-1].written, " "
                location, piped = location if piped else stages[-1].location, False
                continue
            flow.append(item)
            piped = piped or item in ("|", "|&")
            if item == "(":
                outer.append(location)
            elif item == ")" and outer:
                location = outer.pop()
            _append_operator(whole, item, piped)
        self._add_pipeline_views(stages)
        view = "".join(whole).rstrip(" ;\n")
        self.views[view] = None
        self.sound &= reader.sound
        output = "\n".join(filter(None, outputs))
        return Word(output or UNKNOWN, view.partition("\n")[0][: limits.NAME]), location

    def _charge(self, size: int, depth: int) -> bool:
        """Counts text against the limits on nesting and rereading.

        Past either, it marks the walk as unsound and returns False.
        """
        self.check_deadline()
        if depth > limits.SHELL_DEPTH or size > self.characters_left:
            self.sound = False
            return False
        self.characters_left -= size
        return True

    def _add_pipeline_views(self, stages: list[_CommandSummary]) -> None:
        """Adds a pipeline's two views: as written, and with each command's wrappers taken off."""
        if len(stages) > 1:
            self.views[" | ".join([stage.written for stage in stages])] = None
            self.views[" | ".join([stage.bare for stage in stages])] = None

    def _walk_command(self, command: Command, stdin: str, location: _Location, depth: int) -> _CommandSummary:
        """Walks one simple command, taking off its wrappers one by one, and adds a view of each layer."""
        redirects = ""
        if command.redirects:
            redirects, stdin = self._walk_redirects(command.redirects, stdin, location, depth)
        summary = _CommandSummary("", "", "", location)
        layers = [(command.words, location, depth)] if command.words else []
        for words, where, level in layers:  # Grows as wrappers come off.
            inners, text = unwrap(words)
            self.significant.add(words[0].shown)
            if program_of(words) in ELSEWHERE:
                where = _Location(None, local=False)
            inners = [inner for inner in inners if inner and self._charge(len(inner), level + 1)]
            layers += [(inner, where, level + 1) for inner in inners]
            if text:
                self.current.scripts.append([])
                after = self.script(text, where, level + 1, self.current.scripts[-1])[1]
                summary.location = after if words[0].value == "eval" else location
            elif not inners:
                self._walk_program(words, stdin, where, level, summary)
        # Only now are the words that name files told from those that are prose.
        self.current.layers, self.current.stdin = [words for words, _, _ in layers], stdin
        self._add_command_views(self.current.layers, redirects, summary)
        return summary

    def _add_command_views(self, layers: list[list[Word]], redirects: str, summary: _CommandSummary) -> None:
        """Adds a view of each layer of a command, with and without its redirects, and fills in the summary's views."""
        for words in layers:
            self.check_deadline()
            view = " ".join([word.shown or '""' for word in words])
            summary.bare = view + redirects
            summary.written = summary.written or summary.bare
            self.views[summary.bare] = self.views[view] = None
            self.current.views += summary.bare, view
        if not layers:
            summary.written = summary.bare = redirects.lstrip()
            self.views[summary.bare] = None
            self.current.views.append(summary.bare)

    def _walk_program(
        self, words: list[Word], stdin: str, location: _Location, depth: int, summary: _CommandSummary
    ) -> None:
        """Follows a command that wraps no other."""
        program = program_of(words)
        hide_mentions(words)
        for word, access in files_of(program, words, self.check_deadline):
            self._add_touch(word, access, location)
        mentions = dict(mentions_of(program, words))
        self.mentions |= mentions
        self.significant.update(word.shown for word in words if word.shown not in mentions)
        summary.output = output_of(words, stdin)
        if program in ("cd", "pushd", "popd"):
            summary.location = self._change_directory(program, words, location)
        elif program in ("apply_patch", "applypatch") and location.cwd:
            for touch in read_patch(words[1].value if words[1:] else stdin, location.cwd)[0]:
                self.touches[touch] = None
                self.current.files.append(FileUse(touch.path, touch.access))
        elif runs_queries(words):
            self._show_queries(program, words, stdin, depth)
        elif stdin and runs_input(words):
            self.script(stdin, location, depth + 1)
        elif (program in SHELLS or program in ("source", ".")) and words[-1].shown.startswith("<("):
            self.script(words[-1].value, location, depth + 1)

    def _show_queries(self, program: str, words: list[Word], stdin: str, depth: int) -> None:
        """Makes a database client's quoted arguments and its input visible to patterns."""
        for word in words:
            if word.exact:
                word.shown = " ".join(word.value.split())
        if stdin and self._charge(len(stdin), depth):
            self.views[" ".join([program, *stdin.split()])] = None

    def _walk_redirects(
        self, redirects: list[tuple[str, Word]], stdin: str, location: _Location, depth: int
    ) -> tuple[str, str]:
        """Records the files that redirects use. Returns their view, and the command's standard input."""
        shown = []
        for operator, target in redirects:
            self.check_deadline()
            number = target.value[1:] if target.value.startswith(HEREDOC_MARK) else ""
            if number.isdecimal() and len(number) < 10 and int(number) < len(self.heredocs):
                heredoc = self.heredocs[int(number)]
                self.used_heredocs.add(int(number))
                stdin = heredoc.body
                for script in find_substitutions(stdin, self.check_deadline) if heredoc.expands else ():
                    self.script(script, location, depth + 1)
                shown.append(f" <<{as_path(heredoc.marker)}")
            elif operator.endswith("<<<") or (operator == "<" and target.shown.startswith("<(")):
                stdin = target.value
                shown.append(f" {operator} {target.shown}")
            elif operator.endswith("&") and (target.value.isdigit() or target.value == "-"):
                shown.append(f" {operator}{target.value}")
            else:
                self._add_touch(target, "write" if ">" in operator else "read", location)
                self.mentions.setdefault(target.shown, False)
                shown.append(f" {operator} {target.shown}")
        return "".join(shown), stdin

    def _add_touch(self, word: Word, access: Access, location: _Location) -> None:
        """Records an access to the file that a word names, if it is a local one, and shows the word as a path."""
        self.check_deadline()
        if (HIDDEN in word.shown or word.shown.startswith('"')) and "(" not in word.shown:
            word.shown = as_path(word.value)
        path = path_of(word, location.cwd, self.user_home) if location.local else None
        if path and not path.startswith("/dev/"):
            self.touches[Touch(path, access)] = None
            self.current.files.append(FileUse(path, access))

    def _change_directory(self, program: str, words: list[Word], location: _Location) -> _Location:
        """Where the shell is after `cd`, `pushd` or `popd`."""
        target = words[-1] if words[1:] and words[-1].value not in ("--", "-P", "-L") else Word("~", "~")
        if program == "popd" or target.value == "-":
            return _Location(location.previous, location.cwd if program == "cd" else None, location.local)
        return _Location(path_of(target, location.cwd, self.user_home), location.cwd, location.local)


def _append_operator(whole: list[str], mark: str, piped: bool) -> None:
    """Adds an operator or keyword to a script's view, in which each item is followed by its spacing."""
    if mark in ("\n", ";"):
        if whole and whole[-1] == " " and not piped and whole[-2] not in ("do", "then", "else", "{", "("):
            whole[-1:] = ";", "\n"
    elif mark == ")" and whole[-2:] == ["(", " "] and len(whole) > 2:
        whole[-3:] = "()", " "
    else:
        whole += mark, "\n" if mark in ("&&", "||", "&", ";;") else " "
