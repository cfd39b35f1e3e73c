"""`install` and `uninstall`."""

import json
import os
import stat
import subprocess
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path

import pytest

from hookledger.handlers import hosts
from hookledger.install.entries import command_of, owns, settings_path
from hookledger.install.provided import provide
from hookledger.install.settings.settings_file import hook_objects, read_settings
from tests.rig import DATA, Rig, context_of

SETTINGS = ".claude/settings.json"
HOSTS = {name: host for name, host in hosts.HOSTS.items() if not host.wiring.plugin}
ALL = ",".join(HOSTS)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def wired(path):
    return [event for event, hook, _ in hook_objects(read_settings(path, comments=True)) if owns(hook)]


def settings_with(*commands, event="PreToolUse"):
    return json.dumps({"hooks": {event: [{"hooks": [{"type": "command", "command": one} for one in commands]}]}})


@pytest.mark.parametrize("sample", sorted(DATA.glob("settings/ok-*")), ids=lambda path: path.stem)
@pytest.mark.slow
def test_every_hosts_settings_come_back_byte_for_byte(cli, rig, sample):
    paths = {name: settings_path(host, "project", str(rig.project)) for name, host in HOSTS.items()}
    for path in paths.values():
        path.parent.mkdir(parents=True)
        path.write_bytes(sample.read_bytes())
    before = contents(rig.project)

    assert cli("install", "--mcp", "--json")["hosts"] == list(HOSTS)
    assert all(sorted(wired(paths[name])) == sorted(host.wiring.events) for name, host in HOSTS.items())
    installed = contents(rig.project)
    assert cli("install", "--mcp", "--json")["changed"] is False
    assert contents(rig.project) == installed
    assert cli("uninstall", "--json")["changed"] is True
    assert contents(rig.project) == before


@pytest.mark.parametrize("sample", sorted(DATA.glob("settings/bad-*")), ids=lambda path: path.stem)
def test_one_bad_file_is_refused_at_its_line_and_nothing_is_written(cli, rig, sample):
    rig.save(".cursor/hooks.json", sample.read_text())
    before = contents(rig.folder)

    refusal = cli("install", "--host", ALL, status=2).err

    assert f"hooks.json:{sample.stem.rpartition('line')[2]}:" in refusal
    assert contents(rig.folder) == before


@pytest.mark.parametrize("flags", [[], ["--local"], ["--user"]])
@pytest.mark.slow
def test_uninstall_takes_away_the_files_and_folders_that_install_made(cli, rig, flags):
    hosts = "claude,copilot" if flags == ["--local"] else ALL
    before = contents(rig.folder)
    cli("install", "--host", hosts, "--mcp", *flags)
    assert (contents(rig.project) == {rig.project / ".git": False}) == (flags == ["--user"])

    cli("uninstall", *flags)

    assert {p: c for p, c in contents(rig.folder).items() if not p.is_relative_to(rig.home.folder)} == before


@pytest.mark.parametrize(
    ("host", "variable", "files"),
    [
        ("claude", "CLAUDE_CONFIG_DIR", {"settings.json", ".claude.json"}),
        ("codex", "CODEX_HOME", {"hooks.json"}),
        ("gemini", "GEMINI_CLI_HOME", {".gemini/settings.json"}),
        ("copilot", "COPILOT_HOME", {"hooks/hookledger.json", "mcp-config.json"}),
    ],
)
def test_a_host_whose_folder_was_moved_is_wired_there(cli, rig, monkeypatch, host, variable, files):
    ((moved := rig.folder / "moved") / ".gemini").mkdir(parents=True)
    monkeypatch.setenv(variable, str(moved))

    assert cli("install", "--user", "--mcp", "--json")["hosts"] == [host]
    assert {str(path.relative_to(moved)) for path, content in contents(moved).items() if content} == files
    cli("uninstall", "--user")
    assert contents(moved) == {moved / ".gemini": False}


def test_hosts_are_found_by_their_folders(cli, rig):
    def found(*flags):
        return cli("install", "--dry-run", "--json", *flags)["hosts"]

    (rig.project / ".github").mkdir()
    assert found() == ["claude"]
    (rig.project / ".cursor").mkdir()
    (rig.user_home / ".codex").mkdir()
    assert (found(), found("--user"), found("--local")) == (["codex", "cursor"], ["codex"], ["claude"])


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--host", "codex", "--local"], "has no local settings file"),
        (["--host", "emacs"], "no host 'emacs'"),
        (["--local", "--user"], "not both"),
        (["--only", "Stop,Lunch"], "no event 'Lunch'"),
        (["--only", "Stop,stop"], "given twice"),
        (["--only", ","], "at least one"),
        (["--notes", "nowhere"], "is not a folder"),
    ],
)
def test_bad_usage_changes_nothing(cli, rig, flags, cause):
    before = contents(rig.folder)

    assert cause in cli("install", *flags, status=2).err
    assert contents(rig.folder) == before


def test_a_file_in_a_folders_place_is_found_before_anything_is_written(cli, rig):
    rig.save(".cursor", "A file, where the folder would be.")

    assert ".cursor/hooks.json" in cli("install", "--host", "claude,cursor", status=2).err
    assert not (rig.project / ".claude").exists()


def test_a_home_that_cannot_be_written_is_named_and_nothing_is_wired(cli, rig):
    rig.home.client.mkdir(parents=True)

    assert f"{rig.home.folder}: cannot be written" in cli("install", status=1).err
    assert not (rig.project / SETTINGS).exists()


def test_a_malformed_file_holds_up_an_uninstall_only_if_it_may_have_our_entries(cli, rig):
    cli("install", "--host", "claude,codex")
    theirs = rig.save(".cursor/mcp.json", "{ // Ours.\n}")
    whole = (ours := rig.project / ".codex/hooks.json").read_text()
    ours.write_text(whole + ",")

    assert ".codex/hooks.json:" in cli("uninstall", status=2).err
    assert wired(rig.project / SETTINGS)
    ours.write_text(whole)
    assert cli("uninstall", "--json")["removed"] == [str(ours), str(rig.project / SETTINGS)]
    assert theirs.read_text() == "{ // Ours.\n}"
    assert ".cursor/mcp.json:1:" in cli("uninstall", status=2).err


def test_only_wires_the_named_events(cli, rig):
    cli("install", "--host", "claude,cursor,gemini", "--only", "pretooluse")

    assert wired(rig.project / SETTINGS) + wired(rig.project / ".cursor/hooks.json") == ["PreToolUse", "preToolUse"]
    assert not (rig.project / ".gemini").exists()


def test_dry_runs_show_a_diff_and_write_nothing(cli, rig):
    before = contents(rig.folder)
    shown = cli("install", "--dry-run", "--mcp", "--notes", rig.folder).out
    assert '+    "PreToolUse": [' in shown
    assert "+notes = " in shown
    assert contents(rig.folder) == before

    cli("install")
    before = contents(rig.folder)
    assert '-    "PreToolUse": [' in cli("uninstall", "--dry-run", "--remove-scripts").out
    assert contents(rig.folder) == before


def test_printed_entries_are_what_install_would_write(cli, rig):
    printed = cli("install", "--print").out
    assert not (rig.project / ".claude").exists()

    rig.save(SETTINGS, printed)
    assert cli("install", "--json")["changed"] is False


def test_an_edited_launcher_stops_the_wiring_until_forced(cli, rig):
    cli("install", "--local")
    rig.home.launcher.write_text(mine := rig.home.launcher.read_text() + "echo mine\n")

    assert cli("install", "--json", status=1)["conflicts"] == [str(rig.home.launcher)]
    assert not (rig.project / SETTINGS).exists()
    assert "edited" in cli("uninstall", "--local", "--remove-scripts").out
    assert rig.home.launcher.read_text() == mine
    assert cli("install", "--force", "--json")["written"] == [str(rig.home.launcher), str(rig.project / SETTINGS)]


def test_enabled_starter_rules_are_updated_unless_edited(cli, rig, starter):
    own = rig.save(rig.home.rules / "careful.md", "My own rule of that name.")
    provide(rig.home, rule := rig.project / ".hookledger/rules/careful.md", starter.read_bytes())
    starter.write_text(starter.read_text() + "Keep a way back.\n")

    assert str(rule) in cli("install", "--json")["written"]
    assert "Keep a way back." in rule.read_text()
    rule.write_text(rule.read_text() + "Ask first.\n")
    assert cli("install", "--json", status=1)["conflicts"] == [str(rule)]
    assert own.read_text() == "My own rule of that name."


@pytest.mark.slow
def test_the_launcher_stays_while_another_project_needs_it(cli, rig):
    (other := rig.folder / "other").mkdir()
    cli("install")
    cli("install", "--project", other, "--mcp")

    assert str(other) in cli("uninstall", "--remove-scripts", "--json")["kept"][str(rig.home.launcher)]
    cli("uninstall", "--remove-scripts", "--project", other)
    assert [path.name for path in rig.home.folder.iterdir()] == ["receipts"]


@pytest.mark.parametrize(
    "command",
    [
        "hookledger hook claude",
        "'/opt/my tools/hookledger'  hook \"claude\"",
        "python3.13 -m hookledger hook claude",
        "uvx hookledger hook claude",
        "sh -c 'hookledger hook claude'",
    ],
)
def test_a_hand_written_entry_is_ours(cli, rig, command):
    path = rig.save(SETTINGS, settings_with("make lint", command))

    cli("install")
    assert wired(path).count("PreToolUse") == 1
    cli("uninstall")
    assert json.loads(path.read_text()) == json.loads(settings_with("make lint"))


def test_commands_that_merely_hold_our_name_are_left_alone(cli, rig):
    neighbours = settings_with(
        "echo hookledger hook claude",
        "my-hookledger hook claude",
        "hookledger emit saved",
        "hookledger hook claude && make lint",
        "hookledger hook claude\nmake lint",
        "make;/bin/hookledger hook claude",
        "hookledger hook 'claude",
    )
    path = rig.save(SETTINGS, neighbours)

    assert cli("uninstall", "--json")["changed"] is False
    cli("install")
    cli("uninstall")
    assert path.read_text() == neighbours


def test_links_and_modes_survive_and_the_home_is_private(cli, rig):
    (real := rig.save("dotfiles/settings.json", "{}")).chmod(0o664)
    (link := rig.project / SETTINGS).parent.mkdir()
    link.symlink_to(real)
    rig.home.folder.mkdir(mode=0o755)

    cli("install", "--mcp", "--notes", rig.folder)

    assert link.is_symlink()
    assert wired(real)
    assert stat.S_IMODE(real.stat().st_mode) == 0o664
    modes = {
        (path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in [rig.home.folder, *contents(rig.home.folder)]
    }
    assert modes == {(True, 0o700), (False, 0o600)}


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_each_notes_folder_takes_the_place_of_the_last(cli, rig, saved):
    mine = "# Ours.\nmax_skills = 2  # Few.\n\n[briefings]\n"
    configs = [rig.save(path, saved(mine)) for path in (".hookledger/config.toml", rig.home.config)]
    (outside := rig.folder / 'my "notes"').mkdir()
    (rig.project / "docs").mkdir()

    def notes():
        shared, own = (tomllib.loads(path.read_text("utf-8-sig")) for path in configs)
        return shared.get("notes"), own.get("projects", {}).get(str(rig.project), {}).get("notes")

    cli("install", "--notes", outside)
    assert notes() == (None, str(outside))
    assert configs[1].read_bytes().startswith(saved(mine).encode())
    cli("install", "--notes", "docs")
    assert notes() == ("docs", None)
    assert (
        configs[0].read_bytes().replace(saved('notes = "docs"\n').lstrip("\ufeff").encode(), b"")
        == saved(mine).encode()
    )
    assert cli("install", "--notes", "docs", "--json")["changed"] is False


def test_a_broken_config_is_refused_before_any_wiring(cli, rig):
    rig.save(".hookledger/config.toml", "dedup = true\nmute = = 1\n")

    assert "config.toml:2:" in cli("install", "--notes", ".", status=2).err
    assert not rig.home.folder.exists()


@pytest.mark.slow
def test_hook_and_mcp_entries_work_with_spaces_and_quotes_in_every_path(tmp_path):
    rig = Rig(tmp_path / 'it\'s a "$place" `here`')
    venv.create(environment := rig.folder / "v env", symlinks=True)
    packages = next(environment.glob("lib/*/site-packages"))
    (packages / "outer.pth").write_text(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})\n")
    rig.add_rule("pages", "Keep pages small.", paths=["*.tsx"])
    env = {"HOME": str(rig.user_home), "PATH": "/nowhere"}

    def run(*command, stdin=""):
        return subprocess.run(
            command, cwd=rig.project, env=env, input=stdin, capture_output=True, text=True, check=True
        )

    try:
        run(environment / "bin/python", "-Pm", "hookledger", "install", "--host", ALL, "--mcp")
        assert not any(os.fsencode(tmp_path) in (content or b"") for content in contents(rig.project).values())
        _, hook, _ = next(hook_objects(read_settings(rig.project / SETTINGS)))
        reply = run("/bin/sh", "-c", command_of(hook), stdin=json.dumps(rig.tool("Read", file_path="a.tsx")))
        assert "Keep pages small." in context_of(json.loads(reply.stdout))
        run(environment / "bin/python", "-Pm", "hookledger", "doctor")
    finally:
        rig.close()
    (environment / "bin/python").unlink()  # The server needs an extra, so this only shows how it is started.
    rig.save(environment / "bin/python", '#!/bin/sh\necho "$* in $HOOKLEDGER_HOME"').chmod(0o700)
    server = read_settings(rig.project / ".mcp.json")["mcpServers"]["hookledger"]
    assert (
        run(server["command"], *server["args"]).stdout
        == f"-EPm hookledger mcp --tools rules,history in {rig.home.folder}\n"
    )


def test_native_windows_is_refused_before_anything_of_posix_is_needed(rig):
    windows = (
        "import os, sys; sys.platform = 'win32'; del os.getuid; sys.modules.update(fcntl=None, posix=None);"
        "from hookledger.cli import main; main()"
    )
    done = subprocess.run(
        [sys.executable, "-Pc", windows, "install"], cwd=rig.project, env=rig.env, capture_output=True, text=True
    )

    assert done.returncode == 1
    assert done.stderr.startswith("hookledger does not run on native Windows")
