"""The real esptool, against a fake ROM."""

import pytest
import trio

from hookledger.devices import flashing
from hookledger.devices.firmware import read_build
from hookledger.events.errors import Failure
from tests.devices.boards import Board
from tests.devices.fake_rom import FakeRom, make_build

pytestmark = pytest.mark.extras


@pytest.fixture
def images(tmp_path):
    return make_build(tmp_path)


def plan(board, build, seconds=60, **choices):
    return flashing.FlashPlan(
        port=board.port, firmware=read_build(build, build), baud=460800, seconds=seconds, **choices
    )


@pytest.mark.parametrize("choices", [{}, {"stub": False, "reset": False}])
async def test_every_image_arrives_byte_for_byte(tmp_path, images, choices):
    lines = []
    with FakeRom(tmp_path) as rom:
        outcome = await flashing.write(plan(rom, tmp_path, **choices), lines.append)

    assert (outcome.problem, rom.written) == ("", images)
    assert "Hash of data verified" in outcome.output and lines


@pytest.mark.parametrize(("fault", "cure"), [({"flip_a_bit": True}, "another cable"), ({"chip_id": 5}, "another chip")])
async def test_a_fault_is_named(tmp_path, images, fault, cure):
    with FakeRom(tmp_path, **fault) as rom:
        outcome = await flashing.write(plan(rom, tmp_path), print)

    assert cure in outcome.problem


async def test_esptool_is_stopped_at_its_deadline(tmp_path, images):
    with Board(tmp_path) as silent:
        outcome = await flashing.write(plan(silent, tmp_path, seconds=1), print)

    assert "did not finish in 1 s" in outcome.problem


async def test_a_cancelled_flash_is_finished(tmp_path, images):
    with FakeRom(tmp_path) as rom, trio.CancelScope() as scope:
        await flashing.write(plan(rom, tmp_path), lambda line: scope.cancel())

    assert scope.cancel_called and rom.written == images


async def test_an_image_that_changed_after_the_plan_is_not_written(tmp_path, images):
    with FakeRom(tmp_path) as rom:
        planned = plan(rom, tmp_path)
        (tmp_path / "app.bin").write_bytes(b"rebuilt")
        with pytest.raises(Failure, match="changed since the plan"):
            await flashing.write(planned, print)

    assert rom.written == {}


async def test_a_flash_that_esptool_did_not_verify_is_not_called_verified(tmp_path, images):
    with FakeRom(tmp_path, secure=True) as rom:
        outcome = await flashing.write(plan(rom, tmp_path, stub=False, reset=False), print)

    assert sorted(rom.written) == sorted(images) and "did not verify" in outcome.problem
