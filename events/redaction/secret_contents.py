"""Takes out of a call what it read from or wrote to a file of secrets, and what its command says is a secret."""

from collections.abc import Iterable
from typing import Any, TypeVar

from msgspec import structs

from hookledger.events.calls import Call, ToolCall, ToolCompleted, Touch
from hookledger.events.lazy_patterns import lazy_pattern
from hookledger.events.redaction.commands import written_spans
from hookledger.events.redaction.memory import SessionMemory
from hookledger.events.redaction.printed_secrets import names_secret_files, printed_spans, prints_secret
from hookledger.events.redaction.redactor import Redactor
from hookledger.events.redaction.secret_files import aims_at_secret_files, is_secret_file
from hookledger.events.redaction.spans import outside_placeholders, replace_spans

C = TypeVar("C", bound=Call)

_SECRET_CONTENTS = "[REDACTED:secret-file]"
_PATH_KEY = lazy_pattern("(?i)path|file|glob|include")
# How hosts name a shell that runs in the background: in a tool's input, in its result, and in the file of its output.
_SHELL_KEYS = ("bash_id", "shell_id", "task_id", "shellId", "sessionId", "session_id")
_STARTED_SHELL = lazy_pattern(r"(?:backgroundTaskId:|agentId:|shellId:|sessionId:|with ID:|session ID) ([\w-]+)")
_OUTPUT_FILE = lazy_pattern(r"/tasks/([\w-]+)\.output\b")
_FETCHING_TOOLS = ("BashOutput", "TaskOutput", "read_bash", "write_bash", "read_powershell", "write_stdin")


def without_secret_files(call: C, touches: Iterable[Touch], redactor: Redactor | None = None) -> C:
    """Removes the secrets from a redacted call that are known by its files or its command.

    `touches` include a command's files. The `redactor` brings the shell analysis and the session's memory.
    """
    if not isinstance(call, ToolCall):
        return call
    memory = redactor.memory if redactor else None
    secret = [t for t in touches if is_secret_file(t.path) or is_secret_file(call.links.get(t.path, ""))]
    path_arguments = [value for key, value in call.input.items() if _PATH_KEY.search(key)]
    changes: dict[str, Any] = {}
    if secret or any(isinstance(value, str) and aims_at_secret_files(value) for value in path_arguments):
        changes = _fields_without_contents(call, secret, path_arguments, redactor)
    elif call.output and (names_secret_files(call.command) or (memory and _fetches_secrets(call, memory))):
        changes = {"output": _SECRET_CONTENTS, "cut": (*call.cut, "secret-file")}
    elif call.output and call.command and prints_secret(call.command):
        changes = {"output": _without_printed(call, memory)}
    if memory and call.output:
        if changes.get("output") == _SECRET_CONTENTS:
            memory.remember_file(_STARTED_SHELL.sub("", call.output))
        if call.kind in ("shell", "agent"):
            for shell in (*_shells_named(call), *_STARTED_SHELL.findall(call.output)):
                memory.note_shell(shell, bool(changes))
    return structs.replace(call, **changes) if changes else call


def _shells_named(call: ToolCall) -> list[str]:
    return [str(call.input[key]) for key in _SHELL_KEYS if key in call.input]


def _fetches_secrets(call: ToolCall, memory: SessionMemory) -> bool:
    """Whether a call fetches the output of a background shell that prints secrets, or whose start was not seen."""
    if call.tool in _FETCHING_TOOLS:
        return any(memory.prints_secrets(shell) is not False for shell in _shells_named(call))
    named = " ".join([call.command, *(touch.path for touch in call.files)])
    return any(map(memory.prints_secrets, _OUTPUT_FILE.findall(named)))


def _without_printed(call: ToolCall, memory: SessionMemory | None) -> str:
    """The output of a command that prints a secret, without it. A note that it went to the background stays."""
    if "backgroundTaskId:" in call.output or "in background" in call.output:
        return call.output
    output = call.output.encode()
    spans = outside_placeholders(printed_spans(call.command, output, isinstance(call, ToolCompleted)), output)
    if memory:
        values = (output[start:end].strip(b"\"'") for start, end, _ in spans)
        memory.remember((value, "secret") for value in values if b" " not in value)
    return replace_spans(output, spans).decode()


def _fields_without_contents(
    call: ToolCall, secret: list[Touch], path_arguments: list[Any], redactor: Redactor | None
) -> dict[str, Any]:
    """New values for each field of a call that could hold the contents of the `secret` files."""
    paths = {touch.path for touch in secret}
    removed = [call.replaced, *(text for path, text in call.written.items() if path in paths)]
    command = call.command.encode()
    if command and (written := {touch.path for touch in secret if touch.access == "write"}):
        spans = written_spans(call.command, call.cwd, written, redactor.shell if redactor else None)
        removed += [command[start:end].decode("utf-8", "replace") for start, end, _ in spans]
        command = replace_spans(command, spans)
    if redactor and redactor.memory:
        redactor.memory.remember_file("\n".join(removed))
    return {
        "command": command.decode("utf-8", "replace"),
        "written": {path: _SECRET_CONTENTS if path in paths else text for path, text in call.written.items()},
        "replaced": call.replaced and _SECRET_CONTENTS,
        "input": {key: value for key, value in call.input.items() if value in path_arguments or isinstance(value, int)},
        "output": call.output and _SECRET_CONTENTS,
        "extra": {key: value for key, value in call.extra.items() if isinstance(value, str) and len(value) <= 64},
        "cut": (*call.cut, "secret-file"),
    }
