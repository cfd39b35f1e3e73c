"""What the host is told, and what the ledger says, when nothing answers the client in time."""

import os
import shlex
import signal
import sys
from contextlib import contextmanager, nullcontext

import pytest

from hookledger.install.doctor.hook import check_faults
from hookledger.service import control
from hookledger.service.recorder import Recorder
from tests.mishaps import MISHAPS, deploy, furnish, verdict

HURRIED = {"DEADLINE_IS_NEAR": "1"}


def wait_for(rig, kind):
    def found():
        recorder = Recorder(rig.home)
        recorder.drain()
        recorder.close()
        return [event for event in rig.events() if event["type"] == kind] if rig.home.ledger.exists() else []

    rig.wait_until(found)
    return found()


def use_python(rig, script):
    """Has the client start the service and its children through a shell script."""
    python = rig.save(rig.folder / "python", f'#!/bin/sh\n{script}\nexec {shlex.quote(sys.executable)} "$@"\n')
    python.chmod(0o700)
    rig.home.launcher.write_text(rig.home.launcher.read_text().rsplit(" ", 1)[0] + f" {python}\n")


@contextmanager
def slow_start(rig):
    use_python(rig, f"until [ -e {rig.folder}/go ]; do sleep 0.05; done")
    try:
        yield
    finally:
        (rig.folder / "go").touch()


@pytest.mark.parametrize("ledger", [nullcontext, MISHAPS["ledger locked"]], ids=["free", "locked"])
@pytest.mark.slow
def test_a_guarded_call_is_asked_about_and_the_ledger_and_doctor_say_so(rig, make_patient, ledger):
    furnish(rig)
    make_patient(rig)
    rig.hook(rig.payload("SessionStart"))

    with ledger(rig):
        os.kill(pid := control.status(rig.home).pid, signal.SIGSTOP)
        reply = rig.hook(deploy(rig), env=HURRIED)
        os.kill(pid, signal.SIGCONT)
        if ledger is not nullcontext:
            rig.wait_until(lambda: len(list(rig.home.spools[0].glob("*.json"))) == 2)

    assert verdict(reply) == "ask"
    assert [lost["told"] for lost in wait_for(rig, "reply.lost")] == ["ask"]
    timeline = " ".join(rig.run("timeline").stdout.split())
    assert "the host was told to ask instead" in timeline and "denied" not in timeline
    assert any("1 call could not be judged in time: 1 asked about" in one.detail for one in check_faults(rig.home))
    assert rig.json("replay")["differences"] == []


@pytest.mark.parametrize(("host", "told"), [("claude", "ask"), ("codex", "deny")])
@pytest.mark.slow
def test_on_a_cold_home_the_client_finds_the_guards_itself(rig, make_patient, host, told):
    furnish(rig)
    make_patient(rig)

    with slow_start(rig):
        assert verdict(rig.hook(rig.tool("Bash", command="ls"), host, HURRIED)) == told

    assert [lost["told"] for lost in wait_for(rig, "reply.lost")] == [told]


@pytest.mark.slow
def test_without_guards_it_stays_silent_and_the_call_is_still_recorded(rig, make_patient):
    rig.add_rule("pages", "Ask before you take action.", pathPatterns=["app/**"])
    rig.run("install")
    make_patient(rig)

    with slow_start(rig):
        assert rig.hook(rig.tool("Read", file_path="app/x"), env=HURRIED) is None

    assert [lost.get("told", "") for lost in wait_for(rig, "reply.lost")] == [""]
    assert len(wait_for(rig, "tool.requested")) == 1


@pytest.mark.slow
def test_if_each_child_is_killed_it_asks(rig, make_patient):
    furnish(rig)
    make_patient(rig)
    use_python(rig, f"[ -e {rig.home.folder}/hook.late ] || kill -9 $$")

    assert verdict(rig.hook(deploy(rig), env={"HOOKLEDGER_SERVICE": "off"})) == "ask"
    assert [lost["told"] for lost in wait_for(rig, "reply.lost")] == ["ask"]
