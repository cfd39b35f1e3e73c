"""Finding a project's root, and the packages and rule folders that lie between it and a file."""

import os
from collections.abc import Iterable, Iterator

from hookledger.engine.paths import within
from hookledger.engine.rules.formats.foreign import DIALECTS, GUIDES
from hookledger.events import limits
from hookledger.sources.worktrees import follow_pointer

FOLDER = ".hookledger"
RULE_PLACES = (*(dialect.place for dialect in DIALECTS), f"{FOLDER}/rules")
MANIFESTS = ("package.json", "pyproject.toml", "Cargo.toml", "go.mod", "composer.json", "Gemfile", "pom.xml")
_OTHERS_CODE = frozenset({"node_modules", "vendor", "third_party", "site-packages"})


def _upwards(folder: str) -> Iterator[str]:
    """Yields a folder and each one above it, short of the file system's root."""
    while folder not in ("/", ""):
        yield folder
        folder = folder.rpartition("/")[0]


def _has_entry(folder: str, name: str) -> bool:
    return os.access(f"{folder}/{name}", os.F_OK)


def find_root(start: str, user_home: str = "") -> str:
    """Finds a project's root: the repository around a folder, or the outermost folder with rules, or itself.

    A user's home may be a repository of dotfiles and holds the user's own `.hookledger`, so it is no project's root.
    """
    folders = [folder for folder in _upwards(start) if folder != user_home]
    if repository := next((folder for folder in folders if _has_entry(folder, ".git")), None):
        return repository
    marked = (folder for folder in reversed(folders) if _has_entry(folder, FOLDER))
    return next((folder for folder in marked if not _has_entry(folder, f"{FOLDER}/ledger.db")), start or "/")


def worktree_of(root: str, folder: str) -> str:
    """The linked worktree of the repository at `root` in which a folder lies, or else `root`."""
    if _has_entry(root, ".git/worktrees"):
        for candidate in _upwards(folder):
            if candidate == root:
                break
            target = follow_pointer(f"{candidate}/.git")
            if target and within(target, os.path.realpath(f"{root}/.git/worktrees")):
                return candidate
    return root


def may_have_guides(scope: str) -> bool:
    """Whether a nested folder's AGENTS.md speaks for the project. A dependency's or a tool's does not."""
    return not any(part in _OTHERS_CODE or (part.startswith(".") and part != ".github") for part in scope.split("/"))


def has_rules(root: str, scope: str) -> bool:
    """Whether a nested folder has a rules folder or a guide."""
    places = (*RULE_PLACES, *GUIDES) if may_have_guides(scope) else RULE_PLACES
    return any(_has_entry(f"{root}/{scope}", place) for place in places)


def packages_and_rule_folders(root: str, folders: Iterable[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Finds the nearest package of each folder, and every folder at or above them that has rules.

    Both are relative to the root, which is itself never among them.
    """
    packages: set[str] = set()
    scopes: set[str] = set()
    for folder in folders:
        relative = (within(folder, root) or "").partition("node_modules/")[0].rstrip("/")
        chain = list(_upwards(relative))[-limits.NESTING :]
        scopes.update(step for step in chain if has_rules(root, step))
        nearest = (step for step in chain if any(_has_entry(f"{root}/{step}", name) for name in MANIFESTS))
        packages.add(next(nearest, ""))
    return tuple(sorted(packages - {""})[: limits.PACKAGES]), tuple(sorted(scopes))


def is_inside(path: str, root: str) -> bool:
    """Whether a path lies in a project even after its links are followed."""
    return within(os.path.realpath(path), os.path.realpath(root)) is not None
