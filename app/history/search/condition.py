"""Asks a rule's condition of recorded calls, with the facts that were recorded for them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from msgspec import structs

from hookledger.engine.conditions.base import MISS, Hit, Outcome, Unknown
from hookledger.engine.conditions.keys import BadCondition
from hookledger.engine.conditions.logic import leaves
from hookledger.engine.conditions.outcome import OutcomeIs
from hookledger.engine.conditions.output import Output
from hookledger.engine.conditions.text_change import OnText
from hookledger.engine.conditions.when import read_condition
from hookledger.engine.index import RuleIndex
from hookledger.engine.rules.formats.frontmatter import Unreadable, plain_value, read_document
from hookledger.events import codec, limits
from hookledger.events.calls import Call
from hookledger.events.decisions import MatchAbandoned
from hookledger.events.errors import BadInput
from hookledger.events.facts import BranchObserved, Fact, ProjectProfiled, RulesLoaded
from hookledger.events.rules import Rule, RuleSet
from hookledger.history.replay.rerun import NO_RULES, Rerun
from hookledger.history.search.calls import Group, WholeCall, whole_calls
from hookledger.ledger.store import Stream

_NAME = "search"
_EXAMPLE = "Write it as in a rule, such as --when 'read: .env' or --when '{run: npm test, outcome: failed}'."


def _parse(text: str) -> object:
    """Reads a condition's YAML just as it would be read under `when` in a rule's file."""
    if len(text) > limits.SEARCH_TEXT:
        raise BadInput(f"The condition is longer than {limits.SEARCH_TEXT:,} characters. Shorten it.")
    lines = "".join(f"  {line}\n" for line in text.removeprefix("\ufeff").splitlines())
    try:
        document = read_document(f"---\nwhen:\n{lines.encode(errors='replace').decode()}---\n")
    except Unreadable as error:
        raise BadInput(f"The condition cannot be read: {error.reason}. {_EXAMPLE}") from None
    if document.damage:
        raise BadInput(f"The condition cannot be read: {document.damage[0][1].partition(', so ')[0]}. {_EXAMPLE}")
    value = plain_value(document.fields["when"])
    return value["when"] if isinstance(value, dict) and list(value) == ["when"] else value


class CallFilter:
    """A condition to search by. `unjudged` counts the calls for which it had no answer, by the reason."""

    def __init__(self, text: str, user_home: str) -> None:
        rule = Rule(_NAME, when=_parse(text), action="record")
        try:
            read_condition(rule.when, rule)
        except BadCondition as error:
            stop = "" if error.message.endswith("?") else "."
            raise BadInput(f"The condition cannot be used: {error.message}{stop}") from None
        self._index = RuleIndex(RuleSet(rules=(rule,)))
        self._condition = self._index.clauses[_NAME][0].trigger
        parts = list(leaves(self._condition))
        self._is_about_end = any(isinstance(part, OutcomeIs | Output) for part in parts)
        self._is_about_text = any(isinstance(part, OnText) for part in parts)
        self._assumed = structs.replace(NO_RULES, settings=structs.replace(NO_RULES.settings, user_home=user_home))
        self.unjudged = Counter[str]()

    def _test(self, rerun: Rerun, group: Group, read_blob: codec.BlobReader) -> Outcome:
        """Tests each action of one side of a call. A hit counts before an unknown, and that before a miss."""
        call, *rest = (record.event for record in group)
        assert isinstance(call, Call)
        if call.fault:
            return Unknown((), "the hook failed at the call")
        lasting = RulesLoaded | ProjectProfiled | BranchObserved
        facts = [codec.unpack(one, read_blob) for one in rest if isinstance(one, Fact) and not isinstance(one, lasting)]
        abandoned = [one.pattern for one in rest if isinstance(one, MatchAbandoned)]
        context = rerun.context_for(codec.unpack(call, read_blob), facts, abandoned)
        answer: Outcome = MISS
        for action in context.actions:
            outcome = self._condition.test(action, context)
            if isinstance(outcome, Hit):
                return outcome
            if isinstance(outcome, Unknown):
                answer = outcome
        return answer

    def meeting(
        self, stream: Stream, groups: Iterable[Group], read_blob: codec.BlobReader, wanted: Callable[[WholeCall], bool]
    ) -> Iterator[WholeCall]:
        """Yields the calls of a whole stream that meet the condition, of those that are `wanted`."""
        rerun = Rerun(stream, read_blob, lambda _, settings: (self._index, settings))
        rerun.assume(self._assumed)  # A transcript records no rules or settings.
        outcomes: dict[int, Outcome] = {}

        def tested() -> Iterator[Group]:
            for group in groups:
                rerun.skip(group)
                if isinstance(group[0].event, Call):
                    outcomes[group[0].index] = self._test(rerun, group, read_blob)
                yield group

        for call in whole_calls(tested()):
            answers = [outcomes.pop(side[0].index) for side in call.sides]
            outcome = self._of_both_sides(answers[0], answers[-1])
            if isinstance(outcome, Hit) and wanted(call):
                yield call
            elif isinstance(outcome, Unknown) and wanted(call):
                self.unjudged[outcome.reason] += 1

    def _of_both_sides(self, before: Outcome, after: Outcome) -> Outcome:
        """Chooses the answer that a rule would act on: the request's, unless only the result can tell."""
        if self._is_about_end:
            return after
        if isinstance(after, Hit) and (self._is_about_text or isinstance(before, Unknown)):
            return after
        return before
