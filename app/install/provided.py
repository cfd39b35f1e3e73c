"""Files that hookledger provides and a user may edit: the scripts in the home, plugins, and starter rules.

Each carries a stamp, a comment line with a digest of the rest. So an untouched copy of any older version is known for
what it is wherever it lies, also in a teammate's checkout. A file without the line is the user's own.
"""

import codecs
import re
from hashlib import sha256
from pathlib import Path
from typing import Literal

from hookledger.install.settings.safe_write import read_file, replace_file
from hookledger.sources.home import Home

WriteOutcome = Literal["written", "skipped", "conflict"]
FileState = Literal["missing", "current", "outdated", "edited"]

_STAMP_WORDS = b"Provided by hookledger, which updates it until you edit it: "
_STAMP = re.compile(rb"(?m)^(?:#|//) " + re.escape(_STAMP_WORDS) + rb"(\w*)[ \t]*\n")
_FRONTMATTER = re.compile(rb"(?s)\A---[ \t]*\n.*?\n---")


def normalised(content: bytes) -> bytes:
    """Drops a BOM and turns CRLF into LF. Git and editors change those unasked, which is no edit."""
    return content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")


def _unstamped(content: bytes) -> bytes:
    """Returns the content normalised and without its stamp line, which is the form that is compared."""
    return _STAMP.sub(b"", normalised(content), count=1)


def _digest(content: bytes) -> bytes:
    """Returns the short hash that a stamp holds for this content."""
    return sha256(_unstamped(content)).hexdigest()[:12].encode()


def stamped(content: bytes) -> bytes:
    """Adds the stamp line to a script, or to a rule inside its frontmatter. A plugin must open with a // comment."""
    text = _unstamped(content)
    offset = text.find(b"\n") + 1 if text.startswith(b"---") else 0
    comment = b"// " if text.startswith(b"//") else b"# "
    return text[:offset] + comment + _STAMP_WORDS + _digest(text) + b"\n" + text[offset:]


def is_stamped(found: bytes) -> bool:
    """Whether a file's bytes hold a stamp line, current or not."""
    return bool(_STAMP.search(normalised(found)))


def state_of(found: bytes | None, content: bytes) -> FileState:
    """Compares a file's bytes with the `content` that would be provided today.

    An untouched older copy is "outdated".
    """
    if found is None:
        return "missing"
    if _unstamped(found) == _unstamped(content):
        return "current"
    stamp = _STAMP.search(normalised(found))
    return "outdated" if stamp and stamp[1] == _digest(found) else "edited"


def significant_lines(content: bytes) -> list[bytes]:
    """Returns the lines that are neither blank nor comments. In a rule's body, a line with # is a heading and stays."""
    text, body = _unstamped(content), b""
    if frontmatter := _FRONTMATTER.match(text):
        text, body = frontmatter[0], re.sub(rb"(?m)^[ \t]*<!--.*-->[ \t]*$", b"", text[frontmatter.end() :])
    lines = [line for line in text.split(b"\n") if not line.lstrip().startswith(b"#")] + body.split(b"\n")
    return [line.rstrip() for line in lines if line.strip()]


def provide(home: Home, path: Path, content: bytes, *, force: bool = False, dry_run: bool = False) -> WriteOutcome:
    """Writes `stamped(content)`, unless the file is the same already or, without `force`, the user has changed it."""
    found = read_file(path)
    state = state_of(found, content)
    if state == "current":
        return "skipped"
    # A repository could hold a link that would have the file made anywhere.
    if not force and (state == "edited" or (state == "missing" and path.is_symlink())):
        return "conflict"
    if not dry_run:
        if private := path.absolute().is_relative_to(home.folder):
            home.make()
            path.parent.mkdir(mode=0o700, exist_ok=True)
        replace_file(path, found, stamped(content), 0o600 if private else 0o644)
    return "written"
