"""What a project's own files say about it: its package managers, commands, generated files and default branch."""

import json
import os
import re
import subprocess
from collections.abc import Iterator
from itertools import islice
from typing import Any

from hookledger.events import limits
from hookledger.sources.cache import read_regular
from hookledger.sources.project import is_inside

LOCKFILES = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
    "uv.lock": "uv",
    "poetry.lock": "poetry",
    "pdm.lock": "pdm",
    "Pipfile.lock": "pipenv",
    "Cargo.lock": "cargo",
    "go.sum": "go",
    "Gemfile.lock": "bundle",
    "composer.lock": "composer",
}
NODE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
PYTHON_MANAGERS = ("uv", "poetry", "pdm", "pipenv")

_NOT_OURS = frozenset(["node_modules", "vendor", "venv", "dist", "build", "target", "__pycache__", "testdata"])
_GENERATED = re.compile(
    rb"(?im)^\s*(?://|#|/?\*|<!--|--).*(?:@generated\b|generated\b.*(?:\n.*){0,2}do not (?:edit|modify))"
)
# A file that names tasks, what finds a task in it, and the command that runs one.
_TASK_FILES = (
    ("mise.toml", r"""^\[tasks\.["']?{}["']?\]""", "mise run"),
    ("justfile", r"^{}(?: [^:\n]*)?:(?!=)", "just"),
    ("Makefile", r"^{} *:(?!=)", "make"),
    ("Taskfile.yml", r"^  {}:", "task"),
)
_USUAL_TESTS = {"go.mod": "go test ./...", "Cargo.toml": "cargo test", "mix.exs": "mix test", "pom.xml": "mvn test"}


def git(root: str, *arguments: str) -> str:
    """Asks git about the repository, and returns what it prints. That is nothing if git is missing or fails."""
    command = ["git", "-C", root, "-c", "core.fsmonitor=false", *arguments]  # That setting would run a program.
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=limits.GIT_QUERY_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return os.fsdecode(done.stdout).strip() if done.returncode == 0 else ""


def _walk(root: str) -> Iterator[str]:
    """Yields the project's files, from its root, less dependencies, builds, hidden folders and other repositories."""
    for folder, folders, names in os.walk(root):
        own = (name for name in folders if name[0] != "." and name not in _NOT_OURS)
        folders[:] = sorted(name for name in own if not os.path.exists(f"{folder}/{name}/.git"))
        yield from (os.path.relpath(f"{folder}/{name}", root) for name in sorted(names) if name.isprintable())


class ProjectTraits:
    """Answers questions about the project at `root`. None of its programs is run."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.files = list(islice(_walk(root), limits.SUGGEST_FILES))

    def _text(self, name: str) -> str:
        """Reads one of the project's files, or returns "" if there is none to read."""
        path = f"{self.root}/{name}"
        try:
            content = read_regular(path, limits.RULE_FILE_BYTES) if is_inside(path, self.root) else b""
        except OSError:
            return ""
        return content.decode("utf-8-sig", "replace")

    def _package(self, key: str) -> Any:
        """Returns a key of package.json, or None."""
        try:
            return json.loads(self._text("package.json")).get(key)
        except (ValueError, AttributeError, RecursionError):
            return None

    def lockfiles(self) -> list[str]:
        """Lists the lock files, at any depth."""
        return [path for path in self.files if os.path.basename(path) in LOCKFILES]

    def manager(self, family: tuple[str, ...]) -> str:
        """Names the one package manager of a family that the root uses, or returns "" if that is not clear."""
        if (declared := str(self._package("packageManager")).partition("@")[0]) in family:
            return declared
        used = {LOCKFILES[name] for name in LOCKFILES if os.path.exists(f"{self.root}/{name}")}.intersection(family)
        return used.pop() if len(used) == 1 else ""

    def task(self, name: str) -> str:
        """Returns the command for a task that the project defines, such as `lint`, or ""."""
        for file, pattern, runner in _TASK_FILES:
            if re.search(pattern.format(name), self._text(file), re.MULTILINE):
                return f"{runner} {name}"
        if any(path in (f"mise-tasks/{name}", f"mise-tasks/{name}/_default") for path in self.files):
            return f"mise run {name}"
        scripts = self._package("scripts")
        for script in (name, f"{name}:all"):  # The root of a workspace often has only the second.
            if isinstance(scripts, dict) and script in scripts and "no test specified" not in str(scripts[script]):
                return f"{self.manager(NODE_MANAGERS) or 'npm'} run {script}"
        return ""

    def test_command(self) -> str:
        """Returns the command that runs the tests, or "" if the project does not say."""
        if command := self.task("test"):
            return command
        if "pytest" in self._text("pyproject.toml") or os.path.exists(f"{self.root}/pytest.ini"):
            manager = self.manager(PYTHON_MANAGERS)
            return f"{manager} run pytest" if manager else "pytest"
        return next((usual for file, usual in _USUAL_TESTS.items() if os.path.exists(f"{self.root}/{file}")), "")

    def _says_generated(self, path: str) -> bool:
        full = f"{self.root}/{path}"
        if os.path.islink(full) or not os.path.isfile(full):
            return False
        try:
            with open(full, "rb") as file:
                return bool(_GENERATED.search(file.read(limits.GENERATED_HEADER_BYTES)))
        except OSError:
            return False

    def generated_globs(self) -> list[str]:
        """Lists globs for the files that .gitattributes, or a comment at their top, marks as generated."""
        marked = re.findall(r"(?m)^([^#\s]\S*)\s.*(?<![-!])linguist-generated(?!=false)", self._text(".gitattributes"))
        by_folder: dict[str, dict[str, bool]] = {}
        for path in self.files:
            if os.path.basename(path) not in LOCKFILES:
                by_folder.setdefault(os.path.dirname(path), {})[path] = self._says_generated(path)
        globs = [f".{glob}" if glob.startswith("/") else glob for glob in marked]
        for folder, files in by_folder.items():
            if folder and len(files) > 1 and all(files.values()):
                globs.append(f"{folder}/*")
            else:
                globs += [path if folder else f"./{path}" for path, is_generated in files.items() if is_generated]
        return globs[: limits.GENERATED_GLOBS]

    def default_branch(self) -> str:
        """Names the branch that the remote, or else custom, makes the default. It is "" outside a repository."""
        if not os.path.exists(f"{self.root}/.git"):
            return ""
        if remote := git(self.root, "symbolic-ref", "--short", "refs/remotes/origin/HEAD"):
            return remote.removeprefix("origin/")
        branches = git(self.root, "for-each-ref", "--format=%(refname:short)", "refs/heads").splitlines()
        branches = branches or [git(self.root, "symbolic-ref", "--short", "HEAD")]
        return next((name for name in ("main", "master", "trunk", "develop") if name in branches), "main")
