"""Finds the rules that news of a device brings up."""

from collections.abc import Iterator

from hookledger.engine.actions import Action
from hookledger.engine.conditions.base import Hit
from hookledger.engine.context import MatchContext
from hookledger.engine.matching.candidates import Candidate, candidate_for
from hookledger.events.decisions import Trigger
from hookledger.events.facts import DeviceObserved


def device_candidates(news: DeviceObserved, context: MatchContext) -> Iterator[Candidate]:
    """Tests the rules that wait for a device on one incident, as if that were an action of the call."""
    action = Action(moments=(news.moment,), crossed=news.crossed)
    for clause in context.index.clauses_for("device").clauses:
        if isinstance(clause.condition.test(action, context), Hit):
            candidate = candidate_for(clause.rule, Trigger("device", news.topic, news.incident), context)
            candidate.lead = f"{news.moment} on {news.device}\n{news.detail}".strip()
            yield candidate
