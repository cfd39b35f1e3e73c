"""`branch`: the branch on which an action takes place."""

from hookledger.engine.actions import Action
from hookledger.engine.branches import folder_of
from hookledger.engine.conditions.base import HOLDS, Condition, Miss, Outcome, Phrase, Unknown, only_at_run_time
from hookledger.engine.conditions.bash_pattern import COMMAND_UNREAD
from hookledger.engine.conditions.keys import Key
from hookledger.engine.context import MatchContext
from hookledger.engine.globs import glob_matches
from hookledger.engine.shell.syntax import UNKNOWN

_NOT_RECORDED = Unknown(("the branch",), "the branch was not recorded")
_UNREADABLE = Unknown(("the branch",), "the repository's HEAD does not say which branch it is on")


class BranchIs(Condition):
    """Holds for an action on a branch whose whole name one of the globs matches. `*` crosses slashes."""

    def __init__(self, globs: tuple[str, ...]) -> None:
        self._written = globs
        self._globs = tuple("/" + glob.strip().removeprefix("refs/heads/").replace("*", "**") for glob in globs)

    def test(self, action: Action, context: MatchContext) -> Outcome:
        if context.branches is None:
            return _NOT_RECORDED
        if action.unread and "command" in context.unread:
            return COMMAND_UNREAD
        if (folder := folder_of(action, context.call)) is None:
            return only_at_run_time("the branch")
        branch = context.branches.at(folder, action.command.number if action.command else 0)
        if branch is None:
            return _UNREADABLE
        if branch == UNKNOWN:
            return only_at_run_time("the branch")
        if not branch:
            return Miss("it is on no branch")
        return HOLDS if glob_matches(self._globs, branch) else Miss(f"the branch is {branch}")

    def describe(self) -> Phrase:
        return Phrase("on the branch", self._written)


def read_branch(key: Key) -> Condition:
    """A glob for the whole name of the branch where the action takes place, such as `release/*`."""
    return BranchIs(key.globs())
