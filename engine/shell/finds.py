"""The files that `find` picks, as patterns in which `**` is any number of folders."""

import posixpath
from itertools import pairwise

from msgspec import structs

from hookledger.engine.shell.words import Word, pattern
from hookledger.events import limits

_ACTIONS = frozenset(["-exec", "-execdir", "-ok", "-okdir"])
_NARROWING = frozenset(
    ["-newer", "-mtime", "-mmin", "-atime", "-ctime", "-size", "-regex", "-iregex", "-perm", "-user"]
)


def found_by(words: list[Word]) -> list[Word]:
    """Lists what a `find` command picks. A test that is not about names is taken to hold."""
    rest = [word for word in words[1:] if word.value not in ("-L", "-H", "-P", "-E")]
    end = next((at for at, word in enumerate(rest) if word.value.startswith(("-", "(", "!"))), len(rest))
    roots = [root for word in rest[:end] for root in word.choices or (word,)] or [pattern(".")]
    tests = _tests([word.value for word in rest[end:]])
    if "-empty" in tests or "-xtype" in tests or ("-type", "l") in pairwise(tests):  # No contents are at stake.
        return []
    names = [value for test, value in _wanted(tests) if test in ("-name", "-iname")]
    paths = [value for test, value in _wanted(tests) if test in ("-path", "-ipath", "-wholename")]
    is_shallow = ("-maxdepth", "1") in pairwise(tests)
    if not names and paths:
        return [pattern(_path_as_pattern(path)) for path in paths[: limits.SHELL_CHOICES]]
    if not names and (is_shallow or not _NARROWING.isdisjoint(tests)):
        names = ["*"]
    if not names:
        return [structs.replace(root, is_tree=True) for root in roots]
    known = [root.value for root in roots[: limits.SHELL_CHOICES] if root.exact or root.is_pattern]
    depth = "" if is_shallow else "**"
    return [pattern(posixpath.join(root, depth, name)) for root in known for name in names[: limits.SHELL_CHOICES]]


def _tests(values: list[str]) -> list[str]:
    """Leaves out the commands that `find` runs, and a first branch that only prunes."""
    tests: list[str] = []
    in_action = False
    for value in values:
        if value in _ACTIONS or in_action:
            in_action = value not in (";", "+")
        elif value in ("-o", "-or") and tests[-1:] == ["-prune"]:
            tests.clear()
        else:
            tests.append(value)
    return tests


def _wanted(tests: list[str]) -> list[tuple[str, str]]:
    """Pairs each test that is not negated with the word after it."""
    triples = zip(["", *tests], tests, tests[1:], strict=False)
    return [(test, value) for before, test, value in triples if before not in ("!", "-not")]


def _path_as_pattern(path: str) -> str:
    """Rewrites the value of `-path`, in which `*` crosses folders."""
    *folders, name = path.split("/")
    folders = ["**" if folder == "*" else folder for folder in folders]
    return "/".join([*folders, "**", name] if name.startswith("*") else [*folders, name])
