"""The `sync` command, which copies the ledger to a team's server, once or continuously."""

import os
import sys
import threading
from typing import TYPE_CHECKING

from hookledger.cli.options import Json
from hookledger.cli.terminal import print_json, progress, say, tell
from hookledger.events.display import count
from hookledger.events.errors import BadInput, Failure
from hookledger.sources.extras import needs_extra
from hookledger.sources.home import Home, find_home

if TYPE_CHECKING:
    from hookledger.history.transfer.sync import Synced
    from hookledger.ledger.postgres.server import Address

PARENT = "HOOKLEDGER_SYNC_PARENT"  # The service gives its pid here to the follower that it starts.


def _server_address(home: Home, url: str) -> "Address":
    """Returns the server to sync with: `url`, or else the user's own `sync` setting. A project cannot name one."""
    from hookledger.sources.cache import SourceCache
    from hookledger.sources.config import read_layer, variable_layer

    if not url:
        user = SourceCache().get("user", lambda reads: read_layer(reads, str(home.config), "config", trusted=True))
        if not (url := (user.values | variable_layer(os.environ).values).get("sync", "")):
            problem_text = "".join(f" Line {problem.line}: {problem.message}." for problem in user.problems[:1])
            raise BadInput(f'Name a server: `hookledger sync URL`, or sync = "URL" in {home.config}.{problem_text}')
    with needs_extra("team", "Syncing"):
        from hookledger.ledger.postgres.server import Address
    return Address(url)


def _show_synced(synced: "Synced", address: "Address", as_json: bool) -> None:
    if as_json:
        print_json(synced)
    else:
        say(f"Sent {count(synced.sent, 'event')}. {address.name} has this ledger up to position {synced.position}.")
    sys.stdout.flush()


def _follow(home: Home, url: str, as_json: bool) -> None:
    """Keeps syncing until it is stopped. A failure that repeats is reported once."""
    from hookledger.service.log import Log

    try:
        address = _server_address(home, url)
    except (BadInput, Failure) as error:
        if PARENT in os.environ:  # Nobody reads this process's stderr.
            Log(home).fault("sync failed", error, expected=True)
        raise
    from hookledger.history.transfer.sync import exit_with_parent, follow, follower_lock

    if (parent := os.environ.get(PARENT, "")).isdecimal():
        threading.Thread(target=exit_with_parent, args=(int(parent),), daemon=True).start()
    with follower_lock(home, address) as alone:
        if not alone:
            raise Failure(f"Another `hookledger sync --follow` is already sending this ledger to {address.name}.")
        last_failure = ""
        for outcome in follow(home, address):
            if not isinstance(outcome, Failure):
                _show_synced(outcome, address, as_json)
                last_failure = ""
            elif str(outcome) != last_failure:
                last_failure = str(outcome)
                tell(f"{last_failure} Retrying.")
                Log(home).fault("sync failed", outcome, expected=True)


def sync(url: str = "", /, *, follow: bool = False, as_json: Json = False) -> None:
    """Copy the ledger to a team's PostgreSQL server. It resumes where the last run ended.

    Example: `hookledger sync postgresql://ana@db.example.com/audit`

    Parameters
    ----------
    url
        The server. Default: `sync` in your config.toml, or $HOOKLEDGER_SYNC.
    follow
        Keep sending new events, and retry when the server is away.
    """
    home = find_home()
    if follow:
        return _follow(home, url, as_json)
    address = _server_address(home, url)
    from hookledger.history.transfer import sync as syncing

    with progress("Sending", None) as advance:
        synced = syncing.sync(home, address, advance)
    return _show_synced(synced, address, as_json)
