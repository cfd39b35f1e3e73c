"""The `service` commands, which run, find and stop the background process that answers hooks."""

from cyclopts import App

from hookledger.cli.options import Json
from hookledger.cli.terminal import print_json, say
from hookledger.service import control
from hookledger.sources.home import find_home

service = App(
    name="service",
    help="Run, find or stop the service. Hooks start it by themselves.\n\nExample: `hookledger service status`",
)


@service.command
def run() -> None:
    """Run the service in the foreground.

    Example: `hookledger service run`
    """
    control.run(find_home())


@service.command
def status(*, as_json: Json = False) -> None:
    """Say whether the service answers.

    Example: `hookledger service status --json`
    """
    found = control.status(find_home())
    if as_json:
        print_json(found)
    elif found.pid and found.running:
        say(f"Running, pid {found.pid}.")
    elif found.pid:
        say(f"Pid {found.pid} does not answer. The next call replaces it.")
    else:
        say("Not running. The next hook call starts it.")


@service.command
def stop(*, as_json: Json = False) -> None:
    """Stop the service. The next hook call starts it again.

    Example: `hookledger service stop`
    """
    pid = control.stop(find_home())
    if as_json:
        print_json(control.ServiceStatus(running=False, pid=pid))
    else:
        say(f"Stopped pid {pid}." if pid else "It was not running.")
