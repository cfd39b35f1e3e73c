"""Opens a serial port or a UDP socket and receives from it under trio. Nothing is ever sent."""

import errno
import os
import socket
import termios

import serial
import trio

from hookledger.devices.ports import DevicePort, check_serial
from hookledger.events import limits
from hookledger.events.errors import Failure

Link = serial.Serial | socket.socket

# Waking for every line costs more than parsing it. The kernel buffers several times what arrives meanwhile.
_GATHER_SECONDS = 0.004
_READS_AT_ONCE = 32
_SOCKET_BUFFER_BYTES = 4 * limits.MB


class _Serial(serial.Serial):
    """A serial port that keeps what arrived before it was opened."""

    def _reset_input_buffer(self) -> None:
        """Does nothing. pyserial calls this on opening, which would discard the start of a boot log."""


def open_link(port: DevicePort, baud: int) -> Link:
    """Opens a serial port, or binds a UDP socket. This can block for as long as a USB driver takes."""
    if port.udp:
        return _bind(port.name, port.udp)
    check_serial(port)
    try:
        # DTR and RTS are left alone, since changing one before the other resets many boards. The timeout makes
        # pyserial set VMIN, without which an idle port reads like one that was unplugged.
        return _Serial(port.name, baud, exclusive=True, inter_byte_timeout=0)
    except (OSError, ValueError, termios.error) as error:
        if isinstance(error, OSError) and error.errno in (errno.EAGAIN, errno.EBUSY):
            raise Failure(f"{port.name} is in use by another program. Close its serial monitor.") from None
        raise Failure(f"{port.name} cannot be opened at {baud} baud ({error}). Check the port and the rate.") from None


def _bind(name: str, address: tuple[str, int]) -> socket.socket:
    listener = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _SOCKET_BUFFER_BYTES)
        listener.setblocking(False)
        listener.bind(address)
    except OSError as error:
        listener.close()
        cure = (
            "Stop the program that listens there" if error.errno == errno.EADDRINUSE else "Check the address and port"
        )
        raise Failure(f"{name}: {error.strerror}. {cure}.") from None
    return listener


async def receive(link: Link) -> list[bytes] | None:
    """Waits for some chunks or datagrams. Returns None once the port has gone. A cancelled call loses nothing."""
    await trio.lowlevel.checkpoint()
    while (chunks := read_available(link)) == []:
        await trio.sleep(_GATHER_SECONDS)
        if (chunks := read_available(link)) != []:
            break
        await trio.lowlevel.wait_readable(link.fileno())
    return chunks


def read_available(link: Link) -> list[bytes] | None:
    """Returns what has arrived by now, without waiting, or None once the port has gone."""
    chunks: list[bytes] = []
    while len(chunks) < _READS_AT_ONCE:
        try:
            chunk = os.read(link.fileno(), 64 * limits.KB)
        except BlockingIOError:
            break
        except OSError:  # Drivers differ in how they report a port that has gone.
            return chunks or None
        if not chunk and isinstance(link, serial.Serial):
            return chunks or None
        chunks.append(chunk)
    return chunks
