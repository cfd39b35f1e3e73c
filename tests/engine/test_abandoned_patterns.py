"""A pattern that runs out of time counts for nothing in that call, so that a replay can do without it."""

import json

from hookledger.events import MatchAbandoned


def test_a_match_from_before_the_pattern_was_abandoned_is_dropped(session):
    catalog = session.project / ".hookledger/rules/catalog.json"
    catalog.parent.mkdir(parents=True)
    entry = {"name": "slow", "tool": "Read", "match": r"(?=a)(a|aa)+\1b$", "decision": "inject", "message": "Text."}
    catalog.write_text(json.dumps([entry]))
    quick_match, endless_search = "aab", "a" * 200 + "-b"

    both = session.run(f"cat {quick_match} {endless_search}")

    assert any(isinstance(decision, MatchAbandoned) for decision in both.decisions)
    assert both.claimed == []
    assert session.run(f"cat {quick_match}").claimed == ["slow"]
    assert session.replays_exactly()
