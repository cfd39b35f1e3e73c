"""What `doctor` says of managed settings and plugins."""

import json
import sys
from pathlib import Path

import pytest
from msgspec import structs

from hookledger.handlers.hosts import HOSTS
from tests.inline import Inline

EXAMPLES = Path(__file__).parents[3] / "examples/team"
MANAGED = (EXAMPLES / "managed-settings.json").read_text()
WORKING = MANAGED.replace("/opt/hookledger/bin/hookledger", f"{sys.executable} -m hookledger")
ONLY = '{"allowManagedHooksOnly": true}'


@pytest.fixture
def faults(rig, monkeypatch):
    """Gives the names of the checks that fail, after running `install` with the arguments, if there are any."""
    wiring = structs.replace(HOSTS["claude"].wiring, managed_folders=(str(rig.project / "etc"),))
    monkeypatch.setitem(HOSTS, "claude", structs.replace(HOSTS["claude"], wiring=wiring))
    monkeypatch.setattr("hookledger.install.doctor.checkup.try_hook", lambda *_: ([], 0.1))
    inline = Inline(rig.home.folder)

    def check(*install, status=0):
        if install:
            inline.run(*install, "--project", rig.project)
        checks = inline.json("doctor", "--project", rig.project, status=status)["checks"]
        return [one["name"] for one in checks if one["status"] == "fail"]

    return check


@pytest.mark.slow
def test_entries_do_not_count_where_only_managed_hooks_run(rig, faults):
    rig.save("etc/managed-settings.json", ONLY)
    assert faults("install", status=1) == ["claude allowManagedHooksOnly"]

    rig.save("etc/managed-settings.d/hookledger.json", WORKING)
    assert faults() == []


def test_managed_hooks_need_no_install_and_outlive_a_projects_switch(rig, faults):
    rig.save("etc/managed-settings.json", WORKING)
    rig.save(".claude/settings.json", '{"disableAllHooks": true}')
    assert faults() == []

    rig.save("etc/managed-settings.d/off.json", '{"disableAllHooks": true}')
    assert faults(status=1) == ["claude disableAllHooks"]


def test_managed_hooks_whose_program_is_gone_fail(rig, faults):
    rig.save("etc/managed-settings.json", MANAGED.replace("/opt", str(rig.folder)))

    assert faults(status=1) == ["claude stale entries"]


def test_a_plugin_counts_while_it_is_enabled_and_has_its_launcher(rig, faults):
    installed = {"plugins": {"hookledger@team": [{"installPath": str(EXAMPLES / "marketplace/hookledger")}]}}
    rig.save(rig.user_home / ".claude/plugins/installed_plugins.json", json.dumps(installed))
    rig.save(rig.user_home / ".claude/settings.json", '{"enabledPlugins": {"hookledger@team": true}}')
    assert faults(status=1) == ["home", "launcher"]
    assert faults("install", "--print") == []

    rig.save(".claude/settings.json", '{"enabledPlugins": {"hookledger@team": false}}')
    assert faults(status=1) == ["entries"]
