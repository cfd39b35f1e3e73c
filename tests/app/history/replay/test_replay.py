"""Replay against the recorded rules and against edited ones, and rule health."""

import shutil
import subprocess
import sys

import pytest
from msgspec import structs

from benchmarks.ledgers import generate, write_rules
from hookledger.events.calls import Call
from hookledger.events.decisions import SkillClaimed
from hookledger.events.facts import RulesLoaded
from hookledger.history.replay.compare import replay
from hookledger.history.replay.trial import Trial
from hookledger.history.stores import open_local
from hookledger.ledger.sqlite import now
from hookledger.ledger.verify import verify
from hookledger.sources.home import Home
from hookledger.testing import Session


@pytest.fixture
def session(rig):
    """One that the rig's commands can read."""
    with Session(rig.folder, project=rig.project) as session:
        rig.env["HOOKLEDGER_HOME"] = str(session.home)
        yield session


def tried(session, folder=None):
    home, folder = Home(session.home), folder or session.project / ".hookledger/rules"
    trial = Trial(home, str(session.home.parent), {"HOOKLEDGER_RULES": str(folder)})
    with open_local(home) as ledger:
        return replay(ledger, list(ledger.streams()), trial.swap)


def copy_stream(session, change, origin=""):
    """Records the session once more under another id, with `change` applied to each event. None leaves one out."""
    events = list(filter(None, (change(record.event) for record in session.records())))
    with open_local(Home(session.home)) as ledger, ledger.transaction():
        calls = sum(isinstance(event, Call) for event in events)
        stream = structs.replace(
            ledger.open_stream("claude", "copy", origin), project=str(session.project), calls=calls
        )
        ledger.append(stream, events, now())


def test_a_copy_of_the_rules_gives_no_difference_at_the_very_edge_of_the_budget(session, tmp_path):
    session.add_rule("a", "Text.", pathPatterns=["*.py"])
    session.add_rule("b", "Text.", pathPatterns=["*.py"])
    session.add_rule("review", "Review.", counter={"pathPatterns": ["*.md"], "every": 9})
    session.env |= {"HOOKLEDGER_INJECTION_BUDGET": str(len(session.read("a.py").text))}
    session.env |= {"HOOKLEDGER_REVIEW_THRESHOLD": "1"}
    session.compact()
    assert session.read("a.py").claimed == ["a", "b"]
    assert session.write("a.md").claimed == ["review"]
    copy = shutil.copytree(session.project / ".hookledger/rules", tmp_path / ("long" * 40))
    shutil.rmtree(session.project)

    result = tried(session, copy)

    assert (result.differences, result.undecidable, result.calls) == ([], 0, 8)


def test_a_new_rule_costs_what_it_would_beside_its_neighbours(session, tmp_path):
    session.add_rule("old", "Text.", pathPatterns=["*.md"])
    session.read("a.py")
    session.add_rule("new", "Text.", pathPatterns=["*.py"])
    copy = shutil.copytree(session.project / ".hookledger/rules", tmp_path / "elsewhere")

    assert tried(session, copy).bytes == len(session.read("a.py").text)


def test_each_side_has_its_own_past(session):
    session.add_rule("pages", "Text.", pathPatterns=["app/**"])
    session.read("lib/a.ts")
    session.read("app/a.ts")
    session.compact()
    session.read("lib/a.ts")
    session.add_rule("pages", "Text.", pathPatterns=["*.ts"])

    result = tried(session)

    assert [(d.recorded, d.replayed) for d in result.differences] == [([], ["pages"]), (["pages"], []), ([], ["pages"])]
    assert (result.rules["pages"].moved, result.rules["pages"].gained, result.rules["pages"].lost) == (1, 1, 0)


def test_other_text_of_the_same_length_is_a_difference_but_another_pattern_is_none(session):
    session.add_rule("pages", "Always.", pathPatterns=["app/**"])
    session.read("app/a.ts")
    session.add_rule("pages", "Always.", pathPatterns=["*.ts"])
    assert tried(session).differences == []

    session.add_rule("pages", "Seldom.", pathPatterns=["*.ts"])

    [difference] = tried(session).differences
    assert difference.recorded == difference.replayed == ["pages"]
    assert [(change.kind, change.bytes) for change in difference.changes] == [("reworded", 0)]


def test_the_command_shows_calls_that_a_guard_would_now_stop(rig, session):
    session.add_rule("guard", "No.", action="deny", bashPatterns=["^rm "])
    session.add_rule("tests", "Text.", bashPatterns=["^make"])
    for command in ("rm x", "git push", "pytest"):
        session.run(command)
    session.add_rule("guard", "No.", action="deny", bashPatterns=["^git push"])
    session.add_rule("tests", "Text.", bashPatterns=["^pytest"])
    stored = session.records()

    shown = rig.run("replay", "--rules", ".hookledger/rules", status=1).stdout
    result = rig.json("replay", status=1, env={"HOOKLEDGER_RULES": ".hookledger/rules"})

    assert "would now stop 1 call, would no longer stop 1 call" in shown
    names = [(found["recorded"], found["replayed"]) for found in result["differences"]]
    assert names == [(["guard"], []), ([], ["guard"]), ([], ["tests"])]
    assert [(context["gained"], context["bytes"]) for context in result["contexts"]] == [(["tests"], result["bytes"])]
    assert session.records() == stored


@pytest.mark.parametrize(
    ("keys", "fact"),
    [
        ({"pathPatterns": ["*.py"], "requires": {"programs": ["sh"]}}, "program sh"),
        ({"pathPatterns": ["*.py"], "unless": {"files": ["deep/down/here.txt"]}}, "file deep/down/here.txt"),
        ({"moments": ["device-panic"]}, "what devices did"),
        ({"pathPatterns": [".env"], "access": "write", "validate": [{"pattern": "A", "severity": "warn"}]}, ".env"),
    ],
)
def test_a_fact_that_was_never_recorded_is_named_and_not_guessed(session, keys, fact):
    session.read("a.py")
    session.write(".env", "A=1")
    session.add_rule("new", "" if "validate" in keys else "Text.", **keys)

    result = tried(session)

    [unknown] = result.unknown.values()
    assert fact in unknown.fact
    assert (unknown.rules, result.differences) == (["new"], [])
    assert result.undecidable == 1


def test_evidence_that_the_profile_recorded_is_decided_from_it(session):
    (session.project / "package.json").write_text('{"dependencies": {"react": "19"}}')
    session.read("a.ts")
    (session.project / "package.json").unlink()
    session.add_rule("react", "Text.", pathPatterns=["*.ts"], requires={"dependencies": ["react"]})

    result = tried(session)

    assert ([found.replayed for found in result.differences], result.undecidable) == ([["react"]], 0)


@pytest.mark.parametrize(("engine", "status"), [(0, 0), (None, 1)])
def test_a_plain_replay_says_what_differs_and_forgives_an_older_engine(rig, session, engine, status):
    def altered(event):
        if isinstance(event, RulesLoaded) and engine is not None:
            return structs.replace(event, engine=engine)
        return structs.replace(event, size=7) if isinstance(event, SkillClaimed) else event

    session.add_rule("pages", "Text.", pathPatterns=["app/**"])
    session.read("app/a.ts")
    copy_stream(session, altered)

    shown = rig.run("replay", status=status).stdout

    assert "size was 7, is now" in shown
    assert ("older engine" in shown) == (status == 0)


@pytest.mark.slow
def test_a_transcript_shows_all_that_rules_would_have_done_and_has_stats(rig, session):
    for path in ("app/a.ts", "lib/b.py"):
        session.read(path)
    copy_stream(session, lambda event: event if isinstance(event, Call) else None, "transcript")
    session.add_rule("pages", "Text.", pathPatterns=["app/**"])
    rig.add_rule("pages", "Text.", "edited", pathPatterns=["app/**"])
    rig.add_rule("python", "Text.", "edited", pathPatterns=["*.py"])

    assert rig.json("replay")["differences"] == []
    found = rig.json("replay", "copy", "--rules", "edited", status=1)["differences"]
    assert [(one["recorded"], one["replayed"]) for one in found] == [([], ["pages"]), ([], ["python"])]
    assert rig.json("rules", "stats")["costs_most"] == ["pages"]


@pytest.mark.slow
def test_stats_name_the_dead_the_broad_the_dear_and_the_crowded_out(rig, session):
    session.env["HOOKLEDGER_MAX_SKILLS"] = "1"
    session.add_rule("dead", "Text.", pathPatterns=["*.cobol"])
    session.add_rule("broad", "Text. " * 100, pathPatterns=["**"], priority=9)
    session.add_rule("loser", "Text.", pathPatterns=["0.py"])
    for number in range(6):
        session.read(f"{number}.py")

    found = rig.json("rules", "stats")
    shown = rig.run("rules", "stats", "--since", "1h").stdout

    assert found["never_fires"] == ["dead", "loser"]
    assert (found["fires_everywhere"], found["costs_most"], found["most_withheld"]) == (["broad"], ["broad"], ["loser"])
    assert "1, over cap to broad  0.py" in shown
    assert rig.json("rules", "stats", "--since", "2999-01-01")["calls"] == 0


@pytest.mark.slow
def test_a_generated_ledger_verifies_and_replays(tmp_path):
    generate(home := Home(tmp_path / "home"), 1500, session_events=700)
    write_rules(tmp_path / "rules")
    trial = Trial(home, str(tmp_path), {"HOOKLEDGER_RULES": "rules"})

    with open_local(home) as ledger:
        streams = list(ledger.streams())
        assert verify(ledger).ok
        assert sum(stream.length for stream in streams) >= 1500
        assert replay(ledger, streams).differences == replay(ledger, streams, trial.swap).differences == []


@pytest.mark.corpus
def test_a_copy_of_the_plugin_rules_keeps_its_preset_and_briefings(session, corpus, tmp_path):
    shutil.copytree(corpus / "vercel/engine", session.project / ".hookledger/rules")
    (session.project / "package.json").write_text('{"dependencies": {"next": "16", "ai": "6"}}')
    session.start()
    session.prompt("Deploy this to vercel and add a cron job")
    assert session.write("app/api/chat/route.ts", 'import OpenAI from "openai";\n').claimed
    assert session.subagent("Explore", "Look at the ai sdk")[1].claimed

    result = tried(session, corpus / "vercel/engine")

    assert (result.differences, result.undecidable) == ([], 0)


@pytest.mark.slow
def test_a_difference_fails_the_check_even_if_nobody_reads_it(rig, session):
    session.read("a.py")
    rig.add_rule("python", "Text.", "edited", pathPatterns=["*.py"])
    command = [sys.executable, "-uPm", "hookledger", "replay", "--rules", "edited"]

    with subprocess.Popen(command, cwd=rig.project, env=rig.env, stdout=subprocess.PIPE) as replaying:
        replaying.stdout.close()

    assert replaying.returncode == 1
