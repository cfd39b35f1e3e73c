"""`make demo`."""

import subprocess
import tempfile
from pathlib import Path

import pytest


@pytest.mark.slow
def test_the_demo_tells_its_story_briefly_and_leaves_nothing(rig):
    with tempfile.TemporaryDirectory() as scratch:
        shown = rig.run("demo", env={"TMPDIR": scratch, "HOOKLEDGER_MUTE": "tests-pass"}).stdout
        assert list(Path(scratch).iterdir()) == []

    story = (
        "held this stop",
        "`pytest -q` failed",
        "denies this call",
        "lets it stop",
        "2 stops held, 1 obligation met",
    )
    places = [shown.index(words) for words in story]
    assert places == sorted(places)
    assert shown.count("lets it stop") == 1
    assert len(shown.splitlines()) <= 64
    assert max(len(line) for line in shown.splitlines()) <= 105
    assert list(rig.user_home.iterdir()) == []
    assert scratch not in subprocess.run(["ps", "axww"], capture_output=True, text=True, errors="replace").stdout
