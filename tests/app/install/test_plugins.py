"""A host that is wired by a plugin."""

import pytest

from hookledger.install.provided import stamped

PLUGIN = ".opencode/plugins/hookledger.js"


def plugin_checks(cli):
    checks = cli("doctor", "--json")["checks"]
    return {check["name"]: check["status"] for check in checks if check["name"].startswith("opencode")}


@pytest.mark.slow
def test_it_is_written_once_holds_no_path_and_leaves_nothing(cli, rig):
    before = sorted(rig.project.rglob("*"))
    assert PLUGIN in cli("install", "--host", "opencode", "--dry-run").out
    assert sorted(rig.project.rglob("*")) == before

    cli("install", "--host", "opencode")

    assert str(rig.folder) not in (rig.project / PLUGIN).read_text()
    assert cli("install", "--json")["changed"] is False
    assert plugin_checks(cli)["opencode entries"] == "ok"
    cli("uninstall", "--remove-scripts")
    assert sorted(rig.project.rglob("*")) == before and not rig.home.launcher.exists()


def test_the_scripts_stay_while_a_plugin_needs_them(cli, rig):
    cli("install", "--host", "opencode", "--user")
    cli("install", "--host", "claude")

    kept = cli("uninstall", "--remove-scripts", "--json")["kept"]

    assert str(rig.user_home / ".config/opencode/plugins/hookledger.js") in kept[str(rig.home.launcher)]


@pytest.mark.slow
def test_an_edited_plugin_is_neither_replaced_nor_removed(cli, rig):
    cli("install", "--host", "opencode")
    edited = (rig.project / PLUGIN).read_text() + "console.log(1);\n"
    rig.save(PLUGIN, edited)

    assert "--force" in cli("install", "--host", "opencode", status=1).err
    assert plugin_checks(cli)["opencode plugin"] == "warn"
    assert "you have edited it" in cli("uninstall").out
    assert (rig.project / PLUGIN).read_text() == edited


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_an_older_plugin_is_updated(cli, rig, newline):
    cli("install", "--host", "opencode")
    (rig.project / PLUGIN).write_bytes(stamped(b"// Older.\n").replace(b"\n", newline))

    assert cli("install", "--json")["written"] == [str(rig.project / PLUGIN)]


def test_a_lost_plugin_is_a_fault_and_a_config_folder_is_no_host(cli, rig):
    (rig.user_home / ".config").mkdir(exist_ok=True)
    assert cli("install", "--json")["hosts"] == ["claude"]
    cli("install", "--host", "opencode")
    (rig.project / PLUGIN).unlink()

    assert "hookledger install --host opencode" in cli("doctor", status=1).out
