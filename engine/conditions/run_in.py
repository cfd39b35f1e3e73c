"""`in`: the folder in which a command runs."""

from hookledger.engine.actions import Action
from hookledger.engine.conditions.base import HOLDS, Condition, Miss, Outcome, Phrase, Shape, only_at_run_time, some
from hookledger.engine.conditions.command_pattern import from_root
from hookledger.engine.conditions.command_words import ON_COMMANDS, without_command
from hookledger.engine.conditions.keys import Key
from hookledger.engine.context import MatchContext
from hookledger.engine.globs import glob_matches
from hookledger.engine.paths import within


class RunsIn(Condition):
    """Holds for a command that runs in a matching folder or below it. `.` is the rule's root, and nothing below."""

    def __init__(self, globs: tuple[str, ...], scope: str) -> None:
        self._globs, self._scope = globs, scope

    def test(self, action: Action, context: MatchContext) -> Outcome:
        if not (command := action.command):
            return without_command(action, context)
        if not command.is_local:
            return Miss("it runs on another machine")
        if command.cwd is None:
            return only_at_run_time("its folder")
        if any(self._covers(glob, command.cwd, context) for glob in self._globs):
            return HOLDS
        folder = within(command.cwd, context.facts.project)
        shown = "the project's root" if folder == "" else folder or command.cwd
        return Miss(f"it runs in {shown}, not in {some(self._globs, ' or ')}")

    def _covers(self, glob: str, cwd: str, context: MatchContext) -> bool:
        if (folder := from_root(cwd, glob, self._scope, context)) is None:
            return False
        if glob in (".", "./"):
            return not folder
        rooted = glob.removeprefix("./").removesuffix("/**").strip("/")
        if rooted in ("", ".", "**"):
            return True
        return bool(folder and glob_matches((f"/{rooted}/**",), f"{folder}/"))

    def shapes(self) -> frozenset[Shape]:
        return ON_COMMANDS

    def describe(self) -> Phrase:
        return Phrase("in the folder", self._globs)


def read_in(key: Key) -> Condition:
    """A glob, from the rule's root, for the folder in or below which a command runs. `.` is that root only."""
    if any(".." in glob.split("/") for glob in key.globs()):
        key.fail("cannot have `..`; start a folder outside the rule's root with / or ~/")
    return RunsIn(key.globs(), key.rule.scope)
