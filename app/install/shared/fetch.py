"""Gets the rule files of a source, and refuses a source that is unsafe, too large or broken."""

import os
import re
import stat
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from msgspec import Struct

from hookledger.events import limits
from hookledger.events.errors import BadInput, Failure
from hookledger.events.redaction.redactor import Redactor
from hookledger.events.rules import Rule
from hookledger.install.shared.git import GitSource, Listed
from hookledger.install.shared.lock import RULES, Pin, digest
from hookledger.sources.cache import Reads, SourceCache, read_regular
from hookledger.sources.project import is_inside
from hookledger.sources.rule_files import Folder, read_folder
from hookledger.sources.rule_layout import NOT_RULES, rule_files

_REMOTE = re.compile(
    r"(?:https|ssh)://(?:\w[\w.-]*@)?\w[\w.-]*(?::\d+)?/\S+|\w[\w.-]*@\w[\w.-]*:(?![-:])\S+|file:///.+"
)
_LIKE_A_URL = re.compile(r"[^/]*:")
_REF = re.compile(r"\w[\w./+-]*")
_UNSAFE_PATH = re.compile(r"(?i)(?:^|/)(?:\.\.|\.git|)(?:/|$)|[\\\x00-\x1f\x7f\ud800-\udfff]")
_USUAL_FOLDERS = (RULES, "rules")


class Fetched(Struct, frozen=True):
    """A source's rule files by path, the rules in them, and the pin that describes them."""

    pin: Pin
    files: dict[str, bytes]
    rules: list[Rule]
    is_tag: bool


class _FolderSource:
    """A plain folder, read in the same way as a repository."""

    commit, is_tag = "", False

    def __init__(self, folder: str) -> None:
        self._folder = folder

    def has_folder(self, path: str) -> bool:
        return os.path.lexists(os.path.join(self._folder, path))

    def files(self, folder: str) -> Iterator[Listed]:
        if not is_inside(top := os.path.join(self._folder, folder), self._folder):
            raise BadInput(f"{folder} links to a place outside it")
        for parent, folders, names in os.walk(top):
            folders[:] = [name for name in folders if not name.startswith(".") and name != "node_modules"]
            for path in (os.path.join(parent, name) for name in [*names, *folders]):
                if not stat.S_ISDIR((found := os.lstat(path)).st_mode):
                    yield Listed(os.path.relpath(path, top), found.st_size, path, stat.S_ISREG(found.st_mode))

    def read(self, files: list[Listed]) -> Iterator[bytes]:
        return (read_regular(file.key, limits.RULE_FILE_BYTES) for file in files)


def is_remote(source: str) -> bool:
    """Whether a source is an address of a kind that may be given to git."""
    return bool(_REMOTE.fullmatch(source))


def is_path(source: str) -> bool:
    """Whether a source is a path, which git could take neither for an option nor for an address."""
    return source.isprintable() and source[:1] not in ("", "-") and not _LIKE_A_URL.match(source)


def _open(root: str, wanted: Pin, scratch: Path) -> GitSource | _FolderSource:
    if wanted.ref and not _REF.fullmatch(wanted.ref):
        raise BadInput(f"{wanted.ref[:80]!r} is not the name of a branch, tag or commit")
    if is_remote(wanted.source):
        return GitSource(wanted.source, wanted.ref, scratch)
    if not is_path(wanted.source):
        raise BadInput("a source is a folder, or an https://, ssh://, file:// or git@HOST: address with no password")
    if not os.path.isdir(folder := os.path.normpath(os.path.join(root, wanted.source))):
        raise Failure("there is no such folder")
    is_bare = os.path.isfile(f"{folder}/HEAD") and os.path.isdir(f"{folder}/objects")
    if wanted.ref or wanted.commit or is_bare or os.path.exists(f"{folder}/.git"):
        return GitSource(folder, wanted.ref, scratch)
    return _FolderSource(folder)


def _checked_listing(files: Iterator[Listed], is_whole_repository: bool) -> list[Listed]:
    """Lists the files that are not hidden and, in a whole repository, not among its docs or tests."""
    listed = list(islice(files, limits.RULE_FOLDER_ENTRIES + 1))
    if len(listed) > limits.RULE_FOLDER_ENTRIES:
        raise BadInput(f"it holds more than {limits.RULE_FOLDER_ENTRIES:,} files; name the rules' folder with --path")
    for file in listed:
        if _UNSAFE_PATH.search(file.path):
            raise BadInput(f"it has a file with the unsafe path {file.path[:80]!r}")
    left_out = NOT_RULES if is_whole_repository else frozenset()
    return [file for file in listed if "/." not in f"/{file.path}" and file.path.partition("/")[0] not in left_out]


def _rule_contents(source: GitSource | _FolderSource, folder: str) -> dict[str, bytes]:
    """Reads the rule files of a source's folder, with the Markdown that lies in its skills' folders."""
    is_whole = bool(source.commit) and not folder
    listed = _checked_listing(source.files(folder), is_whole)
    paths = [f"/source/{file.path}" for file in listed]
    kinds = {one.path.removeprefix("/source/"): one for one in rule_files(paths, "/source", checkout=is_whole)}
    for file in listed:
        if not file.is_plain and (not is_whole or file.path in kinds) and not Path(file.path).stem.isupper():
            raise BadInput(f"{file.path} is a link or a submodule, and only plain files are copied")
    skills = tuple(path[: path.rfind("/") + 1] for path, kind in kinds.items() if kind.is_skill)
    plain = (file for file in listed if file.is_plain)
    wanted = [
        file for file in plain if file.path in kinds or (file.path.startswith(skills) and file.path[-3:] == ".md")
    ]
    if large := next((file for file in wanted if file.size > limits.RULE_FILE_BYTES), None):
        raise BadInput(f"{large.path} is larger than {limits.RULE_FILE_BYTES // limits.MB} MB")
    if sum(file.size for file in wanted) > limits.SHARED_RULES_BYTES:
        raise BadInput(f"its rules are larger than {limits.SHARED_RULES_BYTES // limits.MB} MB")
    if len({file.path.casefold() for file in wanted}) < len(wanted):
        raise BadInput("two of its files have names that differ only in letter case")
    contents = sorted(zip((file.path for file in wanted), source.read(wanted), strict=True))
    return {
        path: content
        for path, content in contents
        if path not in kinds or kinds[path].holds_rules(content.decode("utf-8-sig", "replace"))
    }


def write_files(folder: Path, files: dict[str, bytes]) -> None:
    """Writes files into a new folder. None of them can be executed."""
    folder.mkdir()
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)


def _loaded(files: dict[str, bytes], folder: Path) -> list[Rule]:
    """Loads the files as the hook would. Raises BadInput if one cannot be loaded, or if none is a rule."""
    write_files(folder, files)
    parsed = read_folder(Reads(SourceCache()), Folder(str(folder), "project", str(folder)), Redactor())
    for problem in (problem for one in parsed for problem in one.problems if problem.fatal or one.unguarded):
        raise BadInput(str(problem).rstrip("."))
    if not (rules := [rule for one in parsed for rule in one.rules]):
        raise BadInput("it holds no rules; name their folder with --path")
    return rules


def fetch(root: str, wanted: Pin) -> Fetched:
    """Reads what a pin's source has now. A path starts from the project's `root`. Raises BadInput or Failure."""
    try:
        with tempfile.TemporaryDirectory(prefix="hookledger-") as scratch:
            if wanted.path and _UNSAFE_PATH.search(wanted.path):
                raise BadInput(f"the path {wanted.path[:80]!r} does not lie within it")
            source = _open(root, wanted, Path(scratch))
            folder = wanted.path or next(filter(source.has_folder, _USUAL_FOLDERS), ".")
            if folder != "." and not source.has_folder(folder):
                raise Failure(f"it has no folder {folder}")
            files = _rule_contents(source, "" if folder == "." else folder)
            rules = _loaded(files, Path(scratch, "rules"))
    except (BadInput, Failure) as error:
        raise type(error)(f"{wanted.source[: limits.NAME]}: {error}. Nothing was changed.") from None
    digests = {path: digest(content) for path, content in files.items()}
    return Fetched(Pin(wanted.source, digests, wanted.ref, folder, source.commit), files, rules, source.is_tag)
