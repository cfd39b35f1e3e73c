"""The home folder, and what lies in it."""

import os
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path


class Home:
    """The paths of hookledger's own files, in `~/.hookledger` or wherever HOOKLEDGER_HOME points."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(os.path.abspath(folder))
        self.ledger = self.folder / "ledger.db"
        self.config = self.folder / "config.toml"
        self.rules = self.folder / "rules"
        self.launcher = self.folder / "hook.sh"
        self.client = self.folder / "client.pyc"
        self.receipts = self.folder / "receipts"
        self.parse_cache = self.folder / "rules.cache"
        self.log = self.folder / "service.log"
        # The second is for when the home's disk is full or read-only. It ignores TMPDIR, which differs between hosts.
        elsewhere = f"/var/tmp/hookledger-{os.getuid()}-{sha256(os.fsencode(self.folder)).hexdigest()[:12]}"
        self.spools = (self.folder / "spool", Path(elsewhere))

    def make(self) -> None:
        """Creates the folder, for this user alone, if it is missing."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def ledger_bytes(self) -> int:
        """The size of the ledger on disk, with its write-ahead log."""
        return sum(path.stat().st_size for path in (self.ledger, Path(f"{self.ledger}-wal")) if path.exists())


def find_home(env: Mapping[str, str] = os.environ) -> Home:
    """hookledger's home: HOOKLEDGER_HOME, or else `.hookledger` in the user's home."""
    return Home(env.get("HOOKLEDGER_HOME") or os.path.join(user_home(env), ".hookledger"))


def user_home(env: Mapping[str, str]) -> str:
    """The user's home folder, as the given environment names it."""
    return os.path.normpath(env.get("HOME") or os.path.expanduser("~"))


def replace_private_file(path: Path, content: bytes) -> None:
    """Writes a file for this user alone, in one step: a reader finds the old content or the new. Raises OSError."""
    draft = path.with_suffix(f".{os.getpid()}")
    try:
        draft.touch(0o600)
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
