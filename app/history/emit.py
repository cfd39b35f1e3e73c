"""Appending a note from a user's own script."""

from collections.abc import Mapping

from hookledger.events import codec, limits
from hookledger.events.base import NoteRecorded
from hookledger.events.errors import BadInput
from hookledger.history.stores import open_local
from hookledger.ledger.store import find_stream
from hookledger.sources.home import Home
from hookledger.sources.project_config import current_project

SCRIPT_HOST, DEFAULT_SESSION = "script", "notes"


def record_note(
    home: Home, root: str, env: Mapping[str, str], name: str, session: str | None, data: object
) -> int | None:
    """Redacts and appends a note.

    Returns its position, or None if recording is off. A session id that is not known yet starts a stream.
    """
    project = current_project(home, root, env)
    if not 0 < len(name.strip()) <= limits.NAME or len(session or "") > limits.NAME:
        raise BadInput(f"A note's name and a session id must have 1 to {limits.NAME} characters.")
    note = NoteRecorded(name=project.redactor.text(name), data=project.redactor.json(data))
    if len(codec.encode(note)) > limits.WHOLE_TEXT:
        raise BadInput(f"A note's data can have at most {limits.WHOLE_TEXT // limits.MB} MB. Nothing was recorded.")
    if project.excluded:
        return None
    with open_local(home, create=True) as ledger:
        session_id = project.redactor.text(session or DEFAULT_SESSION)
        if session and (session == "last" or next(ledger.streams(session_id, 1), None)):
            stream = find_stream(ledger, session_id)
            if stream.origin:
                raise BadInput(f"Session {stream.session_id} was imported, so nothing can be added to it.")
            return ledger.record(stream.host, stream.session_id, [note], stream.project)
        return ledger.record(SCRIPT_HOST, session_id, [note], project.redactor.text(root))
