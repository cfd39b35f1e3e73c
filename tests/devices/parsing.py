"""Runs the pure parts of a device's pipeline to their end."""

from hookledger.devices import calibration
from hookledger.devices.console import Console
from hookledger.events.devices import Frame
from hookledger.events.redaction.redactor import Redactor

REDACT = Redactor().text


def parse(*chunks):
    console = Console(REDACT)
    return [*(item for chunk in chunks for item in console.feed(chunk, 0)), *console.close()]


def only(kind, items):
    return [item for item in items if isinstance(item, kind)]


def frames_of(data):
    return only(Frame, parse(data))


def baseline_of(frames):
    steps = calibration.calibrate(frames)
    while True:
        try:
            next(steps)
        except StopIteration as done:
            return done.value


def window_scores(baseline, frames):
    return [window.score for window in windows_of(baseline, frames)]


def windows_of(baseline, frames):
    return tuple(filter(None, map(calibration.Scorer(baseline).add, frames)))
