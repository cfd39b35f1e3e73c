"""A package's profile: its file names, dependencies and JSON keys, two levels deep whatever its size."""

import json
import os
import re
import tomllib
from collections.abc import Iterator
from typing import Any

from msgspec import structs

from hookledger.engine.evidence import is_listed
from hookledger.events import limits
from hookledger.events.facts import Profile
from hookledger.events.redaction.calls import is_secret_file
from hookledger.events.redaction.redactor import Redactor
from hookledger.sources.cache import Reads
from hookledger.sources.project import is_inside

_UNLISTED = frozenset({".git", ".venv", "venv", "node_modules", "__pycache__", ".next", "dist", "build", "target"})
_JSON_TABLES = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies", "require", "require-dev")
_REQUIREMENT = re.compile(r"(?m)^[ \t]*([A-Za-z0-9][\w.-]*)")
_LINE_FORMATS = (
    (re.compile(r"requirements.*\.txt"), _REQUIREMENT),
    (re.compile(r"go\.mod"), re.compile(r"(?m)^[ \t]*(?:require[ \t]+)?(\S+)[ \t]+v\d")),
    (re.compile(r"Gemfile"), re.compile(r"(?m)^[ \t]*gem[ \t]+[\"']([\w.-]+)")),
)


def _table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _toml_dependencies(value: Any, wanted: bool = False) -> Iterator[str]:
    """Python's and Rust's tools each have their own tables, and all have "dependenc" in a key on the way."""
    if isinstance(value, list) and wanted:
        yield from (found[1] for item in value if isinstance(item, str) and (found := _REQUIREMENT.match(item)))
    for key, item in _table(value).items():
        if wanted and not isinstance(item, list):
            yield key
        else:
            yield from _toml_dependencies(item, wanted or "dependenc" in key)


def _read(name: str, text: str) -> tuple[list[str], list[str]]:
    """A file's dependencies and keys."""
    if name.endswith(".json"):
        document = _table(json.loads(text))
        keys = [
            *document,
            *(f"{key}.{sub}" for key in document if key not in _JSON_TABLES for sub in _table(document[key])),
        ]
        tables = _JSON_TABLES if name in ("package.json", "composer.json") else ()
        dependencies = [dependency for table in tables for dependency in _table(document.get(table))]
        return dependencies, [f"{name}:{key[: limits.NAME]}" for key in keys[: limits.PROFILE_KEYS]]
    if name.endswith(".toml"):
        return list(_toml_dependencies(tomllib.loads(text))), []
    return next(pattern.findall(text) for names, pattern in _LINE_FORMATS if names.fullmatch(name)), []


def _is_read(name: str) -> bool:
    if name.endswith(".json"):
        return "lock" not in name and not is_secret_file(name)
    return name in ("pyproject.toml", "Cargo.toml") or any(names.fullmatch(name) for names, _ in _LINE_FORMATS)


def _names(entries: list[os.DirEntry[str]], prefix: str = "") -> list[str]:
    return [prefix + entry.name + ("/" if entry.is_dir(follow_symlinks=False) else "") for entry in entries]


def _answer(reads: Reads, question: str, folder: str, root: str, search_path: str) -> bool:
    kind, _, name = question.partition(":")
    if kind == "program":
        places = [os.path.join(place, name) for place in search_path.split(os.pathsep) if os.path.isabs(place)]
        return "/" not in name and any(reads.exists(place) and os.access(place, os.X_OK) for place in places)
    path = os.path.normpath(os.path.join(folder, name))
    return "\0" not in path and is_inside(path, root) and reads.exists(path)


def read_profile(
    reads: Reads, root: str, package: str, questions: tuple[str, ...], search_path: str, redactor: Redactor
) -> Profile:
    folder = os.path.join(root, package) if package else root
    entries = reads.entries(folder, limits.PROFILE_NAMES) if is_inside(folder, root) else None
    unlisted = [""] if entries is None or len(entries) > limits.PROFILE_NAMES else []
    entries = (entries or [])[: limits.PROFILE_NAMES]
    names = _names(entries)
    for number, entry in enumerate(entry for entry in entries if entry.is_dir(follow_symlinks=False)):
        wanted = number < limits.PROFILE_FOLDERS and entry.name not in _UNLISTED
        inner = reads.entries(entry.path, limits.PROFILE_FOLDER_NAMES) if wanted else None
        if inner is None or len(inner) > limits.PROFILE_FOLDER_NAMES:
            unlisted.append(entry.name)
        else:
            names += _names(inner, f"{entry.name}/")
    dependencies: list[str] = []
    keys: list[str] = []
    # Manifests come first, in case a folder of data files uses up the allowance.
    readable = sorted((entry for entry in entries if _is_read(entry.name)), key=lambda e: e.name != "package.json")
    for entry in readable[: limits.PROFILE_FILES]:
        try:
            if is_inside(entry.path, root):
                found = _read(entry.name, reads.content(entry.path, limits.PROFILE_FILE_BYTES).decode("utf-8-sig"))
                dependencies += found[0]
                keys += found[1]
        except (OSError, ValueError, RecursionError):
            continue  # Half-written or with comments. Its name is still evidence.

    def kept(texts: list[str]) -> tuple[str, ...]:
        lines = redactor.text("\n".join(text.replace("\n", " ") for text in texts)).split("\n")
        return tuple(sorted(set(lines))) if texts else ()

    profile = Profile(kept(names), kept(unlisted), kept([name.lower() for name in dependencies]), kept(keys))
    open_questions = [
        question
        for question in questions[: limits.PROFILE_NAMES]
        if (not package if question.startswith("program:") else not is_listed(profile, question[5:]))
    ]
    answers = {question: _answer(reads, question, folder, root, search_path) for question in open_questions}
    return structs.replace(profile, answers=answers)
