"""From a calibration to entering and leaving, on the command line."""

import pytest

from tests.app.boards.watching import stored
from tests.devices.boards import room
from tests.inline import Inline


@pytest.mark.slow
def test_a_room_is_enrolled_trained_and_watched(context, board, session):
    session.add_rule("moved", "Somebody is there.", when={"reading": {"name": "deviation", "above": 2}})
    cli, where = Inline(context.home.folder), ("--project", context.root)

    def record(command, data, *arguments, status=0):
        board.send(data)
        return cli.json("device", command, board.port, *arguments, "--seconds", 2, *where, status=status)

    assert "has no calibration" in cli.refusal("device", "enroll", board.port, "empty", status=1)
    assert "Give a label" in cli.refusal("device", "enroll", board.port, " ")
    record("calibrate", room(200))
    assert record("enroll", room(400, seed=1), "Empty")["windows"] == 8
    assert record("enroll", room(60, seed=2), "walking", status=1)["reason"] == "too_short"
    assert cli.json("device", "train-room", board.port, status=1)["reason"] == "too_little"
    assert "has no model" in cli.refusal("device", "room-watch", board.port, status=1)
    record("enroll", room(400, seed=3, person=True), "walking")

    trained = cli.run("device", "train-room", board.port)
    assert "half takes: 100%" in trained and '"empty": 50%' in trained and "captures only" in cli.errors

    watched = record("room-watch", room(100, seed=4) + room(100, seed=5, person=True) + room(100, seed=6))
    changes = [event.change for event in stored(context) if event.type == "device.presence"]
    assert (watched["entered"], watched["left"], changes) == (1, 1, ["entered", "left"])
    assert not any(event.unexpected for event in stored(context))
    assert "deviation above 2" in session.start().text and session.replays_exactly()
