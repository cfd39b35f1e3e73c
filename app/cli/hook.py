"""The `hook` command, for settings written by hand. Installed entries run the launcher script instead."""

import sys

from hookledger.service import client
from hookledger.sources.home import find_home


def hook(host: str = "claude", /) -> None:
    """Handle one hook call: the payload on stdin, the reply on stdout. It always exits 0.

    Example: `hookledger hook claude < payload.json`

    Parameters
    ----------
    host
        claude, codex, gemini, cursor, copilot or opencode; or generic, for your own agent.
    """
    home = find_home()
    try:
        home.make()
    except OSError as error:
        print(f"hookledger: {error}", file=sys.stderr)
    client.main(host, str(home.folder), sys.executable)
