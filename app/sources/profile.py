"""A package's profile: its file names, dependencies and JSON keys, two levels deep whatever its size."""

import json
import os
from collections.abc import Iterator
from typing import Any

from msgspec import structs

from hookledger.engine.evidence import HAS_TESTS, is_listed
from hookledger.events import limits
from hookledger.events.facts import Profile
from hookledger.events.lazy_patterns import lazy_pattern
from hookledger.events.redaction.calls import is_secret_file
from hookledger.events.redaction.redactor import Redactor
from hookledger.sources.cache import Reads
from hookledger.sources.has_tests import has_tests
from hookledger.sources.project import is_inside

_UNLISTED = frozenset({".git", ".venv", "venv", "node_modules", "__pycache__", ".next", "dist", "build", "target"})
_JSON_TABLES = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies", "require", "require-dev")
_REQUIREMENT = lazy_pattern(r"(?m)^[ \t]*([A-Za-z0-9][\w.-]*)")
_LINE_FORMATS = (
    (lazy_pattern(r"requirements.*\.txt"), _REQUIREMENT),
    (lazy_pattern(r"go\.mod"), lazy_pattern(r"(?m)^[ \t]*(?:require[ \t]+)?(\S+)[ \t]+v\d")),
    (lazy_pattern(r"Gemfile"), lazy_pattern(r"(?m)^[ \t]*gem[ \t]+[\"']([\w.-]+)")),
)


def _as_table(value: Any) -> dict[str, Any]:
    """The value if it is a mapping, or else an empty one."""
    return value if isinstance(value, dict) else {}


def _toml_dependencies(value: Any, wanted: bool = False) -> Iterator[str]:
    """Yields the names of the dependencies in a TOML value. `wanted` is true within a table of them.

    Python's and Rust's tools each have their own tables, and all have "dependenc" in a key on the way.
    """
    if isinstance(value, list) and wanted:
        yield from (found[1] for item in value if isinstance(item, str) and (found := _REQUIREMENT.match(item)))
    for key, item in _as_table(value).items():
        if wanted and not isinstance(item, list):
            yield key
        else:
            yield from _toml_dependencies(item, wanted or "dependenc" in key)


def _dependencies_and_keys(name: str, text: str) -> tuple[list[str], list[str]]:
    """The dependencies that a file declares and, for JSON, its keys two levels deep."""
    if name.endswith(".json"):
        document = _as_table(json.loads(text))
        keys = [
            *document,
            *(f"{key}.{sub}" for key in document if key not in _JSON_TABLES for sub in _as_table(document[key])),
        ]
        tables = _JSON_TABLES if name in ("package.json", "composer.json") else ()
        dependencies = [dependency for table in tables for dependency in _as_table(document.get(table))]
        return dependencies, [f"{name}:{key[: limits.NAME]}" for key in keys[: limits.PROFILE_KEYS]]
    if name.endswith(".toml"):
        import tomllib  # Slow to import, and many projects have no such file.

        return list(_toml_dependencies(tomllib.loads(text))), []
    return next(pattern.findall(text) for names, pattern in _LINE_FORMATS if names.fullmatch(name)), []


def _is_worth_reading(name: str) -> bool:
    """Whether a file of this name can hold dependencies or keys. Lock files and secrets are never read."""
    if name.endswith(".json"):
        return "lock" not in name and not is_secret_file(name)
    return name in ("pyproject.toml", "Cargo.toml") or any(names.fullmatch(name) for names, _ in _LINE_FORMATS)


def _entry_names(entries: list[os.DirEntry[str]], prefix: str = "") -> list[str]:
    """The names of a folder's entries, with a slash after each subfolder."""
    return [prefix + entry.name + ("/" if entry.is_dir(follow_symlinks=False) else "") for entry in entries]


def _answer(reads: Reads, question: str, folder: str, root: str, search_path: str) -> bool:
    """Answers a rule's question: whether there are tests, a program is on the search path, or a file exists."""
    kind, _, name = question.partition(":")
    if question == HAS_TESTS:
        return is_inside(folder, root) and has_tests(reads, folder)
    if kind == "program":
        places = [os.path.join(place, name) for place in search_path.split(os.pathsep) if os.path.isabs(place)]
        return "/" not in name and any(reads.exists(place) and os.access(place, os.X_OK) for place in places)
    path = os.path.normpath(os.path.join(folder, name))
    return "\0" not in path and is_inside(path, root) and reads.exists(path)


def _list_two_levels(reads: Reads, entries: list[os.DirEntry[str]]) -> tuple[list[str], list[str]]:
    """The names of these entries and of those in their subfolders, and the subfolders that were not listed."""
    names, unlisted = _entry_names(entries), []
    for number, entry in enumerate(entry for entry in entries if entry.is_dir(follow_symlinks=False)):
        wanted = number < limits.PROFILE_FOLDERS and entry.name not in _UNLISTED
        inner = reads.entries(entry.path, limits.PROFILE_FOLDER_NAMES) if wanted else None
        if inner is None or len(inner) > limits.PROFILE_FOLDER_NAMES:
            unlisted.append(entry.name)
        else:
            names += _entry_names(inner, f"{entry.name}/")
    return names, unlisted


def _read_files(reads: Reads, entries: list[os.DirEntry[str]], root: str) -> tuple[list[str], list[str]]:
    """The dependencies, in lower case, and the JSON keys in the files among these entries."""
    dependencies: list[str] = []
    keys: list[str] = []
    readable = [entry for entry in entries if _is_worth_reading(entry.name)]
    readable.sort(key=lambda entry: entry.name != "package.json")  # First, in case data files use up the allowance.
    for entry in readable[: limits.PROFILE_FILES]:
        try:
            if is_inside(entry.path, root):
                text = reads.content(entry.path, limits.PROFILE_FILE_BYTES).decode("utf-8-sig")
                file_dependencies, file_keys = _dependencies_and_keys(entry.name, text)
                dependencies += file_dependencies
                keys += file_keys
        except (OSError, ValueError, RecursionError):
            continue  # Half-written or with comments. Its name is still evidence.
    return [name.lower() for name in dependencies], keys


def _redacted_set(texts: list[str], redactor: Redactor) -> tuple[str, ...]:
    """The texts redacted, sorted and without duplicates."""
    if not texts:
        return ()
    lines = redactor.text("\n".join(text.replace("\n", " ") for text in texts)).split("\n")
    return tuple(sorted(set(lines)))


def _is_open(question: str, profile: Profile, package: str) -> bool:
    """Whether a question needs its own answer. Only the root's profile answers those about programs."""
    if question.startswith("program:"):
        return not package
    return question == HAS_TESTS or not is_listed(profile, question.partition(":")[2])


def read_profile(
    reads: Reads, root: str, package: str, questions: tuple[str, ...], search_path: str, redactor: Redactor
) -> Profile:
    """Reads the profile of a package, or of the project's root if `package` is "".

    `questions` ask whether a file or a program exists. Those that the listing leaves open are answered one by one.
    """
    folder = os.path.join(root, package) if package else root
    listing = reads.entries(folder, limits.PROFILE_NAMES) if is_inside(folder, root) else None
    entries = (listing or [])[: limits.PROFILE_NAMES]
    names, unlisted = _list_two_levels(reads, entries)
    if listing is None or len(listing) > limits.PROFILE_NAMES:
        unlisted.insert(0, "")  # The folder itself.
    dependencies, keys = _read_files(reads, entries, root)
    profile = Profile(
        _redacted_set(names, redactor),
        _redacted_set(unlisted, redactor),
        _redacted_set(dependencies, redactor),
        _redacted_set(keys, redactor),
    )
    answers = {
        question: _answer(reads, question, folder, root, search_path)
        for question in questions[: limits.PROFILE_NAMES]
        if _is_open(question, profile, package)
    }
    return structs.replace(profile, answers=answers)
