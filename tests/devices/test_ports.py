"""Naming, reserving and opening ports."""

import os

import pytest

from hookledger.devices import links, ports
from hookledger.events.errors import BadInput, Failure
from tests.devices.boards import Board


@pytest.mark.parametrize(
    "text", ["", "loop://", "udp://127.0.0.1:5005", "-p", "--help", "a\nb", "COM3", "udp:0", "udp:70000", "udp:name:1"]
)
def test_what_is_no_port_is_refused(text):
    with pytest.raises(BadInput):
        ports.parse_port(text)


@pytest.mark.parametrize("text", ["udp", "udp:5005", "UDP:localhost:5005", "udp:127.0.0.1:5005"])
def test_udp_means_loopback_unless_a_host_is_named(text):
    assert ports.parse_port(text) == ports.DevicePort("udp:127.0.0.1:5005", ("127.0.0.1", 5005))


def test_a_relative_name_cannot_become_an_argument_file_of_esptool():
    assert ports.parse_port("@board").name == os.path.join(os.getcwd(), "@board")


def test_only_a_character_device_is_opened(tmp_path):
    (tmp_path / "file").write_text("kept")
    os.mkfifo(tmp_path / "pipe")

    for name in ("file", "pipe", ".", "missing"):
        with pytest.raises(BadInput, match="device list"):
            links.open_link(ports.parse_port(str(tmp_path / name)), 115200)
    assert (tmp_path / "file").read_text() == "kept"


def test_a_port_is_reserved_under_all_its_names(tmp_path):
    with Board(tmp_path) as board:
        link, target = ports.parse_port(board.port), ports.parse_port(os.readlink(board.port))
        with (
            ports.reserved(link, tmp_path / "locks"),
            pytest.raises(Failure, match=f"process {os.getpid()}"),
            ports.reserved(target, tmp_path / "locks"),
        ):
            pass
        with ports.reserved(target, tmp_path / "locks"):
            assert (link.can_return, target.can_return) == (True, False)


async def test_an_idle_port_is_not_an_unplugged_one(tmp_path):
    with Board(tmp_path) as board, links.open_link(ports.parse_port(board.port), 115200) as link:
        assert links.read_available(link) == []
        with pytest.raises(Failure, match="another program"):
            links.open_link(ports.parse_port(board.port), 115200)

        board.send(b"hello\n")
        board.unplug()

        assert await links.receive(link) == [b"hello\n"]
        assert await links.receive(link) is None
