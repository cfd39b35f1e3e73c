"""The life of a session and of a subagent, each as one table.

Hosts send stops without starts, and tool calls after an end. Such a step is taken all the same and reported as out of
order, so that it can be marked. Nothing is dropped and no pairing is invented. A step that a table does
not list changes nothing.
"""

from typing import Literal

Status = Literal["new", "active", "idle", "compacting", "ended", "running", "stopped", "orphaned"]
Step = Literal["start", "prompt", "work", "stop", "send_back", "compact", "end"]
Table = dict[tuple[Status, Step], tuple[Status, bool]]

_IN_ORDER, _OUT_OF_ORDER = True, False

SESSION: Table = {
    ("new", "start"): ("active", _IN_ORDER),
    ("new", "prompt"): ("active", _OUT_OF_ORDER),
    ("new", "work"): ("active", _OUT_OF_ORDER),
    ("new", "stop"): ("idle", _OUT_OF_ORDER),
    ("new", "compact"): ("compacting", _OUT_OF_ORDER),
    ("new", "end"): ("ended", _OUT_OF_ORDER),
    ("active", "stop"): ("idle", _IN_ORDER),
    ("active", "compact"): ("compacting", _IN_ORDER),
    ("active", "end"): ("ended", _IN_ORDER),
    ("idle", "start"): ("active", _IN_ORDER),
    ("idle", "prompt"): ("active", _IN_ORDER),
    ("idle", "work"): ("active", _IN_ORDER),  # A Stop hook can make the turn go on.
    ("idle", "send_back"): ("active", _IN_ORDER),
    ("idle", "compact"): ("compacting", _IN_ORDER),
    ("idle", "end"): ("ended", _IN_ORDER),
    ("compacting", "start"): ("active", _IN_ORDER),
    ("compacting", "prompt"): ("active", _IN_ORDER),  # Not every host says when a compaction is over.
    ("compacting", "work"): ("active", _IN_ORDER),
    ("compacting", "stop"): ("idle", _IN_ORDER),
    ("compacting", "end"): ("ended", _IN_ORDER),
    ("ended", "start"): ("active", _IN_ORDER),  # Resumed.
    ("ended", "prompt"): ("active", _OUT_OF_ORDER),
    ("ended", "work"): ("ended", _OUT_OF_ORDER),
    ("ended", "stop"): ("ended", _OUT_OF_ORDER),
    ("ended", "compact"): ("ended", _OUT_OF_ORDER),
    ("ended", "end"): ("ended", _OUT_OF_ORDER),
}

SUBAGENT: Table = {
    ("new", "start"): ("running", _IN_ORDER),
    ("new", "work"): ("running", _OUT_OF_ORDER),
    ("new", "compact"): ("running", _OUT_OF_ORDER),
    ("new", "stop"): ("orphaned", _OUT_OF_ORDER),
    ("running", "start"): ("running", _OUT_OF_ORDER),
    ("running", "stop"): ("stopped", _IN_ORDER),
    ("running", "end"): ("stopped", _IN_ORDER),  # Its session has ended.
    ("stopped", "start"): ("running", _IN_ORDER),  # Resumed.
    ("stopped", "send_back"): ("running", _IN_ORDER),
    ("stopped", "work"): ("stopped", _OUT_OF_ORDER),
    ("stopped", "stop"): ("stopped", _OUT_OF_ORDER),
    ("orphaned", "start"): ("stopped", _OUT_OF_ORDER),
    ("orphaned", "work"): ("orphaned", _OUT_OF_ORDER),
    ("orphaned", "stop"): ("orphaned", _OUT_OF_ORDER),
}
