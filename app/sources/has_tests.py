"""Finds out whether a project has tests, by the names that each language gives them."""

from collections import deque

from hookledger.events import limits
from hookledger.events.lazy_patterns import lazy_pattern
from hookledger.sources.cache import Reads

_CODE = r"(?:py|[cm]?[jt]sx?|rs|go|rb|java|kt|scala|cs|php|swift|dart|exs?|c|cc|cpp)"
_TEST_FILE = lazy_pattern(
    rf"(?:^|/)(?:test_[^/]*\.py|tests\.py|[^/]*[._-](?:test|spec)\.{_CODE}|test\.[cm]?[jt]s)$"
    r"|[a-z\d]Tests?\.(?:java|kt|scala|cs|php|swift)$"
    rf"|(?:^|/)(?:[Tt]ests?|spec|__tests__)/(?:.*/)?(?!__init__\.|conftest\.)[^/]*\.{_CODE}$"
)
_RUST_TEST = lazy_pattern(rb"#\[(?:cfg\(test\)|(?:\w+::)?test\b)")  # Rust keeps them in the source.
_NOT_OURS = frozenset(["node_modules", "vendor", "venv", "site-packages", "dist", "build", "target", "__pycache__"])


def _has_rust_tests(reads: Reads, paths: list[str]) -> bool:
    for path in paths[: limits.TEST_SEARCH_FILES]:
        try:
            if _RUST_TEST.search(reads.content(path, limits.WHOLE_TEXT)):
                return True
        except OSError:
            continue
    return False


def has_tests(reads: Reads, root: str) -> bool:
    """Searches a folder for a test, nearest first and within limits. Folders named for tests go before the others."""
    pending, rust = deque([root]), []
    for _ in range(limits.TEST_SEARCH_FOLDERS):
        if not pending:
            break
        for entry in reads.entries(pending.popleft(), limits.PROFILE_NAMES) or ():
            if entry.name.startswith(".") or entry.name in _NOT_OURS or entry.is_symlink():
                continue
            if entry.is_dir():
                (pending.appendleft if "test" in entry.name.lower() else pending.append)(entry.path)
            elif _TEST_FILE.search(entry.path.removeprefix(root)):
                return True
            elif entry.name.endswith(".rs"):
                rust.append(entry.path)
    return _has_rust_tests(reads, rust)
