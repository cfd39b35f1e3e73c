"""Converts one of Claude Code's permissions, such as `Bash(git push:*)`, to a condition."""

import re
import shlex
from itertools import takewhile

from hookledger.proposals.drafts import (
    ANY_FILE,
    NOT_THE_SHELL,
    Condition,
    NoCounterpart,
    fault_in,
    literal,
    one_or_list,
    rule_text,
)

_PERMISSION = re.compile(r"(?s)([\w*.-]+)(?:\((.*)\))?")
_PARAMETER = re.compile(r"(?s)(\w+)\s*:\s*(.+)")
_SHELL_PARAMETERS = ("run_in_background", "dangerouslyDisableSandbox", "timeout")
_FILE_USES = {"Read": "read", "Edit": "write", "Write": "write", "MultiEdit": "write", "NotebookEdit": "write"}
_NAMED_BY = {"Agent": "subagent_type", "Task": "subagent_type", "Skill": "skill"}
_WHOLE_TOOLS: dict[str, Condition] = {
    "Bash": {"tool": "shell"},
    "Read": {"read": ANY_FILE, **NOT_THE_SHELL},
    "Edit": {"write": ANY_FILE, **NOT_THE_SHELL},
    "Write": {"any": [{"tool": ["Write", "write_file"]}, {"create": ANY_FILE, **NOT_THE_SHELL}]},
    "WebFetch": {"tool": "fetch"},
    "WebSearch": {"tool": ["WebSearch", "web_search", "google_web_search"]},
    "Agent": {"tool": "agent"},
    "Task": {"tool": "agent"},
}


def whole_tool(name: str) -> Condition:
    """Returns the condition for every use of one of Claude Code's tools, and of its like on other hosts."""
    if name.startswith("mcp__") and name.count("__") == 1 and not name.endswith("*"):
        return {"tool": f"{name}__*"}  # A whole server.
    return _WHOLE_TOOLS.get(name, {"tool": name})


def _fault(condition: Condition) -> str:
    return fault_in(rule_text({"action": "deny"}, "No.", [("", condition)]))


def _wildcards(pattern: str, any_text: str = ".*") -> str:
    """Returns a regular expression for a pattern in which `*` is any text."""
    return any_text.join(map(literal, pattern.split("*")))


def _by_words(pattern: str) -> Condition | None:
    """Says a command's pattern with `run`, if its only wildcard is at its end."""
    start = pattern.removesuffix(" *")
    if "*" in start[:-1] or (start != pattern and "*" in start) or _fault({"run": start}):
        return None
    if pattern.endswith("*"):
        return {"run": start}
    words = "|".join(map(literal, shlex.split(pattern)[1:]))
    return {"run": pattern, "not": {"args": f"^(?!(?:{words})$)" if words else "."}}  # Exactly this command.


def _by_text(pattern: str) -> Condition:
    """Says a command's pattern with a regular expression, in which a wildcard stays within one command of a line."""
    regex = _wildcards(pattern, r"[^;&|\n]*")
    condition: Condition = {"input": {"command": rf"(?:^|[\s;&|(]){regex}\s*(?:$|[;&|)\n])"}}
    start = " ".join(takewhile(re.compile(r"\w[\w.-]*").fullmatch, pattern.split()))
    return ({"run": start} if start else {"tool": "shell"}) | condition


def _command(pattern: str) -> Condition:
    if pattern.endswith(":*"):
        pattern = f"{pattern.removesuffix(':*').rstrip()} *"
    return _by_words(pattern) or _by_text(pattern)


def _globs(pattern: str, settings_root: str) -> list[str]:
    """Converts a path, written as in .gitignore, to globs. One slash at its start stands for `settings_root`."""
    if pattern.startswith("!"):
        raise NoCounterpart("an exception is not carried over, so the rule covers these files too; add it with `not`")
    if re.search(r"\[.+\]|\\", pattern):
        raise NoCounterpart("globs in `when` have no character classes or escapes")
    path = pattern.removeprefix("./").rstrip("/")
    if pattern.startswith("//"):
        glob = path[1:]
    elif pattern.startswith("/"):
        glob = settings_root + path
    elif "/" in path.removesuffix("/**") or path.startswith("~"):
        glob = path
    else:
        glob = f"**/{path}"  # A lone name counts at any depth, also after `./`.
    if glob.endswith("**"):
        return [glob]
    if pattern.endswith("/"):
        return [f"{glob}/**"]
    has_extension = "." in glob.rpartition("/")[2][1:]
    return [glob] if has_extension else [glob, f"{glob}/**"]


def _with_specifier(tool: str, specifier: str, settings_root: str) -> Condition:
    parameter = _PARAMETER.fullmatch(specifier)
    if tool == "Bash" and not (parameter and parameter[1] in _SHELL_PARAMETERS):
        return _command(" ".join(specifier.split()))
    if tool in _FILE_USES:
        return {_FILE_USES[tool]: one_or_list(_globs(specifier, settings_root))}
    if tool == "WebFetch" and parameter and parameter[1] == "domain":
        return {"tool": "fetch", "domain": parameter[2].rstrip(".")}
    if tool in _NAMED_BY and (tool == "Skill" or not parameter):
        name = _wildcards(re.sub(r"[: ]\*$", "", specifier))
        return whole_tool(tool) | {"input": {_NAMED_BY[tool]: f"^{name}$"}}
    if parameter and tool != "WebFetch":
        return whole_tool(tool) | {"input": {parameter[1]: f"^{_wildcards(parameter[2])}$"}}
    raise NoCounterpart(f"it is not known what {tool} does with the text in brackets")


def permission_condition(permission: object, settings_root: str = ".") -> Condition:
    """Returns the condition that holds for the calls that a permission names. Raises NoCounterpart."""
    found = _PERMISSION.fullmatch(permission.strip()) if isinstance(permission, str) else None
    if not found:
        raise NoCounterpart("a permission is written as Tool or Tool(specifier)")
    tool, specifier = found[1], (found[2] or "").strip()
    condition = whole_tool(tool) if specifier in ("", "*") else _with_specifier(tool, specifier, settings_root)
    if fault := _fault(condition):
        raise NoCounterpart(fault)
    return condition
