"""Which words of a command name files, and what it does to them."""

import posixpath
import re
from collections.abc import Callable, Iterator

from msgspec import Struct

from hookledger.engine.shell.patches import absolute_path
from hookledger.engine.shell.syntax import HIDDEN, Word
from hookledger.events import limits
from hookledger.events.calls import Access


class FileUsage(Struct, frozen=True):
    """How a program's arguments name files, and what it does to them.

    `value_options` take the next word. If there are `script` options, the first operand is a pattern or script, unless
    one of them is given.
    """

    access: Access = "read"
    value_options: str = ""
    script: str = ""


_SEARCH = "-A -B -C -m --max-count --context --after-context --before-context"
_GREP = FileUsage("read", _SEARCH + " -d -D --include --exclude --exclude-dir", "-e --regexp -f --file")
_RIPGREP = FileUsage(
    "read", _SEARCH + " -g -t -T -r -j -M -E -d --glob --type --replace --sort --max-depth", _GREP.script
)
_SEARCHERS = {"grep": _GREP, "egrep": _GREP, "fgrep": _GREP, "rg": _RIPGREP, "ag": _RIPGREP}
_COPY = FileUsage("read", "-t --target-directory -S --suffix")
_USAGES = {
    **_SEARCHERS,
    **dict.fromkeys(["cat", "tac", "less", "more", "wc", "cmp", "strings", "source", ".", "sha256sum"], FileUsage()),
    **dict.fromkeys(["head", "tail"], FileUsage("read", "-n -c --lines --bytes")),
    **dict.fromkeys(["awk", "gawk"], FileUsage("read", "-F -v", "-f")),
    **dict.fromkeys(["sed", "gsed"], FileUsage("read", "-l", "-e --expression -f --file")),
    **dict.fromkeys(["rm", "unlink", "rmdir"], FileUsage("delete")),
    **dict.fromkeys(["cp", "mv", "ln"], _COPY),
    "perl": FileUsage("read", "-I", "-e -E"),
    "jq": FileUsage("read", "--indent", "-f --from-file"),
    "bat": FileUsage("read", "-l -r --language --line-range --style"),
    "nl": FileUsage("read", "-b -n -s -w -v -i"),
    "od": FileUsage("read", "-A -t -N -j"),
    "xxd": FileUsage("read", "-l -s -c -g"),
    "hexdump": FileUsage("read", "-n -s -e"),
    "base64": FileUsage("read", "-w"),
    "cut": FileUsage("read", "-d -f -c -b"),
    "sort": FileUsage("read", "-k -t -o -S -T"),
    "diff": FileUsage("read", "-U -C -x -I --label"),
    "tee": FileUsage("write"),
    "touch": FileUsage("write", "-d -r -t"),
    "truncate": FileUsage("write", "-s -r --size"),
    "shred": FileUsage("delete", "-n -s"),
    "dd": FileUsage(),
}
# What these are given is no program, although they do not plainly read or write it.
_NAME_TAKERS = frozenset(["cd", "pushd", "ls", "tree", "du", "mkdir", "find", "which", "man"])
_FILE_TOOLS = frozenset(["git", "stat", "file", "chmod", "chown", "test", "[", "vi", "vim", "nvim", "nano", "code"])
_HOME = re.compile(r"(?:\$HOME|\$\{HOME\})(?=/|$)")
_EXPANDS = re.compile(r"[$*?{]")


def files_of(program: str, words: list[Word], check_deadline: Callable[[], None]) -> Iterator[tuple[Word, Access]]:
    """Yields each word of a command that names a file, with what the program does to it.

    It also hides a search's quoted pattern, which only mentions what it holds.
    """
    usage = _USAGES.get(program)
    if usage is None:
        return
    operands, options = _split_arguments(words, usage, check_deadline)
    if usage.script:
        operands = _without_script(program, usage, operands, options)
    if program == "dd":
        for word in operands:
            if word.value.startswith(("if=", "of=")):
                yield Word(word.value[3:], "", word.exact), "read" if word.value[0] == "i" else "write"
    elif usage is _COPY:
        yield from _copied_files(program, operands, options.get("-t") or options.get("--target-directory"))
    elif not (program == "jq" and any(option.startswith("--arg") for option in options)):
        yield from _operand_files(program, usage.access, operands, options)


def _without_script(program: str, usage: FileUsage, operands: list[Word], options: dict[str, Word]) -> list[Word]:
    """Returns the operands other than the program's pattern or script, and hides a quoted search pattern."""
    scripts = [options[name] for name in usage.script.split() if name in options]
    if not scripts and "--files" not in options:
        scripts, operands = operands[:1], operands[1:]
    for script in scripts:
        if program in _SEARCHERS and script.quoted and script.exact:
            script.shown = HIDDEN
    return operands


def _operand_files(
    program: str, access: Access, operands: list[Word], options: dict[str, Word]
) -> Iterator[tuple[Word, Access]]:
    """Yields the files of a program that treats each operand alike. Folders that are only read are left out."""
    in_place = program in ("sed", "gsed", "perl") and ("-i" in options or "--in-place" in options)
    if program in ("source", "."):
        operands = operands[:1]
    for word in operands:
        is_folder = word.value.endswith("/") or word.value in (".", "..")
        is_awk_variable = program.endswith("awk") and "=" in word.value
        if not (access == "read" and is_folder) and not is_awk_variable:
            yield word, "write" if in_place else access
    if program == "sort" and "-o" in options:
        yield options["-o"], "write"


def mentions_of(program: str, words: list[Word]) -> Iterator[tuple[str, bool]]:
    """Yields the words that are only a name or a search term, so that a pattern found within one does not count.

    Each comes with whether that holds even for a pattern that matches the whole word.
    """
    idle = program in _NAME_TAKERS or program in _SEARCHERS
    if idle or program in _FILE_TOOLS or program in _USAGES:
        for word in words[2 if program == "git" else 1 :]:
            if not word.shown.startswith("-") and ":" not in word.shown:
                yield word.shown, idle or (program == "git" and words[1].value in ("branch", "switch", "commit"))


def path_of(word: Word, cwd: str | None, user_home: str) -> str | None:
    """The absolute path that a word names, if that is known. `cwd` is None after a `cd` that cannot be followed."""
    name = word.value
    if not word.exact:
        home = _HOME.match(name)
        if not home or not user_home or _EXPANDS.search(name, home.end()):
            return None
        name = user_home + name[home.end() :]
    elif name.startswith("~") and (not word.quoted or name.startswith("~/")):
        if name[1:2] not in ("", "/") or not user_home:
            return None
        name = user_home + name[1:]
    if not name or not (cwd or name.startswith("/")):
        return None
    path = absolute_path(name, cwd or "/")
    return path if len(path) <= limits.PATH else None


def _split_arguments(
    words: list[Word], usage: FileUsage, check_deadline: Callable[[], None]
) -> tuple[list[Word], dict[str, Word]]:
    """Splits a command's arguments into its operands, and its options with their values."""
    value_options = (usage.value_options + " " + usage.script).split()
    operands: list[Word] = []
    options: dict[str, Word] = {}
    rest = iter(words[1:])
    for word in rest:
        check_deadline()
        text = word.value
        if text == "--":
            operands += rest
        elif text.startswith("--"):
            name, equals, value = text.partition("=")
            options[name] = next(rest, word) if name in value_options and not equals else Word(value, "", word.exact)
        elif text.startswith("-"):
            for at, letter in enumerate(text[1 : limits.NAME], 2):
                name = "-" + letter
                options[name] = word
                if name in value_options:
                    options[name] = Word(text[at:], "", word.exact) if text[at:] else next(rest, word)
                if name in value_options or letter == ".":  # As in `sed -i.bak`.
                    break
        elif text:  # The empty word of `sed -i ''` is no script.
            operands.append(word)
    return operands, options


def _copied_files(program: str, sources: list[Word], folder: Word | None) -> Iterator[tuple[Word, Access]]:
    """Yields the sources and destinations of `cp`, `mv` or `ln`. `folder` is the value of `-t`."""
    if not folder and len(sources) < 2:
        return
    target = folder or sources.pop()
    into = folder or len(sources) > 1 or posixpath.basename(target.value) in ("", ".", "..", "~", "$HOME")
    for source in sources:
        yield source, "delete" if program == "mv" else "read"
        if into and source.exact and len(target.value) <= limits.PATH:
            name = posixpath.basename(source.value.rstrip("/"))
            yield Word(posixpath.join(target.value, name), "", target.exact), "write"
        else:
            yield target, "write"
