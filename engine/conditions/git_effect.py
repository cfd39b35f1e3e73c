"""`git`: a git command by what it does, however that is spelt."""

from hookledger.engine.actions import Action
from hookledger.engine.conditions.base import MISS, Condition, Hit, Miss, Needle, Outcome, Phrase, Shape, plain
from hookledger.engine.conditions.command_words import ON_COMMANDS, without_command
from hookledger.engine.conditions.file_place import scratch_folder
from hookledger.engine.conditions.keys import Key
from hookledger.engine.conditions.run import beginnings
from hookledger.engine.context import MatchContext
from hookledger.engine.shell.git_effects import GIT_EFFECTS
from hookledger.events.calls import ToolCall
from hookledger.events.decisions import Trigger


def _holds_no_work(action: Action, context: MatchContext) -> bool:
    """Tells whether an action is on a dependency or build folder, or in a scratch clone. A worktree is no clone."""
    command = action.command
    is_elsewhere = command and any(one.has("--work-tree") for one in context.invocations(command))
    cwd = command.cwd if command and not is_elsewhere else None
    is_generated = (
        action.file and action.file.relative and action.use and not action.use.is_guess and action.generated_folder
    )
    in_worktree = isinstance(context.call, ToolCall) and cwd in context.call.worktree_folders
    return bool(is_generated or (cwd and not in_worktree and scratch_folder(cwd, context)))


class GitDoes(Condition):
    """Holds for a git command that has one of the effects."""

    def __init__(self, names: tuple[str, ...]) -> None:
        self._effects = [GIT_EFFECTS[name] for name in names]

    def test(self, action: Action, context: MatchContext) -> Outcome:
        if not (command := action.command):
            return without_command(action, context)
        on_folder = action.is_folder and action.is_tree
        for git in (one for one in context.invocations(command) if one.program == "git"):
            for effect in self._effects:
                has_effect = git.subcommand in effect.subcommands and effect.test(git, command, on_folder)
                if has_effect and not (effect.is_about_work and _holds_no_work(action, context)):
                    trigger = Trigger("command", effect.words, action.shown(context.call), effect.words)
                    return Hit(trigger, command.views)
        return Miss(f"it is no {plain(self.describe())}") if context.explains else MISS

    def needles(self) -> list[Needle]:
        return [Needle(beginnings, f"^git ({'|'.join(effect.subcommands)})$") for effect in self._effects]

    def shapes(self) -> frozenset[Shape]:
        return ON_COMMANDS

    def describe(self) -> Phrase:
        return Phrase("git command that", tuple(effect.words for effect in self._effects), "commands")


def read_git(key: Key) -> Condition:
    """What a git command does: `discards-work`, `forces-push`, `deletes-remote` or `skips-hooks`."""
    return GitDoes(key.choices(tuple(GIT_EFFECTS)))
