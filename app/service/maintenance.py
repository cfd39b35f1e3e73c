"""Work that the user's config asks for beside the hook path: pruning and syncing. Each is a command, run as a child."""

import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress

import trio

from hookledger.sources.config import Config
from hookledger.sources.home import Home

POLL_SECONDS = 2
RETRY_SECONDS = 60
PRUNE_SECONDS = 24 * 3600


async def _run_command(home: Home, *arguments: str, **variables: str) -> None:
    """Runs a hookledger command on this home in a child, and ignores how it ends."""
    command = [sys.executable, "-EPm", "hookledger", *arguments]
    env = {**os.environ, "HOOKLEDGER_HOME": str(home.folder), **variables}
    with suppress(OSError):  # The package has been removed.
        await trio.run_process(command, env=env, check=False, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


async def _prune_daily(home: Home, config: Callable[[], Config]) -> None:
    """Prunes the ledger once a day, while the config sets an age or a size. First it finishes an interrupted forget."""
    await trio.sleep(POLL_SECONDS)
    if any(home.folder.glob("forgetting-*.json")):
        await _run_command(home, "prune", "--older-than=100y")  # Without --yes it removes no session.
    while True:
        limits = {"--older-than": config().prune_older_than, "--max-size": config().prune_max_size}
        if flags := [f"{flag}={value}" for flag, value in limits.items() if value]:
            await _run_command(home, "prune", "--yes", *flags)
            await trio.sleep(PRUNE_SECONDS)
        await trio.sleep(POLL_SECONDS)


async def _run_follower(home: Home, url: str) -> None:
    """Keeps `hookledger sync --follow` running, and starts it again a while after it ends."""
    while True:  # The follower watches this pid, so that it ends even if the service is killed.
        await _run_command(home, "sync", "--follow", HOOKLEDGER_SYNC=url, HOOKLEDGER_SYNC_PARENT=str(os.getpid()))
        await trio.sleep(RETRY_SECONDS)


async def _sync_while_configured(home: Home, config: Callable[[], Config]) -> None:
    """Runs a follower for the server that the config names, and replaces it when that changes."""
    while True:
        await trio.sleep(POLL_SECONDS)
        if url := config().sync:  # It may hold a password, so it does not go on a command line.
            async with trio.open_nursery() as nursery:
                nursery.start_soon(_run_follower, home, url)
                while config().sync == url:  # Nothing more goes to a server that the user no longer names.
                    await trio.sleep(POLL_SECONDS / 4)
                nursery.cancel_scope.cancel()


async def run_maintenance(home: Home, config: Callable[[], Config]) -> None:
    """Prunes and syncs as the config asks, until it is cancelled. `config` gives that of the latest call."""
    async with trio.open_nursery() as nursery:
        nursery.start_soon(_prune_daily, home, config)
        nursery.start_soon(_sync_while_configured, home, config)
