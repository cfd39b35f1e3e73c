"""The files that an install provides: the scripts in the home, and the starter rules that were enabled."""

import os
import shlex
import sys
from pathlib import Path

from hookledger.install.entries import MCP_SCRIPT
from hookledger.install.provided import is_stamped
from hookledger.install.settings.safe_write import read_file
from hookledger.service.launcher import launcher_script
from hookledger.sources.bundled import starter_files
from hookledger.sources.home import Home
from hookledger.sources.project import FOLDER, is_inside


def scripts(home: Home, *, mcp: bool = False) -> dict[Path, bytes]:
    """Returns the content that each script in the home should have.

    The one for MCP counts if it is asked for or is there already.
    """
    provided = {home.launcher: launcher_script()}
    if mcp or (home.folder / MCP_SCRIPT).exists():
        provided[home.folder / MCP_SCRIPT] = (
            "# MCP entries source this, with the home as $1 and the options after it.\n"
            f'export HOOKLEDGER_HOME="$1"\nshift\nexec {shlex.quote(sys.executable)} -EPm hookledger mcp "$@"\n'
        )
    return {path: os.fsencode(text) for path, text in provided.items()}


def enabled_starters(home: Home, root: str) -> dict[Path, bytes]:
    """Returns today's text for each starter rule that was copied in.

    A user's own rule of that name has no stamp, and is left out.
    """
    found = {}
    for starter in sorted(starter_files()):
        copies = [home.rules / starter.name]
        in_project = Path(root, FOLDER, "rules", starter.name)
        if is_inside(str(in_project), root):
            copies.append(in_project)
        for path in copies:
            if os.path.isfile(path) and is_stamped(read_file(path) or b""):
                found[path] = starter.read_bytes()
    return found
