"""Runs `hookledger` in a fork of a process that has imported it already.

Each command still has its own process, folder, variables and streams, but is spared half a second of imports.
"""

import atexit
import gc
import json
import os
import pkgutil
import socket
import subprocess
import sys
import tempfile
import traceback
from contextlib import ExitStack, suppress
from functools import cache
from importlib import import_module

PACKAGES = ("cli", "history", "install", "proposals", "rulebook", "service")


@cache
def _server():
    """Starts the process that forks, and returns a socket to it. It ends when that is closed."""
    ours, theirs = socket.socketpair()
    with theirs:
        process = subprocess.Popen([sys.executable, "-P", __file__], stdin=theirs, stdout=subprocess.DEVNULL, env={})
    atexit.register(process.wait)
    atexit.register(ours.close)
    return ours


def run_forked(arguments, cwd, env, stdin):
    """Does what `subprocess.run` does for a hookledger command, with text and captured output."""
    with ExitStack() as stack:
        files = [stack.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8")) for _ in range(3)]
        files[0].write(stdin)
        files[0].seek(0)
        ours, theirs = socket.socketpair()
        with ours, ours.makefile("rw") as channel:
            with theirs:
                socket.send_fds(_server(), [b"."], [one.fileno() for one in (*files, theirs)])
            print(json.dumps([arguments, str(cwd), env], default=str), file=channel, flush=True)
            status = channel.readline()
        for file in files:
            file.seek(0)
        return subprocess.CompletedProcess(arguments, int(status or -1), files[1].read(), files[2].read())


def _run_command(streams, channel_number):
    """Becomes the command that is asked for on the channel, and answers with its exit status."""
    from hookledger.cli import main

    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.set_inheritable(channel_number, False)
    channel = socket.socket(fileno=channel_number).makefile("rw")
    sys.argv[1:], folder, env = json.loads(channel.readline())
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    status = 1
    try:
        main()
    except SystemExit as end:
        status = end.code
    except BaseException:  # noqa: BLE001 - As the interpreter would.
        traceback.print_exc()
    sys.stdout.flush()
    sys.stderr.flush()
    print(status, file=channel, flush=True)


def _serve():
    for name in PACKAGES:
        package = import_module(f"hookledger.{name}")
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            with suppress(ImportError):  # It needs an extra.
                import_module(module.name)
    gc.freeze()
    requests = socket.socket(fileno=0)
    while descriptors := socket.recv_fds(requests, 1, 4)[1]:
        if os.fork() == 0:
            try:
                _run_command(descriptors[:3], descriptors[3])
            finally:
                os._exit(0)
        for descriptor in descriptors:
            os.close(descriptor)
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:  # Collects the commands that have ended.
                pass


if __name__ == "__main__":
    _serve()
