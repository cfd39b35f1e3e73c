"""A slip never switches a guard off, and no guard leaves without the user hearing of it."""

import pytest

from hookledger.install.doctor.rules import check_rules
from hookledger.rulebook.checks import findings_of
from hookledger.rulebook.inventory import take_inventory
from hookledger.sources.home import Home
from hookledger.testing import Session

RELEASED = b"---\naction: deny\nbashPatterns: ['^git push']\n---\nNo pushes.\n"
WRITTEN = b"---\naction: deny\nwhen: {run: [git push]}\n---\nNo pushes.\n"
SLIPS = {
    "no closing bracket": lambda text: text.replace(b"]", b""),
    "no opening fence": lambda text: text[4:],
    "no closing fence": lambda text: text.replace(b"\n---\n", b"\n"),
    "misspelt trigger": lambda text: text.replace(b"Patterns", b"Paterns").replace(b"when", b"wehn"),
    "misspelt action": lambda text: text.replace(b"action", b"acton").replace(b"git push", b"git pull"),
    "no colon": lambda text: text.replace(b"s: ", b"s ").replace(b"when: ", b"when "),
    "emptied": lambda text: b"",
    "only the body": lambda text: b"No pushes.\n",
    "Latin-1": lambda text: text + b"caf\xe9\n",
    "UTF-16": lambda text: text.decode().encode("utf-16"),
    "merge conflict": lambda text: b"<" * 7 + b" HEAD\n" + text,
    "bad pattern": lambda text: text.replace(b"^git", b"(git").replace(b"{run:", b"{args: '(', run:"),
}


def save(folder, text):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "push.md").write_bytes(text)


@pytest.fixture
def rules(session):
    return session.project / ".hookledger/rules"


@pytest.mark.parametrize("sound", [RELEASED, WRITTEN], ids=["bashPatterns", "when"])
@pytest.mark.parametrize("slip", SLIPS)
def test_a_damaged_guard_goes_on_as_it_last_was_and_the_user_hears_once(session, rules, sound, slip):
    save(rules, sound)
    assert session.start().notice == ""
    save(rules, SLIPS[slip](sound))

    first, second = session.run("git push"), session.run("git push")

    assert (first.guard, second.guard) == ("deny", "deny")
    assert "rule push (.hookledger/rules/push.md) is damaged" in first.notice
    assert second.notice == ""
    assert session.replays_exactly()


def test_the_users_damaged_guard_goes_on_in_another_process_and_project(session, tmp_path):
    save(session.home / "rules", WRITTEN)
    session.start()
    save(session.home / "rules", b"")
    (tmp_path / "other/.git").mkdir(parents=True)

    with Session(tmp_path, project=tmp_path / "other") as later:
        assert "is damaged" in later.start().notice
        assert later.run("git push").guard == "deny"
    with Session(tmp_path) as third:
        assert third.start().notice == ""


def test_a_mended_guard_takes_over_from_its_last_form(session, rules):
    for text in (WRITTEN, b"", WRITTEN.replace(b"[git push]", b"[git push, git tag]")):
        save(rules, text)
        result = session.run("git tag v1")

    assert (result.guard, result.notice) == ("deny", "")


@pytest.mark.parametrize(
    ("path", "text", "words"),
    [
        ("rules/push.md", None, "was removed"),
        ("rules/push.md", WRITTEN.replace(b"deny", b"ask"), "its action is now ask"),
        ("rules/push.md", WRITTEN.replace(b"git push", b"git push -f"), "its `when` was changed"),
        ("rules/push.md", WRITTEN.replace(b"when", b"agents: [Plan]\nwhen"), "a new restriction"),
        ("rules/lift.md", WRITTEN.replace(b"deny", b"allow"), "is an exemption"),
        ("config.toml", b"mute = ['push']", "is muted"),
    ],
)
def test_the_user_and_doctor_hear_when_a_guard_gives_way(session, rules, path, text, words):
    save(rules, WRITTEN)
    session.start()
    file = rules.parent / path
    file.unlink() if text is None else file.write_bytes(text)

    assert words in session.run("ls").notice
    assert session.run("ls").notice == ""
    diagnoses = check_rules(Home(session.home), str(session.project), session.env)
    assert any(words in str(diagnosis) for diagnosis in diagnoses)


def test_rewording_renaming_and_widening_a_guard_is_no_news(session, rules):
    save(rules, WRITTEN)
    session.start()
    save(rules, WRITTEN.replace(b"No pushes", b"Never push"))
    assert session.run("ls").notice == ""

    (rules / "push.md").rename(rules / "no-push.md")
    assert session.run("ls").notice == ""


def test_a_nested_guard_that_a_call_does_not_touch_has_not_left(session):
    save(session.project / "infra/.hookledger/rules", WRITTEN)

    assert [session.read(path).notice for path in ("infra/a.tf", "a.py", "infra/a.tf")] == [""] * 3


def test_a_rule_that_was_never_sound_is_announced(session):
    session.add_rule("tip", "Text.", when={"rnu": "make"})

    assert "did you mean run?" in session.start().notice


def test_an_uncommitted_guard_is_missed_in_a_new_worktree(tmp_path):
    main, tree = tmp_path / "shop", tmp_path / "shop-fix"
    (own := main / ".git/worktrees/shop-fix").mkdir(parents=True)
    (own / "commondir").write_text("../..\n")
    tree.mkdir()
    (tree / ".git").write_text(f"gitdir: {own}\n")
    save(main / ".hookledger/rules", WRITTEN)

    with Session(tmp_path, project=tree) as session:
        assert "this worktree does not" in session.start().notice
    with Session(tmp_path, project=tree) as session:
        assert session.start().notice == ""


@pytest.mark.parametrize("config", ["exclude = ['']", "rules = ['~/ruels']", 'projects."/elsewhere"]\ndisable = true'])
def test_a_slip_in_the_users_config_drops_no_guard(session, rules, config):
    save(rules, WRITTEN)
    session.home.mkdir(exist_ok=True)
    (session.home / "config.toml").write_text(config)

    assert session.run("git push").guard == "deny"


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"bashPatterns": ["Bash(git push:*)"]}, "when: {run: git push}"),
        ({"bashPatterns": ["/git push/"]}, "slashes"),
        ({"bashPatterns": ["^git"], "agents": ["mian"]}, "did you mean main?"),
        ({"bashPatterns": [r"\bghp_\w{36}"]}, "secret: true"),
        ({"when": {"write": "*.py", "adds": "AKIA[A-Z0-9]{16}"}}, "secret: true"),
        ({"pathPatterns": ["*.py"], "validate": [{"pattern": "print", "severity": "error"}]}, "stops every use"),
        ({"bashPatterns": ["/etc/", "/usr/bin/env", "task-[0-9]+"], "agents": ["reviewer"]}, None),
    ],
)
def test_check_finds_a_guard_that_never_fires_or_always_does(session, keys, words):
    session.add_rule("guard", "No.", action="deny", **keys)

    findings = findings_of(take_inventory(Home(session.home), str(session.project), session.env))

    assert [(one.severity, words in one.message) for one in findings] == ([("error", True)] if words else [])
