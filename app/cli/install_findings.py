"""What `install` says of the project: what it found there, the next command, and files that git ignores."""

import os
import shlex
from collections.abc import Iterator, Sequence

from hookledger.engine.paths import within
from hookledger.events.display import count
from hookledger.sources.home import Home


def ignored_warnings(root: str, paths: Sequence[str]) -> Iterator[str]:
    """Yields a warning for each of the project's files among `paths` that git ignores, so that no teammate gets it."""
    from hookledger.proposals.project_traits import git

    own = [inner for path in paths if (inner := within(path, root)) and inner.endswith((".json", ".js"))]
    for path in own:
        if git(root, "check-ignore", "--", path):
            yield f"git ignores {path}, so your teammates will not get it. To share it: git add -f {shlex.quote(path)}"


def findings(home: Home, root: str) -> Iterator[str]:
    """Yields the lines that end an install: what there is to start from, and the one next command."""
    from hookledger.proposals.survey import survey

    found, lines = survey(home, root, os.environ), []
    if found.root_guides:
        names = " and ".join(found.root_guides)
        lines.append(
            f"{names}. To have your agent turn the prose into rules: hookledger rules enable adopt-instructions"
        )
    if found.nested_guides:
        lines.append(
            f"{count(found.nested_guides, 'guide')} in subfolders, now also sent to agents that would not load them."
        )
    if found.rules:
        lines.append(f"{count(found.rules, 'rule')} in force, skills included. To see them: hookledger rules list")
    if found.adoptable:
        lines.append(f"{count(found.adoptable, 'restriction')} (deny, ask or hookify) that only Claude Code obeys.")
    for folder, number in found.transcripts.items():
        offer = f"To import: hookledger import {shlex.quote(folder)}"
        lines.append(f"{count(number, 'past session')} of this project, on which rules can be tried. {offer}")
    yield "\nFound here:" if lines else "\nFound no guides, rules or past sessions here."
    yield from (f"- {line}" for line in lines)
    yield f"\nNext: hookledger rules {'adopt' if found.adoptable else 'suggest'}"
