"""Secrets in what commands print, in live sessions."""

import pytest

from tests.events.fake_secrets import fake
from tests.events.redaction.outputs import WITH_SECRETS, WITHOUT_SECRETS


@pytest.mark.parametrize(("command", "output"), WITH_SECRETS, ids=[command for command, _ in WITH_SECRETS])
def test_a_secret_is_known_by_its_command_or_its_surroundings(session, command, output):
    secret = fake(16)

    session.run(command.replace("@@", secret), output=output.replace("@@", secret).replace("HUNK", "@@ -1 +1 @@"))

    assert "tool.completed" in [record.event.type for record in session.records()]
    assert secret not in repr(session.records())


@pytest.mark.parametrize(("command", "output"), WITHOUT_SECRETS, ids=[command for command, _ in WITHOUT_SECRETS])
def test_ordinary_output_stays(session, command, output):
    session.run(command, output=output)

    assert [record.event.output for record in session.records() if record.event.type == "tool.completed"] == [output]
