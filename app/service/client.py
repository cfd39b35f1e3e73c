"""The hook's client. It hands a call to the service or, failing that, to a process of its own, and exits 0.

The installer copies this file, byte-compiled, into the home, where a bare interpreter runs it. So on the usual path it
imports only what is built in: `import os` alone would cost more than the service takes to answer. The modules of
hookledger that it names are compiled into it. Where native_client.c has been built, that takes the usual path, and
hands every other call to this. A copy may be older than the service, so the wire format only ever grows.

    request  "HEAD_SIZE PAYLOAD_SIZE\\n", then the head, then the payload
    head     HOST, CALL_ID, CWD, PYTHON and each NAME=VALUE, with a NUL between them
    answer   a "." for each beat while the service works, then "=SIZE\\n" and the output
    receipt  nothing if the output was passed on; otherwise "L", or "A" or "D" if the host was told to ask or deny
"""

import _socket
import posix
import sys
import time

from hookledger.service.deadline import exit_hook, interrupt_after, reply_unjudged
from hookledger.service.host_pipes import HostPipes
from hookledger.service.unjudged import SYSTEM_RULES

SOCKET = "service.sock"  # Always used from within the home, since a socket's path can have only about 100 bytes.
LOCK = "service.lock"  # The service holds it for life. It holds the pid, followed by " ready" once it answers.
FAILURE = "hook.failed"  # Says why a call could be neither answered nor recorded.
PING_REQUEST = b"3 0\n\0\0\0"  # Without a host, it asks only whether the service answers.
PAYLOAD_BYTES = 32 << 20
SILENCE_SECONDS = 0.9  # Several missed beats. The fallback must still fit into two seconds after it.
START_SECONDS = 3.0  # For a service that is starting on a machine that 32 racing hooks keep busy.
DEADLINE_SECONDS = 4.25  # With the search for a guard, just under the timeout of the installed entries.
_CHILDREN = 3  # Tried for one call, if they are killed.
_TICK_SECONDS = 0.15  # Waits are counted in these, so a stall of the whole machine counts as one.
_VARIABLES = (b"HOME", b"PATH", b"TMPDIR", b"DRIFT_CATALOG", b"CLAUDE_CONFIG_DIR", b"CODEX_HOME")
_PREFIXES = (b"HOOKLEDGER_", b"VERCEL_PLUGIN_")
_ENDINGS = (b"_PROJECT_DIR", b"_PLUGIN_ROOT")  # native_client.c repeats these three lists.
_FALSE_WORDS = (b"0", b"false", b"no", b"off")


def lock_holder() -> tuple[int, bool]:
    """Returns the pid of the process that holds the service's lock, or 0, and whether it has said that it is ready."""
    import fcntl

    try:
        with open(LOCK, "rb") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                words = lock.read(64).split()
                return int(words[0]), b"ready" in words
    except (OSError, ValueError, IndexError):
        pass
    return 0, False


def acquire_socket() -> "tuple[int, _socket.socket] | None":
    """Takes the service's lock and listens on its socket.

    Returns both, or None if another process has them. Raises OSError.
    """
    import fcntl

    lock = posix.open(LOCK, posix.O_RDWR | posix.O_CREAT, 0o600)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        posix.pwrite(lock, b" " * 32, 0)  # On a full disk, a truncated file might not get its block back.
        if posix.access(SOCKET, posix.F_OK):
            posix.unlink(SOCKET)
        listener = _socket.socket(_socket.AF_UNIX)
        listener.bind(SOCKET)
        listener.listen(512)
    except OSError as error:
        posix.close(lock)
        if isinstance(error, BlockingIOError):
            return None
        raise
    return lock, listener


def _command(python: str, home: str, *arguments: str) -> "tuple[list[str], dict[bytes, bytes]]":
    """Returns the command line and the environment for `python -m hookledger.service`."""
    env = {name: posix.environ[name] for name in _VARIABLES if name in posix.environ}
    return [python, "-EPm", "hookledger.service", home, *arguments], env


def _start_service(python: str, home: str) -> None:
    """Starts the service, unless another client is doing so.

    The socket listens before the service has imported anything, so racing clients simply queue on it. It gets none of
    the hook's pipes, which would keep the host waiting, and detaches itself: `subprocess` is too slow to import.
    """
    if acquired := acquire_socket():
        lock, listener = acquired
        try:
            descriptors = lock, listener.fileno()
            for descriptor in descriptors:
                posix.set_inheritable(descriptor, True)
            quiet = [(posix.POSIX_SPAWN_OPEN, stream, "/dev/null", posix.O_RDWR, 0) for stream in range(3)]
            pid = posix.posix_spawn(python, *_command(python, home, *map(str, descriptors)), file_actions=quiet)
            posix.pwrite(lock, b"%d" % pid, 0)
        finally:
            listener.close()
            posix.close(lock)


def exchange(request: bytes, sent_on: int = -1) -> "tuple[_socket.socket, bytes]":
    """Sends a request to the service, and returns the open connection and the output.

    `sent_on` is a connection on which the native client has sent it already.
    Raises TimeoutError if the service is silent, and OSError if it is gone.
    """
    connection = _socket.socket(_socket.AF_UNIX) if sent_on < 0 else _socket.socket(fileno=sent_on)
    try:
        connection.settimeout(_TICK_SECONDS)
        if sent_on < 0:
            connection.connect(SOCKET)
        else:
            request = b""
        unsent, answer, silent, starting = memoryview(request), b"", 0, 0
        while True:
            try:
                if unsent:
                    unsent, silent = unsent[connection.send(unsent) :], 0
                    continue
                if not (chunk := connection.recv(1 << 16)):
                    raise ConnectionResetError
            except TimeoutError:
                if lock_holder()[1]:  # The time that it took to start is no silence.
                    silent += 1
                else:
                    starting += 1
                if silent >= SILENCE_SECONDS / _TICK_SECONDS or starting >= START_SECONDS / _TICK_SECONDS:
                    raise
                continue
            answer, silent = (answer + chunk).lstrip(b"."), 0
            size, complete, output = answer.partition(b"\n")
            if complete and len(output) >= int(size[1:]):
                return connection, output
    except BaseException:
        connection.close()
        raise


def _kill_frozen_service() -> None:
    """Kills a silent service, which may hold the ledger's lock. Each step of a call is safe to kill and to repeat."""
    if pid := lock_holder()[0]:
        posix.kill(pid, 9)
        _note_failure(b"the service did not answer, so it was replaced")


def _ask_service(pipes: HostPipes, request: bytes, python: str, home: str, sent_on: int) -> bool:
    """Has the service answer the call, starting it if need be. Returns False if the call must run without it."""
    starts = waits = 0
    while True:
        try:
            connection, output = exchange(request, sent_on)
        except TimeoutError:
            _kill_frozen_service()
            return False
        except PermissionError:
            return False  # The home is read-only, which no waiting will change.
        except OSError:
            sent_on = -1
            if starts > 1 or waits > 100:
                return False
            if lock_holder()[0] or waits % 2:  # Another client is starting it, or an old one is on its way out.
                time.sleep(0.005)
            else:
                _start_service(python, home)
                if lock_holder()[0]:
                    starts += 1
            waits += 1
            continue
        if receipt := pipes.reply(output):
            connection.send(receipt)
        return True


def _run_without_service(pipes: HostPipes, request: bytes, python: str, home: str) -> bool:
    """Runs the call in a child process of its own, and passes its output on.

    Returns False if the child was killed. Raises OSError if it could not be run.
    """
    from subprocess import DEVNULL, PIPE, Popen

    command, env = _command(python, home, "once")
    child = Popen(command, cwd="/", env=env, start_new_session=True, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
    to_child, from_child = child.stdin, child.stdout
    assert to_child and from_child
    size = b""
    try:
        to_child.write(request)
        to_child.flush()
        if (size := from_child.readline()).startswith(b"="):
            to_child.write(pipes.reply(from_child.read(int(size[1:]))))
            to_child.flush()
    except BrokenPipeError:
        pass
    if size.startswith(b"="):
        return True
    if pipes.replied or child.wait() < 0:
        return False
    raise ChildProcessError("hookledger could not be run")


def _note_failure(cause: bytes) -> None:
    """Leaves the cause of a failure in the home, for `doctor` to report."""
    try:
        with open(FAILURE, "wb") as note:
            note.write(cause)
    except OSError:
        pass


def _build_request(host: str, call_id: str, cwd: bytes, python: bytes, payload: bytes) -> bytes:
    """Encodes a call in the wire format, with the variables that the pipeline reads."""
    fields = [host.encode(), call_id.encode(), cwd, python]
    for name, value in posix.environ.items():
        if name.startswith(_PREFIXES) or name in _VARIABLES or name.endswith(_ENDINGS):
            fields.append(name + b"=" + value)
    head = b"\0".join(fields)
    return b"%d %d\n%s%s" % (len(head), len(payload), head, payload)


def _handle_call(pipes: HostPipes, request: bytes, home: str, python: str, sent_on: int) -> bool:
    """Has a call answered: by the service if possible, and otherwise by a child. Returns False if all were killed."""
    at_home = False
    try:
        posix.chdir(home)
        at_home = True
        wanted = posix.environ.get(b"HOOKLEDGER_SERVICE", b"").lower() not in _FALSE_WORDS
        if wanted and _ask_service(pipes, request, python, home, sent_on):
            return True
    except (OSError, ValueError):
        pass  # There is no home yet, it is read-only, or the socket is somebody else's.
    try:
        return any(_run_without_service(pipes, request, python, home) for _ in range(_CHILDREN))
    except (ChildProcessError, FileNotFoundError, PermissionError):
        if at_home:  # The package has been removed. To ask about every call from now on would be in the way.
            _note_failure(b"hookledger could not be run with " + python.encode("utf-8", "surrogateescape"))
        return True
    except OSError:
        return False  # The machine is out of processes or memory.


def main(host: str, home: str, python: str, call_id: str = "", started: str = "", sent_on: str = "-1") -> None:
    """Handles one hook call, and exits 0 by the deadline whatever happens.

    `python` is the interpreter in whose environment hookledger is installed. The other arguments come from the native
    client: the id that it gave the call, its start in milliseconds of CLOCK_MONOTONIC, and its open connection.
    """
    try:
        pipes = HostPipes()
        try:
            cwd = posix.getcwdb()
        except OSError:
            cwd = b""
        spent = time.clock_gettime(time.CLOCK_MONOTONIC) - int(started) / 1000 if started else 0
        disabled = posix.environ.get(b"HOOKLEDGER_DISABLE", b"").lower() not in (b"", *_FALSE_WORDS)
        if disabled and (posix.access(SYSTEM_RULES, posix.F_OK) or posix.environ.get(b"HOOKLEDGER_SYSTEM_RULES")):
            disabled = False  # The pipeline then runs the system's rules, and records nothing.
        posix.umask(0o077)
        # The payload must have been read by the deadline, even if that passed while this interpreter started.
        left = max(DEADLINE_SECONDS - spent, _TICK_SECONDS)
        interrupt_after(left, exit_hook if disabled else lambda: reply_unjudged(pipes, host, home, cwd))
        payload = pipes.read_payload(PAYLOAD_BYTES)
        if not disabled:
            call_id = call_id or posix.urandom(8).hex()
            request = _build_request(host, call_id, cwd, python.encode("utf-8", "surrogateescape"), payload)
            if not _handle_call(pipes, request, home, python, int(sent_on)):
                reply_unjudged(pipes, host, home, cwd)
                _handle_call(pipes, request, home, python, -1)
    finally:
        exit_hook()


if __name__ == "__main__":
    main(*sys.argv[1:7])
