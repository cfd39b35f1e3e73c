"""Replaying a bundle on its own, for a test."""

import os
import tempfile
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from hookledger.events.errors import BadInput
from hookledger.history.replay.compare import Difference, replay
from hookledger.history.replay.trial import Trial
from hookledger.history.transfer.batch_append import Imported
from hookledger.history.transfer.imports import import_bundle
from hookledger.ledger.bundle import check_bundle
from hookledger.ledger.sqlite import Ledger
from hookledger.ledger.store import TRANSCRIPT
from hookledger.sources.home import Home


def replay_bundle(path: str | os.PathLike[str], *, rules: Sequence[str | os.PathLike[str]] = ()) -> list[Difference]:
    """The calls of a bundled session that are decided otherwise now, by its own rules or by those in `rules`.

    It reads none of your config and leaves no file. What only a newer engine changed is no difference.
    """
    header, folders = check_bundle(Path(path)), [os.path.abspath(folder) for folder in rules]
    if missing := [folder for folder in folders if not os.path.exists(folder)]:
        raise BadInput(f"The rule folder {missing[0]} does not exist.")
    if header.origin == TRANSCRIPT:  # A test on it would pass whatever the rules are.
        raise BadInput(f"{path} comes from a transcript, so it has no decisions to compare. Bundle a recorded session.")
    with tempfile.TemporaryDirectory() as scratch, closing(Ledger((home := Home(scratch)).ledger)) as ledger:
        import_bundle(ledger, Path(path), header, Imported())
        env = {"HOME": scratch, "HOOKLEDGER_RULES": os.pathsep.join(folders)}
        found = replay(ledger, ledger.streams(), Trial(home, scratch, env).swap if folders else None)
    return [difference for difference in found.differences if not difference.older_engine]
