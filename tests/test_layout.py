"""The links in src/ show editors and type checkers the package as it is installed."""

from pathlib import Path

ROOT = Path(__file__).parents[1]
FOLDERS = ["devices", "engine", "events", "handlers", "ledger", "projections"]


def test_src_links_to_every_part_of_the_package():
    in_app = [path for path in (ROOT / "app").iterdir() if path.is_file() or (path / "__init__.py").exists()]
    parts = [path for path in [*in_app, *(ROOT / name for name in FOLDERS)] if not path.name.startswith(".")]

    linked = {link.resolve() for link in (ROOT / "src/hookledger").iterdir() if link.is_symlink()}

    assert linked == {part.resolve() for part in parts}, "run `make links`"
