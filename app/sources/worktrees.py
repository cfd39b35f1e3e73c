"""Listing a git repository's worktrees from its files, without running git."""

import os
from contextlib import suppress

from hookledger.events import limits
from hookledger.sources.cache import read_regular


def follow_pointer(file: str) -> str | None:
    """Returns the path that one of git's pointer files holds, or None if it is no such file."""
    try:
        target = os.fsdecode(read_regular(file, limits.PATH).removeprefix(b"gitdir:").strip())
        return os.path.realpath(os.path.join(os.path.dirname(file), target))
    except (OSError, ValueError):
        return None


def main_checkout(root: str) -> str | None:
    """Returns the main checkout of the repository, if `root` is a linked worktree of it."""
    common = (own := follow_pointer(f"{root}/.git")) and follow_pointer(f"{own}/commondir")
    return os.path.dirname(common) if common and os.path.basename(common) == ".git" else None


def worktrees(root: str) -> set[str]:
    """Returns the real paths of `root` and of every other worktree of its repository, the main one included."""
    own = follow_pointer(f"{root}/.git") or os.path.realpath(f"{root}/.git")
    common = follow_pointer(f"{own}/commondir") or own
    markers = [common]
    with suppress(OSError):
        for name in os.listdir(f"{common}/worktrees"):
            if marker := follow_pointer(f"{common}/worktrees/{name}/gitdir"):
                markers.append(marker)
    folders = {os.path.dirname(marker) for marker in markers if os.path.basename(marker) == ".git"}
    return folders | {os.path.realpath(root)}
