"""Asks one written condition about one made-up call."""

from hookledger.engine.conditions.base import Hit, Unknown
from hookledger.engine.conditions.when import read_condition
from hookledger.engine.match import match, nearest_miss
from tests.made_up import MadeUpProject, rule, run


def context_for(when, call, branches=None, **fields):
    context = MadeUpProject(rule(action="deny", when=when, **fields)).context(
        run(call) if isinstance(call, str) else call
    )
    context.branch = branches
    return context


def answer(when, call, role="when", branches=None, **fields):
    """Gives "hit", "miss", "unknown" or "quiet". The index, which passes rules over by their needles, must agree."""
    context = context_for(when, call, branches, **fields)
    condition = read_condition(when, context.index.rules["r"], role)
    outcomes = [condition.test(action, context) for action in context.actions]
    unknown = [outcome for outcome in outcomes if isinstance(outcome, Unknown)]
    found = "miss"
    if any(isinstance(outcome, Hit) for outcome in outcomes):
        found = "hit"
    elif unknown:
        found = "quiet" if all(outcome.quiet for outcome in unknown) else "unknown"
    if role == "when":
        assert bool(match(context).guards) == (found in ("hit", "unknown"))
    return found


def reason(when, call, branches=None):
    context = context_for(when, call, branches)
    return nearest_miss(context.index.rules["r"], context).reason
