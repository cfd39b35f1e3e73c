"""A session's way to another machine, as a bundle."""

import gzip
from contextlib import closing

import pytest

from hookledger.events import limits
from hookledger.events.errors import BadInput
from hookledger.ledger.sqlite import Ledger, now
from hookledger.testing import replay_bundle
from tests.events.fake_secrets import SECRETS
from tests.fixture_maker import play
from tests.inline import Inline
from tests.rig import DATA


@pytest.fixture
def here(session):
    return Inline(session.home)


@pytest.fixture
def there(tmp_path):
    return Inline(tmp_path / "elsewhere" / "home")


@pytest.fixture
def bundle(session, here, tmp_path):
    play(session)
    here.run("export", "--format", "bundle", "-o", tmp_path / "s.bundle")
    return tmp_path / "s.bundle"


def portable(events):
    return [event | {"ledger_id": "", "position": 0} for event in events]


@pytest.mark.slow
def test_another_machine_gives_the_same_answers(session, here, there, bundle, monkeypatch):
    monkeypatch.setattr(limits, "IMPORT_EVENTS", 3)

    assert there.json("import", bundle)["events"] == len(here.events())

    assert portable(there.events()) == portable(here.events())
    assert there.json("state", session.id) == here.json("state", session.id)
    assert there.run("timeline", session.id) == here.run("timeline", session.id)
    assert there.json("replay") == here.json("replay")
    assert there.json("sessions")[0] == here.json("sessions")[0] | {
        "imported": True,
        "ledger_id": there.json("verify")["ledger_id"],
    }
    assert there.run("export", "--format", "bundle") == bundle.read_text()
    assert "imported" in there.refusal("emit", "note", "--session", session.id)


def test_importing_again_adds_only_what_is_new(session, here, there, bundle, tmp_path):
    there.run("import", bundle)
    assert there.json("import", bundle)["reasons"] == {"unchanged_sessions": 1}
    assert here.json("import", bundle)["reasons"] == {"recorded_sessions": 1}

    session.call("SessionEnd")
    here.run("export", "--format", "bundle", "-o", tmp_path / "longer.gz")

    assert there.json("import", tmp_path / "longer.gz", bundle)["events"] == 1
    assert portable(there.events()) == portable(here.events())
    assert there.json("sessions")[0]["status"] == "ended"


def test_another_history_under_the_same_id_is_not_merged(session, here, there, bundle):
    there.run("import", bundle)
    before = there.events()
    here.run("forget", session.id, "--yes")
    session.prompt("Afresh")
    here.run("export", "--format", "bundle", "-o", bundle)

    assert "differs at event 0" in there.refusal("import", bundle)
    assert there.events() == before


def test_secrets_stay_behind_and_unknown_events_travel(session, here, there, tmp_path):
    text, secret = SECRETS["aws secret"]
    session.prompt(text)
    with closing(Ledger(session.home / "ledger.db")) as ledger, ledger.transaction():
        ledger.append_stored(ledger.open_stream("claude", session.id), [(now(), b'{"type":"later.thing","n":1}')], {})
    here.run("export", "--format", "bundle", "-o", tmp_path / "s.bundle")

    there.run("import", tmp_path / "s.bundle")

    assert secret not in (tmp_path / "s.bundle").read_text()
    assert [there.events()[-1][name] for name in ("type", "n")] == ["later.thing", 1]


def test_a_checkout_with_a_bom_and_crlf_is_the_same_bundle(here, there, bundle):
    bundle.write_bytes(b"\xef\xbb\xbf" + bundle.read_bytes().replace(b"\n", b"\r\n\r\n"))

    there.run("import", bundle)

    assert portable(there.events()) == portable(here.events())


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: data[:-80], "is damaged"),
        (lambda data: data.rsplit(b'{"sha256"')[0], "its end is missing"),
        (lambda data: data.replace(b"Done.", b"Gone."), "checksum"),
        (lambda data: data.replace(b"their own data", b"their old data"), "was altered"),
        (lambda data: data + data, "checksum"),
        (lambda data: gzip.compress(data)[:-20], "is damaged"),
        (lambda data: data.replace(b'bundle":1', b'bundle":2'), "Upgrade hookledger"),
        (lambda data: gzip.compress(data.split(b"\n")[0] + b"\n" + b"x" * 2_000_000), "too large"),
        (lambda data: gzip.compress(b"\n" * 5000), "too large"),
        (lambda data: b"PK\3\4", "neither a bundle nor"),
    ],
)
@pytest.mark.slow
def test_a_spoiled_bundle_is_refused_whole(there, bundle, spoil, message, monkeypatch):
    monkeypatch.setattr(limits, "BUNDLE_LINE_BYTES", 1_000_000)
    monkeypatch.setattr(limits, "BUNDLE_LINES", 1000)
    monkeypatch.setattr(limits, "IMPORT_EVENTS", 1)
    bundle.write_bytes(spoil(bundle.read_bytes()))

    assert message in there.refusal("import", bundle)
    assert there.events() == []


def test_an_altered_ledger_is_not_passed_on_as_a_sound_bundle(session, here, bundle):
    with closing(Ledger(session.home / "ledger.db")) as ledger:
        ledger.db.execute("UPDATE events SET time = 1 WHERE position = 4")

    assert "hookledger verify" in here.refusal("export", "--format", "bundle", "-o", bundle, status=1)


def test_a_bundle_is_a_regression_test_for_rules(session, bundle):
    rules = session.project / ".hookledger" / "rules"
    assert replay_bundle(bundle) == replay_bundle(bundle, rules=[rules]) == []

    (rules / "no-force.md").unlink()

    (difference,) = replay_bundle(bundle, rules=[rules])
    assert (difference.recorded, difference.replayed) == (["no-force"], [])


def test_a_bundle_without_decisions_is_no_regression_test(there, tmp_path):
    there.run("import", DATA / "transcripts")
    there.run("export", "--format", "bundle", "-o", tmp_path / "t.bundle")

    with pytest.raises(BadInput, match="no decisions"):
        replay_bundle(tmp_path / "t.bundle")
