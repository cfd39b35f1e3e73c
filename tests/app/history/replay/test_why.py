"""`why` has an answer for everything that can become of a rule."""

import sqlite3
from contextlib import closing

import pytest
from msgspec import structs

from hookledger.events.calls import Call, ToolRequested
from hookledger.events.decisions import ReplyLost, SkillClaimed
from hookledger.events.errors import BadInput
from hookledger.handlers.hosts import HOSTS
from hookledger.history.replay.why import why, why_call
from hookledger.history.stores import open_local
from hookledger.ledger.store import find_stream
from hookledger.sources.home import Home
from tests.app.history.replay.test_replay import copy_stream


def ask(session, rule, at=None):
    with open_local(Home(session.home)) as ledger:
        stream = find_stream(ledger, session.id)
        return why(ledger, stream, rule, at) if rule else why_call(ledger, stream, at)


def only(session, rule, outcome, at=None):
    [answer] = ask(session, rule, at)
    assert answer.outcome == outcome, answer
    return answer


def configure(session, text):
    (session.project / ".hookledger/config.toml").write_text(text)


def first(session, kind):
    return next(record for record in session.records() if isinstance(record.event, kind))


def test_a_second_match_names_the_event_that_claimed_the_rule(session):
    session.add_rule("pages", "Text.", pathPatterns=["app/**"])
    session.read("app/a.tsx")
    session.read("app/b.tsx")

    delivered, again = ask(session, "pages")

    claim = first(session, SkillClaimed)
    assert (delivered.outcome, again.outcome) == ("delivered", "already_claimed")
    assert f"call at {delivered.position} (event {claim.position})" in again.reason
    assert ask(session, "pages", claim.position) == [delivered]


@pytest.mark.parametrize(
    ("keys", "path", "words", "hint"),
    [
        ({"pathPatterns": ["docs/**", "migrations/*.sql"]}, "db/migrations/1.sql", "not match", "**/migrations/*.sql"),
        ({"pathPatterns": ["api/*.py"]}, "api/v1/users.py", "not match", "api/**/*.py"),
        ({"pathPatterns": ["pages/*.ts"]}, "pages/home.tsx", "not match", "pages/*.{ts,tsx}"),
        ({"pathPatterns": ["Dockerfile"]}, "dockerfile", "letter case", ""),
        ({"pathPatterns": ["api/**"], "exceptPaths": ["*_test.py"]}, "api/a_test.py", "exceptPaths has *_test.py", ""),
        ({"pathPatterns": ["api/**"], "access": "write"}, "api/a.py", "this was a read", ""),
        ({"pathPatterns": ["*.js"]}, "node_modules/a/b.js", "node_modules/ is not source", ""),
    ],
)
def test_the_nearest_miss_is_found_among_the_calls(session, keys, path, words, hint):
    session.add_rule("rule", "Text.", **keys)
    for touched in ("LICENSE", path, "lib/other.rs"):
        session.read(touched)

    answer = only(session, "rule", "no_match")

    assert (answer.call, answer.hint) == (f"Read {path}", hint)
    assert words in answer.reason


def test_a_command_that_is_only_quoted_does_not_count(session):
    session.add_rule("deploy", "Text.", bashPatterns=[r"\bterraform apply\b"])
    session.run("ls")
    session.run('git commit -m "run terraform apply later"')

    assert "in nothing that it runs" in only(session, "deploy", "no_match").reason


def test_a_prompt_has_its_score_against_the_minimum_or_its_veto(session):
    session.add_rule("weak", "Text.", promptSignals={"allOf": [["cache", "slow"]]})
    session.add_rule("barred", "Text.", promptSignals={"phrases": ["cache"], "noneOf": ["browser"]})
    session.prompt("The cache is slow in the browser")

    assert "scores 4 of the 6 needed" in only(session, "weak", "no_match").reason
    assert '"browser"' in only(session, "barred", "vetoed").reason


def test_a_rule_that_was_crowded_out_says_to_whom_it_lost(session):
    session.add_rule("first", "Text. " * 60, pathPatterns=["*.py"], priority=9)
    session.add_rule("second", "Text. " * 60, pathPatterns=["*.py"])
    configure(session, "max_skills = 1")
    session.read("a.py")
    session.compact()
    configure(session, "injection_budget = 500")
    session.read("a.py")

    cap, budget = ask(session, "second")

    assert (cap.outcome, budget.outcome) == ("over_cap", "over_budget")
    assert "cap of 1 for one reply; it lost to first" in cap.reason
    assert "budget of 500 bytes; it lost to first" in budget.reason


def test_guards_mutes_and_missing_evidence(session):
    session.add_rule("guard", "No.", bashPatterns=["^rm "], action="deny")
    session.add_rule("quiet", "Text.", pathPatterns=["*.py"])
    session.add_rule("django", "Text.", pathPatterns=["*.py"], requires={"dependencies": ["django"]})
    configure(session, 'mute = ["quiet"]')
    session.read("a.py")
    session.run("rm x")

    only(session, "quiet", "muted")
    assert "denied the call" in only(session, "guard", "guarded").reason
    assert "dependency django" in only(session, "django", "no_evidence").reason


def test_an_obligation_that_a_gate_kept_from_opening_names_the_gate(session):
    keys = {"after": {"write": "*.py"}, "need": {"check": "test"}, "action": "deny"}
    session.add_rule("tested", "Test it.", requires={"dependencies": ["pytest"]}, **keys)
    session.write("a.py")
    session.stop("Done.")

    assert "dependency pytest" in only(session, "tested", "no_evidence").reason


def test_a_rule_that_was_not_there(session):
    session.start()
    only(session, "pages", "no_rules")
    session.add_rule("pages", "Text.", pathPatterns=["app/**"])
    (broken := session.project / ".hookledger/rules/broken.md").write_bytes(b"---\n\xff\n---\n")
    session.read("app/a.tsx")
    broken.unlink()
    at = first(session, ToolRequested).position

    assert "Did you mean pages?" in only(session, "Page", "not_loaded", at).reason
    assert ".hookledger/rules/broken.md:1: cannot be read" in only(session, "broken", "failed_to_load", at).reason
    assert [answer.outcome for answer in ask(session, "pages")] == ["no_rules", "delivered"]


def test_a_misspelt_key_is_named_as_the_likely_cause(session):
    session.add_rule("pages", "Text.", pathPaterns=["app/**"])
    session.read("app/a.tsx")

    reason = only(session, "pages", "failed_to_load").reason

    assert "no trigger" in reason
    assert "pages.md:2" in reason


def test_a_spooled_call_and_a_lost_reply(session):
    session.add_rule("pages", "Text.", pathPatterns=["app/**"])
    session.start()
    with closing(sqlite3.connect(session.home / "ledger.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        session.call("PreToolUse", tool_name="Read", tool_input={"file_path": "app/a.tsx"})
    session.read("app/b.tsx")
    with open_local(Home(session.home)) as ledger:
        position = ledger.record("claude", session.id, [ReplyLost(call=first(session, SkillClaimed).event.call)])

    assert [answer.outcome for answer in ask(session, "pages")] == ["spooled", "reply_lost"]
    only(session, "pages", "reply_lost", position)


def test_a_moment_at_which_the_host_takes_no_text(session, monkeypatch):
    monkeypatch.setitem(HOSTS, "claude", structs.replace(HOSTS["claude"], carries=frozenset()))
    session.add_rule("hello", "Text.", moments=["session-start"])
    session.start()

    assert "shows the model no text" in only(session, "hello", "not_carried").reason


def test_one_call_lists_what_matched_and_what_nearly_did(session):
    session.add_rule("sql", "Text.", pathPatterns=["*.sql"])
    session.add_rule("migrations", "Text.", pathPatterns=["migrations/*.sql"])
    session.add_rule("pages", "Text.", pathPatterns=["app/**"])
    session.start()
    session.read("db/migrations/1.sql")

    answers = ask(session, None, first(session, ToolRequested).position)

    assert [(answer.rule, answer.outcome) for answer in answers] == [("sql", "delivered"), ("migrations", "no_match")]
    assert only(session, None, "no_match", 1).rule == ""
    assert f"at {answers[0].position}" in only(session, "sql", "other_moment", session.records()[-1].position).reason
    with pytest.raises(BadInput, match="no event at position 999"):
        ask(session, "sql", 999)


def test_the_command_finds_the_session_from_a_position(rig, session):
    session.add_rule("pages", "Text.", pathPatterns=["app/**"])
    session.read("app/\x1b[2J.tsx")
    asked, session.id = session.id, "a-later-session"
    session.start()
    env = {"HOOKLEDGER_HOME": str(session.home)}

    shown = rig.run("why", "pages", "--at", 1, env=env).stdout

    assert f"pages was delivered once at 1 in session {asked[:8]}" in shown
    assert "\x1b" not in shown
    assert asked in rig.run("why", "pages", "last", "--at", 1, env=env, status=2).stderr


def test_a_rule_whose_only_trigger_was_unreadable_failed_to_load(rig, session):
    rig.save(".hookledger/rules/python.md", '---\npaths: ["**/*.py"\n---\nText.\n')
    session.read("a.py")

    assert only(session, "python", "failed_to_load").reason.count("python.md:2") == 1


def test_a_veto_is_named_even_where_the_signals_fall_short(session):
    session.add_rule("barred", "Text.", promptSignals={"phrases": ["cache"], "noneOf": ["browser"]})
    session.prompt("The page is slow in the browser")

    assert '"browser", and its signals fall short' in only(session, "barred", "vetoed").reason


@pytest.mark.slow
def test_the_current_rules_are_tried_on_a_transcript(rig, session):
    rig.env["HOOKLEDGER_HOME"] = str(session.home)
    session.read("app/a.ts")
    session.read("app/b.ts")
    session.compact()
    session.read("app/c.ts")
    copy_stream(session, lambda event: event if isinstance(event, Call) else None, "transcript")
    session.add_rule("pages", "Text.", pathPatterns=["app/**"])
    session.add_rule("react", "Text.", pathPatterns=["app/a.ts"], requires={"dependencies": ["react"]})

    answers = rig.json("why", "pages", "copy")
    again, unsure = rig.json("why", "--at", answers[1]["position"])[0], rig.run("why", "react", "copy").stdout

    assert {answer["outcome"] for answer in answers} == {"imported"}
    assert [answer["would"] for answer in answers] == ["delivered", "already_claimed", "delivered"]
    assert again == answers[1]
    assert again["reason"].endswith(f"by the call at {answers[0]['position']}")
    assert unsure.startswith("No hook ran") and "does not show the project" in unsure
