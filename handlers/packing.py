"""Chooses which candidates go into a reply: each once for a context, in rank order, within the cap and the budget."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec import Struct

from hookledger.engine.context import MatchContext
from hookledger.engine.matching.candidates import Candidate, is_wanted, offer
from hookledger.events import calls, limits
from hookledger.events.decisions import Decision, Reason, Recalled, SkillClaimed, SkillWithheld, Trigger
from hookledger.events.facts import Briefing, Settings, TextRecalled
from hookledger.events.rules import Delivery
from hookledger.handlers.hosts.host import Host, utf8_bytes
from hookledger.handlers.recalling import is_told, latest_recalled, recalled_now, stand_ins
from hookledger.handlers.reply import SEPARATOR, frame, has_words
from hookledger.projections.contexts import Context

FORMS: tuple[Delivery, ...] = ("full", "summary", "name")  # The longest first.
_CROWDED_OUT = ("over_cap", "over_budget")
_NAMED_RIVALS = 8


class Allowance(Struct, frozen=True):
    """What one reply may hold. `budget` is in UTF-8 bytes, framing included."""

    cap: int
    budget: int
    delivery: Delivery = "full"
    last_chance: bool = False  # The moment will not come again.


def allowance_for(call: calls.Call, settings: Settings) -> Allowance:
    """Returns the allowance for a call of this kind."""
    match call:
        case calls.PromptSubmitted():
            return Allowance(settings.prompt_max_skills, settings.prompt_injection_budget)
        case calls.SubagentStarted():
            briefing = settings.briefings.get(call.agent_type, Briefing())
            return Allowance(limits.STANDING_SKILLS, briefing.budget, briefing.delivery, last_chance=True)
        case calls.SessionStarted():
            return Allowance(limits.STANDING_SKILLS, settings.injection_budget, last_chance=True)
    return Allowance(settings.max_skills, settings.injection_budget)


class _Chosen(NamedTuple):
    claim: SkillClaimed
    units: int  # Its size as the host measures it.
    forced: bool


class Packer:
    """Fills one reply. `taken` is text that is in it already, and `earlier` what past calls have recalled."""

    def __init__(
        self, context: MatchContext, window: Context, host: Host, taken: str = "", earlier: Iterable[TextRecalled] = ()
    ) -> None:
        self._context, self._window, self._host, self._earlier = context, window, host, list(earlier)
        self._allowance = allowance_for(context.call, context.settings)
        self._taken = host.measure(taken + SEPARATOR) if taken else 0
        self._chosen: dict[str, _Chosen] = {}
        self._withheld: list[SkillWithheld] = []

    @property
    def claimed(self) -> int:
        """How many rules are in the reply so far."""
        return len(self._chosen)

    def decisions(self) -> list[Decision]:
        """Returns the claims, then one reason for each rule that was left out. A counter's tally is always kept."""
        reasons: dict[tuple[str, bool], SkillWithheld] = {}
        for withheld in self._withheld:
            if withheld.count or withheld.skill not in self._chosen:
                reasons.setdefault((withheld.skill, bool(withheld.count)), withheld)
        return [*(chosen.claim for chosen in self._chosen.values()), *reasons.values()]

    def add(self, candidate: Candidate, *, forced: bool = False, beside: str = "") -> None:
        """Claims a candidate and then its companions, or notes why not.

        At the cap, a `forced` one evicts the last rule that is not forced, though never the one that it goes `beside`.
        """
        name = candidate.rule.name
        if name in self._chosen:
            return
        if reason := self._not_due(candidate):
            self.withhold(candidate, reason)
            return
        evicted = None
        if len(self._chosen) >= self._allowance.cap:
            spare = [other for other, chosen in self._chosen.items() if not chosen.forced and other != beside]
            if not (forced and spare):
                self.withhold(candidate, "over_cap")
                return
            evicted = self._chosen.pop(spare[-1])
        if not self._claim(candidate, forced):
            if evicted:
                self._chosen[evicted.claim.skill] = evicted
            self.withhold(candidate, "over_budget")
            return
        if evicted:
            lost = evicted.claim
            self._withheld.append(
                SkillWithheld(skill=lost.skill, trigger=lost.trigger, reason="over_cap", lost_to=(name,))
            )
        self._add_companions(candidate)

    def add_waiting(self) -> None:
        """Uses the room that is left for rules that an earlier reply should have had. The others go on waiting."""
        for name, trigger in self._window.waiting.items():
            if len(self._chosen) >= self._allowance.cap:
                return
            for candidate in offer(name, trigger, self._context):
                if not candidate.barred and name not in self._chosen and not self._claim(candidate, forced=False):
                    return

    def withhold(self, candidate: Candidate, reason: Reason) -> None:
        """Notes that a candidate is left out, and why."""
        claims = self._window.claims.get(candidate.rule.name)
        self._withheld.append(
            SkillWithheld(
                skill=candidate.rule.name,
                trigger=candidate.trigger,
                reason=reason,
                claimed_by=claims[-1].call if claims and reason == "already_claimed" else None,
                lost_to=tuple(self._chosen)[:_NAMED_RIVALS] if reason in _CROWDED_OUT else (),
                count=0 if candidate.barred else self._edits_so_far(candidate),
                waits=reason in _CROWDED_OUT and self._can_wait(candidate),
            )
        )

    def _add_companions(self, candidate: Candidate) -> None:
        name = candidate.rule.name
        for companion in candidate.rule.companions:
            if is_wanted(companion, self._context):
                for other in offer(companion.target, Trigger("companion", name), self._context):
                    self.add(other, forced=companion.force, beside=name)

    def _can_wait(self, candidate: Candidate) -> bool:
        """Tells whether a rule for a start can follow later. A subagent that is told little is not told more then."""
        return candidate.trigger.kind == "moment" and self._allowance.delivery == "full"

    def _edits_so_far(self, candidate: Candidate) -> int:
        """Counts the edits that a rule's counter has seen, with this call's. It gives 0 for any other trigger."""
        if not candidate.edits:
            return 0
        start = self._context.settings.tsx_edit_count if self._context.call.agent_id is None else 0
        return self._window.edits.get(candidate.rule.name, start) + candidate.edits

    def _not_due(self, candidate: Candidate) -> Reason | None:
        """Says why the context is not due this rule now, or returns None if it is."""
        rule, cue, claims = candidate.rule, candidate.cue, self._window.claims.get(candidate.rule.name)
        has_message = bool(candidate.lead) and rule.when is None  # The lead of a `when` only names what matched.
        if candidate.barred or not (has_words(rule) or has_message):
            return candidate.barred or "empty"
        if rule.recall:
            if not (fact := recalled_now(rule, self._context)):
                return "nothing_recalled"
            return "already_claimed" if self._context.settings.dedup and is_told(rule, fact, claims or ()) else None
        if candidate.edits and rule.counter:
            return None if self._edits_so_far(candidate) >= rule.counter.every else "counting"
        if claims is None or not self._context.settings.dedup or candidate.trigger.kind == "device":
            return None
        if rule.is_guard:
            return None  # Each violation that is seen only after its call is news.
        if cue and cue.repeat > 1:
            return None if sum(claim.trigger.kind == "cue" for claim in claims) < cue.repeat else "already_claimed"
        return None if 0 < len(claims) < rule.repeat else "already_claimed"

    def _forms(self, candidate: Candidate) -> tuple[Delivery, ...]:
        """Lists the forms in which a rule may be sent, the longest first. A cue can shorten its repeats."""
        cue, longest = candidate.cue, [self._allowance.delivery]
        if cue and cue.repeat > 1 and candidate.rule.name in self._window.claims and self._context.settings.dedup:
            longest.append(cue.again)
        return FORMS[max(map(FORMS.index, longest)) :]

    def _leads(self, candidate: Candidate) -> Iterator[tuple[str, Recalled | None]]:
        """Yields what can go before a rule's text, the longest first. Only recalled text can be shortened."""
        rule = candidate.rule
        if not rule.recall:
            yield candidate.lead, None
        elif fact := recalled_now(rule, self._context) or latest_recalled(rule, self._earlier):
            yield from stand_ins(fact)

    def _claim(self, candidate: Candidate, forced: bool) -> bool:
        """Puts a rule into the reply in the longest form that fits. Returns False if it is left for later."""
        rule, trigger, allowance = candidate.rule, candidate.trigger, self._allowance
        used_bytes = sum(chosen.claim.size + len(SEPARATOR) for chosen in self._chosen.values())
        used_units = self._taken + sum(chosen.units + len(SEPARATOR) for chosen in self._chosen.values())
        later_budget = self._context.settings.injection_budget if rule.name in self._window.waiting else 0
        for form in self._forms(candidate):
            size = units = 0
            for lead, recalled in self._leads(candidate):
                text = frame(rule, form, lead)
                size, units = utf8_bytes(text), self._host.measure(text)
                if used_bytes + size <= allowance.budget and used_units + units <= self._host.limit:
                    claim = SkillClaimed(
                        skill=rule.name,
                        trigger=trigger,
                        delivery=form,
                        size=size,
                        lead="" if recalled else lead,
                        source=rule.source if trigger.kind == "note" else "",
                        recalled=recalled,
                    )
                    self._chosen[rule.name] = _Chosen(claim, units, forced)
                    return True
            # A shorter form is no substitute for one that could still come in an emptier reply.
            fits_alone = size <= max(allowance.budget, later_budget) and units <= self._host.limit
            now_or_never = allowance.last_chance and form == "full" and not self._can_wait(candidate)
            if fits_alone and not now_or_never:
                break
        return False
