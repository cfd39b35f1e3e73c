"""A large rule set is stored in parts, each once, and is read as a whole."""

import json
from hashlib import sha256

import msgspec
import pytest

from hookledger.events import codec, limits
from hookledger.events.facts import RulesLoaded
from hookledger.events.rules import Evidence, Problem, Rule, RuleSet
from hookledger.history.stores import open_local
from hookledger.ledger import bundle, retention
from hookledger.ledger.store import find_stream
from hookledger.ledger.verify import verify
from hookledger.sources.home import Home

PROBLEM = Problem("a.md", 1, "it has no text")


def many(count, **fields):
    return [Rule(f"rule-{n}", text=sha256(b"%d" % n).hexdigest(), **fields) for n in range(count)]


def one(number, **fields):
    """A project's rule whose name sorts among the others."""
    return Rule(f"rule-{number}é", owner="project", text="Its own.", **fields)


def loaded(rules, **fields):
    rule_set = RuleSet(tuple(sorted(rules, key=lambda rule: rule.name)), **fields)
    return RulesLoaded(digest="", project="", version="", engine=1, rules=rule_set)


def stored_bytes(events):
    packed = [codec.pack(event) for event in events]
    blobs = {key: content for _, cited in packed for key, content in cited.items()}
    return sum(map(len, blobs.values())) + sum(len(codec.encode(stored)) for stored, _ in packed)


@pytest.mark.parametrize(
    "events",
    [
        pytest.param(lambda n: loaded([*many(2000, owner="project"), one(n, scope=f"pkg{n}")]), id="nested folders"),
        pytest.param(lambda n: loaded([*many(2000), one(n)]), id="projects"),
        pytest.param(lambda n: loaded([*many(2000, scope="big"), one(n, scope=f"big/{n}")]), id="a large folder"),
        pytest.param(lambda n: loaded(many(2000), problems=(Problem(f"{n}.md", 1, "empty"),)), id="problems"),
    ],
)
@pytest.mark.slow
def test_twenty_sets_that_differ_a_little_take_the_room_of_one(events):
    assert stored_bytes(map(events, range(20))) < 1.1 * len(codec.encode(events(0)))


@pytest.mark.parametrize(
    ("event", "blobs"),
    [
        (loaded([*many(20), one(1), one(2, scope="a")], problems=(PROBLEM,)), 1),
        (loaded(many(300)), 1),
        (loaded([*many(300, owner="project"), Rule("mine")]), 1),
        (loaded(many(300, scope="a")), 2),
        (loaded([*many(300), one(1), one(2, scope="a")], problems=(PROBLEM,), facts={"f": Evidence()}), 4),
        (loaded([one(n, scope=f"pkg{n}") for n in range(1000)]), limits.RULE_SET_FOLDER_PARTS + 2),
        (RulesLoaded(digest="", project="", version="", engine=1, rules=RuleSet((one(9, scope="a"), *many(300)))), 1),
    ],
    ids=["small", "one owner", "few of the user's", "no root", "every part", "many folders", "unsorted"],
)
def test_a_set_comes_back_as_it_was(event, blobs):
    stored, contents = codec.pack(event)
    body = codec.encode(stored)

    assert len(stored.blobs) == blobs <= limits.BUNDLE_EVENT_BLOBS
    assert codec.unpack(codec.decode(body), contents.get) == event
    assert codec.encode(codec.unpack_json(body, contents.get)) == codec.encode(event)
    assert codec.unpack(stored, contents.get, only=("prompt",)) == stored


def test_a_reader_that_knows_no_parts_finds_the_roots_rules():
    root = loaded(many(300), facts={"f": Evidence()}).rules

    stored, contents = codec.pack(loaded([*root.rules, one(1, scope="a")], facts=root.facts))

    assert msgspec.json.decode(contents[stored.blobs["rules"]], type=RuleSet) == root


def test_plain_json_keeps_the_fields_of_a_later_release():
    contents = {"x": b'{"rules":[{"name":"b"}],"later":1}', "y": b'{"rules":[{"name":"a","later":2}]}'}
    body = json.dumps({"blobs": {"rules": "x", "rules.1": "y"}}).encode()

    assert codec.unpack_json(body, contents.get) == {
        "rules": {"rules": [{"name": "a", "later": 2}, {"name": "b"}], "later": 1}
    }


def test_a_session_that_visits_nested_folders_is_stored_once_shared_and_forgotten(session, tmp_path):
    for n in range(12):
        session.add_rule(f"rule-{n}", "".join(rule.text for rule in many(30 + n)), pathPatterns=[f"*.{n}"])
    for n in range(5):
        folder = session.project / f"pkg{n}/.hookledger/rules"
        folder.mkdir(parents=True)
        (folder / f"own-{n}.md").write_text("---\npathPatterns: ['*.py']\n---\nIts own.\n")

    assert [session.read(f"pkg{n}/a.py").claimed for n in range(5)] == [[f"own-{n}"] for n in range(5)]

    sets = [record.event.rules for record in session.records() if isinstance(record.event, RulesLoaded)]
    assert [len([rule for rule in rules.rules if rule.format != "preset"]) for rules in sets] == [13] * 5
    assert session.replays_exactly()
    with open_local(Home(session.home)) as ledger:
        stream = find_stream(ledger, session.id)
        (path := tmp_path / "bundle").write_bytes(b"".join(bundle.bundle_lines(ledger, stream)))
        assert path.stat().st_size < 2 * len(codec.encode(sets[0]))
        assert bundle.check_bundle(path).events == stream.length
        assert verify(ledger).ok
        list(retention.remove(ledger, [stream]))
        assert ledger.db.execute("SELECT count(*) FROM blobs").fetchone() == (0,)
