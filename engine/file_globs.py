"""The globs of `read`, `write` and their kin, which start at the rule's root, at the home, or at `/`.

A file is spelled from each of those three places, and a glob is translated so that it fits only one spelling.
"""

import posixpath
import re
from unicodedata import normalize

from msgspec import Struct

from hookledger.engine.globs import glob_regex
from hookledger.engine.paths import within
from hookledger.events.lazy_patterns import lazy_pattern

_WILD = lazy_pattern(r"[*?{\[]")


class FileGlob(Struct, frozen=True):
    """A glob, tied to the place where it starts."""

    text: str  # As it was written.
    pattern: str  # A regular expression for one of `rooted_spellings`.
    stem: str  # The folder below which all its matches lie, spelled likewise, with a slash at the end.

    def reaches_into(self, folder_spellings: tuple[str, ...]) -> bool:
        """Tells whether it could match something in a folder, or in the one where a wildcard starts."""
        folders = (re.sub(r"/[^/]*[*?].*", "", spelling).rstrip("/") + "/" for spelling in folder_spellings)
        return any(folder.startswith(self.stem) or self.stem.startswith(folder) for folder in folders)


def file_glob(text: str, scope: str = "", classes: bool = False) -> FileGlob:
    """Ties a glob to its start. `scope` is the folder of a nested rule."""
    glob = text if classes else text.replace("\\", "/")
    if glob.startswith(("/", "~/")) or glob == "~":
        start, _, glob = glob.partition("/")
        start += "/"
    else:
        glob = glob.removeprefix("./") if "/" in glob else f"**/{glob}"
        while glob.startswith("../") and scope:
            glob, scope = glob[3:], posixpath.dirname(scope)
        start = normalize("NFC", f"./{scope}/" if scope else "./")
    rest = (glob_regex(glob, classes) or "(?s:^$)").removeprefix("(?s:^")
    fixed = normalize("NFC", _WILD.split(glob)[0])
    return FileGlob(text, f"(?s:^{re.escape(start)}{rest}", start + fixed[: fixed.rfind("/") + 1])


def rooted_spellings(path: str, project: str, user_home: str) -> tuple[str, ...]:
    """Spells an absolute path from `/`, and from the project (`./`) and the home (`~/`) if it lies in them."""
    spelled = [path]
    for start, folder in ("./", project), ("~/", user_home):
        if folder and (inner := within(path, folder)) is not None:
            spelled.append(start + inner)
    return tuple(normalize("NFC", spelling) for spelling in spelled)
