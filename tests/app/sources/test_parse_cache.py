import os
import shutil
import stat
from pathlib import Path

import pytest

from hookledger.events import codec, limits
from hookledger.sources import bundled, parse_cache, rule_files
from hookledger.sources.observer import Observer
from hookledger.sources.parse_cache import ParseCache


@pytest.fixture(autouse=True)
def furnished(rig):
    rig.home.make()
    rig.add_rule("pages", "Keep pages small.", pathPatterns=["app/**"], priority=7)


def read(rig, cached=True):
    """The rules as a new process reads them."""
    observer = Observer(rig.home, parses=ParseCache(rig.home) if cached else None)
    return observer.facts(observer.project(str(rig.project), rig.env)).loaded


def forbid_parsing(monkeypatch):
    monkeypatch.setattr(rule_files, "_parse", lambda text, base, *_: pytest.fail(f"{base.source} was parsed"))
    monkeypatch.setattr(bundled, "read_preset", lambda name, text: pytest.fail(f"{name} was parsed"))


def assert_read_back_exactly(rig, monkeypatch):
    parsed = read(rig, cached=False)
    read(rig)
    forbid_parsing(monkeypatch)
    assert codec.encode(read(rig)) == codec.encode(parsed)


@pytest.mark.slow
def test_a_new_process_gets_the_very_same_rules_without_parsing(rig, monkeypatch):
    for file in bundled.starter_files():
        shutil.copy(file, rig.project / ".hookledger/rules")
    rig.add_rule("faulty", "Text.", bashPatterns=["("], priority=2.5, colour="red")
    rig.add_rule("theirs", "Text.", folder=".claude/rules", paths=["*.py"])

    assert_read_back_exactly(rig, monkeypatch)
    assert stat.S_IMODE(rig.home.parse_cache.stat().st_mode) == 0o600


@pytest.mark.corpus
def test_real_rules_are_read_back_exactly(rig, monkeypatch):
    real = Path(os.environ["HOOKLEDGER_CORPUS"], "vercel/engine")
    shutil.copytree(real, rig.project / ".hookledger/rules", dirs_exist_ok=True)

    assert_read_back_exactly(rig, monkeypatch)


def test_an_edit_a_new_redaction_pattern_and_new_code_each_count(rig, monkeypatch):
    read(rig)
    rig.add_rule("pages", "Keep pages short.", pathPatterns=["app/**"])
    assert read(rig).rules.rules[0].text == "Keep pages short."

    rig.home.config.write_text('redact = ["short"]')
    assert read(rig).rules.rules[0].text == "Keep pages [REDACTED:custom]."

    monkeypatch.setattr(parse_cache, "_code_identity", lambda: "upgraded")
    assert ParseCache(rig.home).get("input", str, lambda: "new") == "new"
    forbid_parsing(monkeypatch)
    with pytest.raises(pytest.fail.Exception, match=r"pages\.md was parsed"):
        read(rig)


def test_it_holds_no_secret(rig):
    token = "ghp_" + "aB3" * 12
    rig.add_rule("deploy", f"Deploy with {token}.", pathPatterns=["deploy/**"], **{token: "x"})
    read(rig)

    content = rig.home.parse_cache.read_bytes()
    assert b"Deploy with" in content and token.encode() not in content


@pytest.mark.parametrize("damage", [lambda d: b"", lambda d: d[:-9], lambda d: d.replace(b"app/**", b"opp/**")])
def test_a_damaged_file_counts_as_empty_and_is_replaced(rig, monkeypatch, damage):
    read(rig)
    rig.home.parse_cache.write_bytes(damage(rig.home.parse_cache.read_bytes()))

    assert_read_back_exactly(rig, monkeypatch)


def test_rules_load_if_the_file_cannot_be_written(rig):
    rig.home.parse_cache.mkdir()

    assert read(rig) == read(rig, cached=False)
    assert list(rig.home.folder.iterdir()) == [rig.home.parse_cache]


def test_the_least_recently_used_entries_make_room(rig, monkeypatch):
    monkeypatch.setattr(limits, "PARSE_CACHE_BYTES", 2500)
    parses = ParseCache(rig.home)
    for name in "abac":
        parses.get(name, str, lambda name=name: name * 1000)
    parses.save()

    assert [parses.get(name, str, lambda: "-")[0] for name in "abc"] == ["a", "-", "c"]


@pytest.mark.slow
def test_install_fills_it_reading_commands_leave_it_alone_and_uninstall_removes_it(rig, monkeypatch):
    rig.run("install", "--dry-run")
    rig.run("rules", "list")
    assert not rig.home.parse_cache.exists()

    rig.run("install")
    forbid_parsing(monkeypatch)
    assert read(rig).count == 1

    rig.run("uninstall", "--remove-scripts")
    assert not rig.home.parse_cache.exists()
