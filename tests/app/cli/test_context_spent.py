"""What the read commands count as delivered: findings do, and a lost reply does not."""

import csv
import json

import pytest

from hookledger.history.stores import open_store
from hookledger.history.transfer.otlp_spans import spans_of
from hookledger.sources.home import Home
from tests.app.web import stories
from tests.inline import Inline


@pytest.fixture
def cli(session):
    stories.before_a_loss(session)
    return Inline(session.home)


@pytest.fixture
def old_findings(session):
    """An edit that adds one finding to a file that has five. Returns the event that reports them."""
    session.add_rule(
        "logging",
        "Use the logger.",
        pathPatterns=["**/*.ts"],
        validate=[{"pattern": r"log\(", "message": "No.", "severity": "error"}],
    )
    (session.project / "a.ts").write_text("".join(f"log({number});\n" for number in range(5)) + "end();\n")
    session.edit("a.ts", "end();", "log(9);")
    return next(record.event for record in session.records() if record.event.type == "findings.reported")


def totals(cli):
    rules = cli.json("rules", "stats", "--all")["rules"]
    fields = ("delivered", "findings", "guarded", "bytes", "lost")
    return {rule["name"]: tuple(rule[field] for field in fields) for rule in rules if rule["matched"]}


def test_stats_take_a_lost_reply_off_once(cli, session):
    before = totals(cli)
    assert before["api-routes"] == (1, 1, 0, stories.bytes_sent(session, "api-routes"), 0)

    for _ in range(2):
        stories.lose_replies(session, "api-routes", "no-force-push")

    assert totals(cli) == before | {"api-routes": (0, 0, 0, 0, 2), "no-force-push": (0, 0, 0, 0, 1)}
    assert "did not reach the host: api-routes (2), no-force-push (1)" in cli.run("rules", "stats", "--all")


def test_timeline_and_state_show_the_loss(cli, session):
    stories.lose_replies(session, "api-routes")

    shown, (main,) = cli.run("timeline"), cli.json("state")["contexts"]

    assert "x api-routes: its text did not reach the host" in shown
    assert "api-routes delivered" not in shown
    assert (main["seen_skills"], main["lost_replies"]) == (["migrations"], 2)
    assert "2 of the replies did not reach the host" in cli.run("state")


def test_findings_are_shown_and_exported_with_their_bytes(session, old_findings):
    cli, size = Inline(session.home), old_findings.size

    assert f"logging has 6 findings in a.ts (5 given only as a count), {size} bytes sent" in cli.run(
        "timeline", "--verbose"
    )
    assert totals(cli)["logging"] == (1, 6, 0, stories.bytes_sent(session, "logging"), 0)
    (line,) = cli.events("--type", "findings")
    assert (line["skill"], line["path"], line["unlisted"], line["size"]) == ("logging", "a.ts", 5, size)
    (row,) = csv.DictReader(cli.run("export", "--type", "findings", "--format", "csv").splitlines())
    assert (row["skill"], row["target"], json.loads(row["details"])["size"]) == ("logging", "a.ts", size)


def test_a_trace_has_the_findings_and_their_bytes_but_not_the_path(session, old_findings):
    with open_store(Home(session.home)) as store:
        (stream,) = store.streams()
        events = {name: found for span in spans_of(store, stream, content=False) for name, _, found in span.events}

    found = events["findings.reported"]
    assert [found[f"hookledger.{name}"] for name in ("findings", "unlisted", "size")] == [6, 5, old_findings.size]
    assert "a.ts" not in str(found)
