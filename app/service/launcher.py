"""The way from a host to the client: the entry in its settings, and the launcher script in the home."""

import marshal
import os
import re
import shlex
import sys
from contextlib import suppress
from importlib.util import MAGIC_NUMBER
from pathlib import Path

from hookledger.handlers.hosts import HOSTS
from hookledger.service import client
from hookledger.sources.home import Home, replace_private_file

_FOLDER = Path(client.__file__).parent
_OWN_IMPORT = re.compile(r"(?m)^from hookledger\.service\.\w+ import .*$")
_CLIENT_MODULES = ("host_pipes", "unjudged", "deadline", "client")  # Each imports only from those before it.
NATIVE_CLIENT = _FOLDER / "hookledger-client"  # setup.py builds it, where there is a compiler.


def entry_command(host: str) -> str:
    """Returns the shell command that goes into a host's settings.

    It is the same on every machine and in every scope: it can be committed, and Claude Code runs it only once.

    The launcher is sourced, since a second shell would cost a fifth of the hook. A syntax error in it ends dash with 2,
    which blocks the tool, hence the trap. Without a launcher the payload is only read, so that no pipe breaks.
    The default is given with `:=`, because Gemini CLI expands `:-` itself, and pastes the value in unquoted.
    """
    wiring = HOSTS[host].wiring if host in HOSTS else None
    launch = '[ -r "$2" ] && . "$2"; cat >/dev/null'
    if wiring and wiring.needs_output:
        launch = f'set -- "$({launch})"; [ -n "$1" ] || set -- "{{}}"; printf %s "$1"'
    script = f'trap "exit 0" 0; set -- {host} "${{HOOKLEDGER_HOME:=$HOME/.hookledger}}/hook.sh"; {launch}'
    return f"/bin/sh -c '{script}'" if wiring and wiring.any_shell else script


def launcher_script() -> str:
    """Returns the text of `hook.sh`, which starts the client.

    It prefers the real interpreter to a shim or a virtual environment's link, which take longer to start. But an
    upgrade of Python can remove the real one and leave the environment working, perhaps with another bytecode, so
    the client is then run from the package. The native client is given the Python client's whole command, to hand
    calls over with. The script's home is the folder that it lies in, so a home can be moved, and `doctor` can try a
    copy in a scratch one.
    """
    bare, python = shlex.quote(os.path.realpath(sys.executable)), shlex.quote(sys.executable)
    return (
        "# Hook entries source this, with the host's name as $1 and this file's path as $2.\n"
        'case $2 in /*) set -- "$1" "${2%/*}" ;; *) set -- "$1" "$PWD/${2%/*}" ;; esac\n'
        f'bare={bare} ; native={shlex.quote(str(NATIVE_CLIENT))} ; [ -x "$native" ] || native=\n'
        f'[ ! -x "$bare" ] && [ -x {python} ] &&\n'
        f'  exec ${{native:+"$native"}} {python} -EPm hookledger.service.client "$1" "$2" {python}\n'
        '[ -x "$bare" ] && [ -r "$2/client.pyc" ] &&\n'
        f'  exec ${{native:+"$native"}} "$bare" -IS "$2/client.pyc" "$1" "$2" {python}\n'
    )


def compile_client(home: Home) -> None:
    """Writes the byte-compiled client into the home, with all its modules as one.

    It does not use py_compile, which on a full disk puts half a file in place of the whole one.
    """
    parts = [(_FOLDER / f"{name}.py").read_text("utf-8") for name in _CLIENT_MODULES]
    source = _OWN_IMPORT.sub("", "\n".join(parts))
    code = compile(source, "client.py", "exec", dont_inherit=True, optimize=2)
    replace_private_file(home.client, MAGIC_NUMBER + bytes(12) + marshal.dumps(code))


def refresh_client(home: Home) -> None:
    """Brings the installed client up to date after an upgrade, if its launcher runs this very interpreter."""
    with suppress(OSError, UnicodeError):
        bare, script = shlex.quote(os.path.realpath(sys.executable)), home.launcher.read_text("utf-8")
        if f"bare={bare} ;" in script or f"exec {bare} -IS" in script:  # The second is as release 0.1 wrote it.
            compile_client(home)
