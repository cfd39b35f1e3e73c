"""Setting `notes` in a config.toml, with the rest of its text kept."""

import codecs
import os
from collections.abc import MutableMapping
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from hookledger.events.errors import BadInput
from hookledger.install.settings.file_edit import FileEdit
from hookledger.install.settings.safe_write import read_file
from hookledger.sources.config import PROJECT_CONFIG, expand
from hookledger.sources.home import Home, user_home
from hookledger.sources.project import is_inside

_KEY = "notes"
Table = MutableMapping[str, Any]


def _set_notes(table: Table, folder: str | None) -> None:
    """Sets `notes` in a table, in the letter case that it has there. With no folder, removes it."""
    key = next((key for key in table if key.lower() == _KEY), _KEY)
    if folder is None:
        table.pop(key, None)
    elif table.get(key) != folder:
        table[key] = folder


def _set_project_notes(document: Table, root: str, folder: str | None) -> None:
    """Sets or removes `notes` in each `[projects."PATH"]` table that names this project, adding one if needed."""
    if "projects" not in document and folder:
        document["projects"] = tomlkit.table(is_super_table=True)
    projects, base = document.get("projects", {}), user_home(os.environ)
    if not isinstance(projects, dict) or not all(isinstance(table, dict) for table in projects.values()):
        raise TOMLKitError("`projects` must hold a table for each project")
    matching = [name for name in projects if os.path.realpath(expand(name, base, base)) == os.path.realpath(root)]
    for name in matching:
        _set_notes(projects[name], folder)
    if folder and not matching:
        projects[root] = {_KEY: folder}


def _plan_edit(path: Path, folder: str | None, root: str | None = None) -> FileEdit:
    """Sets the key, or with no folder removes it: at the top or, given a root, in that project's table."""
    before = read_file(path)
    try:
        text = (before or b"").decode("utf-8-sig")
        crlf = text.count("\r\n") == text.count("\n") > 0
        document = tomlkit.parse(text.replace("\r\n", "\n") if crlf else text)
        if root is None:
            _set_notes(document, folder)
        else:
            _set_project_notes(document, root, folder)
        edited = tomlkit.dumps(document).replace("\n", "\r\n" if crlf else "\n")
        bom = codecs.BOM_UTF8 if before and before.startswith(codecs.BOM_UTF8) else b""
        return FileEdit(path, before, before if edited == text else bom + edited.encode())
    except (TOMLKitError, UnicodeError) as error:
        line = getattr(error, "line", 1)
        raise BadInput(f"{path}:{line}: {error}. Nothing was changed. Correct it and try again.") from None


def plan_notes(home: Home, root: str, folder: Path, *, everywhere: bool = False) -> list[FileEdit]:
    """Plans the config edits for `install --notes FOLDER`. Writes nothing.

    A folder in the project is set in its config, for the team. Any other is a path of this machine.
    """
    if not (folder := Path(os.path.abspath(folder.expanduser()))).is_dir():
        raise BadInput(f"--notes {folder} is not a folder. Nothing was changed. Create it, or name another.")
    config = Path(root, PROJECT_CONFIG)
    if everywhere:
        return [_plan_edit(home.config, str(folder))]
    if config == home.config or not is_inside(str(folder), root):
        return [_plan_edit(home.config, str(folder), root)]
    if not is_inside(str(config), root):
        raise BadInput(f"{config} links to a place outside the project. Nothing was changed. Remove the link.")
    relative = os.path.relpath(os.path.realpath(folder), os.path.realpath(root))
    return [_plan_edit(config, relative), _plan_edit(home.config, None, root)]  # The user's own key would outrank it.
