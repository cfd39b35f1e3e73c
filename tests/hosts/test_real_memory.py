"""Each real host is told of the last session, and sends none of that back to be stored."""

import shutil

import pytest

from hookledger.testing import Session
from tests.hosts.real import drive, times_said

pytestmark = pytest.mark.hosts


@pytest.mark.parametrize("host", ["claude", "codex", "gemini", "copilot", "opencode"])
def test_a_new_session_hears_of_the_last_and_keeps_no_copy(rig, host):
    with Session(rig.folder / "earlier", project=rig.project) as earlier:
        earlier.prompt("Teach the calculator about quaternions.")
        earlier.stop("The calculator multiplies quaternions, by way of zanzibar.")
    shutil.copytree(earlier.home, rig.home.folder)
    rig.run("rules", "enable", "past-sessions")
    rig.run("install", "--host", host)

    requests = drive(rig, host, [{"prompt": "How does the calculator multiply quaternions?"}, {"say": "Like so."}])

    last = [request for request in requests if request["agent"] == "main"][-1]
    assert times_said(last, "The last session in this project") == 1
    assert times_said(last, "A past session on this subject") == 1
    rig.run("forget", earlier.id, "--yes")
    assert "zanzibar" not in rig.run("export").stdout
    assert rig.json("replay")["differences"] == []
