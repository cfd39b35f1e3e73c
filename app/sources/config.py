"""Settings, from the user's config.toml, the project's, and the calling host's variables, in rising order."""

import difflib
import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, structs

from hookledger.events import limits
from hookledger.events.facts import Briefing
from hookledger.events.lazy_patterns import lazy_pattern
from hookledger.events.rules import Problem
from hookledger.sources.cache import Reads

Count = Annotated[int, Meta(ge=0, le=100_000_000)]
Names = tuple[str, ...]
PREFIXES = ("VERCEL_PLUGIN_", "HOOKLEDGER_")  # The first is an alias. The client passes on the same two.
PROJECT_CONFIG = ".hookledger/config.toml"


class Config(Struct, frozen=True):
    """What the config files and variables say, merged. docs/configuration.md describes each key."""

    max_skills: Count = 3
    injection_budget: Count = 18_000
    prompt_max_skills: Count = 2
    prompt_injection_budget: Count = 8_000
    chain_cap: Count = 2
    dedup: bool = True
    lexical_prompt: bool = True
    claim_check: bool = False
    mute: Names = ()
    notes: str = ""
    presets: Names | None = None
    review_threshold: Count = 0
    dev_command: str = ""
    briefings: dict[str, Briefing] = {}
    likely_skills: Names = ()
    guides: bool = True

    # A repository is not trusted with the rest.
    seen_skills: Names = ()
    tsx_edit_count: Count = 0
    greenfield: bool | None = None
    setup_mode: bool | None = None
    project_facts: Names = ()
    rules: Names | None = None
    allowed_roots: Names | None = None
    disable: bool = False
    exclude: Names = ()
    redact: Names = ()
    log_level: Literal["off", "summary", "debug", "trace"] = "off"
    audit_log_file: str = ""
    service: bool = True
    idle_seconds: Annotated[float, Meta(ge=0)] = 1800
    durable: bool = False
    prune_older_than: str = ""
    prune_max_size: str = ""
    sync: str = ""
    allow_flash: bool = False


_FIELDS = {field.name: field.type for field in structs.fields(Config)}
_USER_ONLY = Config.__struct_fields__[Config.__struct_fields__.index("seen_skills") :]
_PATH_LISTS = ("rules", "allowed_roots", "exclude")
_HEADER_WITHOUT_OPENING = lazy_pattern(r"(?im)^[ \t]*((?:projects|briefings)\b[^=\n]*)$")
_ALIASES = {"hook_dedup": "dedup"}
_BOOLEAN_WORDS = {"on": True, "yes": True, "off": False, "no": False}


class Layer(Struct, frozen=True):
    """The keys that one source sets."""

    values: dict[str, Any] = {}
    projects: dict[str, dict[str, Any]] = {}  # The user's own settings for single projects, by root.
    problems: tuple[Problem, ...] = ()


def _convert(key: str, value: Any) -> Any:
    """Converts a value from a file or a variable to its setting's type. Raises msgspec.ValidationError."""
    kind = _FIELDS[key]
    if isinstance(value, str) and kind in (Names, Names | None):
        items = [value] if key == "redact" else value.split(os.pathsep if key in _PATH_LISTS else ",")
        value = [item.strip() for item in items if item.strip()]
    elif key in _PATH_LISTS and isinstance(value, list) and not all(str(item).strip() for item in value):
        raise msgspec.ValidationError("it has an empty path, which would stand for every folder")
    elif isinstance(value, str) and kind is not str:
        value = value.strip().lower()
        value = _BOOLEAN_WORDS.get(value, value) if kind in (bool, bool | None) else value
    elif key == "briefings" and isinstance(value, dict):
        value = {
            agent: _checked_briefing(table) if isinstance(table, dict) else table for agent, table in value.items()
        }
    return msgspec.convert(value, kind, strict=False)


def _checked_briefing(table: dict[str, Any]) -> dict[str, Any]:
    """Lowers the case of a briefing's table, and refuses unknown keys.

    A Briefing is stored, so its struct has to accept keys that it does not know.
    """
    if unknown := [key for key in table if key.lower() not in Briefing.__struct_fields__]:
        raise msgspec.ValidationError(f"unknown key {unknown[0][:80]}; use {', '.join(Briefing.__struct_fields__)}")
    return {key.lower(): value.lower() if isinstance(value, str) else value for key, value in table.items()}


def _parse_toml(text: str, source: str, problems: list[Problem]) -> dict[str, Any]:
    """Parses a config file, adding any syntax error to `problems`.

    After a syntax error the other keys still count, since they may exclude a project or add redaction.
    """
    import tomllib  # Slow to import, and a cold hook may have no config file to read.

    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        line = re.search(r"line (\d+)", str(error))
        problems.append(Problem(source, int(line[1]) if line else text.count("\n"), f"not TOML: {error}"))
        return _salvage_toml(text)


def _salvage_toml(text: str) -> dict[str, Any]:
    """Reads from broken TOML each assignment that is valid by itself, under its table's header."""
    import tomllib

    found: dict[str, Any] = {}
    header = ""
    # A header that has lost its bracket gets it back, or its keys would count for the table above.
    text = _HEADER_WITHOUT_OPENING.sub(r"[\1", text)
    for piece in re.split(r"(?m)^[ \t]*+(?=[\w.-]++[ \t]*=|\[)", text):
        line = piece.partition("\n")[0]
        if line.startswith("["):
            header = line[: limits.NAME] + "\n"
            continue
        for attempt in (piece, line):  # What is bad may be a line after it.
            with suppress(tomllib.TOMLDecodeError, RecursionError):
                _merge(found, tomllib.loads(f"{header}{attempt}\n"))
                break
    return found


def _merge(into: dict[str, Any], more: dict[str, Any]) -> None:
    """Merges nested tables into `into`. Of two plain values, the later wins."""
    for key, value in more.items():
        if isinstance(value, dict) and isinstance(into.get(key), dict):
            _merge(into[key], value)
        else:
            into[key] = value


def _valid_values(entries: Mapping[str, Any], trusted: bool, complain: Callable[[str, str], None]) -> dict[str, Any]:
    """The settings in a table that are known, allowed and of the right type. `complain` hears of each other key."""
    values = {}
    for written, value in entries.items():
        key = written.lower().replace("-", "_")
        if key not in _FIELDS:
            close = difflib.get_close_matches(key[: limits.SUGGESTED_WORD], _FIELDS, 1)
            hint = f"; did you mean {close[0]}?" if close else ""
            complain(written, f"unknown key {written[: limits.SUGGESTED_WORD]}{hint}")
        elif key in _USER_ONLY and not trusted:
            complain(written, f"{key} is ignored here: only the user's own config.toml can set it")
        else:
            try:
                values[key] = _convert(key, value)
            except msgspec.ValidationError as error:
                complain(written, f"{key} is ignored: {error}")
    return values


def read_layer(reads: Reads, path: str, source: str, *, trusted: bool) -> Layer:
    """Reads the settings in one config file. A missing file sets nothing, and faults come back as problems.

    `source` is the file's name in messages. Only a `trusted` file may set the user's own keys and `[projects]`.
    """
    try:
        text = reads.content(path, limits.CONFIG_BYTES).decode("utf-8-sig", "replace")
    except (FileNotFoundError, NotADirectoryError):
        return Layer()
    except OSError as error:
        return Layer(problems=(Problem(source, 1, f"cannot be read: {error.strerror}", fatal=True),))
    problems: list[Problem] = []
    if damaged := re.search("[\0\ufffd]", text):  # The other lines may exclude a project or add redaction.
        problems.append(Problem(source, text.count("\n", 0, damaged.start()) + 1, "it is not UTF-8; save it as UTF-8"))

    def complain(key: str, message: str) -> None:
        if len(problems) < limits.FINDINGS:
            found = re.search(rf"(?m)^[ \t\[\"']*{re.escape(key)}\b", text)
            problems.append(Problem(source, text.count("\n", 0, found.start()) + 1 if found else 1, message))

    entries = _parse_toml(text, source, problems)
    name = next((key for key in entries if key.lower() == "projects"), "projects")
    tables = entries.pop(name) if trusted and isinstance(entries.get(name), dict) else {}
    valid_values = partial(_valid_values, trusted=trusted, complain=complain)
    projects = {root: valid_values(table) for root, table in tables.items() if isinstance(table, dict)}
    return Layer(valid_values(entries), projects, tuple(problems))


def variable_layer(env: Mapping[str, str]) -> Layer:
    """Reads the settings in environment variables. A value of the wrong type comes back as a problem."""
    values: dict[str, Any] = {}
    problems = []
    for prefix in PREFIXES:
        for name, value in sorted(env.items()):
            key = name.removeprefix(prefix).lower() if name.startswith(prefix) and value.strip() else ""
            if key in ("debug", "hook_debug") and value == "1":
                values.setdefault("log_level", "debug")
            elif (key := _ALIASES.get(key, key)) in _FIELDS:
                try:
                    values[key] = _convert(key, value)
                except msgspec.ValidationError as error:
                    problems.append(Problem(f"${name}", 1, f"ignored: {error}"))
    return Layer(values, problems=tuple(problems))


def expand(path: str, user_home: str, base: str) -> str:
    """Makes a path from a setting absolute: `~` is the user's home, and a relative path starts from `base`."""
    return os.path.normpath(os.path.join(base, user_home + path[1:] if path[:2] in ("~", "~/") else path))
