"""The `rules stats` command, which shows how each rule has fared in recorded sessions."""

from collections.abc import Sequence
from textwrap import shorten
from typing import TYPE_CHECKING

from hookledger.cli.options import Json, LedgerUrl, Project, Rules, project_root
from hookledger.cli.terminal import print_json, print_table, progress, say, tell
from hookledger.events.display import count, cut, show_size

if TYPE_CHECKING:
    from hookledger.history.replay.stats import Stats
    from hookledger.projections.health import RuleHealth

SHOWN = 5
_WIDTH = 100


def _show_section(title: str, headings: tuple[str, str], rows: Sequence[tuple[str, str, str]]) -> None:
    """Prints the first few rows of one ranking as a table, and names the rest. An empty one prints nothing."""
    if not rows:
        return
    shown = [(title.upper(), *headings), *rows[:SHOWN]]
    room = max(24, _WIDTH - 4 - sum(max(len(row[column]) for row in shown) for column in (0, 1)))
    say()
    print_table(shown[0], [(a, b, (cut(c, room), "dim")) for a, b, c in shown[1:]])
    if len(rows) > SHOWN:
        rest = shorten(", ".join(row[0] for row in rows[SHOWN:]), _WIDTH - 20, placeholder=" …")
        say((f"And {len(rows) - SHOWN:,} more: {rest}", "dim"))


def _describe_withheld(rule: "RuleHealth") -> str:
    """Says how often a rule was withheld, the commonest reason, and which rule took its room."""
    reason = max(rule.withheld, key=rule.withheld.__getitem__)
    words = reason.replace("_", " ")
    if len(rule.withheld) > 1:
        words = f"mostly {words}"
    if rule.lost_to and reason.startswith("over_") and (rival := max(rule.lost_to, key=rule.lost_to.__getitem__)):
        words += f" to {rival}"
    return f"{sum(rule.withheld.values()):,}, {words}"


def _describe_cost(rule: "RuleHealth") -> str:
    """Says how many bytes a rule took, and in how many deliveries, findings and refusals."""
    counts = {"time": rule.delivered, "finding": rule.findings, "held stop": rule.held, "guarded call": rule.guarded}
    return ", ".join([show_size(rule.bytes), *(count(number, noun) for noun, number in counts.items() if number)])


def _show_kept(rules: Sequence["RuleHealth"]) -> None:
    """Prints how each rule that was put to the test was kept, the most often broken first."""
    tested = sorted((one for one in rules if one.followed or one.broken), key=lambda one: -(one.broken or 0))
    if tested:
        say()
        rows = [
            (one.name, f"{one.followed:,}", (f"{one.broken:,}", "red" if one.broken else ""), _describe_cost(one))
            for one in tested
        ]
        print_table(("KEPT", "FOLLOWED", "BROKEN", "COST"), rows)


def _show_stats(found: "Stats", scope: str, tried: bool) -> None:
    """Prints the totals and the four rankings. `tried` says that the rules are from --rules, and not those that ran."""
    rules = {rule.name: rule for rule in found.rules}
    total = sum(rule.bytes for rule in found.rules)
    say(
        (count(len(rules), "rule"), "bold"),
        f" over {count(found.calls, 'call')} in {count(found.sessions, 'session')} of {scope}: ",
        f"{show_size(total)} {'would be delivered' if tried else 'delivered'}.",
    )
    if found.imported:
        basis = "these rules" if tried else "the current rules"
        say((f"Imported from transcripts: {count(found.imported, 'call')}, decided by {basis}.", "dim"))
        say(("A transcript does not show its project, so today's project stands in.", "dim"))
    if lost := [f"{rule.name} ({rule.lost:,})" for rule in found.rules if rule.lost]:
        say((f"Not counted, since the reply did not reach the host: {cut(', '.join(lost), _WIDTH)}.", "dim"))
    _show_kept(found.rules)
    never = [
        (name, f"{rules[name].matched:,}" if rules[name].matched else "never", found.waits_for[name] or "no trigger")
        for name in found.never_fires
    ]
    _show_section("Never fires", ("MATCHED", "WAITS FOR"), never)
    broad = [rules[name] for name in found.fires_everywhere]
    rows = [(rule.name, f"{rule.share:.0%} of calls", ", ".join(rule.samples)) for rule in broad]
    _show_section("Fires everywhere", ("MATCHED", "SUCH AS"), rows)
    costly = [rules[name] for name in found.costs_most]
    rows = [(r.name, _describe_cost(r), ", ".join(r.samples)) for r in costly]
    _show_section("Costs most", ("DELIVERED", "SUCH AS"), rows)
    withheld = [rules[name] for name in found.most_withheld]
    rows = [(rule.name, _describe_withheld(rule), ", ".join(rule.withheld_samples)) for rule in withheld]
    _show_section("Most often withheld", ("TIMES", "SUCH AS"), rows)
    notes = sorted((r for r in found.rules if r.name.startswith("note:") and r.delivered), key=lambda r: -r.delivered)
    rows = [(r.name.removeprefix("note:"), _describe_cost(r), ", ".join(r.samples)) for r in notes]
    _show_section("Notes used", ("DELIVERED", "SUCH AS"), rows)


def stats(
    session: str = "",
    /,
    *,
    since: str = "",
    project: Project = None,
    rules: Rules = None,
    all: bool = False,
    ledger: LedgerUrl = None,
    as_json: Json = False,
) -> None:
    """Show how each rule was kept, and which never fire, fire everywhere, cost most and are most often withheld.

    Example: `hookledger rules stats --since 30d`

    Parameters
    ----------
    session
        Count only this session: its id, a unique prefix of it, or `last`.
    since
        Count only calls since then: 2h, 7d or a date.
    all
        Count every project's sessions. That is also the default in a folder that has none.
    """
    from hookledger.cli.times import parse_since
    from hookledger.cli.trials import baseline, trial_of
    from hookledger.history.replay.stats import stats as gather
    from hookledger.history.scope import find_session, in_project
    from hookledger.history.stores import open_store
    from hookledger.sources.home import find_home

    start, root, trial = parse_since(since) if since else 0, project_root(project), trial_of(rules, project)
    with open_store(find_home(), ledger) as store:
        streams = [stream for stream in store.streams() if stream.calls]
        own = list(filter(in_project(store, root), streams))
        streams, scope = (own, root) if (own or project) and not all else (streams, "all projects")
        if session:
            streams = [find_session(store, session, None if all else root)]
            scope = streams[0].project
        streams = [stream for stream in streams if stream.updated >= start]
        with progress("Counting", sum(stream.calls for stream in streams)) as advance:
            found = gather(store, streams, baseline(rules, project), trial.swap if trial else None, start, advance)
    if as_json:
        print_json(found)
    elif found.calls:
        _show_stats(found, scope, trial is not None)
    else:
        where = f" for {root}" if scope == root else ""
        if since:
            where += " in that time"
        tell(f"No calls were recorded{where}. `hookledger import` reads your agent's past sessions.")
