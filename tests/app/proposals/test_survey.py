"""What `install` finds in a project, and which MCP tools it offers there."""

import json
import re
import subprocess

import pytest


def test_install_ends_with_what_it_found_and_imports_nothing(session, cli, save):
    save("pay/AGENTS.md", "Amounts are cents.")
    save(".claude/settings.json", json.dumps({"permissions": {"deny": ["Bash(make:*)", "WebSearch"]}}))
    folder = session.home.parent / ".claude/projects" / re.sub(r"[\W_]", "-", str(session.project))
    save(folder / "past.jsonl", "{}\n")

    output = cli.run("install", "--host", "claude")

    assert "1 guide in subfolders" in output and "2 restrictions" in output
    assert f"hookledger import {folder}" in output and cli.json("sessions") == []
    assert output.endswith("Next: hookledger rules adopt\n")

    cli.run("rules", "adopt")

    assert cli.run("install", "--host", "claude").endswith("Next: hookledger rules suggest\n")


def test_install_says_when_git_ignores_the_settings(session, cli, save):
    subprocess.run(["git", "init", "-q", session.project], check=True)
    save(".gitignore", ".claude/\n")

    cli.run("install", "--host", "claude,codex")

    assert re.findall(r"git ignores (\S+),", cli.errors) == [".claude/settings.json"]


@pytest.mark.slow
def test_device_tools_are_offered_where_there_are_devices_or_on_request(session, cli, save):
    def sets(*options):
        cli.run("install", "--host", "claude", "--mcp", *options)
        return re.findall(r"--tools ([a-z,]+)", (session.project / ".mcp.json").read_text())

    assert sets() == ["rules,history"]
    assert sets("--tools", "devices, Rules") == ["rules,devices"]
    save("firmware/platformio.ini", "")
    assert sets() == []
    assert sets("--tools", "rules") == ["rules"]
    assert "--tools takes" in cli.refusal("install", "--host", "claude", "--mcp", "--tools", "robots")

    cli.run("uninstall")

    assert not (session.project / ".mcp.json").exists()
