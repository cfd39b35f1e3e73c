"""Small conditions that narrow a trigger to some files or folders. Those about a file hold for an action with none."""

from hookledger.engine.actions import Action
from hookledger.engine.conditions.base import HOLDS, MISS, Condition, Hit, Miss, Outcome, Phrase
from hookledger.engine.conditions.near_misses import NEAR
from hookledger.engine.context import MatchContext
from hookledger.engine.globs import glob_matches, is_foreign
from hookledger.engine.paths import within
from hookledger.events.calls import ToolCompleted
from hookledger.events.rules import Rule


class AccessIs(Condition):
    """`access`: holds for a file that is used in one of these ways. A deletion is a write."""

    def __init__(self, ways: tuple[str, ...]) -> None:
        self._ways = ways

    def test(self, action: Action, context: MatchContext) -> Outcome:
        if action.file:
            access: str = action.file.access
        elif context.tool_kind == "shell":
            return HOLDS
        else:
            access = "write" if context.tool_kind == "write" else "read"
        if ("read" if access == "read" else "write") in self._ways:
            return HOLDS
        return Miss(f"the rule has access: {', '.join(self._ways)}, and this was a {access}") if action.file else MISS

    def describe(self) -> Phrase:
        return Phrase("")  # The trigger's own verb says it.


class ExceptPaths(Condition):
    """`exceptPaths`: holds for a file that none of the rule's exceptions matches."""

    def __init__(self, rule: Rule) -> None:
        self._rule = rule

    def test(self, action: Action, context: MatchContext) -> Outcome:
        rule, file = self._rule, action.file
        paths = [file.seen_from(rule.scope), file.in_package] if file else []
        if file and not file.relative and (from_home := within(file.path, context.settings.user_home or "/")):
            paths.append(f"~/{from_home}")
        if action.is_tree:  # `docs/**` excepts the folder `docs` too.
            paths += [f"{path}/" for path in paths]
        for path in paths:
            if glob := glob_matches(rule.except_paths, path, is_foreign(rule)):
                return Miss(f"exceptPaths has {glob}")
        if file and not file.relative:  # As in `pathPatterns`, a glob that starts anywhere reaches outside the project.
            anywhere = tuple(glob for glob in rule.except_paths if glob.startswith("**/"))
            if glob := glob_matches(anywhere, file.path.lstrip("/"), is_foreign(rule)):
                return Miss(f"exceptPaths has {glob}")
        return HOLDS

    def describe(self) -> Phrase:
        return Phrase("not for", self._rule.except_paths)


class InFolder(Condition):
    """Confines a nested rule. It holds for a file in its folder, and for a whole call that works there."""

    def __init__(self, folder: str, *, or_run_there: bool = False, trigger: Condition | None = None) -> None:
        self._folder, self._or_run_there, self._trigger = folder, or_run_there, trigger

    def _places_of_call(self, action: Action, context: MatchContext) -> list[str | None]:
        """Lists where a call works. Of a line, only the commands that the trigger matched count."""
        outcome = self._trigger.test(action, context) if self._trigger else MISS
        views = set(outcome.subjects) if isinstance(outcome, Hit) else set()
        actions = [one for one in context.actions if one.command and not views.isdisjoint(one.command.views)]
        folders = [] if actions else [context.call.cwd]
        actions = actions or context.actions
        folders += [one.command.cwd or context.call.cwd for one in actions if one.command]
        places = [within(folder, context.facts.project) for folder in folders]
        return places + [one.file.relative for one in actions if one.file]

    def test(self, action: Action, context: MatchContext) -> Outcome:
        if action.command and self._or_run_there:
            folder = within(action.command.cwd or context.call.cwd, context.facts.project)
            places = [folder, action.file.relative if action.file else None]
        elif action.file:
            places = [action.file.relative]
        elif "files" in context.unread:
            return HOLDS
        else:
            places = self._places_of_call(action, context)
        if any(place is not None and within(place, self._folder) is not None for place in places):
            return HOLDS
        return Miss(f"the rule is confined to {self._folder}/")

    def describe(self) -> Phrase:
        return Phrase("")  # The place of the rule's file says it.


class IsSource(Condition):
    """Holds for a file that is in no dependency or build folder."""

    def test(self, action: Action, context: MatchContext) -> Outcome:
        folder = action.file and action.file.generated_folder
        return Miss(f"{folder}/ is not source") if folder else HOLDS

    def describe(self) -> Phrase:
        return Phrase("")


class FinishedEdit(Condition):
    """Holds for a project's file that a call has written. A link and its target count once."""

    def test(self, action: Action, context: MatchContext) -> Outcome:
        file, call = action.file, context.call
        if not (file and file.access == "write" and isinstance(call, ToolCompleted)):
            return Miss("its counter counts only finished edits", NEAR) if file else MISS
        return HOLDS if file.relative and file.path not in call.links.values() else MISS

    def describe(self) -> Phrase:
        return Phrase("")
