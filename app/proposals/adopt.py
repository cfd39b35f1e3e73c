"""Finds Claude Code's permissions and hookify's rules, and drafts rules that hold every host to them."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from hookledger.engine.paths import within
from hookledger.events import limits
from hookledger.events.errors import BadInput
from hookledger.install.settings.safe_write import replace_file
from hookledger.install.settings.settings_file import read_settings
from hookledger.proposals.drafts import Draft, NoCounterpart, rule_text
from hookledger.proposals.hookify import hookify_rule
from hookledger.proposals.permissions import permission_condition
from hookledger.proposals.project_traits import git
from hookledger.sources.cache import read_regular
from hookledger.sources.project import FOLDER, is_inside

PRIVATE = "local"  # The folder, among a project's rules, that git is told to ignore.
_SOURCES = ("settings.json", "settings.local.json", "hookify.*.local.md")
_TEXTS = {
    "deny": "This is not allowed here. Do not try another way to the same end. If it is needed, tell the user.",
    "ask": "This needs the user's approval first.",
}


class Skipped(Struct, frozen=True):
    """Something that did not become a rule, and why."""

    source: str
    reason: str


class Adoption(Struct):
    """The drafts that some files gave, how many permissions and hookify rules they hold, and what was left out."""

    drafts: list[Draft] = []
    converted: int = 0
    skipped: list[Skipped] = []


def _sources_in(folder: Path) -> list[Path]:
    """Lists the files to adopt in a folder, and in its `.claude`."""
    return [file for place in (folder / ".claude", folder) for name in _SOURCES for file in sorted(place.glob(name))]


def find_sources(root: str, paths: Sequence[Path] = ()) -> list[Path]:
    """Lists the files that `paths` stand for or, without any, those in the project's `.claude`."""
    if not paths:
        return [file for file in _sources_in(Path(root, ".claude")) if is_inside(str(file), root)]
    found = []
    for path in (Path(os.path.abspath(path.expanduser())) for path in paths):
        if not path.exists():
            raise BadInput(f"{path} does not exist.")
        found += _sources_in(path) if path.is_dir() else [path]
    return list(dict.fromkeys(found))


class _Adopter:
    """Converts files one by one, for the project at `root`."""

    def __init__(self, root: str, user_home: str) -> None:
        self.result, self._root, self._user_home = Adoption(), root, user_home

    def _spelled(self, path: Path) -> str:
        """Writes a path as a glob would start: from the project, from the home, or from `/`."""
        for start, folder in (".", self._root), ("~", self._user_home):
            if (inner := within(str(path), folder)) is not None:
                return f"{start}/{inner}".rstrip("/")
        return str(path)

    def _name(self, path: Path, prefix: str, suffix: str = "") -> str:
        """Names a rule after its source's place and name, so that the same file always gives the same rule."""
        folder = self._spelled(path.parent).replace("~", "user")
        words = re.findall(r"\w+", f"{folder} {path.stem}".lower())
        plain = ("claude", "settings") if prefix == "claude" else ("claude", "hookify", "local")
        middle = "-".join(word for word in words if word not in plain)[-limits.SUGGESTED_WORD :]
        name = "-".join(filter(None, [prefix, middle, suffix]))
        taken = sum(bool(re.fullmatch(rf"{name}(\.\d+)?", draft.name)) for draft in self.result.drafts)
        return f"{name}.{taken + 1}" if taken else name

    def _is_private(self, path: Path) -> bool:
        """Whether a source is one person's: their own Claude Code settings, or a `.local` file that is not in git."""
        if path.parent == Path(self._user_home, ".claude"):
            return True
        return ".local." in path.name and not git(self._root, "ls-files", "--", f":(literal){path}")

    def _permissions(self, path: Path, source: str) -> None:
        permissions = (read_settings(path, comments=True) or {}).get("permissions") or {}
        in_project = path.parent.name == ".claude" and path.parent.parent != Path(self._user_home)
        settings_root = self._spelled(path.parent.parent if in_project else path.parent)
        for action, text in _TEXTS.items():
            listed = permissions.get(action) or [] if isinstance(permissions, dict) else None
            if not isinstance(listed, list):
                raise BadInput(f"{source}: permissions.{action} must be a list. Nothing was written.")
            if len(listed) > limits.ADOPTED_PERMISSIONS:
                raise BadInput(f"{source}: permissions.{action} has more than {limits.ADOPTED_PERMISSIONS:,} entries.")
            alternatives = {}
            for permission in listed:
                try:
                    alternatives[str(permission)] = permission_condition(permission, settings_root)
                except NoCounterpart as error:
                    self.result.skipped.append(Skipped(f"{source}: {permission}", str(error)))
            self.result.converted += len(alternatives)
            keys = {"summary": f"Adopted from permissions.{action} in {source}.", "action": action}
            items = list(alternatives.items())
            for start in range(0, len(items), limits.PERMISSIONS_IN_RULE):
                rule = rule_text(keys, text, items[start : start + limits.PERMISSIONS_IN_RULE])
                self.result.drafts.append(Draft(self._name(path, "claude", action), rule, self._is_private(path)))

    def _hookify(self, path: Path, source: str) -> None:
        try:
            rule = hookify_rule(read_regular(str(path), limits.RULE_FILE_BYTES).decode("utf-8-sig"), source)
        except UnicodeError:
            self.result.skipped.append(Skipped(source, "it is not UTF-8; save it as UTF-8"))
        except (NoCounterpart, OSError) as error:
            self.result.skipped.append(Skipped(source, getattr(error, "strerror", None) or str(error)))
        else:
            self.result.converted += 1
            self.result.drafts.append(Draft(self._name(path, "hookify"), rule, self._is_private(path)))

    def add(self, path: Path) -> None:
        """Converts one file, by its extension."""
        source = self._spelled(path).removeprefix("./")
        if path.suffix.lower() == ".json":
            self._permissions(path, source)
        elif path.suffix.lower() == ".md":
            self._hookify(path, source)
        else:
            self.result.skipped.append(
                Skipped(source, "it is neither a settings file (.json) nor a hookify rule (.md)")
            )


def adopt(sources: Sequence[Path], root: str, user_home: str) -> Adoption:
    """Drafts rules from settings files and hookify rules. It writes nothing. Malformed settings are BadInput."""
    adopter = _Adopter(root, user_home)
    for path in sources:
        adopter.add(path)
    return adopter.result


def place_of(draft: Draft, root: str) -> str:
    """Returns a draft's path among the project's rules, less `.md`. One that was saved before stays where it lies."""
    shared, private = draft.name, f"{PRIVATE}/{draft.name}"
    saved = (place for place in (shared, private) if os.path.lexists(f"{root}/{FOLDER}/rules/{place}.md"))
    return next(saved, private if draft.is_private else shared)


def hide_from_git(folder: Path) -> None:
    """Has git ignore a folder, through a file inside it."""
    if not os.path.lexists(ignore := folder / ".gitignore"):
        replace_file(ignore, None, b"# Your own rules. To share one, move it up a folder.\n*\n", 0o644)
