"""A simple model of a room: each label is the centre of its windows, and a window gets the label of the nearest.

A window is two numbers: how far its frames are from the baseline, and how much that varies among them. Both are taken
as logarithms and scaled by their spread in the training data.
"""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import fmean, pstdev

from msgspec import Struct

from hookledger.events.devices import DeviceEnrolled, DevicePresence, RoomModel, Window
from hookledger.events.display import count
from hookledger.events.errors import Failure

EMPTY = "empty"  # The label of the room with nobody in it. Any other means that somebody is there.
LEAST_TAKE_WINDOWS = 2
LEAST_LABEL_WINDOWS = 8  # With fewer, one window moves a label's accuracy by more than an eighth.
_SETTLE_WINDOWS = 2  # Windows in a row that must agree before the room counts as changed.
_FLOOR = 0.001  # Keeps a logarithm and a scale finite.
_MOST_FOLDS = 10

Labelled = list[tuple[str, Window]]


class Evaluation(Struct, frozen=True):
    """How models did on windows that they were not fitted to.

    `baseline_accuracy` is that of always answering `baseline_label`, the commonest. `held_out` is takes or half takes.
    """

    held_out: str
    windows: int
    accuracy: float
    baseline_accuracy: float
    baseline_label: str
    by_label: dict[str, tuple[int, int]]  # Windows that were right, and all.


def _point(window: Window) -> tuple[float, float]:
    return math.log(max(window.score, _FLOOR)), math.log(max(window.spread, _FLOOR))


def _labelled(takes: Sequence[DeviceEnrolled]) -> Labelled:
    return [(take.label, window) for take in takes for window in take.windows]


def _fit(windows: Labelled) -> RoomModel:
    points: dict[str, list[tuple[float, float]]] = {}
    for label, window in windows:
        points.setdefault(label, []).append(_point(window))
    columns = zip(*(point for group in points.values() for point in group), strict=True)
    centres = {label: tuple(map(fmean, zip(*group, strict=True))) for label, group in points.items()}
    return RoomModel(centres, tuple(max(pstdev(column), _FLOOR) for column in columns))


def classify(model: RoomModel, window: Window) -> str:
    """Returns the label whose centre is nearest to a window."""

    def distance(label: str) -> float:
        axes = zip(_point(window), model.centres[label], model.scales, strict=True)
        return math.hypot(*((value - centre) / scale for value, centre, scale in axes))

    return min(model.centres, key=distance)


def _require_enough(takes: Sequence[DeviceEnrolled]) -> None:
    """Raises Failure unless there are enough windows of the empty room, and of each other label."""
    sizes = Counter(label for label, _ in _labelled(takes))
    if EMPTY not in sizes or len(sizes) < 2:
        found = f"only takes of {', '.join(sizes)}" if sizes else "no takes since the last calibration"
        raise Failure(
            f"Training needs takes labelled {EMPTY} and takes with another label, and there are {found}. "
            "Record them with `hookledger device enroll PORT LABEL`."
        )
    if short := [f"{label} has {count(size, 'window')}" for label, size in sizes.items() if size < LEAST_LABEL_WINDOWS]:
        raise Failure(f"Each label needs {LEAST_LABEL_WINDOWS} windows, and {' and '.join(short)}. Enroll more takes.")


def _folds(takes: Sequence[DeviceEnrolled]) -> tuple[str, list[Labelled]]:
    """Splits the windows into parts to hold out in turn, and names the kind of part.

    Neighbouring windows are alike, so a part is whole takes. If some label has only one, it is a half of every take.
    """
    if min(Counter(take.label for take in takes).values()) > 1:
        ordered = sorted(takes, key=lambda take: take.label)  # So that no part has all the takes of a label.
        return "takes", [_labelled(ordered[start::_MOST_FOLDS]) for start in range(min(len(takes), _MOST_FOLDS))]
    first: Labelled = []
    second: Labelled = []
    for take in takes:
        windows, middle = _labelled([take]), len(take.windows) // 2
        first += windows[:middle]
        second += windows[middle:]
    return "half takes", [first, second]


def train(takes: Sequence[DeviceEnrolled]) -> tuple[RoomModel, Evaluation]:
    """Fits a model to all the takes, and measures the method on held-out parts. Raises Failure if they are too few."""
    _require_enough(takes)
    held_out, folds = _folds(takes)
    right: Counter[str] = Counter()
    for held in folds:
        model = _fit([window for fold in folds if fold is not held for window in fold])
        right.update(label for label, window in held if classify(model, window) == label)
    sizes = Counter(label for label, _ in _labelled(takes))
    total, (commonest, most) = sizes.total(), sizes.most_common(1)[0]
    by_label = {label: (right[label], size) for label, size in sizes.items()}
    return _fit(_labelled(takes)), Evaluation(held_out, total, right.total() / total, most / total, commonest, by_label)


class RoomWatch:
    """Follows whether somebody is in the room. It starts from an empty one."""

    def __init__(self, model: RoomModel) -> None:
        self._model = model
        self._present = False
        self._disagreeing = 0

    def add(self, window: Window) -> DevicePresence | None:
        """Takes the next window, and returns the entering or leaving that it confirms."""
        label = classify(self._model, window)
        present = label != EMPTY
        self._disagreeing = 0 if present == self._present else self._disagreeing + 1
        if self._disagreeing < _SETTLE_WINDOWS:
            return None
        self._present, self._disagreeing = present, 0
        return DevicePresence(change="entered" if present else "left", label=label)
