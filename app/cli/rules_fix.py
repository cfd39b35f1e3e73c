"""What `rules check` does for --fix and --format github."""

import os
from collections.abc import Iterator
from pathlib import Path

from hookledger.engine.globs import is_foreign
from hookledger.engine.rules.formats.repairs import mended
from hookledger.events.errors import BadInput
from hookledger.install.settings.safe_write import read_file, replace_file
from hookledger.rulebook.checks import Finding
from hookledger.rulebook.inventory import Inventory
from hookledger.sources.project import is_inside


def curable_files(inventory: Inventory) -> dict[str, tuple[Path, bytes, bytes]]:
    """Finds the Markdown rules that can be mended. By source, it gives the path and the bytes before and after.

    Other tools' files are theirs, and a project's link must not lead a write out of the project.
    """
    root, curable = inventory.project.root, {}
    ours = (parsed for parsed in inventory.files if not any(map(is_foreign, parsed.rules)))
    for source in sorted({problem.source for parsed in ours for problem in (*parsed.problems, *parsed.warnings)}):
        path = Path(root, os.path.expanduser(source))
        if not source.lower().endswith((".md", ".md.tmpl")) or not path.is_file():
            continue
        if path.is_relative_to(root) and not is_inside(str(path), root):
            continue
        try:
            before = read_file(path) or b""
        except BadInput:  # That it cannot be read is among the findings already.
            continue
        after = mended(before.decode("utf-8", "surrogateescape")).encode("utf-8", "surrogateescape")
        if after != before:
            curable[source] = path, before, after
    return curable


def fix_files(inventory: Inventory) -> Iterator[str]:
    """Mends what can be mended, and yields the name of each file that it changed."""
    for source, (path, before, after) in curable_files(inventory).items():
        replace_file(path, before, after)
        yield source


def _escaped(text: str, special: str) -> str:
    """Percent-encodes the characters that would end a part of a workflow command."""
    return "".join(f"%{ord(letter):02X}" if letter in special else letter for letter in text)


def github_annotation(finding: Finding, root: str) -> str:
    """Writes a finding as a workflow command, which GitHub shows on its line of a pull request."""
    path, workspace = Path(root, finding.source), os.environ.get("GITHUB_WORKSPACE") or root
    file = str(path.relative_to(workspace)) if path.is_relative_to(workspace) else finding.source
    name, message = _escaped(file, "%\r\n:,"), _escaped(finding.message, "%\r\n")
    return f"::{finding.severity} file={name},line={finding.line}::{message}"
