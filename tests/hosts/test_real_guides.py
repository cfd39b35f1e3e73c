"""Subfolders' guides reach each real host once, from the host itself or from hookledger."""

import subprocess

import pytest

from tests.hosts.real import drive, shell, times_said

pytestmark = pytest.mark.hosts


def read(host, name):
    tools = {
        "claude": ("Read", "file_path"),
        "gemini": ("read_file", "file_path"),
        "copilot": ("view", "path"),
        "opencode": ("read", "filePath"),
    }
    if host not in tools:
        return shell(host, f"cat {name}")
    tool, argument = tools[host]
    return {"tool": tool, "input": {argument: f"{{project}}/{name}"}}


@pytest.mark.parametrize("host", ["claude", "codex", "gemini", "copilot", "opencode"])
@pytest.mark.parametrize("root_guide", ["AGENTS.md", "CLAUDE.md"])
def test_each_guide_arrives_once(rig, host, root_guide):
    guides = {"a/AGENTS.md": "Apples are red", "b/CLAUDE.md": "Bananas are long", "c/AGENTS.md": "Cherries are small"}
    for name, text in (guides | {root_guide: "Fruit is good", "c/CLAUDE.md": "@AGENTS.md"}).items():
        rig.save(name, text + "\n")
    steps = [read(host, rig.save(f"{folder}/note.txt", "x\n").relative_to(rig.project)) for folder in "abca"]
    rig.run("install", "--host", host)

    requests = [request for request in drive(rig, host, steps) if request["agent"] == "main"]

    assert [times_said(requests[0], text) for text in guides.values()] == [0, 0, 0]
    if host == "copilot":  # By itself it loads an imported guide twice: as AGENTS.md, and within CLAUDE.md.
        assert times_said(requests[-1], "[end of rule") == 0
        assert all(times_said(requests[-1], text) for text in guides.values())
    else:
        assert [times_said(requests[-1], text) for text in guides.values()] == [1, 1, 1]


def test_codex_started_in_a_subfolder_gets_its_guide_once(rig):
    rig.save("a/AGENTS.md", "Apples are red\n")
    rig.save("b/AGENTS.md", "Bananas are long\n")
    steps = [read("codex", rig.save(f"{folder}/note.txt", "x\n")) for folder in "ab"]
    subprocess.run(["git", "init", "-q", rig.project], check=True)  # From a subfolder, Codex needs a real one.
    rig.run("install", "--host", "codex")

    last = drive(rig, "codex", steps, "--cd", str(rig.project / "a"))[-1]

    assert times_said(last, "Apples are red") == times_said(last, "Bananas are long") == 1
