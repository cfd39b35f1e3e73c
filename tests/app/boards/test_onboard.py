"""The next step in getting started, and the list of devices."""

import pytest

from hookledger.boards.inventory import list_devices
from hookledger.boards.monitor import monitor
from hookledger.boards.onboard import onboard
from hookledger.events.errors import BadInput
from tests.app.boards.watching import watch
from tests.devices.boards import room


@pytest.fixture(autouse=True)
def bare_machine(monkeypatch, tmp_path):
    monkeypatch.setattr("hookledger.devices.ports.comports", list)
    monkeypatch.setenv("PATH", str(tmp_path))


async def test_with_nothing_at_hand_the_demo_is_recommended(context, tmp_path):
    first = await onboard(context)
    (tmp_path / "docker").touch(0o700)

    assert (first.recommend, len(first.paths)) == ("docker-demo", 3) and first.next.startswith("Install Docker")
    assert "docker run" in (await onboard(context)).next
    assert not context.home.folder.exists()


async def test_in_a_checkout_the_build_is_recommended(context):
    assert "Clone" in (await onboard(context, "repo-build")).next
    (context.root / "v2").mkdir()
    (context.root / "v2/Cargo.toml").touch()

    result = await onboard(context)

    assert result.recommend == "repo-build" and "Rust toolchain" in result.next


async def test_the_live_path_follows_what_the_board_has_done(context, board):
    assert "Plug the board in" in (await onboard(context, "live-esp32")).next

    await monitor(context, board.port, seconds=0.01)
    assert "idf.py build" in (await onboard(context)).next

    board.send(room(1))
    await watch(context, board.port, lambda seen: seen.csi_frames)
    assert f"device calibrate {board.port}" in (await onboard(context)).next


async def test_an_unknown_path_is_refused(context):
    with pytest.raises(BadInput, match="live-esp32"):
        await onboard(context, "cloud")


async def test_the_list_remembers_a_device_that_has_gone(context, board):
    await monitor(context, board.port, seconds=0.01)
    board.unplug().result()

    [device] = await list_devices(context)

    assert (device.port, device.attached, device.status, device.events) == (board.port, False, "closed", 2)
