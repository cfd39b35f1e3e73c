"""Reads an `fd` command: what it runs, and which files it picks."""

from msgspec import structs

from hookledger.engine.shell.arguments import Arguments, split_arguments
from hookledger.engine.shell.finds import found_by
from hookledger.engine.shell.words import UNKNOWN, Word, join, literal, pattern
from hookledger.events import limits
from hookledger.events.lazy_patterns import lazy_pattern

FD = ("fd", "fdfind")
_RUNS = lazy_pattern(r"-[HILFaigpsu]*[xX]|--exec(?:-batch)?")
_NARROWING = "-S --size --changed-within --changed-before --newer --older -o --owner --and"
_VALUE_OPTIONS = (
    f"-e --extension -t --type -E --exclude -d --max-depth --min-depth --exact-depth -j --threads -c --color "
    f"--max-results --ignore-file --batch-size --search-path {_NARROWING}"
)
_PLACEHOLDER = lazy_pattern(r"\{(?:\.|/|//|/\.)?\}")
_PLAIN_REGEX = lazy_pattern(r"(\^?)((?>(?:[\w.-]|\\\.)*))(\$?)")


def split_fd(words: list[Word]) -> tuple[list[Word], list[Word]]:
    """Splits the words into fd's own, and the command that it runs for what it finds."""
    start = next((at for at, word in enumerate(words) if _RUNS.fullmatch(word.value)), len(words))
    end = next((at for at in range(start, len(words)) if words[at].value == ";"), len(words))
    return words[: start + 1] + words[end + 1 :], words[start + 1 : end]


def fd_placeholder(words: list[Word]) -> str:
    """The text that stands for each file in the command that fd runs, or "" if the file goes at its end."""
    return "{}" if any(_PLACEHOLDER.search(word.value) for word in split_fd(words)[1]) else ""


def found_by_fd(words: list[Word]) -> list[Word]:
    """Lists what fd picks, by way of the `find` command that picks the same. Files that git ignores count too."""
    arguments = split_arguments(split_fd(words)[0][1:], _VALUE_OPTIONS, lambda: None)
    roots = [*arguments.operands[1:], *arguments.values("--search-path")][: limits.SHELL_CHOICES] or [literal(".")]
    name = _name_glob(arguments)
    if name is None or arguments.has("--base-directory"):
        return [join([root, Word(f"/{UNKNOWN}", "", exact=False)]) for root in roots]
    names = [f"{name.rstrip('*')}*.{word.value.lstrip('.')}" for word in arguments.values("-e --extension")] or [name]
    tests = [part for one in names if one != "*" for part in ("-name", one)]
    for word in arguments.values("-t --type"):
        tests += ["-empty"] if word.value in ("e", "empty") else ["-type", word.value[:1]]
    for word in arguments.values("-d --max-depth"):
        tests += "-maxdepth", word.value
    if arguments.has(_NARROWING):
        tests.append("-newer")
    if skips_hidden := not arguments.has("-H --hidden -u --unrestricted"):
        for root in roots:
            folder = root.value.rstrip("/")
            tests += "-not", "-path", f"{folder}/.*", "-not", "-path", f"{folder}/*/.*"
    for word in arguments.values("-E --exclude"):
        tests += "-not", "-name", word.value, "-not", "-path", f"*/{word.value}/*"
    found = found_by([words[0], *roots, *map(literal, tests)])
    visible = structs.replace(pattern("*"), is_tree=True)
    return [visible if skips_hidden and word.is_tree and word.value == "." else word for word in found]


def _name_glob(arguments: Arguments) -> str | None:
    """The search pattern as a glob for a file's name. None if it is not known, or no glob says the same."""
    if not arguments.operands or arguments.operands[0].value in ("", ".", ".*"):
        return "*"
    text = arguments.operands[0].value
    if arguments.has("-p --full-path"):
        return None
    if arguments.has("-g --glob"):
        return None if "$" in text else text
    if not (plain := _PLAIN_REGEX.fullmatch(text)):
        return None
    return ("" if plain[1] else "*") + plain[2].replace("\\", "") + ("" if plain[3] else "*")
