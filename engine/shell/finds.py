"""The files that `find` picks, as patterns in which `**` is any number of folders."""

import posixpath
from itertools import pairwise

from msgspec import structs

from hookledger.engine.shell.words import Word, pattern
from hookledger.events import limits

_ACTIONS = frozenset(["-exec", "-execdir", "-ok", "-okdir"])
_BY_NAME = ("-name", "-path")
_NARROWING = frozenset(
    ["-newer", "-mtime", "-mmin", "-atime", "-ctime", "-size", "-regex", "-iregex", "-perm", "-user"]
)


def found_by(words: list[Word]) -> list[Word]:
    """Lists what a `find` command picks. A test that is not about names is taken to hold."""
    rest = [word for word in words[1:] if word.value not in ("-L", "-H", "-P", "-E")]
    end = next((at for at, word in enumerate(rest) if word.value.startswith(("-", "(", "!"))), len(rest))
    roots = [root for word in rest[:end] for root in word.choices or (word,)] or [pattern(".")]
    values = [word.value for word in rest[end:]]
    tests = _tests(values)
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
    found = [pattern(posixpath.join(root, depth, name)) for root in known for name in names[: limits.SHELL_CHOICES]]
    leaves_out = (*_pruned(values), *_negated(tests))[: limits.SHELL_CHOICES]
    return [structs.replace(word, leaves_out=leaves_out) for word in found]


def _pruned(values: list[str]) -> list[str]:
    """Gives patterns for what lies in the folders of a first branch that only prunes."""
    end = next((at for at, pair in enumerate(pairwise(values)) if pair in (("-prune", "-o"), ("-prune", "-or"))), 0)
    wanted = _wanted(values[:end])
    return [f"*/{value}/*" if test == "-name" else f"{value}/*" for test, value in wanted if test in _BY_NAME]


def _negated(tests: list[str]) -> list[str]:
    """Gives the patterns after `-not -name` and `-not -path`, unless they belong to one of several alternatives."""
    found, depth = [], 0
    for before, test, value in zip(["", *tests], tests, tests[1:], strict=False):
        depth += (test == "(") - (test == ")")
        if test in ("-o", "-or") and not depth:
            return []
        if before in ("!", "-not") and test in _BY_NAME and not depth:
            found.append(value if test == "-name" or "/" in value else f"./{value}")
    return found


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
