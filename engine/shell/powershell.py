"""PowerShell's common cmdlets, read as the POSIX commands that do the same."""

import re

from hookledger.engine.shell import file_programs as known
from hookledger.engine.shell.words import Word, literal, pattern

_ENVIRONMENT = re.compile(r"\$env:(\w+)", re.I)


def in_posix_spelling(command: str) -> str:
    """Respells a PowerShell line's paths, variables and continued lines."""
    command = command.replace("\\", "/").replace("`\r\n", " ").replace("`\n", " ")
    return _ENVIRONMENT.sub(lambda found: "$HOME" if found[1].upper() == "USERPROFILE" else f"${found[1]}", command)


def as_posix(words: list[Word], *, with_aliases: bool) -> list[Word]:
    """Returns the command that does what a cmdlet does, or no words. Aliases mean other things in other shells."""
    name = words[0].value.lower()
    command = known.CMDLETS.get(known.CMDLET_ALIASES.get(name, name) if with_aliases else name)
    if not command:
        return []
    named: dict[str, list[Word]] = {}
    operands: list[Word] = []
    switches = set()
    taker = operands
    for word in words[1:]:
        option = word.value.lower().partition(":")[0]
        if not option.startswith("-") or word.quoted:
            taker += _items(word)
            taker = taker if word.value.endswith(",") else operands
        elif option in known.CMDLET_VALUE_OPTIONS:
            taker = named.setdefault(option, [])
        else:
            switches.add(option)
    if "-whatif" in switches or any(word.value.lower() == "directory" for word in named.get("-itemtype", ())):
        return []
    paths = [word for option in known.CMDLET_PATH_OPTIONS for word in named.get(option, ())]
    if command in ("tee", "tee -a", "touch"):  # The second operand is the text.
        paths, operands = (paths or operands)[:1], []
    elif command == "grep":
        paths, operands = [*named.get("-pattern", operands[:1]), *paths], operands[0 if "-pattern" in named else 1 :]
    flags = []
    if command in ("rm", "cp") and any(len(each) > 1 and "-recurse".startswith(each) for each in switches):
        flags.append("-rf")
    if command == "tee" and "-append" in switches:
        flags.append("-a")
    targets = [*named.get("-destination", ()), *named.get("-newname", ())]
    return [*map(literal, [*command.split(), *flags]), *paths, *operands, *targets]


def _items(word: Word) -> list[Word]:
    """Splits a list such as `a,b`. Cmdlets expand wildcards themselves, so they count in quotes too."""
    if not (word.exact or word.is_pattern):
        return [word]
    if " " in word.value:
        return [word]
    return [pattern(item) for item in word.value.split(",") if item]
