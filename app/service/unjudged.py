"""What the client tells a host about a tool call that nothing has judged in time.

The adapters and the rule reader cannot help here, since they are what did not answer. So this file knows just enough
of both, and tests hold it to them. It is compiled into the client, and imports only when it runs, and little then:
the machine is probably overloaded.
"""

SYSTEM_RULES = "/etc/hookledger/rules"
_PROJECT_RULES = "/.hookledger/rules"
_REASON = b"hookledger could not check this call against your guards. `hookledger doctor` says why."
_CANNOT_ASK = b" This host cannot ask the user, so the call is denied. It can be made again."
_CURSOR_REQUESTS = ("preToolUse", "beforeShellExecution", "beforeReadFile")
_GUARD_KEYS = (b"action", b"decision")
_GUARD_WORDS = (b"ask", b"deny", b"block", b"reject", b"refuse", b"forbid")
_RULE_ENDINGS = (".md", ".md.tmpl", ".json")
_FILE_BYTES = 4 << 20  # As much as the rule reader takes.
_COMMAND_WORDS = 256  # Words of a command that are tried as paths into a folder with rules.


def field(payload: bytes, name: str) -> str:
    """Returns the first string of this name in a JSON payload, which need not be whole. Escapes are left in it."""
    after = payload.partition(b'"%s"' % name.encode())[2][:4096].lstrip(b": \t\r\n")
    return after[1:].partition(b'"')[0].decode("utf-8", "replace") if after.startswith(b'"') else ""


def stand_in_reply(host: str, payload: bytes) -> tuple[str, bytes]:
    """Returns the verdict, "ask" or "deny", and the reply that holds a tool call back. Both are empty for other calls.

    `host` is the one that the entry was installed for. Others run it too, so the payload has the first word.
    """
    event, refusal = field(payload, "hook_event_name"), _REASON + _CANNOT_ASK
    permission = b'"permissionDecision":"%s","permissionDecisionReason":"%s"'
    specific = b'"hookSpecificOutput":{"hookEventName":"PreToolUse",%s}'
    asking = permission % (b"ask", _REASON)
    if host == "generic":
        is_request = field(payload, "event") == "tool.requested"
        return ("ask", b'{"verdict":"ask","reason":"%s"}' % _REASON) if is_request else ("", b"")
    if event == "BeforeTool":
        return "deny", b'{"decision":"deny","reason":"%s"}' % refusal
    if event in _CURSOR_REQUESTS and not field(payload, "sessionId"):
        return "deny", b'{"permission":"deny","agent_message":"%s","user_message":"%s"}' % (refusal, refusal)
    if event in ("", "preToolUse") and field(payload, "toolName"):  # Copilot's CLI need not name the event.
        has_run = b'"toolResult"' in payload or field(payload, "error")
        return ("", b"") if has_run else ("ask", b"{%s}" % asking)
    if event != "PreToolUse":
        return "", b""
    if host == "opencode":
        return "deny", b'{"verdict":"deny","reason":"%s"}' % refusal
    if host == "codex" or field(payload, "turn_id"):
        return "deny", b"{%s}" % (specific % (permission % (b"deny", refusal)))
    if host == "copilot" or (field(payload, "timestamp") and not field(payload, "permission_mode")):
        return "ask", b"{%s,%s}" % (asking, specific % asking)
    return "ask", b"{%s}" % (specific % asking)


def _declares_guard(text: bytes) -> bool:
    """Whether a rule file's text has a key such as `action: deny`, in YAML or JSON."""
    values = (after[:32] for key in _GUARD_KEYS for after in text.lower().split(key)[1:])
    return any(b":" in value[:4] and value.lstrip(b"\"': \t\r\n").startswith(_GUARD_WORDS) for value in values)


def _read(path: str) -> bytes:
    """Returns the start of a file, or nothing if it cannot be read. It never waits on a pipe."""
    import os

    try:
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
            return file.read(min(os.fstat(file.fileno()).st_size, _FILE_BYTES))
    except (OSError, ValueError):
        return b""


def guard_file_in(place: str, muted: "tuple[str, ...] | list[str]" = ()) -> str:
    """Returns the first file that declares a guard in a folder of rules, or the place itself if it is one, or ""."""
    import os

    listings = os.walk(place) if os.path.isdir(place) else [("", [], [place])]
    for folder, _, names in listings:
        for name in names:
            is_rule = name.lower().endswith(_RULE_ENDINGS) and name.partition(".")[0] not in muted
            if is_rule and _declares_guard(_read(os.path.join(folder, name))):
                return os.path.join(folder, name)
    return ""


def _user_settings(home: str, root: str, env: "dict[str, str]") -> "tuple[bool, list[str], list[str]]":
    """Reads from the user's config whether the hook is off for `root`, the folders of `rules`, and the muted names."""
    import os

    def absolute(path: str) -> str:
        return os.path.normpath(os.path.join(root, env.get("HOME", "") + path[1:] if path[:1] == "~" else path))

    def covers(folder: str) -> bool:
        return f"{os.path.realpath(root)}/".startswith(os.path.realpath(absolute(folder)) + "/")

    def listed(key: str, separator: str) -> list[str]:
        written = config.get(key, [])
        items = written if isinstance(written, list) else str(written).split(separator)
        items = [*items, *env.get(f"HOOKLEDGER_{key.upper()}", "").split(separator)]
        return [item.strip() for item in items if isinstance(item, str) and item.strip()]

    config = {}
    if text := _read(f"{home}/config.toml"):
        import tomllib

        try:
            config = tomllib.loads(text.decode("utf-8-sig"))
            for folder, own in config.get("projects", {}).items():
                config |= own if covers(folder) else {}
        except (ValueError, TypeError, AttributeError):
            config = {}  # A slip in the config must not pass for having no guards.
    is_off = config.get("disable") is True or any(map(covers, listed("exclude", ":")))
    return is_off, [absolute(path) for path in listed("rules", ":")], listed("mute", ",")


def project_folders(payload: bytes, cwd: str, env: "dict[str, str]") -> "list[str]":
    """Lists where a project may keep rules for a call: at and above its folder, its file and its command's words."""
    import os

    places: dict[str, str] = {}
    projects = [folder for name, folder in env.items() if name.endswith("_PROJECT_DIR")]
    for path in (*projects, "", field(payload, "file_path"), *field(payload, "command").split()[:_COMMAND_WORDS]):
        folder = os.path.normpath(os.path.join(cwd, field(payload, "cwd"), path))
        while folder not in places and folder != env.get("HOME"):
            places[folder] = folder + _PROJECT_RULES
            folder = os.path.dirname(folder)
    return list(places.values())


def system_guard(env: "dict[str, str]") -> str:
    """Returns a file that declares a guard in the system folder, or "". No setting switches that off."""
    import os

    stand_in = "" if os.path.lexists(SYSTEM_RULES) else env.get("HOOKLEDGER_SYSTEM_RULES", "")
    return guard_file_in(stand_in or SYSTEM_RULES)


def _remembered_guard(home: str, owner: str, root: str, muted: "list[str]", env: "dict[str, str]") -> str:
    """Returns the file of a guard that is in an owner's note and still exists, or "". It holds even if it is damaged.

    The notes are those of sources/known_guards.py.
    """
    import os
    from binascii import b2a_base64
    from hashlib import sha256

    name = sha256(b'"%s"' % b2a_base64(os.fsencode(owner), newline=False)).hexdigest()[:16]
    if not (text := _read(f"{home}/guards/{name}.json")):
        return ""
    import json

    try:
        for rule in (known["rule"] for known in json.loads(text)["guards"]):
            source = rule["source"]
            path = os.path.join(root, env.get("HOME", "") + source[1:] if source[:2] == "~/" else source)
            if rule.get("action") in ("ask", "deny") and rule["name"] not in muted and os.path.lexists(path):
                return str(path)
    except (ValueError, LookupError, TypeError):
        pass
    return ""


def find_guard(payload: bytes, home: str, cwd: str, env: "dict[str, str]") -> str:
    """Returns the file or variable of some guard that may be in force for a call, or "" if there is none.

    It looks at the text of the files, so it needs no service to have read them, and errs towards finding one.
    A guard whose file no longer says so is found in the service's notes.
    """
    import os

    if found := system_guard(env):
        return found
    projects = [folder for name, folder in env.items() if name.endswith("_PROJECT_DIR") and folder]
    start = projects[0] if projects else field(payload, "cwd") or cwd
    is_off, named, muted = _user_settings(home, start, env)
    has_notes = os.path.isdir(f"{home}/guards")
    if has_notes and (found := _remembered_guard(home, "system", start, [], env)):
        return found
    if is_off:
        return ""
    for name, value in env.items():
        if name.endswith("DRIFT_CATALOG") and _declares_guard(os.fsencode(value)):
            return f"${name}"
    folders = project_folders(payload, cwd, env)
    found = next(filter(None, (guard_file_in(place, muted) for place in named or [f"{home}/rules", *folders])), "")
    if found or not has_notes:
        return found
    roots = [folder.removesuffix(_PROJECT_RULES) for folder in folders]
    owners = {"\0".join([root, *named]): root for root in roots} | ({} if named else {"user": start})
    return next(filter(None, (_remembered_guard(home, *owner, muted, env) for owner in owners.items())), "")
