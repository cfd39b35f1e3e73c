"""What is certain at each point of a line, whichever way the line got there.

Points form a tree. A point's parent is the last point that every way to it goes through, so its ancestors are all
that must have happened before it. In `a && b`, the start of `b` lies below "a passed". In `a; b` the ways from
"a passed" and "a failed" meet again, so it lies below their common ancestor, "a ended".
"""

from typing import NamedTuple

from hookledger.engine.shell.commands import SimpleCommand
from hookledger.engine.shell.syntax import Word


class Point:
    """A point in the run of a line. It has a shortcut up the tree, so that a climb takes logarithmic time."""

    __slots__ = ("depth", "is_reachable", "parent", "shortcut")

    def __init__(self, parent: "Point | None", *, is_start: bool = False) -> None:
        # Any other point without a parent starts code that never runs, as after `exit`.
        self.is_reachable: bool = parent.is_reachable if parent else is_start
        self.parent: Point = parent or self
        self.depth: int = parent.depth + 1 if parent else 0
        self.shortcut: Point = self.parent
        if parent:
            near, far = parent.shortcut, parent.shortcut.shortcut
            if parent.depth - near.depth == near.depth - far.depth:
                self.shortcut = far

    def ancestor_at(self, depth: int) -> "Point":
        """Returns the ancestor at this depth, or the point itself if it is no deeper."""
        point = self
        while point.depth > depth:
            point = point.shortcut if point.shortcut.depth >= depth else point.parent
        return point

    def implies(self, other: "Point | None") -> bool:
        """Tells whether every way to this point goes through the other."""
        return other is not None and self.ancestor_at(other.depth) is other


def meet(one: Point | None, other: Point | None) -> Point | None:
    """Returns what is certain after either of two points. None stands for a point that cannot be reached."""
    if one is None or not one.is_reachable:
        return other
    if other is None or not other.is_reachable:
        return one
    one, other = one.ancestor_at(other.depth), other.ancestor_at(one.depth)
    while one is not other:
        one, other = (one.parent, other.parent) if one.shortcut is other.shortcut else (one.shortcut, other.shortcut)
    return one


class Exits(NamedTuple):
    """The points at which a part of a line has passed, and has failed."""

    passed: Point | None = None
    failed: Point | None = None

    def either(self) -> Point | None:
        """Returns the point at which it has ended, one way or the other."""
        return meet(self.passed, self.failed)

    def joined(self, other: "Exits") -> "Exits":
        """Returns the exits of something that ends by these or by the others."""
        return Exits(meet(self.passed, other.passed), meet(self.failed, other.failed))


class Outlet:
    """Where the output of a command or a group goes: by its redirects, and then to a pipe or the group around it."""

    def __init__(self, outer: "Outlet | None") -> None:
        self.outer = outer
        self.redirects: list[tuple[str, Word]] = []
        self.pipe = ""  # "|" or "|&", if one follows.
        self.reader: SimpleCommand | None = None  # The command after the pipe, unless that is a group.


class Step(NamedTuple):
    """The place of one command in its line."""

    started: Point
    ended: Point
    exits: Exits
    outlet: Outlet
    in_loop: bool
    previous: Exits  # What `$?` tells of here,
    previous_stages: tuple[Exits, ...]  # and `PIPESTATUS`.


class Order(NamedTuple):
    """A whole line. A command in a substitution has no step."""

    steps: dict[int, Step]  # By the command's number.
    exits: Exits
