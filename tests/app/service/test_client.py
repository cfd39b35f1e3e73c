"""How long the client waits for a service that says nothing."""

import socket

import pytest

from hookledger.service import client


@pytest.fixture
def mute_service(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, seconds in {"_TICK_SECONDS": 1 / 1024, "SILENCE_SECONDS": 6 / 1024, "START_SECONDS": 20 / 1024}.items():
        monkeypatch.setattr(client, name, seconds)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(client.SOCKET)
        listener.listen()
        yield


@pytest.mark.parametrize(("ticks_to_start", "waited"), [(0, 6), (5, 11), (19, 25), (1000, 20)])
def test_a_service_that_was_slow_to_start_is_not_taken_for_frozen(mute_service, monkeypatch, ticks_to_start, waited):
    ticks = []
    monkeypatch.setattr(client, "lock_holder", lambda: (ticks.append(1), len(ticks) > ticks_to_start))

    with pytest.raises(TimeoutError):
        client.exchange(client.PING_REQUEST)

    assert len(ticks) == waited
