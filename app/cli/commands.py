"""The table of commands, and how their errors reach the user. A command's module is imported only when it runs."""

import sys
from pkgutil import resolve_name

from cyclopts import App, CycloptsError, Group, Parameter, UnusedCliTokensError

from hookledger import __version__
from hookledger.cli.terminal import tell
from hookledger.events.errors import BadInput, Failure

# By group: each command's name, and its module and function, or its App if it has subcommands.
COMMANDS = {
    "Set up": {
        "demo": "demo:demo",
        "install": "install:install",
        "uninstall": "install:uninstall",
        "doctor": "doctor:doctor",
        "completion": "completion:completion",
    },
    "Rules": {
        "explain": "explain:explain",
        "rules": "rules:rules",
    },
    "History": {
        "sessions": "sessions:sessions",
        "state": "sessions:state",
        "report": "report:report",
        "timeline": "timeline:timeline",
        "show": "report:show",
        "search": "search:search",
        "why": "why:why",
        "replay": "replay:replay",
        "web": "web:web",
    },
    "Audit": {
        "export": "export:export",
        "import": "import_:import_",
        "forget": "forget:forget",
        "prune": "forget:prune",
        "verify": "verify:verify",
        "sync": "sync:sync",
        "machines": "machines:machines",
        "emit": "emit:emit",
    },
    "More": {
        "claim-check": "claim_check:claim_check",
        "device": "device:device",
        "mcp": "mcp:mcp",
        "hook": "hook:hook",
        "service": "service:service",
    },
}


def build(chosen: str = "") -> App:
    """Builds the command-line app.

    With a `chosen` command, the others stay unimported. Help and completion need them all.
    """
    lazy = any(chosen in commands for commands in COMMANDS.values())
    app = App(
        name="hookledger",
        help="Holds coding agents to your rules, and keeps a ledger that shows whether they kept them.\n\n"
        "Example: `hookledger demo`",
        version=__version__,
        default_parameter=Parameter(negative=(), show_default=False),
        result_action="return_value",
    )
    for order, (group, commands) in enumerate(COMMANDS.items()):
        heading = Group(group, sort_key=order)
        for rank, (name, target) in enumerate(commands.items()):
            if name == chosen or not lazy:
                command = resolve_name(f"hookledger.cli.{target}")
                if isinstance(command, App):
                    command.group, command.sort_key = heading, rank
                    app.command(command, name=name)
                else:
                    app.command(command, name=name, group=heading, sort_key=rank)
    return app


def _tell_redacted(message: str) -> None:
    """Prints an error without secrets. It quotes the arguments, and a misplaced URL can hold a password."""
    from hookledger.events.redaction.redactor import Redactor

    tell(Redactor().text(message))


def run(arguments: list[str]) -> int:
    """Runs one command line and returns its exit status, turning errors into messages.

    A command returns a status, or None for 0.
    """
    try:
        return int(build(*arguments[:1])(arguments, exit_on_error=False, print_error=False) or 0)
    except CycloptsError as error:
        cause = str(error)
        if isinstance(error, UnusedCliTokensError):
            cause = f"Too many arguments: {' '.join(error.unused_tokens or ())}. Is a flag or a pair of quotes missing?"
        _tell_redacted(
            f"{cause}\nSee `hookledger {' '.join(error.command_chain or ())} --help`.".replace("  --", " --")
        )
        return 2
    except (BadInput, Failure) as error:
        _tell_redacted(str(error))
        return 2 if isinstance(error, BadInput) else 1
    except BrokenPipeError:  # A check that was cut short has not passed, so it ends as SIGPIPE would end it.
        command = build(*arguments[:1]).parse_args(arguments)[0]
        return 141 if command.__annotations__.get("return") is int else 0
    except OSError as error:
        tell(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        return 1
    except KeyboardInterrupt:
        print(file=sys.stderr)
        return 130
