"""The `search` command: calls by their words, or by a rule's condition."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Annotated

from cyclopts import Parameter

from hookledger.cli.options import AllProjects, Json, LedgerUrl, scope_root
from hookledger.cli.terminal import Part, local_time, print_json, print_table, progress, tell
from hookledger.cli.times import parse_since
from hookledger.events import limits
from hookledger.events.display import count, cut, short_id
from hookledger.history.search import find
from hookledger.history.search.hits import SearchHit
from hookledger.history.stores import open_store
from hookledger.sources.home import find_home, user_home

_STYLES = {"failed": "red", "denied": "yellow", "not_run": "dim"}
_TEXT_WIDTH = 100
_REASONS = 3


def _progress_if_long(title: str, events: int) -> AbstractContextManager[Callable[[int], None]]:
    if events < limits.SEARCH_QUIET_EVENTS:
        return nullcontext(lambda done: None)
    if title == "Indexing" and not sys.stderr.isatty():
        tell(f"Indexing {count(events, 'event')}. Later searches index only what is new.")
    return progress(title, events)


def _row(hit: SearchHit, names_project: bool) -> dict[str, Part]:
    row: dict[str, Part] = {"POSITION": str(hit.position), "TIME": local_time(hit.time)}
    if hit.ledger_id:
        row["POSITION"] = f"{hit.ledger_id[:8]}:{hit.position}"
        row |= {"PERSON": hit.person, "MACHINE": hit.machine, "REPOSITORY": hit.repository}
    elif names_project:
        row["PROJECT"] = os.path.basename(hit.project)
    row["SESSION"] = short_id(hit.session_id)
    row["RESULT"] = (hit.result or "").replace("_", " "), _STYLES.get(hit.result or "", "")
    row["CALL"] = cut(hit.text, _TEXT_WIDTH)
    if hit.excerpt:
        row["CALL"] = f"{cut(hit.text, _TEXT_WIDTH // 2)}  … {hit.excerpt}"
    return row


def _tell_what_is_left_out(found: find.SearchResult, words: Sequence[str]) -> None:
    if not found.hits:
        tell(
            f"No call in {found.project} matches. --all searches every project."
            if found.project
            else "No call matches."
        )
        if dashed := [word for word in words if word.startswith("--")]:
            tell(f"{cut(dashed[0], _TEXT_WIDTH)} was taken as a word to find, not as an option.")
    if found.more:
        tell(f"These are the newest {len(found.hits):,}. --limit N lists more.")
    if found.unjudged:
        tell(f"{count(sum(found.unjudged.values()), 'call')} could not be judged, and may meet the condition too:")
        for reason, calls in list(found.unjudged.items())[:_REASONS]:
            tell(f"  {calls:,}: {reason}")


def search(
    *words: Annotated[str, Parameter(allow_leading_hyphen=True)],
    when: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    since: str = "",
    limit: int | None = None,
    all_projects: AllProjects = False,
    ledger: LedgerUrl = None,
    as_json: Json = False,
) -> None:
    """Find calls by their words or by a rule's condition, newest first.

    Example: `hookledger search --when 'read: .env' --since 30d`

    Parameters
    ----------
    words
        Words that a call's command, paths, prompt, message or output must all hold. Case and accents do not count.
    when
        A condition, written as in a rule.
    since
        Only calls from this time on: an age such as 7d, or a date.
    limit
        How many to list. Default: 30, or 500 with --json.
    """
    if limit is None:
        limit = limits.SEARCH_SHOWN_AS_JSON if as_json else limits.SEARCH_SHOWN
    start = parse_since(since) if since else 0
    query = find.Query(words, when, start, limit, scope_root(all_projects), user_home(os.environ))
    home = find_home()
    with open_store(home, ledger) as store:
        found = find.search(home, store, query, _progress_if_long)
    if as_json:
        print_json(found.hits)
    elif rows := [_row(hit, names_project=found.project is None) for hit in found.hits]:
        print_table(list(rows[0]), [list(row.values()) for row in rows])
    sys.stdout.flush()
    _tell_what_is_left_out(found, words)
