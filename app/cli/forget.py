"""The `forget` and `prune` commands, which remove sessions from the ledger."""

import os
import sys
from collections.abc import Sequence
from typing import Annotated

from cyclopts import Parameter

from hookledger.cli.options import Json, SessionName, scope_root
from hookledger.cli.terminal import confirm, local_time, print_json, progress, say, tell
from hookledger.cli.times import parse_since, parse_size
from hookledger.events.display import count, show_size
from hookledger.events.errors import BadInput, Failure
from hookledger.history import forget as forgetting
from hookledger.history.stores import open_local
from hookledger.history.unfinished import interrupted
from hookledger.ledger.retention import expired
from hookledger.ledger.store import Stream
from hookledger.projections.audit import rfc3339
from hookledger.sources.home import find_home

Yes = Annotated[bool, Parameter(name=("--yes", "-y"), help="Do not ask first.")]
_LISTED = 10


def _confirm_removal(streams: Sequence[Stream]) -> bool:
    """Lists the sessions and asks whether to remove them. Without a terminal it raises BadInput."""
    what = f"{count(len(streams), 'session')} with {count(sum(stream.length for stream in streams), 'event')}"
    if not (sys.stdin and sys.stdin.isatty()):
        raise BadInput(f"This would remove {what}, and there is no terminal to ask on. Add --yes to go ahead.")
    for stream in streams[-_LISTED:]:
        tell(f"  {stream.session_id}  {local_time(rfc3339(stream.updated))}  {stream.project}")
    if len(streams) > _LISTED:
        tell(f"  and {len(streams) - _LISTED:,} older ones")
    return confirm(f"Remove {what}? This cannot be undone.")


def _show_result(result: forgetting.Forgotten, as_json: bool) -> int:
    """Prints what was removed and what may remain. Returns the exit status, which is 1 if the work is unfinished."""
    if as_json:
        print_json(result)
    elif result.sessions:
        say(
            f"Forgot {count(result.sessions, 'session')} with {count(result.events, 'event')}. "
            f"The ledger takes {show_size(result.size)}, {show_size(result.freed)} less than before."
        )
    else:
        say(f"No session was removed. The ledger takes {show_size(result.size)}.")
    for path in result.elsewhere:
        tell(f"{path} may still hold some of it. That file was left alone; delete it if you do not need it.")
    if result.unfinished:
        tell(
            f"The ledger's files may still hold what was forgotten: {result.unfinished}. "
            "When that is over, `hookledger prune --older-than 100y` finishes the work."
        )
    return int(bool(result.unfinished))


def forget(session: SessionName, /, *, yes: Yes = False, as_json: Json = False) -> int:
    """Remove a session's contents from every file. The chain still verifies.

    Example: `hookledger forget last`
    """
    home = find_home()
    with open_local(home) as ledger:
        begun = (stream for stream in interrupted(home) or () if not ledger.stream(ledger.id, stream.number))
        # After an interrupted run, `last` would be another session than the one that was meant.
        if any(session == "last" or stream.session_id.startswith(session) for stream in begun):
            tell("An earlier run was interrupted. This one only finishes that.")
            streams = []
        else:
            streams = forgetting.copies_of(ledger, session, scope_root())
        if streams and not (yes or _confirm_removal(streams)):
            raise Failure("Nothing was removed.")
        with progress("Forgetting", None):
            result = forgetting.forget(home, ledger, streams, os.environ)
    return _show_result(result, as_json)


def prune(*, older_than: str = "", max_size: str = "", yes: Yes = False, as_json: Json = False) -> int:
    """Forget old sessions, and return their disk space.

    Example: `hookledger prune --older-than 90d --max-size 500MB`

    Parameters
    ----------
    older_than
        Sessions whose last event is older than this: an age such as 90d, or a date.
    max_size
        The oldest sessions, until the ledger is no larger than this, such as 500MB.
    """
    if not older_than and not max_size:
        raise BadInput("Say what to remove: --older-than 90d, --max-size 500MB, or both.")
    if older_than.strip().lower().endswith("m"):  # Somebody who means months would lose nearly everything.
        raise BadInput(f"--older-than {older_than} could be minutes or months. Write it as 30min, 180d or 1y.")
    before, max_bytes = parse_since(older_than) if older_than else None, parse_size(max_size) if max_size else None
    home, total = find_home(), forgetting.Forgotten()
    with open_local(home) as ledger:
        streams = expired(ledger, before, max_bytes)
        if streams and not (yes or _confirm_removal(streams)):
            raise Failure("Nothing was removed.")
        while True:
            with progress("Pruning", sum(stream.length for stream in streams)) as advance:
                done = forgetting.forget(home, ledger, streams, os.environ, advance, spare_active=True)
            total = total.combined_with(done)
            # What a session frees is an estimate, so the size may not have been reached yet.
            streams = expired(ledger, None, max_bytes) if done.sessions and not done.unfinished else []
            if not streams or not (yes or _confirm_removal(streams)):
                return _show_result(total, as_json)
