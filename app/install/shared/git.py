"""Reads files from a git repository without checking it out, so that no hook, filter or submodule can run."""

import os
import re
import resource
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from msgspec import Struct

from hookledger.events import limits
from hookledger.events.errors import Failure

_SETTINGS = ("core.hooksPath=/dev/null", "fetch.unpackLimit=1", "gc.auto=0", "maintenance.auto=false")
# Git sets these while it runs one of its hooks, and they would point our commands at the user's own repository.
_OF_A_REPOSITORY = re.compile(r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|NAMESPACE|SHALLOW_FILE|\w*OBJECT_DIRECTOR\w+)")
_COMMIT = re.compile(r"[0-9a-f]{7,40}")


class Listed(Struct, frozen=True):
    """A file of a source. `key` is what reads it, and `is_plain` is false for a link or a submodule."""

    path: str
    size: int
    key: str
    is_plain: bool


class GitSource:
    """One commit of a repository, fetched into a scratch folder. `is_tag` says that `ref` named a tag."""

    def __init__(self, url: str, ref: str, scratch: Path) -> None:
        self._folder = scratch
        self._git("init", "--bare", "--template=")
        fetch = ("fetch", "--no-tags", "--no-recurse-submodules")
        try:
            self._git(*fetch, "--depth=1", "--", url, ref or "HEAD")
            wanted, self.is_tag = "FETCH_HEAD", b"\ttag '" in (scratch / "FETCH_HEAD").read_bytes()
        except Failure:
            if not _COMMIT.fullmatch(ref):
                raise
            self._git(*fetch, "--", url, "refs/heads/*:refs/heads/*")  # A server gives no commit by a short name.
            wanted, self.is_tag = ref, False
        self.commit = self._git("rev-parse", "--verify", f"{wanted}^{{commit}}").decode().strip()

    def _git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        """Runs git on the scratch repository, within the limits of time and size. Raises Failure."""
        env = {name: value for name, value in os.environ.items() if not _OF_A_REPOSITORY.fullmatch(name)}
        env |= {"GIT_DIR": str(self._folder), "GIT_ALLOW_PROTOCOL": "https:ssh:file", "LC_ALL": "C"}
        command = ["git", *(word for setting in _SETTINGS for word in ("-c", setting)), *arguments]
        most = limits.SHARED_FETCH_BYTES
        limit_files = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (most, most))
        output = self._folder / "output"  # A file, so that the limit holds for it too.
        try:
            with output.open("wb") as stdout:
                done = subprocess.run(
                    command,
                    input=stdin,
                    stdout=stdout,
                    stderr=subprocess.PIPE,
                    env=env,
                    timeout=limits.SHARED_FETCH_SECONDS,
                    preexec_fn=limit_files,
                )
        except FileNotFoundError:
            raise Failure("git is not installed") from None
        except subprocess.TimeoutExpired:
            raise Failure(f"it took more than {limits.SHARED_FETCH_SECONDS} seconds to fetch") from None
        if done.returncode == 0:
            return output.read_bytes()
        if any(file.stat().st_size >= most for file in [output, *self._folder.glob("objects/pack/*")]):
            raise Failure(f"it is larger than {most // limits.MB} MB")
        lines = done.stderr.decode("utf-8", "replace").splitlines() or ["nothing"]
        cause = next((line for line in lines if line.startswith(("fatal:", "error:"))), lines[-1])
        raise Failure(f"git says: {cause.removeprefix('fatal: ')[: limits.NAME].rstrip('.')}")

    def has_folder(self, path: str) -> bool:
        """Whether the commit has anything at a path."""
        return bool(self._git("ls-tree", self.commit, "--", path))

    def files(self, folder: str) -> Iterator[Listed]:
        """Yields the files below a folder, with paths from there."""
        for line in self._git("ls-tree", "-rlz", f"{self.commit}:{folder}").split(b"\0")[:-1]:
            details, _, path = line.partition(b"\t")
            mode, _, key, size = details.decode().split()
            yield Listed(os.fsdecode(path), int(size) if size.isdecimal() else 0, key, mode.startswith("100"))

    def read(self, files: list[Listed]) -> Iterator[bytes]:
        """Yields each file's content as it was committed."""
        output = self._git("cat-file", "--batch", stdin="".join(f"{file.key}\n" for file in files).encode())
        end = -1
        for file in files:
            start = output.index(b"\n", end + 1) + 1
            end = start + file.size
            yield output[start:end]
