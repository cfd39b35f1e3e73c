"""The files that a program of unknown habits is given, and so may read."""

from collections.abc import Iterator

from hookledger.engine.shell import file_programs as known
from hookledger.engine.shell.arguments import read_invocation
from hookledger.engine.shell.commands import FileUse
from hookledger.engine.shell.options import look_up
from hookledger.engine.shell.places import GUESS, WRITE, place
from hookledger.engine.shell.state import ShellState
from hookledger.engine.shell.words import Word
from hookledger.events.lazy_patterns import lazy_pattern

_NO_FILE = lazy_pattern(r"[:@=()|<>\n]|[./]$|^[\d.]+$")
_PACKAGE = lazy_pattern(r"@\w")  # As `@types/node`.
_SENT = lazy_pattern(r"(?:--?[\w-]+=?|[\w.-]+=)?[@<]")  # As in `curl -d @file` and `-F name=@file`.


def guessed_files(program: str, words: list[Word], state: ShellState) -> Iterator[FileUse]:
    """Yields each argument that looks like a file, unless the subcommand or the option only takes its name."""
    if look_up(known.SUBCOMMANDS_THAT_ONLY_NAME, words)[0]:
        return
    outputs = _outputs(words, known.OUTPUT_OPTIONS[program]) if program in known.OUTPUT_OPTIONS else []
    for word in outputs:
        if word.value != "-":
            yield from place(word, WRITE, state)
    written = {word.value for word in outputs}
    for at in range(1, len(words)):
        given = _file_within(words[at], words[at - 1].value)
        if given and given.value not in written:
            for name in given.choices or (given,):
                if looks_like_file(name.value):
                    yield from place(name.after(0), GUESS, state)  # A copy, since prose must stay hidden.


def _outputs(words: list[Word], options: str) -> list[Word]:
    """The values of the options that name a file to write."""
    invocation = read_invocation(words)
    return [option.value for name in options.split() for option in invocation.named(name) if option.value]


def looks_like_file(text: str) -> bool:
    """Whether a word could well be a file's name, rather than a subcommand, a version, an address or a sentence."""
    if "." not in text and "/" not in text:
        return False
    return not _NO_FILE.search(text) and (" " not in text or text.startswith(("/", "~/", "./")))


def _file_within(word: Word, before: str) -> Word | None:
    """The part of an argument that may name a file to read."""
    text = word.value
    sent = _SENT.match(text)
    if sent and not (_PACKAGE.match(text) and not before.startswith("-")):
        return word.after(sent.end())
    if text.startswith("-"):
        option, equals, _ = text.partition("=")
        return word.after(text.rindex("=") + 1) if equals and option in known.READING_OPTIONS else None
    if before in known.READING_OPTIONS:
        return word.after(text.rfind("=") + 1)
    if before.startswith("-") and "=" not in before and known.NAMING_OPTION.fullmatch(before):
        return None
    return word
