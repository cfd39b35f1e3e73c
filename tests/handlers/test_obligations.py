"""What the agent, the user and the ledger are told about obligations. The scenarios pin when they hold."""

import pytest

from hookledger.events import ObligationChanged
from hookledger.projections.obligations import TRANSITIONS
from hookledger.testing import Session
from tests.inline import Inline

TESTS = {"action": "deny", "after": {"write": "src/**"}, "need": {"run": "pytest", "outcome": "passed"}}


@pytest.fixture
def held(session):
    """A session whose agent has edited a file, and failed the tests."""
    session.add_rule("tests", "Run the tests.", **TESTS, before=["stop", {"run": "git commit"}])
    session.prompt("Raise the limit.")
    session.write("src/cart.py", "LIMIT = 2\n")
    session.run("pytest -q", "1 failed in 0.1s", exit=1)
    return session


def steps(session):
    changes = (record.event for record in session.records() if isinstance(record.event, ObligationChanged))
    return [(change.step, change.state) for change in changes]


def test_a_refusal_says_what_opened_it_what_is_missing_and_that_the_agent_may_explain(held):
    result = held.stop("Done.")

    assert result.guard == "deny"
    for words in ("Opened by: src/cart.py was written", "Still needed: ", "Last try: `pytest -q` failed", "explain"):
        assert words in result.text
    assert "Run the tests." in result.text


def test_an_agent_that_never_complies_is_let_go_and_the_user_is_told(held):
    assert [held.stop(f"Try {number}.").guard for number in range(2)] == ["deny", "deny"]

    result = held.stop("I cannot.")

    assert (result.guard, result.text) == (None, "")
    assert "without keeping rule tests" in result.notice
    assert held.obligations() == {"tests": "unmet"}
    held.run("pytest")
    assert steps(held) == [("open", "open"), ("miss", "open"), ("give_up", "unmet"), ("meet", "met")]
    assert held.replays_exactly()


def test_further_edits_cost_no_event(session):
    session.add_rule("tests", "Run the tests.", **TESTS)
    for number in range(5):
        session.write(f"src/{number}.py")

    assert steps(session) == [("open", "open")]


def test_our_refusal_sent_back_as_a_prompt_starts_no_turn(held):
    for number in range(2):
        held.prompt(held.stop(f"Try {number}.").text)

    assert held.stop("I cannot.").guard is None
    assert held.obligations() == {"tests": "unmet"}


def test_one_refusal_carries_every_rule_within_the_hosts_limit(session):
    for number in range(4):
        session.add_rule(f"check-{number}", "word " * 800, **TESTS, summary="Short.")
    session.write("src/a.py")

    text = session.stop().text

    assert [text.count(f"[rule check-{number} ") for number in range(4)] == [1] * 4
    assert len(text) <= 10_000


def test_why_names_the_edit_and_the_run(held):
    cli = Inline(held.home)
    assert cli.run("why", "tests").startswith("tests never held the agent")
    held.stop("Done.")

    answers = cli.json("why", "tests")

    assert [answer["outcome"] for answer in answers] == ["open", "open", "sent_back"]
    assert cli.run("why", "tests").startswith("tests sent the agent back once")
    edit, run, stop = answers
    assert "opened by: src/cart.py was written" in stop["reason"]
    assert f"last try: `pytest -q` failed (opened at {edit['position']}, tried at {run['position']})" in stop["reason"]


def test_why_says_what_let_a_stop_through(held):
    held.prompt("What was the old limit?")
    held.stop("One.")

    assert Inline(held.home).json("why", "tests")[-1]["outcome"] == "not_due"


def test_state_and_explain_know_obligations(held):
    cli = Inline(held.home)

    def roles(*question):
        return [one["role"] for one in cli.json("explain", *question, "--project", held.project)["obligations"]]

    assert cli.json("state")["obligations"] == [
        {"rule": "tests", "state": "open", "opened_by": "src/cart.py was written", "last_try": "`pytest -q` failed"}
    ]
    assert roles("--command", "git commit -m x") == ["held"]
    assert roles("--command", "pytest") == ["meets"]
    assert roles("--command", "touch src/a.py") == ["opens"]


def test_replay_shows_which_past_stops_a_new_obligation_would_hold(session):
    session.write("src/cart.py")
    session.stop("Done.")
    session.add_rule("tests", "Run the tests.", **TESTS)

    result = Inline(session.home).json("replay", "--rules", session.project / ".hookledger/rules", status=1)

    assert [change["detail"] for one in result["differences"] for change in one["changes"]] == [
        "now sends the agent back"
    ]


def test_a_nested_obligation_holds_at_the_root_in_a_new_process(session, tmp_path):
    (folder := session.project / "web/.hookledger/rules").mkdir(parents=True)
    (folder / "tests.md").write_text("---\naction: deny\nafter: {write: '*.ts'}\nneed: {run: vitest}\n---\nTest.\n")
    session.write("web/a.ts")

    with Session(tmp_path, project=session.project) as later:
        later.id = session.id

        assert later.stop().guard == "deny"
        assert later.replays_exactly()


def test_evidence_in_a_package_is_judged_where_the_obligation_opens(session):
    session.add_rule(
        "tests",
        "Test.",
        action="deny",
        after={"write": "*.ts"},
        need={"run": "vitest"},
        requires={"dependencies": ["vitest"]},
    )
    session.write("web/package.json", '{"devDependencies": {"vitest": "4"}}')
    session.write("scripts/a.ts")
    assert session.stop("One.").guard is None

    session.write("web/a.ts")
    assert session.stop("Two.").guard == "deny"


def test_only_meeting_leads_to_met_and_only_giving_up_to_unmet():
    into = {(new, step) for (old, step), new in TRANSITIONS.items() if new != old}

    assert {step for state, step in into if state == "met"} == {"meet"}
    assert {step for state, step in into if state == "unmet"} == {"give_up"}
    assert "idle" not in {state for state, _ in into}


def test_examples_can_be_short_sessions(session):
    edit = {"edit": "src/a.py", "old": "1", "new": "2"}
    examples = {
        "shouldMatch": [
            {"steps": [edit, {"run": "pytest", "exit": 1}, {"stop": "Done."}]},
            {"steps": [{"stop": "Hi."}]},
        ],
        "shouldNotMatch": [{"steps": [edit, {"run": "pytest"}, {"stop": "Done."}]}, {"steps": [{"rnu": "make"}]}],
    }
    session.add_rule("tests", "Run the tests.", **TESTS, examples=examples, requires={"files": ["nowhere"]})

    attempts = Inline(session.home).json("rules", "test", "--project", session.project, status=1)["examples"]

    assert [attempt["outcome"] for attempt in attempts] == ["passed", "failed", "passed", "failed"]
    assert "rnu" in attempts[-1]["reason"]
    assert not (session.project / "src").exists()
