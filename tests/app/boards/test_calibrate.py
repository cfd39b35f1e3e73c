"""Calibrating through a port, and again from the ledger alone."""

import os
from contextlib import closing

import pytest
from msgspec import structs

from hookledger.boards.calibrate import calibrate, recompute
from hookledger.boards.onboard import onboard
from hookledger.events import limits
from hookledger.events.errors import Failure
from hookledger.ledger.sqlite import Ledger
from tests.app.boards.watching import stored, story, watch
from tests.devices.boards import room


@pytest.fixture
def record_baseline(context, board, monkeypatch):
    """Ends the recording at its last frame, through the limit on frames, so that no test waits for a clock."""

    async def record(rows):
        monkeypatch.setattr(limits, "CALIBRATION_FRAMES", rows.count(b"\n"))
        board.send(rows)
        return await calibrate(context, board.port)

    return record


@pytest.mark.slow
async def test_after_calibration_a_monitor_flags_a_person(context, board, record_baseline):
    calibration = await record_baseline(room(200))
    board.send(room(100, seed=1) + room(50, seed=2, person=True))

    result = await watch(context, board.port, lambda seen: seen.csi_frames == 150)

    assert (result.windows, result.flagged, result.calibration) == (3, 1, calibration.position)
    assert stored(context)[-2].score == result.score > calibration.threshold
    assert "Watch the room" in (await onboard(context)).next


async def test_a_calibration_is_recomputed_from_the_ledger_alone(context, board, record_baseline):
    await record_baseline(room(200, person=True))
    latest = await record_baseline(room(600))
    board.send(room(5, person=True))
    await watch(context, board.port, lambda seen: seen.csi_frames == 5)
    board.unplug().result()
    before = story(context)

    assert await recompute(context, board.port) == latest
    assert story(context) == before and not os.path.exists(board.port)


async def test_a_baseline_that_its_frames_do_not_give_is_found_out(context, board, record_baseline):
    await record_baseline(room(200))
    honest = stored(context)[-1]
    with closing(Ledger(context.home.ledger)) as ledger:
        ledger.record(
            "device", board.port, [structs.replace(honest, baseline=structs.replace(honest.baseline, threshold=9))]
        )

    assert (await recompute(context, board.port)).reason == "differs"


async def test_a_short_baseline_is_refused_and_not_stored(context, board, record_baseline):
    result = await record_baseline(room(60))

    assert (result.ok, result.reason, result.csi_frames) == (False, "unusable_baseline", 60)
    with pytest.raises(Failure, match="has no calibration"):
        await recompute(context, board.port)


async def test_a_monitor_says_when_the_sender_is_not_the_calibrated_one(context, board, record_baseline):
    await record_baseline(room(200))
    board.send(room(50, mac="02:00:00:00:00:07"))

    assert "Calibrate again" in (await watch(context, board.port, lambda seen: seen.csi_frames == 50)).hint


@pytest.mark.corpus
async def test_the_link_captures_through_a_port_and_the_ledger(context, board, record_baseline, corpus):
    await record_baseline((corpus / "devices/link-baseline.csv").read_bytes())

    for name, flagged in (("clear", 0), ("person", 8)):
        board.send((corpus / f"devices/link-{name}.csv").read_bytes())
        result = await watch(context, board.port, lambda seen: seen.csi_frames == 400)
        assert (result.windows, result.flagged) == (8, flagged)
