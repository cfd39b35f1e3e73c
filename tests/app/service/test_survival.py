"""The installed hook while things break around it. How long it takes is measured in benchmarks/survival.py."""

import shutil

import pytest

from hookledger.service import control
from tests.mishaps import MISHAPS, deploy, furnish, kill_at_random, verdict
from tests.rig import context_of


@pytest.fixture
def working(rig, make_patient):
    furnish(rig)
    make_patient(rig)
    return rig


def recorded(rig, kind):
    return [event for event in rig.events() if event["type"] == kind]


@pytest.mark.parametrize("mishap", MISHAPS)
@pytest.mark.slow
def test_a_deny_still_denies_and_each_call_is_recorded_once(working, mishap):
    before = deploy(working)
    assert verdict(working.hook(before)) == "deny"

    with MISHAPS[mishap](working) as env:
        during = [deploy(working) for _ in range(3)]
        assert [verdict(working.hook(payload, env=env)) for payload in during] == ["deny"] * 3
    after = [working.tool("Read", file_path="app/x") for _ in range(2)]

    assert [bool(context_of(working.hook(payload))) for payload in after] == [True, False]
    expected = [*([] if mishap == "ledger corrupt" else [before]), *during, *after]
    assert [event["tool_use_id"] for event in recorded(working, "tool.requested")] == [
        p["tool_use_id"] for p in expected
    ]
    assert len(recorded(working, "tool.guarded")) == len(expected) - 2
    assert working.json("replay")["differences"] == []
    assert working.json("verify")["ok"]


@pytest.mark.slow
def test_a_corrupt_ledger_is_set_aside_whole(working):
    working.hook(deploy(working))
    with MISHAPS["ledger corrupt"](working):
        damaged = working.home.ledger.read_bytes()
        working.hook(deploy(working))

    assert [path.read_bytes() for path in working.home.folder.glob("corrupt-*.db")] == [damaged]


@pytest.mark.slow
def test_calls_survive_a_service_that_is_killed_at_random(working):
    sent, delivered = kill_at_random(working, calls=60)

    assert sorted(event["tool_use_id"] for event in recorded(working, "tool.requested")) == sorted(sent)
    assert delivered == len(recorded(working, "skill.claimed")) == 6
    assert working.json("verify")["ok"]


@pytest.mark.slow
def test_a_frozen_service_does_not_stay(working):
    working.hook(deploy(working))
    frozen = control.status(working.home).pid

    with MISHAPS["service frozen"](working) as env:
        working.hook(deploy(working), env=env)
    working.wait_until(lambda: not working.is_alive(frozen))
    working.hook(deploy(working))

    assert control.status(working.home).pid not in (frozen, None)


def test_with_its_home_deleted_the_hook_does_nothing_and_the_service_leaves(working):
    working.hook(deploy(working))
    pid = control.status(working.home).pid

    shutil.rmtree(working.home.folder)

    assert working.hook(deploy(working)) is None
    working.wait_until(lambda: not working.is_alive(pid))
    assert not working.home.folder.exists()


def test_with_the_package_removed_the_hook_exits_0_and_leaves_a_note(working):
    launcher = working.home.launcher
    launcher.write_text(launcher.read_text().rsplit(" ", 1)[0] + f" {shutil.which('false')}\n")

    assert working.hook(deploy(working)) is None
    assert "could not be run" in (working.home.folder / "hook.failed").read_text()


@pytest.mark.slow
def test_input_too_large_or_deep_to_read_is_asked_about(working):
    head = b'{"session_id":"s1","cwd":"%s","hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":' % bytes(
        working.project
    )

    for rest in (b"[" * 200_000, b'{"command":"%s"}}' % (b"x" * 33 * 2**20)):
        assert verdict(working.hook(head + rest)) == "ask"
