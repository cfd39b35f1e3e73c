"""The device commands, run as a person or a script runs them."""

import os
import select
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import pytest

from tests.devices.boards import BACKTRACE, PANIC, RESET, room
from tests.devices.fake_rom import FakeRom, make_build
from tests.rig import context_of


@contextmanager
def in_terminal(rig, *arguments):
    """Gives the process, the keyboard, and a function that waits for a text and returns the screen so far."""
    keyboard, terminal = os.openpty()
    command = [sys.executable, "-Pm", "hookledger", "device", *arguments]
    streams = {"stdin": terminal, "stdout": terminal, "stderr": terminal, "start_new_session": True}
    process = subprocess.Popen(command, cwd=rig.project, env=rig.env | {"TERM": "xterm", "COLUMNS": "160"}, **streams)
    os.close(terminal)
    screen = bytearray()

    def wait_for(text):
        with suppress(OSError):
            while text.encode() not in screen and select.select([keyboard], [], [], 20)[0]:
                screen.extend(os.read(keyboard, 65536))
        assert text.encode() in screen
        return screen.decode(errors="replace")

    try:
        yield process, keyboard, wait_for
    finally:
        process.kill()
        process.wait()
        os.close(keyboard)


@pytest.mark.slow
def test_a_panic_goes_from_the_port_to_the_timeline_and_the_agent(rig, board):
    rig.run("install")
    rig.add_rule("crash", "Decode the backtrace first.", moments=["device-panic"])
    rig.hook(rig.payload("SessionStart", source="startup"))
    board.send(room(3) + b"t=21.5\n" + PANIC + RESET)

    result = rig.json("device", "monitor", board.port, "--seconds", "0.3")

    assert (result["csi_frames"], result["resets"], result["panics"]) == (3, 1, 1)
    assert [BACKTRACE in context_of(rig.hook(rig.tool("Bash", command="make"))) for _ in range(2)] == [True, False]
    timeline = rig.run("timeline", board.port).stdout
    assert "3 frames at -50 dBm, 1 sample: t=21.5" in timeline and BACKTRACE in timeline


def test_silence_exits_1_and_a_bad_port_2(rig, board):
    assert "Nothing arrived" in rig.run("device", "monitor", board.port, "--seconds", "0.1", status=1).stderr
    assert "is not a port" in rig.run("device", "calibrate", "loop://", status=2).stderr


@pytest.mark.slow
def test_the_live_view_shows_text_as_text_and_ctrl_c_ends_it_with_a_result(rig, board):
    board.send(room(2) + b"[bold]hello\x1b]0;title\x07\n")

    with in_terminal(rig, "monitor", board.port) as (process, _, wait_for):
        wait_for("-50 dBm")
        process.send_signal(signal.SIGINT)
        screen = wait_for("Recorded at positions")

        assert process.wait() == 0
    assert "[bold]hello" in screen and "title" not in screen and "2 CSI frames" in screen


@pytest.mark.slow
def test_nothing_is_flashed_without_confirmation(rig, tmp_path):
    make_build(rig.project / "build")
    with FakeRom(tmp_path) as rom:
        refused = rig.json("device", "flash", rom.port, stdin="yes\n", status=1)
        with in_terminal(rig, "flash", rom.port) as (process, keyboard, wait_for):
            assert "app.bin" in wait_for("[y/N]")
            os.write(keyboard, b"\n")
            wait_for("Nothing was written")
            assert process.wait() == 1

    assert (refused["reason"], len(refused["plan"]["firmware"]["images"]), rom.written) == ("not_confirmed", 3, {})


@pytest.mark.extras
def test_ctrl_c_does_not_cut_a_flash_short(rig, tmp_path):
    images = make_build(rig.project / "build")
    with FakeRom(tmp_path) as rom, in_terminal(rig, "flash", rom.port) as (process, keyboard, wait_for):
        wait_for("[y/N]")
        os.write(keyboard, b"y\n")
        while not rom.written and process.poll() is None:
            time.sleep(0.002)
        os.killpg(process.pid, signal.SIGINT)  # As a terminal sends it.
        wait_for("Wrote and verified 3 images")

        assert (process.wait(), rom.written) == (0, images)
    assert rig.events()[0]["type"] == "device.flashed"
