"""A baseline of the empty room, and how far later frames stray from it.

A frame's amplitudes are divided by their RMS and scaled by its RSSI, which undoes the radio's automatic gain. Its score
is the mean distance from the baseline, in deviations, over the subcarriers that carry signal. Single frames are noisy,
so only the mean score of a window is compared with the threshold.
"""

import math
from collections.abc import Generator, Sequence
from operator import add, mul, sub, truediv
from statistics import fmean

from hookledger.events.devices import Baseline, Frame, Window
from hookledger.events.errors import Failure

WINDOW = 50
LEAST_FRAMES = 4 * WINDOW  # The threshold comes from the highest window, which means little among fewer.
_JUNK_SUBCARRIERS = 2  # The hardware can leave other data in the first four bytes.
_LIVE_SHARE = 0.9
_LEAST_DEVIATION = 0.01  # Of the mean, so that an unusually steady subcarrier cannot decide alone.
_MARGIN = 1.5


def calibrate(frames: Sequence[Frame]) -> Generator[None, None, Baseline]:
    """Computes the baseline of the commonest sender and length. Raises Failure if the frames cannot give one.

    It is a generator that yields after each frame, so that an event loop can go on, and returns the baseline.
    """
    chosen = yield from _largest_group(frames)
    if len(chosen) < LEAST_FRAMES:
        raise Failure(
            f"A baseline needs {LEAST_FRAMES} CSI frames of one sender and length, and {len(chosen)} arrived. "
            "Record for longer with --seconds."
        )
    sender, subcarriers = chosen[0].sender, chosen[0].subcarriers
    kept = yield from _live_subcarriers(chosen)
    if not kept:
        raise Failure("The frames hold only zeros. Check that the sender transmits and that the firmware enables CSI.")
    count, means, deviations = yield from _level_statistics(chosen, kept)

    scorer = Scorer(Baseline(sender, subcarriers, count, WINDOW, 0, kept, means, deviations))
    highest = 0.0
    for frame in chosen:
        if window := scorer.add(frame):
            highest = max(highest, window.score)
        yield
    if highest < 1e-6:
        raise Failure("Every frame is the same, so this is no live channel. Check what is sending them.")
    return Baseline(sender, subcarriers, count, WINDOW, _MARGIN * highest, kept, means, deviations)


def _largest_group(frames: Sequence[Frame]) -> Generator[None, None, list[Frame]]:
    """Returns the frames that have the commonest sender and length."""
    groups: dict[tuple[str, int], list[Frame]] = {}
    for frame in frames:
        groups.setdefault((frame.sender, frame.subcarriers), []).append(frame)
        yield
    return max(groups.values(), key=len, default=[])


def _live_subcarriers(frames: list[Frame]) -> Generator[None, None, tuple[int, ...]]:
    """Returns the numbers of the subcarriers that carry signal in nearly all frames."""
    subcarriers = frames[0].subcarriers
    live = [0] * subcarriers
    for frame in frames:
        live = list(map(add, live, map(bool, _amplitudes(frame))))
        yield
    return tuple(n for n in range(_JUNK_SUBCARRIERS, subcarriers) if live[n] >= _LIVE_SHARE * len(frames))


def _level_statistics(
    frames: list[Frame], kept: tuple[int, ...]
) -> Generator[None, None, tuple[int, tuple[float, ...], tuple[float, ...]]]:
    """Returns how many frames had signal, and each kept subcarrier's mean level and standard deviation."""
    count, sums, squares = 0, [0.0] * len(kept), [0.0] * len(kept)
    for frame in frames:
        if levels := _levels(frame, kept):
            count += 1
            sums = list(map(add, sums, levels))
            squares = list(map(add, squares, map(mul, levels, levels)))
        yield
    means = tuple(total / count for total in sums)
    deviations = tuple(
        max(math.sqrt(max(total / count - mean * mean, 0)), _LEAST_DEVIATION * mean)
        for total, mean in zip(squares, means, strict=True)
    )
    return count, means, deviations


class Scorer:
    """Scores frames against a baseline, a window at a time. Frames of another sender or length are left out."""

    def __init__(self, baseline: Baseline) -> None:
        self.baseline = baseline
        self._scores: list[float] = []

    def add(self, frame: Frame) -> Window | None:
        """Scores a frame. Returns the window if this frame completes one, and otherwise None."""
        baseline = self.baseline
        if (frame.sender, frame.subcarriers) != (baseline.sender, baseline.subcarriers):
            return None
        if not (levels := _levels(frame, baseline.kept)):
            return None
        distances = map(truediv, map(abs, map(sub, levels, baseline.means)), baseline.deviations)
        self._scores.append(math.fsum(distances) / len(levels))  # sum() rounds differently from one Python to the next.
        if len(self._scores) < baseline.window:
            return None
        scores, self._scores = self._scores, []
        mean = fmean(scores)
        return Window(mean, math.sqrt(fmean((score - mean) ** 2 for score in scores)))


def agree(one: Baseline, other: Baseline) -> bool:
    """Whether two baselines are the same, apart from the last digits, which depend on the machine's maths library."""
    if (one.sender, one.subcarriers, one.frames, one.kept) != (
        other.sender,
        other.subcarriers,
        other.frames,
        other.kept,
    ):
        return False
    ours, theirs = ((each.threshold, *each.means, *each.deviations) for each in (one, other))
    return all(map(math.isclose, ours, theirs))


def _amplitudes(frame: Frame) -> list[float]:
    """Returns the magnitude of each subcarrier's I/Q pair."""
    values = frame.numbers()
    return list(map(math.hypot, values[::2], values[1::2]))


def _levels(frame: Frame, kept: tuple[int, ...]) -> list[float]:
    """Returns the kept amplitudes without the automatic gain.

    A frame of zeros says nothing of the room, and gives none.
    """
    amplitudes = list(map(_amplitudes(frame).__getitem__, kept))
    if not (norm := math.hypot(*amplitudes)):
        return []
    scale = 10 ** (frame.rssi / 20) * math.sqrt(len(kept)) / norm
    return [amplitude * scale for amplitude in amplitudes]
