"""Where a file lies: in which folder, package or dependency tree."""

from msgspec import Struct

from hookledger.events.calls import Access
from hookledger.events.lazy_patterns import lazy_pattern

# Nobody writes these by hand. The second kind are ordinary words, so they count only at the top of a package.
_NOT_SOURCE = lazy_pattern(
    r"(?:^|/)(node_modules|bower_components|site-packages|__pycache__|\.(?:git|venv|tox|next|nuxt|svelte-kit|turbo)"
    r"|\.(?:pytest_|mypy_|ruff_|parcel-)?cache)/"
    r"|^(dist|build|out|target|vendor|venv|coverage)/"
)


def within(path: str, folder: str) -> str | None:
    """Returns the path from a folder, or None if it lies elsewhere. The folder "" holds every relative path."""
    if not folder:
        return path
    if path.startswith(folder) and (path[len(folder) : len(folder) + 1] in ("/", "") or folder == "/"):
        return path[len(folder) :].lstrip("/")
    return None


class TouchedFile(Struct, frozen=True):
    """A file that a call uses, placed in its project."""

    path: str  # Absolute.
    access: Access
    relative: str | None  # From the project's root. None if the file lies outside it.
    package: str = ""  # The nearest package's folder, from the root.

    @property
    def shown(self) -> str:
        """The path as people are shown it."""
        return self.relative or self.path

    @property
    def in_package(self) -> str:
        """The path from its package's folder."""
        return within(self.shown, self.package) or self.shown

    @property
    def generated_folder(self) -> str | None:
        """The dependency or build folder in which it lies, if any."""
        found = _NOT_SOURCE.search(self.shown) or (self.package and _NOT_SOURCE.search(self.in_package))
        return found[1] or found[2] if found else None

    def seen_from(self, folder: str) -> str:
        """Returns the path from a folder of the project or, if the file lies elsewhere, as it is shown."""
        return within(self.shown, folder) or self.shown
