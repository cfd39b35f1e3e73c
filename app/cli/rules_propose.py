"""The commands that make rules from what a project has already: `rules adopt` and `rules suggest`."""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from hookledger.cli.options import Json, Project, environment, project_root
from hookledger.cli.rules_write import User, destination, short_path
from hookledger.cli.terminal import print_json, progress, say, tell
from hookledger.events.display import cut
from hookledger.events.errors import BadInput
from hookledger.sources.home import Home, find_home, user_home

if TYPE_CHECKING:
    from hookledger.proposals.suggest import Suggestion

_SAMPLE_WIDTH = 100
_EDITED = "it has been edited, and was kept; delete it to adopt its source again"


def _show_written(file: Path, *remarks: str, preview: str = "") -> None:
    """Prints a rule's file with remarks on it. With `preview`, which is its text, it has not been written."""
    say(("would write " if preview else "wrote       ", "green"), short_path(file))
    for remark in filter(None, remarks):
        say(f"            {remark}")
    for line in preview.splitlines():
        say(f"    {line}")


def adopt(
    *paths: Path, dry_run: bool = False, user: User = False, project: Project = None, as_json: Json = False
) -> int:
    """Turn Claude Code's deny and ask permissions, and hookify rules, into rules for every host.

    Example: `hookledger rules adopt --dry-run`

    Parameters
    ----------
    paths
        Settings files, hookify rules, or their folders. Default: the project's .claude folder.
    dry_run
        Show the rules, and write nothing.
    """
    from hookledger.install.provided import provide
    from hookledger.proposals import adopt as adoption
    from hookledger.proposals.suggest import try_drafts

    home, root = find_home(), project_root(project)
    found = adoption.adopt(adoption.find_sources(root, paths), root, user_home(os.environ))
    places = [draft.name if user else adoption.place_of(draft, root) for draft in found.drafts]
    files = {
        destination(place, user, None, project): draft.text for place, draft in zip(places, found.drafts, strict=True)
    }
    outcomes = {file: provide(home, file, text.encode(), dry_run=dry_run) for file, text in files.items()}
    written, unchanged, kept = (
        [file for file in files if outcomes[file] == outcome] for outcome in ("written", "skipped", "conflict")
    )
    private = [file for file in written if file.parent.name == adoption.PRIVATE]
    if private and not dry_run:
        adoption.hide_from_git(private[0].parent)
    skipped = [*found.skipped, *(adoption.Skipped(short_path(file), _EDITED) for file in kept)]
    if as_json:
        print_json({"written": [*map(str, written)], "unchanged": [*map(str, unchanged)], "skipped": skipped})
        return 0
    new = [draft for draft, file in zip(found.drafts, files, strict=True) if file in written]
    evidence = try_drafts(home, root, environment(), new)
    for file in written:
        _show_written(file, evidence.get(file.stem, ""), preview=files[file] if dry_run else "")
    for file in unchanged:
        say(("unchanged   ", "dim"), short_path(file))
    for one in skipped:
        say(("skipped     ", "yellow"), f"{one.source}: {one.reason}")
    if private:
        say(f"Rules from your own files go in {short_path(private[0].parent)}/, which git ignores.")
    if not (files or skipped):
        say("There are no deny or ask permissions, and no hookify rules, to adopt. Next: hookledger rules suggest")
    elif written and not dry_run:
        say("These rules now hold for every host. Next: hookledger rules suggest")
    return 0


def _show_suggestion(suggestion: "Suggestion") -> None:
    say((suggestion.rule, "bold"), f": {suggestion.summary}")
    if suggestion.reason:
        say(f"  {suggestion.reason}")
    if suggestion.tried:
        say("  ", (suggestion.evidence, "yellow" if suggestion.calls else ""))
    for position, sample in zip(suggestion.positions, suggestion.samples, strict=False):
        say((f"    at {position}: {cut(' '.join(sample.split()), _SAMPLE_WIDTH)}", "dim"), crop=True)
    if suggestion.caution:
        say("  ", (suggestion.caution, "yellow"))
    say("")


def _how_to_get_history(home: Home, root: str, has_imports: bool) -> str:
    """Says how a project without sessions can get some to try rules on."""
    from hookledger.proposals.survey import new_transcripts

    if folders := new_transcripts(home, root, os.environ):
        return f"To try them on your past sessions first: hookledger import {shlex.join(folders)}"
    if has_imports:
        return (
            f"No session in the ledger is from {root}. If you imported this project's from another folder or machine, "
            "`hookledger forget` those and import them again with `--project .`."
        )
    return "There are no sessions of this project to try them on. `hookledger import` adds past transcripts."


def _write(suggestion: "Suggestion", project: Path | None) -> Path:
    """Saves a suggested rule. Only an unchanged starter is stamped, since `install` would undo what was fitted."""
    from hookledger.install.provided import stamped
    from hookledger.install.settings.safe_write import replace_file

    file, content = destination(suggestion.rule, False, None, project), suggestion.text.encode()
    replace_file(file, None, stamped(content) if suggestion.is_starter else content, 0o644)
    return file


def suggest(
    *names: str, since: str | None = None, write: bool = False, project: Project = None, as_json: Json = False
) -> int:
    """Propose rules for this project, and show what each would have done in its past sessions.

    Example: `hookledger rules suggest --since 30d`

    Parameters
    ----------
    names
        Only these of the suggestions. Default: all.
    since
        Try them on the sessions since an age, such as 30d, or a date. Default: the last 100.
    write
        Save them in .hookledger/rules, which puts them in force.
    """
    from hookledger.cli.times import parse_since
    from hookledger.history.replay.evidence import recent_sessions
    from hookledger.history.stores import open_local
    from hookledger.ledger.store import TRANSCRIPT
    from hookledger.proposals.suggest import suggest as find_suggestions

    home, root, start = find_home(), project_root(project), parse_since(since) if since else None
    with open_local(home) as ledger:
        streams = recent_sessions(ledger, root, start)
        has_imports = any(stream.origin == TRANSCRIPT for stream in ledger.streams())
        with progress("Trying rules", sum(stream.calls for stream in streams)) as advance:
            found = find_suggestions(home, root, environment(), ledger, streams, advance, start or 0)
    offered = [suggestion.rule for suggestion in found]
    if unknown := [name for name in names if name not in offered]:
        raise BadInput(
            f"{unknown[0]} is not suggested here, or is in force. Suggested: {', '.join(offered) or 'none'}."
        )
    found = [suggestion for suggestion in found if not names or suggestion.rule in names]
    written = [_write(suggestion, project) for suggestion in found] if write else []
    if as_json:
        print_json(found)
        return 0
    if not found:
        say("There is nothing more to suggest. `hookledger rules enable` lists all the starters.")
    elif write:
        for one, file in zip(found, written, strict=True):
            _show_written(file, one.summary, one.evidence if one.tried else "", one.caution)
        say("They are in force from the agent's next call. Edit or delete them as you like, and commit the rest.")
    else:
        for suggestion in found:
            _show_suggestion(suggestion)
        if not streams:
            tell(
                "This project has no session in that time to try them on."
                if since
                else _how_to_get_history(home, root, has_imports)
            )
        elif any(suggestion.calls for suggestion in found):
            say("`hookledger show NUMBER` prints a quoted call in full.")
        say("Nothing was written. `hookledger rules suggest --write` saves them all, or those that you name.")
    return 0
