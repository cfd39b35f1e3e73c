"""All that a condition may look at while one call is matched."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from hookledger.engine.actions import UNREAD, WHOLE_CALL, Action, split_call, tool_kind, unread_parts
from hookledger.engine.branches import Branches
from hookledger.engine.facts import Facts
from hookledger.engine.patterns import Occurrences, PatternSet
from hookledger.engine.retrieval.prompt_text import normalise, spoken, typed
from hookledger.engine.shell.arguments import Invocation, invocations_of
from hookledger.engine.shell.commands import SimpleCommand
from hookledger.engine.shell.script import Script
from hookledger.engine.time_budget import TimeBudget
from hookledger.events.calls import Call, PromptSubmitted, ToolRequested
from hookledger.events.facts import BranchObserved, Fact, TextChanged
from hookledger.events.rules import Evidence, Rule

if TYPE_CHECKING:
    from hookledger.engine.outcomes.judge import FinishedLine
    from hookledger.engine.retrieval.prompts import Exact, PromptHit

# Gives the texts of an action in which one kind of condition looks for its patterns.
Subject = Callable[[Action, "MatchContext"], tuple[str, ...]]
_NO_PATTERNS = PatternSet(())


class MatchContext:
    """One redacted call with its facts. It remembers searches, so that many conditions share each one."""

    def __init__(
        self, call: Call, host: str, facts: Facts, script: Script, observed: Sequence[Fact], time_budget: TimeBudget
    ) -> None:
        self.call, self.host, self.facts, self.script = call, host, facts, script
        self.observed = observed  # The facts of this call alone, such as a file that was read back.
        self.time_budget = time_budget
        self.index, self.settings = facts.index, facts.settings
        self.evidence = facts.evidence(call.packages)
        self.tool_kind, self.unread = tool_kind(call), unread_parts(call, script)
        self.actions = split_call(call, script, facts.project)
        self.files = list({action.file: None for action in self.actions if action.file and action.is_named})
        if self.unread:
            self.actions.append(UNREAD)
        self.branch: BranchObserved | None = None  # Set by whoever makes the context, if it was observed.
        self.explains = False  # Whether a miss should work out its reason. The hook has no use for that.
        self.missing: set[tuple[str, str]] = set()  # Rules, each with a fact that it needed and nobody recorded.
        self.finished_line: FinishedLine | None = None  # Set when a command's result is first asked for.
        self.successful_line: FinishedLine | None = None  # A line in the background, as it will be if it succeeds.
        self._searched: dict[tuple[Subject, str, Action], Occurrences] = {}
        self._invocations: dict[int, list[Invocation]] = {}

    def for_call(self, call: Call) -> "MatchContext":
        """Sets a call that this one stands for, and which has no command, against the same facts."""
        other = MatchContext(call, self.host, self.facts, Script(), self.observed, self.time_budget)
        other.missing, other.branch = self.missing, self.branch
        return other

    def actions_for(self, whole_call: bool) -> Sequence[Action]:
        """Returns what a clause is tested on: the call as one action, or each of its actions."""
        return (WHOLE_CALL,) if whole_call else self.actions

    def search(self, subject: Subject, owner: str, action: Action) -> Occurrences:
        """Finds where an owner's patterns occur in the texts that a subject gives for an action."""
        key = subject, owner, action
        if (found := self._searched.get(key)) is None:
            texts = subject(action, self)
            patterns = self.index.patterns(subject, owner) if texts else _NO_PATTERNS  # A set is slow to compile.
            found = self._searched[key] = Occurrences(texts, patterns, owner, self.time_budget)
        return found

    def invocations(self, command: SimpleCommand) -> list[Invocation]:
        """Returns a command of this call under each of its names, with its options and operands."""
        if (found := self._invocations.get(command.number)) is None:
            found = self._invocations[command.number] = invocations_of(command)
        return found

    @cached_property
    def outer_commands(self) -> dict[int, SimpleCommand]:
        """For each command in a script, as `bash -c` takes one, the command that is given that script."""
        pairs = ((inner, outer) for outer in self.script.commands for flow in outer.scripts for inner in flow)
        return {inner.number: outer for inner, outer in pairs if not isinstance(inner, str)}

    def shows(self, evidence: Evidence | None, rule: str = "") -> bool:
        """Tells whether the project shows some evidence. Without a `rule`, a missing fact bears only on ranks."""
        if evidence is None:
            return True
        holds, missing = self.evidence.judge(evidence)
        self.missing.update((rule, fact) for fact in missing)
        return holds

    def is_likely(self, rule: Rule) -> bool:
        """Tells whether the settings or the project mark a rule as likely to be needed."""
        return rule.name in self.settings.likely_skills or (rule.likely is not None and self.shows(rule.likely))

    @cached_property
    def changes(self) -> dict[str, TextChanged]:
        """How the call changes the text of its files, by their paths."""
        return {fact.path: fact for fact in self.observed if isinstance(fact, TextChanged)}

    @cached_property
    def branches(self) -> Branches | None:
        """The branches in the course of the call. None if they were not observed."""
        return Branches(self.branch, self.call, self.script) if self.branch else None

    @cached_property
    def prompt(self) -> str:
        """What the user typed or a subagent is asked, normalised. Empty if there is nothing to match."""
        if isinstance(self.call, PromptSubmitted):
            return spoken(self.call.prompt)
        return normalise(self.call.prompt) if isinstance(self.call, ToolRequested) else ""

    @cached_property
    def typed(self) -> str:
        """What the user typed, as they typed it, without what programs added."""
        return typed(self.call.prompt) if isinstance(self.call, PromptSubmitted) else ""

    @cached_property
    def signal_scores(self) -> "dict[str, Exact]":
        """What each rule's signals make of the prompt."""
        return self.index.prompts.exact(self.prompt)

    @cached_property
    def prompt_hits(self) -> "dict[str, PromptHit]":
        """The rules that the prompt calls for, best first. A subagent's task is matched by signals only."""
        if not self.prompt:
            return {}
        lexical = self.settings.lexical_prompt and isinstance(self.call, PromptSubmitted)
        return {hit.rule: hit for hit in self.index.prompts.choose(self.prompt, lexical)}
