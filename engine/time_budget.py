"""Gives up on slow searches, in a way that a replay can repeat."""

from collections.abc import Callable, Iterable

from hookledger.engine.shell.syntax import bash_grammar
from hookledger.events import limits

SHELL_PARSE = ""  # How the shell parse is named among abandoned patterns.
Search = Callable[[float | None], list[int]]  # Takes a timeout, gives what it found, and may raise TimeoutError.
SLACK = 50  # Times the live allowance, for a call that is read again. What finished then must finish now.


class TimeBudget:
    """The time that one call's matching may take, and what was given up for lack of it.

    The engine has no clock, so the caller lends one. A replay passes what the live call abandoned, and `slack`
    multiplies its time so that a slower machine does not abandon more.
    """

    def __init__(self, clock: Callable[[], float], abandoned: Iterable[str] = (), slack: float = 1) -> None:
        self.abandoned = set(abandoned)
        self._clock, self._slack = clock, slack
        self._spent: dict[str, float] = {}
        self._found: dict[tuple[str, object], list[int]] = {}

    def timer(self) -> Callable[[], bool]:
        """Starts timing a shell parse. The function that it returns tells whether the time is over."""
        bash_grammar()  # Loading it is no part of the first parse's time.
        clock = self._clock
        deadline = clock() + limits.MATCH_SECONDS * self._slack
        return lambda: clock() > deadline

    def gave_up(self, owner: str, pattern: str) -> bool:
        """Tells whether the search for one of an owner's patterns was abandoned."""
        return bool(self.abandoned) and f"{owner}: {pattern}" in self.abandoned

    def run(self, owner: str, pattern: str, subject: object, search: Search) -> list[int]:
        """Runs a search once for each subject, and returns what it finds: nothing, if it runs out of time.

        The user and the project each have time of their own, so a repository cannot use up that of the user's guards.
        """
        if self.gave_up(owner, pattern):
            return []
        if (pattern, subject) not in self._found:
            left = limits.MATCH_SECONDS * self._slack - self._spent.get(owner, 0)
            started = self._clock()
            try:
                if left <= 0:
                    raise TimeoutError
                self._found[pattern, subject] = search(min(left, limits.PATTERN_SECONDS * self._slack))
            except TimeoutError:
                self.abandoned.add(f"{owner}: {pattern}")
                return []
            finally:
                self._spent[owner] = self._spent.get(owner, 0) + self._clock() - started
        return self._found[pattern, subject]
