"""The MCP server as a process: its protocol and its lifetime."""

import fcntl
import json
import os
import select
import signal
import subprocess
import sys
import time
from importlib.metadata import version
from termios import FIONREAD

import pytest
import trio

from hookledger.events import limits
from hookledger.sources.bundled import read_playbooks
from tests.app.mcp.serving import ARGUMENTS, HELLO, Wire, call, connected, wired
from tests.devices.boards import Board, room
from tests.devices.fake_rom import BEGIN, FakeRom, make_build

pytestmark = pytest.mark.extras

QUICKLY = {"confirm": True, "no_stub": True, "no_reset": True, "seconds": 0}


class HesitantRom(FakeRom):
    """Takes a second to erase for each image, so that a flash outlasts the server's wait for quick calls."""

    def _reply(self, operation, value, data):
        if operation == BEGIN:
            time.sleep(1)
        super()._reply(operation, value, data)


def grant(rig):
    rig.home.make()
    rig.home.config.write_text("allow_flash = true\n")


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_the_official_client_lists_and_calls_every_tool(rig, mode):
    rig.add_rule("pages", "Pages fetch their own data.", pathPatterns=["app/**"])
    rig.run("install")
    rig.hook(rig.tool("Read", file_path="app/page.tsx"))
    rig.wait_for_calls(1)
    images, results = make_build(rig.project / "build"), {}
    grant(rig)

    async with connected(rig, mode) as client:

        async def use(name, **arguments):
            results[name] = await call(client, name, **arguments)
            assert results[name]["ok"], results[name]
            return results[name]

        tools = (await client.list_tools()).tools
        assert client.server_info.version == version("hookledger")
        assert (await use("onboard", path="docker-demo"))["path"] == "docker-demo"
        with Board(rig.folder) as board:
            board.send(room(8000), 400)
            baseline = await use("calibrate", port=board.port, seconds=2)
            watched = await use("node_monitor", port=board.port, seconds=1)
        assert watched["windows"] and watched["calibration"] == baseline["position"]
        with FakeRom(rig.folder) as rom:
            await use("node_flash", port=rom.port, variant="s3-8mb", **QUICKLY)
            assert rom.written == images
        await use("claim_check", text=f"It gives 400 frames/s (MEASURED, ledger position {watched['last_position']}).")
        assert [one["session_id"] for one in (await use("sessions"))["sessions"]] == [rom.port, "s1"]
        assert (await use("timeline", session=rom.port))["entries"][-1]["type"] == "device.flashed"
        assert (await use("why", rule="pages"))["answers"] == rig.json("why", "pages")
        assert (await use("explain", file_path="app/page.tsx")) == {"ok": True} | rig.json("explain", "app/page.tsx")
        [hit] = (await use("search", words="page.tsx"))["hits"]
        await use("show", position=hit["position"])
        await use("report", session="s1")
        for name in ("rules_list", "rules_check", "rules_test", "rules_replay"):
            await use(name)
        proof = await use("verify")

    assert (proof["verdict"], proof["calls"], proof["head"]) == ("PASS", 1, rig.json("verify")["head"])
    assert sorted(results) == sorted(tool.name for tool in tools)
    assert [tool.name for tool in tools if tool.annotations.destructive_hint] == ["node_flash"]


async def test_aliases_refusals_prompts_and_resources(rig):
    from mcp import MCPError

    async with connected(rig) as client:
        for name in ("claim_check", "ruview_claim_check", "ruview.claim_check"):
            assert (await call(client, name, text="Fine.\n\nIt is 3x faster."))["findings"][0]["line"] == 3
        assert (await call(client, "ruview.calibrate", step="train-room"))["reason"] == "no_port"
        assert (await client.list_resources()).resources == []
        assert (await client.list_resource_templates()).resource_templates == []
        with pytest.raises(MCPError, match="no such resource"):
            await client.read_resource("hookledger://nothing")
        names = [prompt.name for prompt in (await client.list_prompts()).prompts]
        texts = {name: (await client.get_prompt(name)).messages[0].content.text for name in names}
        with pytest.raises(MCPError, match="calibrate-room"):
            await client.get_prompt("../starters/secret-files")

    assert texts == {name: rule.text for name, rule in read_playbooks().items()}


async def test_a_recording_reports_progress_and_frees_its_port_when_cancelled(rig):
    heard = []
    with Board(rig.folder) as board:
        board.send(room(6000), 100)
        async with connected(rig) as client:
            with trio.CancelScope() as scope:

                async def on_progress(done, total, message):
                    heard.append((done, total))
                    if len(heard) == 6:
                        scope.cancel()

                await call(client, "calibrate", on_progress, port=board.port, seconds=600)
            with trio.fail_after(30):
                while not (watched := await call(client, "node_monitor", port=board.port, seconds=1))["ok"]:
                    await trio.sleep(0.05)

    assert scope.cancelled_caught and watched["calibration"] is None
    assert heard == sorted(set(heard)) and all(done < 600 <= total for done, total in heard)


@pytest.mark.parametrize("ending", ["cancelled", "stdin closed", "both pipes closed", "terminated", "killed"])
def test_a_flash_that_has_begun_is_finished_and_recorded(rig, ending):
    images = make_build(rig.project / "build")
    grant(rig)
    with HesitantRom(rig.folder) as rom, wired(rig) as wire:
        arguments = QUICKLY | {"port": rom.port, "seconds": 600}
        wire.send("tools/call", 1, name="node_flash", arguments=arguments, _meta={"progressToken": "flash"})
        rig.wait_until(lambda: rom.written)
        if ending == "cancelled":
            wire.send("notifications/cancelled", requestId=1)
        elif ending in ("terminated", "killed"):
            os.killpg(wire.process.pid, signal.SIGKILL if ending == "killed" else signal.SIGTERM)
        else:
            wire.process.stdin.close()
            if ending == "both pipes closed":
                wire.process.stdout.close()
        assert rom.written != images

        rig.wait_until(lambda: rig.events("--type", "device.flashed"))

        assert rom.written == images and rig.events("--type", "device.flashed")[0]["ok"]
        wire.process.stdin.close()
        if not wire.process.stdout.closed:
            assert all(json.loads(line)["jsonrpc"] == "2.0" for line in wire.process.stdout)  # Until the server ends.
        assert wire.process.wait(30) == {"terminated": -signal.SIGTERM, "killed": -signal.SIGKILL}.get(ending, 0)


def hung_up(pipe):
    """Whether every writer has gone, without reading what they wrote."""
    watch = select.poll()
    watch.register(pipe, select.POLLHUP)
    return bool(watch.poll(0))


@pytest.mark.parametrize("ending", ["stdin closed", "killed"])
def test_it_leaves_although_the_host_has_stopped_reading(rig, ending):
    with wired(rig) as wire:
        for number in range(1, 60):  # The answers are several times what a pipe holds.
            wire.send("tools/list", number)
        rig.wait_until(lambda: int.from_bytes(fcntl.ioctl(wire.process.stdout, FIONREAD, bytes(4)), "little") > 30_000)
        wire.process.kill() if ending == "killed" else wire.process.stdin.close()

        rig.wait_until(lambda: hung_up(wire.process.stdout))


def test_it_leaves_with_its_host_although_another_process_holds_its_stdin(rig):
    host = ["sh", "-c", '"$@"; exit', "host", sys.executable, *ARGUMENTS]
    with subprocess.Popen(host, cwd=rig.project, env=rig.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        wire = Wire(process)
        wire.send("initialize", 0, **HELLO)
        assert wire.receive()["id"] == 0
        process.kill()

        rig.wait_until(lambda: hung_up(process.stdout))


def test_garbage_is_survived_and_a_last_request_is_answered(rig):
    with wired(rig) as wire:
        wire.write(b"\xff{not json\n\r\n" + b"[" * (limits.MCP_MESSAGE_BYTES + 10) + b"\n")
        wire.send("tools/call", 1, name="sessions")
        wire.process.stdin.close()
        answers = [json.loads(line) for line in wire.process.stdout]

    assert answers[-1]["result"]["structuredContent"] == {"ok": True, "sessions": [], "more": False}
    assert wire.process.returncode == 0
