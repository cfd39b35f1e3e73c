"""What a shell command would run, and which files it uses."""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct

from hookledger.engine.shell.commands import Flow, SimpleCommand
from hookledger.engine.shell.gathered import Gathered
from hookledger.engine.shell.powershell import in_posix_spelling
from hookledger.engine.shell.scan import HEREDOC_MARK
from hookledger.engine.shell.state import ShellState
from hookledger.engine.shell.walker import Walker
from hookledger.events import limits
from hookledger.events.calls import Touch
from hookledger.events.lazy_patterns import lazy_pattern

_PLAIN_WORD = lazy_pattern(r"\w[\w-]*")
_WORD_END = lazy_pattern(r"[\s;]")


class Script(Struct, frozen=True):
    """What a shell command would run and touch.

    `views` are the texts that command patterns search. If not `sound`, guards search the raw command too.
    """

    views: tuple[str, ...] = ()
    touches: tuple[Touch, ...] = ()  # Those of every `FileUse`, whose flags tell folders, wildcards and guesses apart.
    sound: bool = True
    mentions: dict[str, bool] = {}  # See `mentions_of`.
    commands: Sequence[SimpleCommand] = ()  # All that would run, in order, those in substitutions and `sh -c` too.
    flow: Flow = []  # The line's own commands with their operators.
    abandoned: bool = False  # A limit stopped the parse, so the line may do more than is listed.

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


def parse_shell(
    command: str,
    cwd: str,
    user_home: str,
    expired: Callable[[], bool],
    project: str = "",
    *,
    is_powershell: bool = False,
    hookledger_home: str = "",
) -> Script | None:
    """Works out what a command would run and which files it would use, without running it.

    Returns None if `expired` said so before the parse was done.
    """

    def check_deadline() -> None:
        if expired():
            raise TimeoutError

    found = Gathered(len(command), check_deadline)
    flow: Flow = []
    text = command.replace("\r\n", "\n").replace(HEREDOC_MARK, "\ufffd")
    if is_powershell:
        text = in_posix_spelling(text)
    state = ShellState(cwd, user_home, project, hookledger_home, is_powershell=is_powershell)
    try:
        Walker(found).script(text, state, 0, flow)
    except TimeoutError:
        return None
    found.views.pop("", None)
    # A heredoc that no command took, or that never ends, may have swallowed code.
    heredocs_read = len(found.used_heredocs) == len(found.heredocs) and all(each.closed for each in found.heredocs)
    sound = found.sound and heredocs_read and not found.abandoned
    mentions = {word: idle for word, idle in found.mentions.items() if word not in found.significant}
    uses = (use for each in found.commands for use in each.files if not use.unless_branch)
    touches = {Touch(use.path, use.access): None for use in uses}
    return Script(tuple(found.views), tuple(touches), sound, mentions, found.commands, flow, found.abandoned)
