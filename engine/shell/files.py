"""Which words of a command name files, and what it does to them."""

import posixpath
import re
from collections.abc import Callable, Iterator

from msgspec import Struct

from hookledger.engine.shell.patches import absolute_path
from hookledger.engine.shell.syntax import HIDDEN, Word
from hookledger.events import limits
from hookledger.events.calls import Access


class Usage(Struct, frozen=True):
    """`valued` options take the next word. The first operand is a pattern or script, unless a `script` option is."""

    access: Access = "read"
    valued: str = ""
    script: str = ""


_SEARCH = "-A -B -C -m --max-count --context --after-context --before-context"
_GREP = Usage("read", _SEARCH + " -d -D --include --exclude --exclude-dir", "-e --regexp -f --file")
_RIPGREP = Usage("read", _SEARCH + " -g -t -T -r -j -M -E -d --glob --type --replace --sort --max-depth", _GREP.script)
_SEARCHERS = {"grep": _GREP, "egrep": _GREP, "fgrep": _GREP, "rg": _RIPGREP, "ag": _RIPGREP}
_COPY = Usage("read", "-t --target-directory -S --suffix")
_USAGES = {
    **_SEARCHERS,
    **dict.fromkeys(["cat", "tac", "less", "more", "wc", "cmp", "strings", "source", ".", "sha256sum"], Usage()),
    **dict.fromkeys(["head", "tail"], Usage("read", "-n -c --lines --bytes")),
    **dict.fromkeys(["awk", "gawk"], Usage("read", "-F -v", "-f")),
    **dict.fromkeys(["sed", "gsed"], Usage("read", "-l", "-e --expression -f --file")),
    **dict.fromkeys(["rm", "unlink", "rmdir"], Usage("delete")),
    **dict.fromkeys(["cp", "mv", "ln"], _COPY),
    "perl": Usage("read", "-I", "-e -E"),
    "jq": Usage("read", "--indent", "-f --from-file"),
    "bat": Usage("read", "-l -r --language --line-range --style"),
    "nl": Usage("read", "-b -n -s -w -v -i"),
    "od": Usage("read", "-A -t -N -j"),
    "xxd": Usage("read", "-l -s -c -g"),
    "hexdump": Usage("read", "-n -s -e"),
    "base64": Usage("read", "-w"),
    "cut": Usage("read", "-d -f -c -b"),
    "sort": Usage("read", "-k -t -o -S -T"),
    "diff": Usage("read", "-U -C -x -I --label"),
    "tee": Usage("write"),
    "touch": Usage("write", "-d -r -t"),
    "truncate": Usage("write", "-s -r --size"),
    "shred": Usage("delete", "-n -s"),
    "dd": Usage(),
}
# What these are given is no program, although they do not plainly read or write it.
_IDLE = frozenset(["cd", "pushd", "ls", "tree", "du", "mkdir", "find", "which", "man"])
_HANDLERS = frozenset(["git", "stat", "file", "chmod", "chown", "test", "[", "vi", "vim", "nvim", "nano", "code"])
_HOME = re.compile(r"(?:\$HOME|\$\{HOME\})(?=/|$)")
_EXPANDS = re.compile(r"[$*?{]")


def files_of(program: str, words: list[Word], poll: Callable[[], None]) -> Iterator[tuple[Word, Access]]:
    """Also hides a search's quoted pattern, which only mentions what it holds."""
    usage = _USAGES.get(program)
    if usage is None:
        return
    operands, options = _split(words, usage, poll)
    if usage.script:
        scripts = [options[name] for name in usage.script.split() if name in options]
        if not scripts and "--files" not in options:
            scripts, operands = operands[:1], operands[1:]
        for script in scripts:
            if program in _SEARCHERS and script.quoted and script.exact:
                script.shown = HIDDEN
    if program == "dd":
        for word in operands:
            if word.value.startswith(("if=", "of=")):
                yield Word(word.value[3:], "", word.exact), "read" if word.value[0] == "i" else "write"
    elif usage is _COPY:
        yield from _copies(program, operands, options.get("-t") or options.get("--target-directory"))
    elif not (program == "jq" and any(option.startswith("--arg") for option in options)):
        in_place = program in ("sed", "gsed", "perl") and ("-i" in options or "--in-place" in options)
        for word in operands[:1] if program in ("source", ".") else operands:
            folder = word.value.endswith("/") or word.value in (".", "..")
            if not (usage.access == "read" and folder) and not (program.endswith("awk") and "=" in word.value):
                yield word, "write" if in_place else usage.access
        if program == "sort" and "-o" in options:
            yield options["-o"], "write"


def mentions_of(program: str, words: list[Word]) -> Iterator[tuple[str, bool]]:
    """Words that are only a name or a search term, each with whether it says nothing even as a whole."""
    idle = program in _IDLE or program in _SEARCHERS
    if idle or program in _HANDLERS or program in _USAGES:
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


def _split(words: list[Word], usage: Usage, poll: Callable[[], None]) -> tuple[list[Word], dict[str, Word]]:
    """The operands, and each option with its value."""
    valued = (usage.valued + " " + usage.script).split()
    operands: list[Word] = []
    options: dict[str, Word] = {}
    rest = iter(words[1:])
    for word in rest:
        poll()
        text = word.value
        if text == "--":
            operands += rest
        elif text.startswith("--"):
            name, equals, value = text.partition("=")
            options[name] = next(rest, word) if name in valued and not equals else Word(value, "", word.exact)
        elif text.startswith("-"):
            for at, letter in enumerate(text[1 : limits.NAME], 2):
                name = "-" + letter
                options[name] = word
                if name in valued:
                    options[name] = Word(text[at:], "", word.exact) if text[at:] else next(rest, word)
                if name in valued or letter == ".":  # As in `sed -i.bak`.
                    break
        elif text:  # The empty word of `sed -i ''` is no script.
            operands.append(word)
    return operands, options


def _copies(program: str, sources: list[Word], folder: Word | None) -> Iterator[tuple[Word, Access]]:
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
