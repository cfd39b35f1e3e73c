"""What the tests of the host adapters share."""

import json
import re
import uuid

import pytest

from hookledger.history.replay.compare import replay
from hookledger.history.stores import open_local
from hookledger.ledger.store import records
from hookledger.service.pipeline import Pipeline, Request


class Wire:
    """Any host's payloads, through the pipeline itself. In them, /project stands for the rig's."""

    def __init__(self, rig):
        self.rig, self.pipeline = rig, Pipeline(rig.home)

    def send(self, host, payload, **env):
        data = re.sub(r"/project\b", str(self.rig.project), json.dumps(payload)).encode()
        output = self.pipeline.handle(Request(host, uuid.uuid4().hex, data, self.rig.env | env)).output
        return json.loads(output) if output else None

    def streams(self):
        with open_local(self.rig.home) as ledger:
            streams = list(ledger.streams())
            assert not replay(ledger, streams).differences
            return {s.host: [record.event for record in records(ledger, s, restore=None)] for s in streams}

    def events(self):
        (events,) = self.streams().values()
        return events

    def calls(self):
        return [event for event in self.events() if hasattr(event, "hook")]


@pytest.fixture
def wire(rig):
    rig.home.make()
    wire = Wire(rig)
    yield wire
    wire.pipeline.close()
