"""The audit log, its filters and its formats."""

import csv
import gzip
import io
import json
import os
from contextlib import closing
from pathlib import Path

import jsonschema
import pytest

from hookledger.cli.times import parse_since, parse_size
from hookledger.events import DeviceLogged, DeviceRead, limits
from hookledger.events.devices import Frame, Sample
from hookledger.events.errors import BadInput
from hookledger.ledger.sqlite import Ledger
from hookledger.testing import Session
from tests.fixture_maker import play
from tests.inline import Inline


@pytest.fixture
def cli(session):
    return Inline(session.home)


def types(events):
    return [event["type"] for event in events]


def test_a_line_has_its_place_its_large_fields_and_its_defaults(session, cli):
    play(session)

    events = cli.events()

    assert [event["position"] for event in events] == list(range(1, len(events) + 1))
    claim = next(event for event in events if event["type"] == "skill.claimed")
    assert (claim["skill"], claim["delivery"], claim["agent_id"]) == ("pages", "full", None)
    assert (claim["session_id"], claim["project"]) == (session.id, str(session.project))
    write, read = (next(event for event in events if event.get("tool") == tool) for tool in ("Write", "Read"))
    assert next(iter(write["written"].values())).count("filler") == 60
    assert read["files"][0]["access"] == "read"


@pytest.mark.slow
def test_real_exports_fit_the_schema_and_wrong_ones_do_not(session, cli):
    play(session)
    cli.run("emit", "deploy", "--data", '{"to": ["prod"]}')
    cli.run("emit", "gone", "--session", "other")
    cli.run("forget", "other", "--yes")
    with closing(Ledger(session.home / "ledger.db")) as ledger:
        read = DeviceRead(csi=(Frame("aa", -40, b"\1\2"),), rows=(Sample({"t": 1.5}),))
        ledger.record("device", "board", [DeviceLogged(text="up"), read])
    schema, events = json.loads(cli.run("export", "--schema")), cli.events()
    jsonschema.Draft202012Validator.check_schema(schema)
    validator = jsonschema.Draft202012Validator(schema)

    for event in events:
        validator.validate(event)

    claim = next(event for event in events if event["type"] == "skill.claimed")
    assert not validator.is_valid(claim | {"delivery": "by post"})
    assert not validator.is_valid({name: value for name, value in claim.items() if name != "agent_id"})
    assert validator.is_valid(claim | {"type": "later.thing", "delivery": 3})


@pytest.mark.slow
def test_filters_combine(session, cli, tmp_path):
    play(session)
    with Session(tmp_path, project=tmp_path / "project-two") as other:
        other.prompt("Something else")
    events = cli.events()
    middle = next(event for event in events if event["type"] == "compaction.started")

    assert {event["session_id"] for event in cli.events("--project", session.project)} == {session.id}
    assert {event["session_id"] for event in cli.events("--session", "last")} == {other.id}
    assert set(types(cli.events("--type", "Tool, context.reset"))) == {
        *("tool.requested", "tool.completed", "tool.guarded", "context.reset")
    }
    assert types(cli.events("--text", "CAFÉ")) == ["prompt.submitted"]
    assert types(cli.events("--text", "filler", "--type", "tool")) == ["tool.requested", "tool.completed"]
    assert types(cli.events("--text", "--force", "--type", "tool.requested")) == ["tool.requested"]
    assert cli.events("--since", middle["time"]) == events[middle["position"] - 1 :]
    assert cli.events("--until", middle["time"], "--since", "1h") == events[: middle["position"] - 1]
    assert cli.events("--after", f"{middle['ledger_id'][:6]}:{middle['position']}") == events[middle["position"] :]
    assert cli.events("--after", len(events)) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--type", "skill.claim"), "Did you mean skill.claimed?"),
        (("--since", "yesterday"), "is not a time"),
        (("--since", "1h", "--until", "2h"), "is not before"),
        (("--format", "bundle", "--since", "1h"), "--since does not go with"),
        (("--endpoint", "somewhere"), "--endpoint does not go with"),
    ],
)
def test_a_filter_that_cannot_work_is_refused(cli, arguments, message):
    assert message in cli.refusal("export", *arguments)


def test_times_and_sizes_are_read_as_people_type_them():
    assert parse_since("2026-03-01t00:00:00z") == parse_since("2026-03-01 01:00+01:00") == 1_772_323_200_000_000
    assert abs(parse_since("1W") - parse_since("168 hours")) < 60e6
    assert [parse_size(text) for text in ("500MB", "1.5 gib", "2048")] == [500 << 20, 3 << 29, 2048]
    for reader, text in ((parse_since, "30"), (parse_since, "-2h"), (parse_size, "1,5GB"), (parse_size, "")):
        with pytest.raises(BadInput):
            reader(text)


def test_csv_cells_are_no_formulas_and_fit_a_spreadsheet(session, cli):
    prompts = ["=1+1", " +cmd", "@SUM(A1)", "-2", "\tx", 'say "a;=b"\nnext', "word " * 10_000]
    for prompt in prompts:
        session.prompt(prompt)

    rows = list(csv.DictReader(io.StringIO(cli.run("export", "--format", "csv", "--type", "prompt"), newline="")))

    assert [row["target"] for row in rows[:6]] == [*(f"'{prompt}" for prompt in prompts[:5]), prompts[5]]
    assert len(rows[6]["target"]) < limits.CSV_CELL + 100
    assert json.loads(rows[0]["details"])["hook"] == "UserPromptSubmit"


def test_the_plugins_format_equals_the_live_audit_log(tmp_path):
    with Session(tmp_path, env={"HOOKLEDGER_AUDIT_LOG_FILE": str(tmp_path / "live.jsonl")}) as session:
        play(session)
    live = [json.loads(line) | {"timestamp": ""} for line in (tmp_path / "live.jsonl").read_text().splitlines()]

    exported = Inline(session.home).events("--format", "vercel")

    assert [line | {"timestamp": ""} for line in exported] == live
    assert [line["toolName"] for line in exported] == ["Write", "Read", "Bash"]


def test_a_file_is_private_and_a_failed_export_keeps_the_one_before(session, cli, tmp_path):
    play(session)
    (out := tmp_path / "out").mkdir()
    cli.run("export", "-o", out / "log.jsonl.gz")
    good = (out / "log.jsonl.gz").read_bytes()
    assert gzip.decompress(good).decode() == cli.run("export")
    assert (out / "log.jsonl.gz").stat().st_mode & 0o777 == 0o600

    with closing(Ledger(session.home / "ledger.db")) as ledger:
        ledger.db.execute("UPDATE events SET body = x'00' WHERE position = 9")

    assert "position 9" in cli.refusal("export", "-o", out / "log.jsonl.gz", status=1)
    assert [path.read_bytes() for path in out.iterdir()] == [good]


def test_the_ledger_is_never_the_output(session, cli, tmp_path):
    session.start()
    (tmp_path / "soft").symlink_to(ledger := session.home / "ledger.db")
    os.link(ledger, tmp_path / "hard")

    for target in (ledger, Path(f"{ledger}-wal"), tmp_path / "soft", tmp_path / "hard"):
        assert "hookledger's own" in cli.refusal("export", "-o", target)
    assert cli.json("verify")["ok"]


def test_an_output_in_a_missing_folder_is_bad_usage(rig):
    assert "there is no folder nope" in rig.run("export", "-o", "nope/out.csv", status=2).stderr
