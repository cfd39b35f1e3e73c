"""A replay's result for a person: the totals by rule, then a few contexts and calls."""

from collections import Counter
from collections.abc import Iterable

from hookledger.cli.terminal import Part, print_table, say, tell
from hookledger.events.display import count, cut, short_id
from hookledger.history.replay.compare import ContextChange, Difference, Replay, RuleChange

SHOWN = 10  # Rows in each list. --json has them all.
_CONTEXTS = 5
_PER_KIND = 2  # Calls for one kind of change to one rule, so that a common change does not hide a rare one.
_CALL = 44
_MARKS = {
    "gained": ("+", "green"),
    "lost": ("-", "yellow"),
    "stopped": ("!", "red"),
    "unstopped": ("!", "yellow"),
    "found": ("+", "yellow"),
    "unfound": ("-", "yellow"),
}


class Samples:
    """The few differences and contexts that are shown."""

    def __init__(self) -> None:
        self.guarded: list[Difference] = []
        self.others: list[Difference] = []
        self.contexts: list[ContextChange] = []
        self.context_count = 0
        self._kinds: Counter[tuple[str, str, bool]] = Counter()

    def take(self, found: Iterable[Difference | ContextChange]) -> None:
        for item in found:
            if isinstance(item, ContextChange):
                self.context_count += 1
                self.contexts = sorted([*self.contexts, item], key=lambda context: -abs(context.bytes))[:_CONTEXTS]
                continue
            kinds = {(change.rule, change.kind, item.older_engine) for change in item.changes}
            guarded = any(kind in ("stopped", "unstopped") for _, kind, _ in kinds)
            kept = self.guarded if guarded else self.others
            if len(kept) < SHOWN and any(self._kinds[kind] < _PER_KIND * (1 + guarded) for kind in kinds):
                kept.append(item)
            self._kinds.update(kinds)


def _bytes(change: int) -> str:
    return f"{change:+,}" if change else ""


def _rule_words(rule: RuleChange) -> str:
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


def _show_contexts(samples: Samples) -> None:
    rows = []
    for context in samples.contexts:
        agent = f"subagent {short_id(context.agent_id, 6)}" if context.agent_id else "main"
        name = f"{short_id(context.session_id)} {agent}" + f", window {context.resets + 1}" * bool(context.resets)
        lists = {"gains": context.gained, "loses": context.lost, "moves": context.moved}
        words = "; ".join(f"{verb} {', '.join(names)}" for verb, names in lists.items() if names)
        rows.append((name, _bytes(context.bytes), words or "other text"))
    if rows:
        say()
        print_table(("CONTEXT", "BYTES", "CHANGE"), rows)


def _show_calls(differences: list[Difference]) -> None:
    rows: list[list[Part]] = []
    for found in differences:
        place: list[Part] = [(str(found.position), "dim"), cut(found.call, _CALL)]
        for change in found.changes:
            mark, style = _MARKS.get(change.kind, ("~", ""))
            words = f"{mark} {change.rule} {change.detail}" + " (older engine)" * found.older_engine
            rows.append([*place, (words, "dim" if found.older_engine else style)])
            place = ["", ""]
    say()
    print_table(("AT", "CALL", "CHANGE"), rows)


def _headline(totals: Replay, compared: bool) -> None:
    replayed = f"{count(totals.calls, 'call')} of {count(totals.sessions, 'session')} replayed: "
    failed = totals.different > totals.older_engine
    verdict = count(totals.different, "difference") if totals.different else "no differences"
    extras = [f", {totals.bytes:+,} bytes of context"] * bool(totals.bytes and compared)
    extras += [f", {totals.undecidable:,} undecidable"] * bool(totals.undecidable)
    say(replayed, (verdict, "bold yellow" if failed else "bold green"), *extras, ".")
    if totals.older_engine:
        say(f"{totals.older_engine:,} of them are from an older engine's decisions, which is no failure.")
    if totals.imported:
        meaning = "are compared with the current rules" if compared else "had no decisions. Try rules with --rules DIR"
        say((f"Imported from transcripts: {count(totals.imported, 'call')}. Those {meaning}.", "dim"))


def show(totals: Replay, samples: Samples, *, compared: bool) -> None:
    _headline(totals, compared)
    if not totals.calls:
        tell("Nothing has been recorded yet. `hookledger import` reads your agent's past sessions.")
    if totals.rules:
        say()
        rules = sorted(totals.rules.values(), key=lambda r: (-r.stopped - r.unstopped, -abs(r.bytes), r.rule))
        print_table(("RULE", "BYTES", "CHANGE"), [((r.rule, "bold"), _bytes(r.bytes), _rule_words(r)) for r in rules])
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
