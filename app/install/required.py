"""`install --require`: an entry that tells a teammate without hookledger that the project's rules are not in force.

It stands beside the usual entry, which thus stays the same in every scope, so that hosts still run that only once.
"""

import json
import tempfile
from pathlib import Path
from typing import Any

from hookledger.events.calls import SessionStarted
from hookledger.handlers.hosts.host import Host, Reply
from hookledger.install.entries import command_of, owns
from hookledger.install.settings.editing import add_entries
from hookledger.install.settings.file_edit import FileEdit
from hookledger.install.settings.settings_file import WantedEntries
from hookledger.sources.home import Home

_EVENT = "SessionStart"
_OPENING = "This project requires hookledger"
_NOTICE = (
    f"{_OPENING}, which is not set up here, so its rules are not in force. Install it, and run: hookledger install"
)
# A session that is compacted or resumed starts again, and has been told. The default is given as in `entry_command`.
_TEST = 'grep -Eq "source. *: *.(compact|resume)" || [ -r "${HOOKLEDGER_HOME:=$HOME/.hookledger}/hook.sh" ]'


def notice_entries(host: Host) -> WantedEntries | None:
    """Returns the entry for a host, or None if a command cannot show its user a message at the start."""
    wiring, start = host.wiring, SessionStarted(hook=_EVENT)
    if wiring.plugin or not host.tells_user(start):
        return None
    reply = json.dumps(host.render(start, Reply(notice=_NOTICE)))
    script = f"{_TEST} || printf %s {json.dumps(reply)}"
    entry = wiring.entry(_EVENT, f"/bin/sh -c '{script}'" if wiring.any_shell else script)
    if "name" in entry:
        entry["name"] += "-required"
    return WantedEntries({_EVENT: entry}, wiring.grouped, wiring.top_level)


def is_notice(entry: dict[str, Any]) -> bool:
    """Whether a hook object is the one that --require adds."""
    return _TEST in (command := command_of(entry)) and _OPENING in command


def is_any_of_ours(entry: dict[str, Any]) -> bool:
    """Whether `uninstall` removes a hook object or a server object."""
    return owns(entry) or is_notice(entry)


def add_notice(home: Home, edit: FileEdit, notice: WantedEntries, comments: bool, dry_run: bool) -> FileEdit:
    """Adds the notice after the edit that added the usual entries, and returns both as one edit."""
    if not dry_run:
        after = add_entries(edit.path, notice, is_notice, receipts=home.receipts, comments=comments).after
        return FileEdit(edit.path, edit.before, after)
    with tempfile.TemporaryDirectory() as scratch:  # The first edit was not made, so plan from a copy that has it.
        (copy := Path(scratch, edit.path.name)).write_bytes(edit.after or b"")
        after = add_entries(copy, notice, is_notice, receipts=Path(scratch), comments=comments, dry_run=True).after
    return FileEdit(edit.path, edit.before, after)
