"""A replay's result for a person: the totals by rule, then a few contexts and calls."""

from collections import Counter
from collections.abc import Iterable

from hookledger.cli.terminal import Part, print_table, say, tell
from hookledger.events.display import count, cut, short_id
from hookledger.history.replay.compare import ContextChange, Difference, Replay, RuleChange

SHOWN = 10  # Rows in each list. --json has them all.
_CONTEXTS = 5
_PER_KIND = 2  # Calls for one kind of change to one rule, so that a common change does not hide a rare one.
_CALL_WIDTH = 44
_MARKS = {
    "gained": ("+", "green"),
    "lost": ("-", "yellow"),
    "stopped": ("!", "red"),
    "unstopped": ("!", "yellow"),
    "found": ("+", "yellow"),
    "unfound": ("-", "yellow"),
}


class ShownChanges:
    """The few differences and contexts that are shown."""

    def __init__(self) -> None:
        self.guarded: list[Difference] = []
        self.others: list[Difference] = []
        self.contexts: list[ContextChange] = []
        self.context_count = 0
        self._kinds: Counter[tuple[str, str, bool]] = Counter()

    def collect(self, found: Iterable[Difference | ContextChange]) -> None:
        """Goes through all changes, and keeps the contexts that changed most and a few calls of each kind."""
        for item in found:
            if isinstance(item, ContextChange):
                self.context_count += 1
                self.contexts = sorted([*self.contexts, item], key=lambda context: -abs(context.bytes))[:_CONTEXTS]
                continue
            kinds = {(change.rule, change.kind, item.older_engine) for change in item.changes}
            guarded = any(kind in ("stopped", "unstopped") for _, kind, _ in kinds)
            kept = self.guarded if guarded else self.others
            most_per_kind = 2 * _PER_KIND if guarded else _PER_KIND
            if len(kept) < SHOWN and any(self._kinds[kind] < most_per_kind for kind in kinds):
                kept.append(item)
            self._kinds.update(kinds)


def _signed_bytes(change: int) -> str:
    return f"{change:+,}" if change else ""


def _describe_rule_change(rule: RuleChange) -> str:
    """Says in words how one rule's decisions changed."""
    phrases = (
        (rule.stopped, "would now stop {}", "call"),
        (rule.unstopped, "would no longer stop {}", "call"),
        (rule.gained, "gained in {}", "context"),
        (rule.lost, "lost in {}", "context"),
        (rule.moved, "comes at another call in {}", "context"),
        (rule.reworded, "other text at {}", "call"),
        (rule.found, "{} more", "finding"),
        (rule.unfound, "{} fewer", "finding"),
    )
    return ", ".join(words.format(count(n, noun)) for n, words, noun in phrases if n) or "comes in another order"


def _show_contexts(samples: ShownChanges) -> None:
    """Prints a table of the rules that each sampled context gains, loses or gets at another call."""
    rows = []
    for context in samples.contexts:
        agent = f"subagent {short_id(context.agent_id, 6)}" if context.agent_id else "main"
        name = f"{short_id(context.session_id)} {agent}"
        if context.resets:
            name += f", window {context.resets + 1}"
        lists = {"gains": context.gained, "loses": context.lost, "moves": context.moved}
        words = "; ".join(f"{verb} {', '.join(names)}" for verb, names in lists.items() if names)
        rows.append((name, _signed_bytes(context.bytes), words or "other text"))
    if rows:
        say()
        print_table(("CONTEXT", "BYTES", "CHANGE"), rows)


def _show_calls(differences: list[Difference]) -> None:
    """Prints a table with a row for each change at each call."""
    rows: list[list[Part]] = []
    for found in differences:
        place: list[Part] = [(str(found.position), "dim"), cut(found.call, _CALL_WIDTH)]
        for change in found.changes:
            mark, style = _MARKS.get(change.kind, ("~", ""))
            words = f"{mark} {change.rule} {change.detail}"
            if found.older_engine:
                words, style = f"{words} (older engine)", "dim"
            rows.append([*place, (words, style)])
            place = ["", ""]
    say()
    print_table(("AT", "CALL", "CHANGE"), rows)


def _show_headline(totals: Replay, compared: bool) -> None:
    """Prints how many calls were replayed and how many differ. `compared` says that other rules were tried."""
    replayed = f"{count(totals.calls, 'call')} of {count(totals.sessions, 'session')} replayed: "
    failed = totals.different > totals.older_engine
    verdict = count(totals.different, "difference") if totals.different else "no differences"
    extras = []
    if totals.bytes and compared:
        extras.append(f", {totals.bytes:+,} bytes of context")
    if totals.undecidable:
        extras.append(f", {totals.undecidable:,} undecidable")
    say(replayed, (verdict, "bold yellow" if failed else "bold green"), *extras, ".")
    if totals.older_engine:
        say(f"{totals.older_engine:,} of them are from an older engine's decisions, which is no failure.")
    if totals.imported:
        meaning = (
            "had no rules, and today's project stands in for theirs"
            if compared
            else "had no decisions. Try rules with --rules DIR"
        )
        say((f"Imported from transcripts: {count(totals.imported, 'call')}. Those {meaning}.", "dim"))


def show_replay(totals: Replay, samples: ShownChanges, *, compared: bool) -> None:
    """Prints the whole result: the headline, then changes by rule, context and call, then facts that were never
    recorded.
    """
    _show_headline(totals, compared)
    if not totals.calls:
        tell("Nothing has been recorded yet. `hookledger import` reads your agent's past sessions.")
    if totals.rules:
        say()
        rules = sorted(totals.rules.values(), key=lambda r: (-r.stopped - r.unstopped, -abs(r.bytes), r.rule))
        print_table(
            ("RULE", "BYTES", "CHANGE"),
            [((r.rule, "bold"), _signed_bytes(r.bytes), _describe_rule_change(r)) for r in rules],
        )
    _show_contexts(samples)
    if shown := samples.guarded + samples.others:
        _show_calls(shown)
    hidden = {"call": totals.different - len(shown), "context": samples.context_count - len(samples.contexts)}
    if more := " and ".join(count(number, f"more {noun}") for noun, number in hidden.items() if number):
        say((f"And {more}. --json lists them.", "dim"))
    if totals.unknown:
        say()
        unknown = sorted(totals.unknown.values(), key=lambda entry: -entry.calls)[:SHOWN]
        rows = [(u.fact, f"{u.calls:,}", str(u.position), ", ".join(u.rules) or "the ranking") for u in unknown]
        print_table(("NEVER RECORDED", "CALLS", "FIRST AT", "NEEDED BY"), rows)
