"""`promptSignals`, `retrieval` and `description`: what a prompt is about."""

from hookledger.engine.actions import Action
from hookledger.engine.conditions.base import MISS, Condition, Hit, Miss, Outcome, Phrase, Unknown, some
from hookledger.engine.conditions.near_misses import NEAR, likeness
from hookledger.engine.context import MatchContext
from hookledger.events import limits
from hookledger.events.calls import PromptSubmitted
from hookledger.events.decisions import Trigger
from hookledger.events.rules import Rule, Signals

_PROMPT_UNREAD = Unknown(("the whole of a prompt that was cut",), "the prompt could not be read in full")


class PromptTopic(Condition):
    """Holds for a prompt that calls for the rule. Scores are relative, so the context works out all rules' at once."""

    def __init__(self, rule: Rule) -> None:
        self._rule = rule

    def test(self, action: Action, context: MatchContext) -> Outcome:
        rule = self._rule
        if hit := context.prompt_hits.get(rule.name):
            terms = ", ".join(hit.terms)
            if hit.one_word and not self._borne_out(hit.terms, context):
                return Miss(f'the prompt shares only "{terms}" with it, and the project does not bear that out', NEAR)
            return Hit(Trigger("prompt" if hit.exact else "retrieval", terms))
        if not isinstance(context.call, PromptSubmitted):
            return MISS
        if rule.signals and context.prompt and "prompt" in context.call.cut:
            return _PROMPT_UNREAD
        return self._miss(context) if context.explains else MISS

    def _borne_out(self, terms: tuple[str, ...], context: MatchContext) -> bool:
        """Tells whether the project supports a match that rests on one word."""
        rule = self._rule
        if context.is_likely(rule) or (rule.requires and context.shows(rule.requires)):
            return True
        return bool(terms) and context.evidence.mentions(terms[0])

    def _miss(self, context: MatchContext) -> Miss:
        rule = self._rule
        if not context.prompt:
            return Miss("the prompt is too short to match, or a program wrote it", 0.01)
        if rule.signals:
            return self._short_of(rule.signals, context)
        if not context.settings.lexical_prompt:
            return Miss("it has no promptSignals, and lexical_prompt was off", 0.02)
        alike = likeness(f"{rule.name} {rule.description}"[: limits.NAME], context.prompt, regex=False)
        return Miss("the prompt is not enough like its description, and it has no promptSignals", 0.02 + alike)

    def _short_of(self, signals: Signals, context: MatchContext) -> Miss:
        """Explains signals that did not reach their score. A veto of ones that did is a recorded decision."""
        score, veto, terms = context.signal_scores.get(self._rule.name) or (0, "", ())
        if veto:
            return Miss(f'its noneOf has "{veto}", and its signals fall short too', 0.1, veto, outcome="vetoed")
        reason = f"the prompt scores {score:g} of the {signals.min_score:g} needed"
        if terms:
            reason += f" (for {some(terms)})"
        phrases = (*signals.phrases, *map(" + ".join, signals.all_of), *signals.any_of)
        alike, phrase = max(((likeness(one, context.prompt, regex=False), one) for one in phrases), default=(0, ""))
        if phrase:
            reason += f'; the nearest signal is "{phrase}"'
        return Miss(reason, max(0.45 + 0.45 * score / signals.min_score if score else 0.02, alike * 0.6), phrase)

    def describe(self) -> Phrase:
        signals, retrieval = self._rule.signals or Signals(), self._rule.retrieval
        topics = (*signals.phrases, *(retrieval.aliases if retrieval else ()), *map(" ".join, signals.all_of))
        return Phrase("asked about" if topics else "a prompt is like its description", topics, "prompts")
