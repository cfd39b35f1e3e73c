"""What programs are written against. `make golden` adds lines to the snapshot, and no released line ever leaves it."""

import os
import shlex
import subprocess
from pathlib import Path

import pytest

from hookledger.cli.commands import build
from tests.surface.snapshot import commands, surface

SNAPSHOT = Path(__file__).parent / "golden/surface.txt"
RELEASED = Path(__file__).parent / "data/surface-0.1.txt"  # Never regenerated from today's code.
COMMANDS = dict(commands())


def test_the_golden_surface_has_all_that_was_released():
    now = set(surface())

    assert sorted(set(RELEASED.read_text().splitlines()) - now) == []
    if os.environ.get("HOOKLEDGER_UPDATE_GOLDEN"):
        SNAPSHOT.write_text("".join(f"{line}\n" for line in sorted(now)))
    assert now == set(SNAPSHOT.read_text().splitlines())


@pytest.mark.parametrize("path", COMMANDS)
def test_each_command_has_an_example_that_parses(path):
    example = COMMANDS[path].help.partition("Example: `")[2].partition("`")[0]
    words = shlex.split(example[example.index("hookledger") :].rstrip(")").partition(" < ")[0].partition(" > ")[0])

    assert " ".join(words).startswith(path)
    build(words[1]).parse_args(words[1:], exit_on_error=False)


def test_a_stray_argument_is_named_in_plain_words(rig):
    assert "Too many arguments: claude." in rig.run("install", "claude", status=2).stderr


@pytest.mark.slow
def test_bash_completes_commands_and_flags(rig):
    script = rig.run("completion", "bash").stdout

    def complete(*words):
        ask = f"COMP_WORDS=({' '.join(words)}); COMP_CWORD={len(words) - 1}; COMP_LINE='{' '.join(words)}'"
        ask += (
            '; COMP_POINT=${#COMP_LINE}; $(complete -p hookledger | sed "s/.*-F //; s/ .*//"); echo "${COMPREPLY[@]}"'
        )
        return subprocess.run(["bash"], input=f"{script}\n{ask}", capture_output=True, text=True).stdout.split()

    assert complete("hookledger", "tim") == ["timeline"]
    assert complete("hookledger", "rules", "gen") == ["generate"]
    assert complete("hookledger", "install", "--dr") == ["--dry-run"]


def test_the_zsh_script_registers_the_function_that_it_defines(rig):
    script = rig.run("completion", "zsh").stdout

    (function,) = (line.split()[1] for line in script.splitlines() if line.startswith("compdef "))

    assert f"\n{function}() {{" in script
