"""The native client by itself: what it sends, and what it hands over. The other tests here hold it to the contract."""

import json
import os
import socket
import subprocess
import sys
from contextlib import chdir

import pytest

from hookledger.install.doctor.hook import check_service
from hookledger.service import client, wire

SUCCESSOR = "import json, sys; print(json.dumps([sys.stdin.read(), *sys.argv[4:]]))"
NAMES = [*client._VARIABLES, *(start + b"A" for start in client._PREFIXES), *(b"A" + end for end in client._ENDINGS)]
ENV = {name.decode(): "é=1" for name in NAMES} | {"B": "x_PROJECT_DIR=", "HOMER": "", "A_PROJECT_DIRT": ""}
only_native = pytest.mark.parametrize("native_client", ["native", "sanitized"], indirect=True)


def converse(program, home, payload, answer):
    """Plays a service that sends `answer` and hangs up. Returns the request, and the client's output."""
    (home / "payload").write_bytes(payload)
    command = [program, sys.executable, "-c", SUCCESSOR, "claude", home, "/python"]
    with socket.socket(socket.AF_UNIX) as listener, chdir(home), open("payload", "rb") as stdin:
        listener.bind(client.SOCKET)
        listener.listen()
        listener.settimeout(30)
        with subprocess.Popen(command, env=ENV, cwd="/", stdin=stdin, stdout=subprocess.PIPE) as hook:
            with listener.accept()[0] as connection, connection.makefile("rb") as stream:
                line = stream.readline()
                request = line + stream.read(wire.request_size(line) - len(line))
                connection.sendall(answer)
            output = hook.stdout.read()
    assert hook.returncode == 0
    return request, output


@pytest.mark.native
@only_native
@pytest.mark.parametrize("size", [0, 1, 1_000_000])
def test_it_sends_what_the_python_client_would_and_needs_no_python(native_client, tmp_path, monkeypatch, size):
    request, output = converse(native_client, tmp_path, b"x" * size, b"..=3\na\0\n")

    monkeypatch.setattr(client.posix, "environ", {os.fsencode(name): os.fsencode(ENV[name]) for name in ENV})
    call_id = wire.read_request(request)[0].call_id
    assert (request, output) == (client._build_request("claude", call_id, b"/", b"/python", b"x" * size), b"a\0\n")


@pytest.mark.native
@only_native
@pytest.mark.parametrize("answer", [b"", b"..", b"=9\nhalf", b"=", b"=1\nlong", b"=-1\n", b"\0\n", b"=" + b"9" * 999])
def test_without_a_whole_answer_it_hands_over_the_payload_and_the_same_id(native_client, tmp_path, answer):
    request, output = converse(native_client, tmp_path, b"x" * 200_000, answer)

    payload, call_id, _, connection = json.loads(output)
    assert (payload, call_id) == ("x" * 200_000, wire.read_request(request)[0].call_id)
    assert (connection != "-1") == (not answer.strip(b"."))


def test_doctor_says_which_client_is_in_use(rig, make_patient, native_client):
    rig.run("install")
    make_patient(rig)

    said = next(one.detail for one in check_service(rig.home) if one.name == "client")

    assert said.startswith("native" if native_client.exists() else "Python")
