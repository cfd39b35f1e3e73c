"""The service's process, as a hook starts it."""

import json
import os
import select
import subprocess

from hookledger.service import control
from hookledger.service.launcher import entry_command


def test_the_service_leaves_the_hooks_session_and_keeps_none_of_the_hosts_pipes(rig, make_patient):
    rig.run("install")
    make_patient(rig)
    reading, writing = os.pipe()
    payload = json.dumps(rig.payload("SessionStart")).encode()

    subprocess.run(entry_command("claude"), shell=True, env=rig.env, input=payload, pass_fds=[writing], check=True)
    os.close(writing)

    pid = control.status(rig.home).pid
    assert os.getsid(pid) == pid
    assert select.select([reading], [], [], 0)[0] and os.read(reading, 1) == b""
    os.close(reading)
