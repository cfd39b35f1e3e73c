"""`install --require` tells a teammate without hookledger, and nobody else."""

import json
import subprocess

import pytest

from hookledger.handlers.hosts import HOSTS
from hookledger.install.required import is_notice
from hookledger.install.settings.settings_file import hook_objects
from tests.inline import Inline


@pytest.mark.parametrize("host", ["claude", "codex", "gemini"])
def test_a_teammate_is_told_once_a_session(rig, host):
    inline, options = Inline(rig.home.folder), ("--host", host, "--project", rig.project)
    settings = rig.save(HOSTS[host].wiring.files["project"], "{ }\n")
    assert "requires hookledger" in inline.run("install", "--require", "--dry-run", *options)
    inline.run("install", "--require", *options)
    assert not inline.json("install", "--require", *options)["changed"]
    assert not inline.json("install", *options)["changed"]
    (notice,) = [hook for _, hook, _ in hook_objects(json.loads(settings.read_text())) if is_notice(hook)]

    def start(home, source):
        payload, env = json.dumps(rig.payload("SessionStart", source=source)), {"HOME": str(home)}
        done = subprocess.run(notice["command"], shell=True, input=payload, env=env, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    assert "hookledger install" in json.loads(start(rig.folder, "startup"))["systemMessage"]
    assert start(rig.folder, "compact") == start(rig.user_home, "startup") == ""
    inline.run("uninstall", *options)
    assert settings.read_text() == "{ }\n"
