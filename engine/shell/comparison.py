"""Tells redaction whether a changed command still runs the same, and what it writes to a file of secrets."""

import re
from collections.abc import Callable, Collection

from hookledger.engine.shell.commands import FileUse, SimpleCommand
from hookledger.engine.shell.programs import DATABASE_CLIENTS, program_of
from hookledger.engine.shell.script import Script, parse_shell
from hookledger.engine.shell.syntax import Word
from hookledger.engine.time_budget import TimeBudget
from hookledger.events.lazy_patterns import lazy_pattern
from hookledger.events.redaction.commands import Comparer
from hookledger.events.redaction.secret_files import is_secret_file

_ANY_FOLDER = "/folder"  # Both commands are read in one place, and it does not matter which.
_PLACEHOLDER = "[REDACTED:"
_NO_PROGRAM = lazy_pattern(r"\[REDACTED:|^(?=.*[A-Z])(?=.*[a-z])(?=.*\d)|\w{20}")
_ASSIGNMENT = lazy_pattern(r"(?<!\w)\w++=[^\s\"'`\\]++")
_PRINTERS = ("echo", "printf")
_PASSES_INPUT = ("", "cat", "tee", "sponge", "dd", "envsubst", "base64", "install")


def _name_of(words: list[Word]) -> str:
    """The name of a program or of the variable that is set. What looks like a secret and not like a program is "?"."""
    name = words[0].value.partition("=")[0].rpartition("/")[2] if words else ""
    return "?" if _NO_PROGRAM.search(name) else name


def _matters(use: FileUse) -> bool:
    """Whether a file is more than a word that some program might read, as a secret argument can seem to be."""
    name = use.path.rpartition("/")[2]
    is_secret = name.startswith(_PLACEHOLDER) or (name.isalnum() and _NO_PROGRAM.search(name))
    return not is_secret and (use.access != "read" or is_secret_file(use.path))


def _outline_of(command: SimpleCommand) -> object:
    words = command.layers[-1] if command.layers else []
    queries = (
        [command.stdin, *(word.value for word in words)] if words and program_of(words) in DATABASE_CLIENTS else []
    )
    return (
        [(_name_of(layer), len(layer)) for layer in command.layers],
        [operator for operator, _ in command.redirects],
        sorted(use.access for use in command.files if _matters(use)),
        [len(re.findall(r";\s", query)) for query in queries],
    )


def outline(script: Script) -> object:
    """What no redaction may change: the programs, their numbers of words, their redirects, files and operators."""
    operators = [item for item in script.flow if isinstance(item, str) and item != "\n"]
    return operators, [*map(_outline_of, script.commands)]


def _texts_of(command: SimpleCommand) -> list[str]:
    """The literal texts that a command may put out. Of a program that is not known to, they are its assignments."""
    program = command.program
    arguments = [word.value for word in command.layers[-1][1:]] if command.layers else []
    if program in _PRINTERS:
        return [argument for argument in arguments if not re.fullmatch(r"-[neE]+|%s(?:\\n)?", argument)]
    if program in _PASSES_INPUT:
        return [command.stdin]
    if program in ("sed", "perl"):
        return [argument for argument in arguments if re.match(r"s[/|#,@]|.*=", argument)]
    return _ASSIGNMENT.findall(" ".join([command.stdin, *arguments]))


def _writers(script: Script, paths: Collection[str]) -> list[SimpleCommand]:
    """The commands that write to a file of secrets, and those that print into them through a pipe or in a group."""
    writers: list[SimpleCommand] = []
    printing: list[SimpleCommand] = []
    for command in script.commands:
        if any(use.access == "write" and (use.path in paths or is_secret_file(use.path)) for use in command.files):
            if not command.layers:  # The redirect of a group or a loop.
                writers += printing
            elif command.program in _PASSES_INPUT and command.stdin:
                writers += printing[-1:]
            writers.append(command)
            printing = []
        elif command.program in (*_PRINTERS, "cat") and not any(">" in mark for mark, _ in command.redirects):
            printing.append(command)
    return writers


class ShellComparison:
    """The `ShellAnalysis` that redaction is given. All the parses for one question share one parse's time."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock

    def _parser(self, cwd: str) -> Callable[[str], Script]:
        expired = TimeBudget(self._clock).timer()

        def parse(command: str) -> Script:
            if (script := parse_shell(command, cwd, _ANY_FOLDER, expired)) is None:
                raise TimeoutError
            return script

        return parse

    def comparer(self, command: str) -> Comparer:
        """Returns a test of whether a changed command has the same outline."""
        parse = self._parser(_ANY_FOLDER)
        original = outline(parse(command))
        return lambda changed: outline(parse(changed)) == original

    def writing(self, command: str, cwd: str, paths: Collection[str]) -> tuple[list[str], Comparer]:
        """Returns the texts that a command writes to these files, and a test that nothing else in it has changed."""
        parse = self._parser(cwd or _ANY_FOLDER)
        script = parse(command)
        writers = _writers(script, paths)
        may_change = {each.number for each in writers}
        may_change.update(each.number for each in script.commands if each.scripts or each.program in _PRINTERS)

        def seen(parsed: Script) -> object:
            others = [each for each in parsed.commands if each.number not in may_change]
            return outline(parsed), [each.views for each in others]

        original = seen(script)
        return [text for each in writers for text in _texts_of(each)], lambda changed: seen(parse(changed)) == original
