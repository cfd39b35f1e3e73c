"""The steps of a room's calibration, as an agent takes them through the MCP server."""

import pytest

from tests.app.mcp.serving import call, connected
from tests.devices.boards import Board, room

pytestmark = pytest.mark.extras


async def test_a_room_is_calibrated_enrolled_trained_and_watched(rig):
    with Board(rig.folder) as board:
        async with connected(rig) as client:

            async def step(name, data=b"", **arguments):
                board.send(data)
                return await call(client, "calibrate", port=board.port, step=name, seconds=2, **arguments)

            assert "has no calibration" in (await step("enroll", label="empty"))["hint"]
            assert (await step("enroll"))["reason"] == "invalid_arguments"
            assert (await step("train-room", recompute=True))["reason"] == "invalid_arguments"
            assert (await step("baseline", room(200)))["ok"]
            assert (await step("enroll", room(400, seed=1), label="empty"))["windows"] == 8
            assert (await step("train-room"))["reason"] == "too_little"
            assert "has no model" in (await step("room-watch"))["hint"]
            assert (await step("enroll", room(400, seed=2, person=True), label="walking"))["ok"]

            trained = (await step("train-room"))["evaluation"]
            watched = await step("room-watch", room(100, seed=3) + room(100, seed=4, person=True))

    assert (trained["accuracy"], trained["baseline_accuracy"]) == (1, 0.5)
    assert (watched["entered"], watched["left"]) == (1, 0)
