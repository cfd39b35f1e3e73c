"""`make bench`, or `make bench ARGS="hook --peer 'COMMAND'"`."""

import argparse
import subprocess
import sys
from importlib import import_module

# Each is a module here with a function `run(options)`.
BENCHMARKS = [
    "hook",
    "cold",
    "scale",
    "obligations",
    "footprint",
    "survival",
    "devices",
    "mcp_ping",
    "sync",
    "history",
    "replay",
    "search",
]

parser = argparse.ArgumentParser(prog="make bench")
parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(BENCHMARKS)}; all by default")
parser.add_argument("--rules", metavar="DIR", help="real rules to load, in place of 47 generated ones")
parser.add_argument("--peer", action="append", default=[], metavar="COMMAND", help="another hook command to time")
options = parser.parse_args()
if unknown := set(options.names) - set(BENCHMARKS):
    parser.error(f"there is no benchmark {', '.join(sorted(unknown))}")
if len(options.names) == 1:
    import_module(f"benchmarks.{options.names[0]}").run(options)
else:  # Each in a process of its own: a child's peak memory starts at that of its parent.
    flags = [f"--peer={command}" for command in options.peer] + [f"--rules={options.rules}"] * bool(options.rules)
    for name in options.names or BENCHMARKS:
        subprocess.run([sys.executable, "-m", "benchmarks", name, *flags], check=True)
