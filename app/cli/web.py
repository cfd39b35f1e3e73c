"""The `web` command, which serves the ledger to a browser on this machine."""

import os
import sys
from functools import partial

from hookledger.cli.options import Json, LedgerUrl
from hookledger.cli.terminal import print_json, say, tell


def web(*, port: int | None = None, ledger: LedgerUrl = None, as_json: Json = False) -> None:
    """Show sessions in a browser, live. The page is read-only, and only this machine can reach it.

    Example: `hookledger web --port 8080`

    Parameters
    ----------
    port
        The port on 127.0.0.1; 0 takes any that is free. Default: 7468, or any if that is taken.
    """
    import trio

    from hookledger.cli.trials import baseline
    from hookledger.history.stores import open_store
    from hookledger.sources.home import find_home, user_home
    from hookledger.web.server import listen, serve
    from hookledger.web.views import Machine

    def announce(url: str) -> None:
        if as_json:
            print_json({"url": url})
        else:
            say(url)
        sys.stdout.flush()
        tell("Open this address in a browser. Keep it to yourself: its token opens the ledger. Ctrl-C stops.")

    opener = partial(open_store, find_home(), ledger)
    with opener():  # A store that cannot be read is better reported here than in the page.
        listener = listen(port)
    machine = Machine(find_home(), user_home(os.environ), lambda: baseline(None, None)())  # Rules are read afresh.
    trio.run(serve, opener, machine, listener, announce)
