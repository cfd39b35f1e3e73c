"""Fitting a room's model, measuring it honestly, and watching with it."""

import pytest

from hookledger.devices.room_model import RoomWatch, train
from hookledger.events.devices import DeviceEnrolled, Window
from hookledger.events.errors import Failure


def take(label, score, windows=4):
    return DeviceEnrolled(label=label, reads=0, windows=(Window(score, 0.2),) * windows)


@pytest.mark.parametrize(
    ("takes", "cause"),
    [
        ([], "no takes"),
        ([take("empty", 1, 50)], "only takes of empty"),
        ([take("sitting", 2, 50), take("walking", 3, 50)], "labelled empty"),
        ([take("empty", 1, 50), take("walking", 3, 7)], "walking has 7 windows"),
    ],
)
def test_too_little_is_refused(takes, cause):
    with pytest.raises(Failure, match=cause):
        train(takes)


def test_a_take_is_judged_by_a_model_that_never_saw_it():
    # The fit to all four takes puts 1.8 with "walking". Without that take, it is nearer to "empty".
    _, found = train([take("empty", 1), take("empty", 1), take("walking", 1.8), take("walking", 4, 12)])

    assert found.by_label == {"empty": (8, 8), "walking": (12, 16)}
    assert (found.held_out, found.baseline_label, found.baseline_accuracy) == ("takes", "walking", 16 / 24)


def test_a_lone_take_is_held_out_in_halves():
    assert train([take("empty", 1, 8), take("walking", 3, 8)])[1].held_out == "half takes"


def test_one_odd_window_is_no_entering_or_leaving():
    watch = RoomWatch(train([take("empty", 1, 8), take("walking", 3, 8)])[0])

    events = [watch.add(Window(score, 0.2)) for score in (1, 3, 1, 3, 3, 1, 3, 1, 1)]

    assert [(at, event.change) for at, event in enumerate(events) if event] == [(4, "entered"), (8, "left")]
