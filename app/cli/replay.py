"""The `replay` command, which decides recorded calls again and reports what differs."""

import shutil
import sys
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec import json, structs

from hookledger.cli.options import AllProjects, Json, LedgerUrl, Project, Rules, SessionName, scope_root
from hookledger.cli.terminal import progress, tell
from hookledger.events import limits

if TYPE_CHECKING:
    from hookledger.history.replay.compare import ContextChange, Difference, Replay


def _write_json(found: Iterable["Difference | ContextChange"], totals: "Replay") -> None:
    """Prints a replay's result as one JSON object.

    The two long lists wait in temporary files, so that memory stays flat and a failure prints no half of them.
    """
    from hookledger.history.replay.compare import Difference

    with tempfile.SpooledTemporaryFile(limits.MB) as calls, tempfile.SpooledTemporaryFile(limits.MB) as contexts:
        for item in found:
            spool = calls if isinstance(item, Difference) else contexts
            if spool.tell():
                spool.write(b",")
            spool.write(json.encode(item))
        head = structs.asdict(totals) | {"rules": [*totals.rules.values()], "unknown": [*totals.unknown.values()]}
        del head["differences"], head["different"]
        out = sys.stdout.buffer
        out.write(json.encode(head)[:-1])
        for name, spool in ((b"contexts", contexts), (b"differences", calls)):
            out.write(b',"%s":[' % name)
            spool.seek(0)
            shutil.copyfileobj(spool, out)
            out.write(b"]")
        out.write(b"}\n")


def replay(
    session: SessionName = "",
    /,
    *,
    rules: Rules = None,
    project: Project = None,
    all_projects: AllProjects = False,
    ledger: LedgerUrl = None,
    as_json: Json = False,
) -> int:
    """Decide recorded calls again, in all sessions by default. Exits 1 on a difference.

    With --rules, shows what those rules would have changed in this project's sessions. Nothing is written.

    Example: `hookledger replay --rules .hookledger/rules`
    """
    from hookledger.cli.replay_view import ShownChanges, show_replay
    from hookledger.cli.trials import baseline, trial_of
    from hookledger.history.replay.compare import Replayer
    from hookledger.history.replay.screening import screen
    from hookledger.history.scope import find_session, scope_of
    from hookledger.history.stores import open_store
    from hookledger.ledger.sqlite import Ledger
    from hookledger.sources.home import find_home

    trial, samples = trial_of(rules, project), ShownChanges()
    with open_store(find_home(), ledger) as store:
        root = scope_root(all_projects, project)
        if session:
            streams = [find_session(store, session, root)]
        else:
            scope = scope_of(store, root if trial else None)
            streams = scope.streams
            if not as_json and len(streams) < len(list(store.streams())):
                tell(f"Trying the rules on the sessions of {scope.project}. --all takes every project's.")

        def found() -> Iterable["Difference | ContextChange"]:
            with progress("Replaying", sum(stream.calls for stream in streams)) as advance:
                screened = screen(store, streams) if isinstance(store, Ledger) and not trial else ()
                yield from replayer.run(streams, advance, screened)

        replayer = Replayer(store, trial.swap if trial else None, baseline(rules, project))
        with suppress(BrokenPipeError):  # A difference still fails the check if the reader has left.
            if as_json:
                _write_json(found(), replayer.totals)
            else:
                samples.collect(found())
                show_replay(replayer.totals, samples, compared=trial is not None)
    return int(replayer.totals.different > replayer.totals.older_engine)
