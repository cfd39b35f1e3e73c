"""Moving a session from another machine into a project on this one, so that its paths mean the same files."""

import os
import re
from pathlib import PurePosixPath

from msgspec import structs

from hookledger.events.calls import Call, ToolCall


def root_there(cwd: str, here: str) -> str:
    """Finds the folder of the other machine that stands for `here`, given where the session began.

    That is `cwd` itself, unless it ends in folders that the project has.
    """
    parts = PurePosixPath(cwd).parts
    if not parts or parts[-1] == os.path.basename(here):
        return cwd
    for start in range(2, len(parts)):
        if os.path.isdir(os.path.join(here, *parts[start:])):
            return str(PurePosixPath(*parts[:start]))
    return cwd


def relocate(call: Call, there: str, here: str) -> Call:
    """Returns a call with its folder, its files and the paths in its command below `here`."""
    if there in ("", "/", here):
        return call
    whole_path = re.compile(rf"(?<![\w./-]){re.escape(there)}(?![\w.-])")

    def moved(text: str) -> str:
        return whole_path.sub(lambda found: here, text)

    call = structs.replace(call, cwd=moved(call.cwd))
    if not isinstance(call, ToolCall):
        return call
    files = tuple(structs.replace(touch, path=moved(touch.path)) for touch in call.files)
    written = {moved(path): text for path, text in call.written.items()}
    return structs.replace(call, files=files, written=written, command=moved(call.command))
