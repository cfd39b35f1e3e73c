"""The `import` command, which adds bundles and past transcripts to the ledger."""

import os
from pathlib import Path

from hookledger.cli.options import Json, project_root
from hookledger.cli.terminal import print_json, progress, say, tell
from hookledger.events.display import count
from hookledger.events.errors import BadInput
from hookledger.sources.home import find_home

_SKIPPED = {
    "unchanged_sessions": ("session", "with nothing new"),
    "recorded_sessions": ("session", "that the hook recorded"),
    "excluded_sessions": ("session", "of excluded projects"),
    "misplaced_sessions": ("session", "imported into another project before; forget those first to move them"),
    "bad_lines": ("line", "that could not be read"),
    "oversized_lines": ("line", "past the size limit"),
    "other_files": ("file", "without messages"),
    "unreadable_files": ("file", "that could not be opened"),
}


def import_(*paths: Path, project: Path | None = None, as_json: Json = False) -> None:
    """Import bundles, and the past transcripts of Claude Code and Codex.

    Example: `hookledger import ~/.claude/projects ~/.codex/sessions`

    Parameters
    ----------
    paths
        Files, or folders to search. Importing one again adds only what is new.
    project
        For transcripts from another machine: the folder that their project has on this one.
    """
    from hookledger.history.stores import open_local
    from hookledger.history.transfer.imports import find_sources, import_sources

    if not paths:
        raise BadInput("Name a bundle, a transcript or a folder, as in `hookledger import ~/.claude/projects`.")
    home, into = find_home(), project_root(project) if project else ""
    with progress("Looking", None):
        sources = find_sources([path.expanduser() for path in paths])
    if into and sources.bundles:
        raise BadInput(f"{sources.bundles[0][0]} is a bundle, which stays as it was. Import it without --project.")
    with open_local(home, create=True) as ledger, progress("Importing", sources.size) as advance:
        result = import_sources(ledger, sources, home, os.environ, advance, into)
    for warning in result.warnings:
        tell(warning)
    skipped = +result.skipped
    if as_json:
        return print_json(
            {"sessions": result.sessions, "events": result.events, "skipped": skipped.total(), "reasons": dict(skipped)}
        )
    say(f"Imported {count(result.events, 'event')} in {count(result.sessions, 'session')}.")
    for reason, number in skipped.items():
        say(f"Skipped {count(number, _SKIPPED[reason][0])} {_SKIPPED[reason][1]}.")
    return None
