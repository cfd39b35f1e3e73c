"""The drift catalog, and guards whose files are damaged."""

import json

import pytest

from hookledger.testing import Session


def entry(name, match, decision, tool="Bash", **more):
    return {"name": name, "tool": tool, "match": match, "decision": decision, **more}


def test_the_first_entry_of_a_catalog_that_matches_wins(session):
    catalog = [
        entry("dry", "^deploy --dry", "allow"),
        entry("staging", "^deploy staging", "inject", query="staging checklist"),
        entry("preview", "^deploy preview", "ask"),
        entry("deploy", "^deploy", "deny"),
        entry("locks", r"\.lock$", "deny", "Write|Edit"),
    ]
    session.write(".hookledger/rules/team.json", json.dumps(catalog))

    commands = ("deploy --dry", "deploy preview", "deploy", "deploy staging && deploy", "echo 'deploy it'")
    assert [session.run(command).guard for command in commands] == [None, "ask", "deny", "deny", None]
    assert "staging checklist" in session.run("deploy staging").text
    assert (session.write("uv.lock").guard, session.read("uv.lock").guard) == ("deny", None)
    assert session.replays_exactly()


def test_every_error_of_a_catalog_is_listed(rig, load):
    catalog = [entry("a", "(", "deny"), entry("b", "x", "dney"), entry("b", "y", "deny", "Bsah"), {"name": "c"}]
    rig.save("c.json", "[\n" + ",\n".join(map(json.dumps, catalog)) + "]")

    rules, problems = load("c.json")

    assert [problem.line for problem in problems] == [2, 3, 4, 4, 5, 5, 5]
    assert {name: rule.action for name, rule in rules.items()} == {"b": "ask", "b:3": "deny"}


def test_a_catalog_can_be_passed_in_a_variable(tmp_path):
    with Session(tmp_path, env={"HOOKLEDGER_DRIFT_CATALOG": json.dumps([entry("no", "^deploy", "deny")])}) as session:
        assert session.run("deploy").guard == "deny"


@pytest.mark.parametrize(
    ("lines", "verdict"),
    [
        ("Action: Deny ", "deny"),
        ("action: block", "deny"),
        ("action: dney", "ask"),
        ("action: [deny]", "ask"),
        ("acton: deny", "deny"),
        ("decision: ask", "ask"),
        ("action = deny", "deny"),
        ("  action: deny", "deny"),
        ("action: deny\nrequires: {fiels: [nothing]}", "deny"),
        ("action: deny\nrequires: nothing", "deny"),
        ("action: deny\nunless: {absent: true, fiels: [x]}", "deny"),
        ("action: deny\nrequires: {files: [nothing]}\ncolour: red", None),
    ],
)
def test_a_damaged_guard_still_stops_the_call(session, lines, verdict):
    session.write(".hookledger/rules/no.md", f"---\nbashPatterns:\n  - '^deploy'\n{lines}\n---\n")

    assert session.run("deploy").guard == verdict


def test_a_damaged_exemption_exempts_nothing(session):
    session.add_rule("no", "No.", bashPatterns=["^deploy"], action="deny")
    session.add_rule("yes", "", bashPatterns=["^deploy"], action="allow", requires="staging.json")

    assert session.run("deploy").guard == "deny"


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("no.md", "---\naction: deny\nbashPatterns: ['^deploy']\nNever.", 1),
        ("no.md", "---\naction: deny\nbashPatterns: ['^deploy(']\n---\n", 3),
        ("no.json", '// Ours.\n[{"tool": "Bash", "match": "x", "decision": "deny"}]', 1),
        ("no.json", '[\n{"tool": "Bash", "match": "x", "decision": "deny",}]', 2),
    ],
)
def test_a_session_is_told_of_a_guard_that_was_lost(session, name, text, line):
    assert session.start().text == ""
    session.write(f".hookledger/rules/{name}", text)

    assert f".hookledger/rules/{name}:{line}" in session.start("clear").text
