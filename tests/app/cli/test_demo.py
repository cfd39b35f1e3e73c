"""`make demo`."""

import subprocess
import tempfile
from pathlib import Path

import pytest


@pytest.mark.slow
def test_the_demo_tells_its_story_on_one_screen_and_leaves_nothing(rig):
    with tempfile.TemporaryDirectory() as scratch:
        shown = rig.run("demo", env={"TMPDIR": scratch, "HOOKLEDGER_MUTE": "pages"}).stdout
        assert list(Path(scratch).iterdir()) == []

    story = ("pages delivered", "denied the call", "migrations never fired", "**/migrations/*.sql", "gains migrations")
    places = [shown.index(words) for words in story]
    assert places == sorted(places)
    assert len(shown.splitlines()) <= 42
    assert max(len(line.replace(scratch, "/tmp")) for line in shown.splitlines()) <= 100
    assert list(rig.user_home.iterdir()) == []
    assert scratch not in subprocess.run(["ps", "axww"], capture_output=True, text=True, errors="replace").stdout
