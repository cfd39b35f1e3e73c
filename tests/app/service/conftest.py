"""These tests check what happens, and not how fast, so a busy machine must not bring a client to its deadlines."""

import shlex
import subprocess

import pytest

from hookledger.service import client
from hookledger.service.launcher import NATIVE_CLIENT

BUILDS = {"native": ["-O2"], "sanitized": ["-g", "-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]}
PATIENCE = dict.fromkeys(("SILENCE_SECONDS", "START_SECONDS", "DEADLINE_SECONDS"), 120)
PATIENT_CLIENT = f"""
import marshal, posix, sys
client = {{"__name__": "client"}}
exec(marshal.loads(open(sys.argv[1], "rb").read()[16:]), client)
usual = client["SILENCE_SECONDS"]
client.update({PATIENCE}, _SEARCH_SECONDS=120)
if b"SERVICE_IS_FROZEN" in posix.environ:
    client["SILENCE_SECONDS"] = usual
if b"DEADLINE_IS_NEAR" in posix.environ:
    client["DEADLINE_SECONDS"] = 0.5
client["main"](*sys.argv[2:])
"""


@pytest.fixture(scope="session", params=["python", *(pytest.param(name, marks=pytest.mark.native) for name in BUILDS)])
def native_client(request, tmp_path_factory):
    """Runs a test with each client. It gives the native one's path, at which for the Python client there is none."""
    path = tmp_path_factory.mktemp("client") / request.param
    if request.param in BUILDS:
        flags = ["-std=c11", "-Wall", "-Wextra", "-Werror", *BUILDS[request.param]]
        subprocess.run(["cc", *flags, "-o", path, NATIVE_CLIENT.with_name("native_client.c")], check=True)
    return path


@pytest.fixture
def make_patient(monkeypatch, native_client):
    """Has a rig's launcher run each client in turn. They, and this process's, get minutes in place of seconds."""
    for name, seconds in PATIENCE.items():
        monkeypatch.setattr(client, name, seconds)

    def make_patient(rig):
        (script := rig.folder / "patient.py").write_text(PATIENT_CLIENT)
        launcher = rig.home.launcher.read_text()
        assert " -IS " in launcher and shlex.quote(str(NATIVE_CLIENT)) in launcher
        launcher = launcher.replace(shlex.quote(str(NATIVE_CLIENT)), shlex.quote(str(native_client)))
        rig.home.launcher.write_text(launcher.replace(" -IS ", f" -IS {shlex.quote(str(script))} "))

    return make_patient
