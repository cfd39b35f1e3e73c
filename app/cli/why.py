"""The `why` command, which says why a rule was or was not delivered."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec import structs

from hookledger.cli.options import Json, LedgerUrl, Position, SessionName, environment, project_root
from hookledger.cli.origins import say_origin
from hookledger.cli.terminal import local_time, print_json, say
from hookledger.events.display import count, cut, short_id
from hookledger.events.errors import BadInput

if TYPE_CHECKING:
    from hookledger.events.facts import RulesLoaded
    from hookledger.history.replay.why import WhyAnswer
    from hookledger.ledger.store import Stream

SHOWN = 3  # Answers of one outcome, before the rest are counted.
_CALL_WIDTH = 70
_FIRED = {
    "delivered": "was delivered",
    "guarded": "stopped a call",
    "sent_back": "sent the agent back",
    "told_user": "told the user",
    "violation": "found a violation",
    "labelled": "labelled a command",
}
_STYLES = {
    "delivered": "green",
    "met": "green",
    "guarded": "red",
    "sent_back": "red",
    "violation": "red",
    "already_claimed": "dim",
    "counting": "dim",
}


def _headline(answers: Sequence["WhyAnswer"], at_call: bool) -> tuple[str, str]:
    """Sums up what a rule did, as in "was delivered 3 times". Returns the words and their style."""
    tally = Counter(answer.outcome for answer in answers)
    phrases = []
    for outcome, phrase in _FIRED.items():
        if tally[outcome] == 1:
            phrases.append(f"{phrase} once")
        elif tally[outcome]:
            phrases.append(f"{phrase} {tally[outcome]:,} times")
    if phrases:
        return ", ".join(phrases), "green"
    if not at_call and (tally["open"] or tally["met"]):
        return "never held the agent", "yellow"
    return ("did not fire" if at_call else "never fired"), "yellow"


def _show_answers(answers: Sequence["WhyAnswer"], show_all: bool, one_rule: bool) -> None:
    """Prints each answer with its reason. A row names the call if all are about `one_rule`, and else the rule."""
    labels = {answer.outcome: answer.outcome.replace("_", " ") for answer in answers}
    width, digits = max(map(len, labels.values())) + 2, len(str(answers[-1].position)) + 2
    seen: Counter[str] = Counter()
    for answer in answers:
        seen[answer.outcome] += 1
        if seen[answer.outcome] > SHOWN and not show_all:
            continue
        call = cut(answer.call, _CALL_WIDTH)
        lane = f"  in subagent {short_id(answer.agent_id, 6)}" if answer.agent_id and one_rule else ""
        label = labels[answer.outcome].ljust(width), _STYLES.get(answer.outcome, "yellow")
        say(
            (f"{answer.position:>{digits}}  ", "dim"),
            label,
            (call if one_rule else answer.rule, "bold"),
            (lane, "blue"),
        )
        indent = " " * (digits + 2 + width)
        reason = " ".join(answer.reason.splitlines()).removeprefix(labels[answer.outcome]).lstrip(": ")
        say(indent, reason)
        if answer.hint:
            say(indent, (answer.hint, "cyan"), " would match")
    if not show_all and (rest := [f"{labels[key]} {n - SHOWN:,}" for key, n in seen.items() if n > SHOWN]):
        say((f"Not shown: {', '.join(rest)}. --all lists them.", "dim"))


def _show_report(answers: Sequence["WhyAnswer"], stream: "Stream", rule: str, *, at_call: bool, show_all: bool) -> None:
    """Prints a headline about the rule or, without one, the call, and then the answers."""
    if answers[0].would:
        say(("No hook ran in this imported session. Had it run with the current rules:", "dim"))
        answers = [structs.replace(answer, outcome=answer.would) for answer in answers]
    when = f", {local_time(answers[0].time)}" if answers[0].time else ""
    where = f"session {short_id(stream.session_id)} ({count(stream.calls, 'call')}{when})"
    if rule:
        place = f"at {answers[0].position} in" if at_call else "in"
        say((rule, "bold"), " ", _headline(answers, at_call), f" {place} {where}")
    else:
        say((answers[0].call, "bold"), f" in {where}")
    _show_answers(answers, show_all or not rule, bool(rule))


def why(
    rule: str = "",
    session: SessionName = "",
    /,
    *,
    at: Position = None,
    all: bool = False,
    ledger: LedgerUrl = None,
    as_json: Json = False,
) -> None:
    """Say why a rule was or was not delivered, in the last session by default.

    Example: `hookledger why migrations`

    Parameters
    ----------
    rule
        The rule's name. With --at it can be left out, for every rule that matched or nearly matched.
    all
        List every call, not only the first few with each outcome.
    """
    from hookledger.history.origins import Origins
    from hookledger.history.replay import why as history
    from hookledger.history.replay.trial import current_rules
    from hookledger.history.scope import find_session
    from hookledger.history.stores import open_store
    from hookledger.ledger.store import read_position
    from hookledger.sources.home import find_home

    if not (rule := rule.strip()) and at is None:
        raise BadInput("Name a rule, as in `hookledger why migrations`, or a call, as in `hookledger why --at 12`.")
    with open_store(find_home(), ledger) as store:
        ledger_id, position = (None, None) if at is None else read_position(store, at)
        named = session or position is None
        stream = find_session(store, session or "last", project_root(None), ledger_id) if named else None
        if position is not None:
            holder = history.stream_at(store, position, stream.ledger_id if stream else ledger_id)
            stream = stream if stream and stream.session_id != holder.session_id else holder
        assert stream
        origin = Origins(store).on_server(stream)

        def current() -> "RulesLoaded":
            return current_rules(find_home(), project_root(None), environment())

        if rule:
            answers = history.why(store, stream, rule, position, current)
        else:
            answers = history.why_call(store, stream, position or 0, current)
    if as_json:
        return print_json(answers)
    say_origin(origin)
    return _show_report(answers, stream, rule, at_call=position is not None, show_all=all)
