"""The `emit` command, which lets a user's own script add a note to the ledger."""

import json
import os
from typing import Annotated

from cyclopts import Parameter

from hookledger.cli.options import Json, Project, project_root
from hookledger.cli.terminal import print_json, say, tell
from hookledger.events.errors import BadInput
from hookledger.history.emit import record_note
from hookledger.sources.home import find_home


def emit(
    name: str,
    /,
    *,
    session: str | None = None,
    data: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Append a note from your own script, and print its position.

    Example: `hookledger emit deployed --session last --data '{"env": "staging"}'`

    Parameters
    ----------
    name
        What happened.
    session
        The session that it belongs to, or a new id. Default: a stream named `notes`.
    data
        Any JSON. It is redacted like everything else.
    """
    try:
        value = None if data is None else json.loads(data, parse_constant=str)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"--data is not JSON: {error}. Nothing was recorded.") from None
    position = record_note(find_home(), project_root(project), os.environ, name, session, value)
    if position is None:
        tell("Recording is switched off here, so nothing was recorded.")
    if as_json:
        print_json({"position": position})
    elif position:
        say(str(position))
