"""Our entries in hosts' settings: what they are, where they go, and how they are told from a neighbour's."""

import os
import re
import shlex
from functools import lru_cache
from pathlib import Path
from typing import Any

from hookledger.events import limits
from hookledger.handlers.hosts import HOSTS
from hookledger.handlers.hosts.host import Host, Scope
from hookledger.service.launcher import entry_command
from hookledger.sources.home import user_home

NAME = "hookledger"
MCP_SCRIPT = "mcp.sh"
# No $NAME or ${NAME} here: hosts expand those themselves, and would paste the home's path into the script.
_MCP_COMMAND = f'set -- "$(printenv HOOKLEDGER_HOME)"; [ -n "$1" ] || set -- ~/.hookledger; . "$1/{MCP_SCRIPT}"'
MCP_SERVER = {"type": "stdio", "command": "/bin/sh", "args": ["-c", _MCP_COMMAND]}

_TOOLS_OPTION = re.compile(r'set -- "\$1" --tools [a-z,]+; ')

_COMMAND_KEYS = ("command", "bash")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=.*", re.DOTALL)
_PYTHON = re.compile(r"python[\d.]*")
_RUNNERS: tuple[list[str], ...] = ([], ["exec"], ["uvx"], ["uv", "run"], ["pipx", "run"])


def host_file_path(host: Host, scope: Scope, root: str, name: str) -> Path:
    """Returns where the host looks for one of its files: in the project, the home, or where a variable says."""
    if scope != "user":
        return Path(root, name)
    variable, folder = host.wiring.moved_by
    if moved := os.environ.get(variable):
        return Path(os.path.abspath(moved), name.removeprefix(folder))
    return Path(user_home(os.environ), name)


def settings_path(host: Host, scope: Scope, root: str) -> Path:
    """Returns the settings file that holds the host's hooks for that scope."""
    return host_file_path(host, scope, root, host.wiring.files[scope])


def wanted_hook(host: Host, event: str) -> dict[str, Any]:
    """Returns the hook object that install writes for one of the host's events."""
    return host.wiring.entry(event, entry_command(host.name))


def mcp_server(tools: str = "") -> dict[str, Any]:
    """Returns the server object that install writes. With `tools`, it serves only those sets."""
    if not tools:
        return MCP_SERVER
    choice, _, start = _MCP_COMMAND.rpartition("; ")
    return MCP_SERVER | {"args": ["-c", f'{choice}; set -- "$1" --tools {tools}; {start}']}


def command_of(entry: dict[str, Any]) -> str:
    """The command line of a hook object or a server object, whether it is given for a shell or as arguments."""
    command = next((entry[key] for key in _COMMAND_KEYS if isinstance(entry.get(key), str)), "")
    arguments = entry.get("args")
    return shlex.join([command, *map(str, arguments)]) if isinstance(arguments, list) and arguments else command


def _shell_words(command: str) -> list[str]:
    """Splits a command into words and operators. One that cannot be split has none."""
    lexer = shlex.shlex(command.strip().replace("\n", ";"), posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        return list(lexer)
    except ValueError:  # A quote is left open.
        return []


def _our_arguments(words: list[str]) -> list[str]:
    """Returns the arguments of a command that runs hookledger, directly or through a runner. Empty for any other."""
    start = next((index for index, word in enumerate(words) if not _ASSIGNMENT.fullmatch(word)), 0)
    command = words[start:]
    for runner in _RUNNERS:
        if command[: len(runner)] != runner:
            continue
        match command[len(runner) :]:
            case [program, *arguments] if os.path.basename(program) == NAME:
                return arguments
            case [program, "-m", "hookledger", *arguments] if _PYTHON.fullmatch(os.path.basename(program)):
                return arguments
    return []


@lru_cache  # One command stands on every event, and shlex is slow.
def _script_words(command: str) -> list[str]:
    """The words of a command, or of the script that it hands to a shell."""
    match words := _shell_words(command):
        case [shell, "-c", script] if os.path.basename(shell) in ("sh", "bash"):
            return _shell_words(script)
    return words


def owns(entry: dict[str, Any]) -> bool:
    """Whether a hook object or a server object runs hookledger and nothing else."""
    command = command_of(entry)
    if NAME not in command or len(command) > limits.PATH:
        return False
    words = _script_words(_TOOLS_OPTION.sub("", command))
    installed_commands = [*map(entry_command, HOSTS), command_of(MCP_SERVER)]
    if words in map(_script_words, installed_commands):
        return True
    handwritten_arguments = [["mcp"], ["hook"], *(["hook", name] for name in HOSTS)]
    arguments = _our_arguments(words)
    return arguments in handwritten_arguments or arguments[:-1] == ["mcp", "--tools"]
