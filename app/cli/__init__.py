"""The command line."""

import io
import os
import sys


def main() -> None:
    """Runs the command in `sys.argv` and exits with its status. `hook` goes past the argument parser, for speed."""
    if sys.platform == "win32":  # Before any command is imported: they need fcntl, posix and os.getuid.
        print(
            "hookledger does not run on native Windows: its hook needs a POSIX shell, Unix sockets and file locks. "
            "Nothing was changed. Install it, and run your agent, in WSL.",
            file=sys.stderr,
        )
        sys.exit(0 if sys.argv[1:2] == ["hook"] else 1)
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"} & set(sys.argv):
        from hookledger.cli.hook import hook  # It must start fast, and must not exit 2 even on bad usage.

        hook(*sys.argv[2:3])
    from hookledger.cli.commands import run

    sys.stdout = sys.stdout or open(os.devnull, "w")  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    status = run(sys.argv[1:])
    try:
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or the interpreter tries again as it exits.
    sys.exit(status)
