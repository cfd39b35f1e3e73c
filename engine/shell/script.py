"""What a shell command would run, and which files it plainly uses.

Patterns search views of a command, never its text. There is a view of each simple command as written, and one for
each wrapper taken off it; of each pipeline; and of each whole script, with a line break after `&&`, `||`, `;` and
`&`, so that `.*` stays within one pipeline while `&&\\s*` crosses to the next. Quotes are removed, and quoted prose
is replaced by `"…"`.
"""

import re
from collections.abc import Callable
from typing import Any

from msgspec import Struct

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
from hookledger.engine.shell.scan import MARK, Heredoc, find_substitutions, lift_heredocs
from hookledger.engine.shell.syntax import HIDDEN, UNKNOWN, Command, Reader, Word, as_path
from hookledger.events import limits
from hookledger.events.calls import Access, Touch

_PLAIN_WORD = re.compile(r"\w[\w-]*")
_WORD_END = re.compile(r"[\s;]")


class Script(Struct, frozen=True):
    """`views` are the texts that command patterns search. If not `sound`, guards search the raw command too."""

    views: tuple[str, ...] = ()
    touches: tuple[Touch, ...] = ()
    sound: bool = True
    mentions: dict[str, bool] = {}  # See `mentions_of`.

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
    """None means that `expired` said so before the parse was done."""

    def poll() -> None:
        if expired():
            raise TimeoutError

    walk = _Walk(user_home, poll, limits.SHELL_REREADS * (len(command) + limits.KB))
    if "\r" in command:
        command = command.replace("\r\n", "\n")
    try:
        walk.script(command.replace(MARK, "\ufffd"), _Place(cwd), 0)
    except TimeoutError:
        return None
    walk.views.pop("", None)
    # A heredoc that no command took, or that never ends, may have swallowed code.
    sound = walk.sound and len(walk.taken) == len(walk.heredocs) and all(each.closed for each in walk.heredocs)
    mentions = {word: idle for word, idle in walk.mentions.items() if word not in walk.meant}
    return Script(tuple(walk.views), tuple(walk.touches), sound, mentions)


class _Place(Struct, frozen=True):
    """Where a command runs. `cwd` is None if unknown; a command that is not `local` touches none of our files."""

    cwd: str | None
    previous: str | None = None
    local: bool = True


class _Ran(Struct):
    """A simple command's view as written and without wrappers, what it prints, and where it leaves the shell."""

    written: str
    bare: str
    output: str
    place: _Place


class _Walk:
    """Gathers the views and touches of one command, and of every script within it."""

    def __init__(self, user_home: str, poll: Callable[[], None], allowance: int) -> None:
        self.user_home = user_home
        self.poll = poll
        self.allowance = allowance
        self.views: dict[str, None] = {}
        self.touches: dict[Touch, None] = {}
        self.mentions: dict[str, bool] = {}
        self.meant: set[str] = set()  # Words that are more than a mention somewhere.
        self.heredocs: list[Heredoc] = []
        self.taken: set[int] = set()
        self.sound = True

    def script(self, text: str, place: _Place, depth: int) -> tuple[Word, _Place]:
        """Returns the script's output and its view, as a word, and where it leaves the shell."""
        if not self._afford(len(text), depth):
            return Word(UNKNOWN, "…"), place
        if "<<" in text:
            text = lift_heredocs(text, self.heredocs, self.poll)
        reader = Reader(text, self.poll, lambda inner: self.script(inner, place, depth + 1)[0])
        whole: list[str] = []
        stages: list[_Ran] = []
        outputs: list[str] = []
        outer: list[_Place] = []
        piped = False
        for item in reader.read():
            if isinstance(item, Command):
                if not piped:
                    self._pipeline(stages)
                    stages = []
                stages.append(self._command(item, outputs.pop() if piped and outputs else "", place, depth))
                outputs.append(stages[-1].output)
                whole += stages[-1].written, " "
                place, piped = place if piped else stages[-1].place, False
                continue
            piped = piped or item in ("|", "|&")
            if item == "(":
                outer.append(place)
            elif item == ")" and outer:
                place = outer.pop()
            _punctuate(whole, item, piped)
        self._pipeline(stages)
        view = "".join(whole).rstrip(" ;\n")
        self.views[view] = None
        self.sound &= reader.sound
        output = "\n".join(filter(None, outputs))
        return Word(output or UNKNOWN, view.partition("\n")[0][: limits.NAME]), place

    def _afford(self, size: int, depth: int) -> bool:
        self.poll()
        if depth > limits.SHELL_DEPTH or size > self.allowance:
            self.sound = False
            return False
        self.allowance -= size
        return True

    def _pipeline(self, stages: list[_Ran]) -> None:
        if len(stages) > 1:
            self.views[" | ".join([stage.written for stage in stages])] = None
            self.views[" | ".join([stage.bare for stage in stages])] = None

    def _command(self, command: Command, given: str, place: _Place, depth: int) -> _Ran:
        redirects = ""
        if command.redirects:
            redirects, given = self._redirect(command.redirects, given, place, depth)
        ran = _Ran("", "", "", place)
        layers = [(command.words, place, depth)] if command.words else []
        for words, where, level in layers:  # Grows as wrappers come off.
            inners, text = unwrap(words)
            self.meant.add(words[0].shown)
            if program_of(words) in ELSEWHERE:
                where = _Place(None, local=False)
            inners = [inner for inner in inners if inner and self._afford(len(inner), level + 1)]
            layers += [(inner, where, level + 1) for inner in inners]
            if text:
                after = self.script(text, where, level + 1)[1]
                ran.place = after if words[0].value == "eval" else place
            elif not inners:
                self._program(words, given, where, level, ran)
        # Only now are the words that name files told from those that are prose.
        for words, _, _ in layers:
            self.poll()
            view = " ".join([word.shown or '""' for word in words])
            ran.bare = view + redirects
            ran.written = ran.written or ran.bare
            self.views[ran.bare] = self.views[view] = None
        if not layers:
            ran.written = ran.bare = redirects.lstrip()
            self.views[ran.bare] = None
        return ran

    def _program(self, words: list[Word], given: str, place: _Place, depth: int, ran: _Ran) -> None:
        """Follows a command that wraps no other."""
        program = program_of(words)
        hide_mentions(words)
        for word, access in files_of(program, words, self.poll):
            self._touch(word, access, place)
        self.mentions |= (mentions := dict(mentions_of(program, words)))
        self.meant.update(word.shown for word in words if word.shown not in mentions)
        ran.output = output_of(words, given)
        if program in ("cd", "pushd", "popd"):
            ran.place = self._move(program, words, place)
        elif program in ("apply_patch", "applypatch") and place.cwd:
            self.touches.update(dict.fromkeys(read_patch(words[1].value if words[1:] else given, place.cwd)[0]))
        elif runs_queries(words):
            for word in words:
                word.shown = " ".join(word.value.split()) if word.exact else word.shown
            if given and self._afford(len(given), depth):
                self.views[" ".join([program, *given.split()])] = None
        elif given and runs_input(words):
            self.script(given, place, depth + 1)
        elif (program in SHELLS or program in ("source", ".")) and words[-1].shown.startswith("<("):
            self.script(words[-1].value, place, depth + 1)

    def _redirect(self, redirects: list[tuple[str, Word]], given: str, place: _Place, depth: int) -> tuple[str, str]:
        """Returns their view, and the text that the command is given on standard input."""
        shown = []
        for operator, target in redirects:
            self.poll()
            number = target.value[1:] if target.value.startswith(MARK) else ""
            if number.isdecimal() and len(number) < 10 and int(number) < len(self.heredocs):
                heredoc = self.heredocs[int(number)]
                self.taken.add(int(number))
                given = heredoc.body
                for script in find_substitutions(given, self.poll) if heredoc.expands else ():
                    self.script(script, place, depth + 1)
                shown.append(f" <<{as_path(heredoc.marker)}")
            elif operator.endswith("<<<") or (operator == "<" and target.shown.startswith("<(")):
                given = target.value
                shown.append(f" {operator} {target.shown}")
            elif operator.endswith("&") and (target.value.isdigit() or target.value == "-"):
                shown.append(f" {operator}{target.value}")
            else:
                self._touch(target, "write" if ">" in operator else "read", place)
                self.mentions.setdefault(target.shown, False)
                shown.append(f" {operator} {target.shown}")
        return "".join(shown), given

    def _touch(self, word: Word, access: Access, place: _Place) -> None:
        self.poll()
        if (HIDDEN in word.shown or word.shown.startswith('"')) and "(" not in word.shown:
            word.shown = as_path(word.value)
        path = path_of(word, place.cwd, self.user_home) if place.local else None
        if path and not path.startswith("/dev/"):
            self.touches[Touch(path, access)] = None

    def _move(self, program: str, words: list[Word], place: _Place) -> _Place:
        target = words[-1] if words[1:] and words[-1].value not in ("--", "-P", "-L") else Word("~", "~")
        if program == "popd" or target.value == "-":
            return _Place(place.previous, place.cwd if program == "cd" else None, place.local)
        return _Place(path_of(target, place.cwd, self.user_home), place.cwd, place.local)


def _punctuate(whole: list[str], mark: str, piped: bool) -> None:
    """Adds an operator or keyword to a script's view, in which each item is followed by its spacing."""
    if mark in ("\n", ";"):
        if whole and whole[-1] == " " and not piped and whole[-2] not in ("do", "then", "else", "{", "("):
            whole[-1:] = ";", "\n"
    elif mark == ")" and whole[-2:] == ["(", " "] and len(whole) > 2:
        whole[-3:] = "()", " "
    else:
        whole += mark, "\n" if mark in ("&&", "||", "&", ";;") else " "
