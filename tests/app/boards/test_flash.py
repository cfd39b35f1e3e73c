"""Flashing, its record, and the look at the boot log."""

from hashlib import sha256

import pytest
import trio

from hookledger.boards.flash import flash, plan_flash
from hookledger.boards.monitor import monitor
from hookledger.events.errors import BadInput, Failure
from tests.app.boards.watching import stored, story
from tests.devices.boards import BACKTRACE, PANIC, RESET
from tests.devices.fake_rom import FakeRom, make_build


@pytest.fixture
def images(context):
    return make_build(context.root / "build")


async def flash_until_booted(context, rom):
    stop = trio.Event()

    async def check(progress):
        if progress.totals and progress.totals.resets:
            stop.set()

    return await flash(context, await plan_flash(context, rom.port), boot_seconds=20, on_progress=check, stop=stop)


async def test_a_plan_writes_nothing(context, tmp_path, images):
    with FakeRom(tmp_path) as rom:
        plan = await plan_flash(context, rom.port, chip="s3-8mb")

    assert [image.offset for image in plan.firmware.images] == sorted(images)
    assert rom.written == {} and not context.home.folder.exists()


async def test_udp_cannot_be_flashed(context, images):
    with pytest.raises(BadInput, match="serial port"):
        await plan_flash(context, "udp")


@pytest.mark.extras
async def test_a_flash_is_recorded_with_its_hashes_and_followed_by_the_boot_log(context, tmp_path, images):
    with FakeRom(tmp_path) as rom:
        result = await flash_until_booted(context, rom)

    assert (result.ok, result.boot.verdict, rom.written) == (True, "running", images)
    assert story(context)[:4] == ["flashed", "connected", "logged", "reset"]
    hashes = {offset: sha256(image).hexdigest() for offset, image in images.items()}
    assert {image.offset: image.sha256 for image in stored(context)[0].images} == hashes


@pytest.mark.extras
async def test_firmware_that_crashes_is_written_but_not_ok(context, tmp_path, images):
    with FakeRom(tmp_path, boot=PANIC + RESET) as rom:
        result = await flash_until_booted(context, rom)

    assert (result.written, result.reason, result.boot.panic.backtrace) == (True, "boot_failed", BACKTRACE)


@pytest.mark.extras
async def test_a_failed_flash_is_recorded_too(context, tmp_path, images):
    with FakeRom(tmp_path, flip_a_bit=True) as rom:
        result = await flash_until_booted(context, rom)

    assert (result.written, result.reason) == (False, "flash_failed")
    assert [event.ok for event in stored(context)] == [False]


@pytest.mark.extras
async def test_a_cancelled_flash_keeps_its_port_and_is_finished_and_recorded(context, tmp_path, images):
    async def interfere(progress):
        if progress.message != "starting esptool":
            with pytest.raises(Failure, match="in use by hookledger"):
                await monitor(context, rom.port)
            scope.cancel()

    with FakeRom(tmp_path) as rom, trio.CancelScope() as scope:
        await flash(context, await plan_flash(context, rom.port), on_progress=interfere)

    assert scope.cancelled_caught and rom.written == images and stored(context)[0].ok
