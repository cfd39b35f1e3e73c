"""The host names of the URLs that a tool or a command fetches."""

from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import urlsplit

from hookledger.engine.shell.arguments import Invocation, invocations_of, is_known, program_name
from hookledger.engine.shell.commands import SimpleCommand
from hookledger.engine.shell.option_syntax import table
from hookledger.engine.tool_names import kind_name
from hookledger.events import limits
from hookledger.events.calls import ToolCall
from hookledger.events.lazy_patterns import lazy_pattern

# These stand in place of a host name.
AT_RUN_TIME = "$"
NOT_READ = "?"

# Each operand of these is a URL, whose scheme may be left out.
_FETCHERS = table(
    {"": "curl wget http https xh curlie aria2c lynx w3m links Invoke-WebRequest Invoke-RestMethod iwr irm"}
)[""]
# With these subcommands, the programs fetch any word that is plainly a URL.
_FETCHING_SUBCOMMANDS = table(
    {
        "git": "clone fetch pull push ls-remote submodule",
        "pip, pipx": "install download",
        "uv": "add pip tool run",
        "npm, pnpm, yarn, bun": "install add",
        "cargo": "install add",
        "deno": "run install",
        "kubectl": "apply create",
    }
)
_URL = lazy_pattern(r"(?i)\b(?:https?|ftps?|wss?|ssh|git)://[^\s\"'<>`]+")
_WITH_SCHEME = lazy_pattern(r"[A-Za-z][\w+.-]*://")
_BARE_HOST = lazy_pattern(r"(?:[^\s/@=]+@)?(?:localhost|[\w-]+(?:\.[\w-]+)+\.?)(?::\d+)?(?:[/?#]|$)")
_SCP_STYLE = lazy_pattern(r"[\w.-]+@([\w.-]+):")
_URL_FIELDS = frozenset(["url", "urls", "uri"])


def _host_of(url: str) -> str:
    """Returns a URL's host name in lower case, or "" if it has none."""
    url = url.strip()[: limits.PATH].replace("\\", "/")
    try:
        return (urlsplit(url if _WITH_SCHEME.match(url) else f"//{url}").hostname or "").rstrip(".")
    except ValueError:
        return NOT_READ


def _distinct(hosts: Iterable[str]) -> list[str]:
    found = list(dict.fromkeys(filter(None, hosts)))
    return found if len(found) <= limits.TOUCHES else [*found[: limits.TOUCHES], NOT_READ]


def _fetched_by(invocation: Invocation) -> Iterator[str]:
    if invocation.program in _FETCHERS:
        words = [operand.word for operand in invocation.operands]
        for word in words + [option.value for option in invocation.named("--url") if option.value]:
            if not is_known(word) and "$" in _host_of(word.value):
                yield AT_RUN_TIME
            elif _WITH_SCHEME.match(word.value) or _BARE_HOST.match(word.value[: limits.PATH]):
                yield _host_of(word.value)
    elif invocation.subcommand in _FETCHING_SUBCOMMANDS.get(invocation.program, ()):
        for word in invocation.words:
            if found := _URL.search(word.value):
                yield AT_RUN_TIME if "$" in _host_of(found[0]) else _host_of(found[0])
            elif invocation.program == "git" and (found := _SCP_STYLE.match(word.value)):
                yield found[1].lower()


def command_domains(command: SimpleCommand) -> list[str]:
    """Lists the hosts from which a command fetches."""
    programs = {program_name(words[0].value) for words in command.layers if words}
    if programs.isdisjoint(_FETCHERS) and programs.isdisjoint(_FETCHING_SUBCOMMANDS):
        return []
    return _distinct(host for invocation in invocations_of(command) for host in _fetched_by(invocation))


def _texts(value: Any) -> list[str]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]


def tool_domains(call: ToolCall) -> list[str]:
    """Lists the hosts in a tool's `url` field or, for a fetching tool without one, in its prompt."""
    if call.kind != "other":
        return []
    given = [value for name, value in call.input.items() if name.lower() in _URL_FIELDS]
    urls = [url for value in given for url in _texts(value)]
    if not urls and kind_name(call) == "fetch":
        urls = [url.rstrip(".,;:!)") for text in _texts(call.input.get("prompt")) for url in _URL.findall(text)]
    hosts = [_host_of(url) for url in urls if _WITH_SCHEME.match(url.strip()) or _BARE_HOST.match(url[: limits.PATH])]
    is_whole = len(given) == 1 and isinstance(given[0], str)
    if "input" in call.cut and not is_whole and (given or kind_name(call) == "fetch" or set(call.input) == {"json"}):
        hosts.append(NOT_READ)
    return _distinct(hosts)
