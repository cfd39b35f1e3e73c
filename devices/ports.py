"""Names, checks, lists and locks the ports on which devices are found."""

import fcntl
import ipaddress
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path

from msgspec import Struct
from serial.tools.list_ports import comports

from hookledger.events import limits
from hookledger.events.errors import BadInput, Failure

_UDP = re.compile(r"udp(?::(?:([^:]+):)?(\d{1,5}))?", re.IGNORECASE | re.ASCII)
_UDP_PORT = 5005
_PSEUDO_TERMINAL = re.compile(r"/dev/(?:pts/|ttys)\d+")
_SEE_LIST = "`hookledger device list` shows the ports."


class DevicePort(Struct, frozen=True):
    """A serial port or a UDP address.

    `name` is an absolute path or udp:HOST:PORT. Links are not followed: they are what survives replugging.
    """

    name: str
    udp: tuple[str, int] | None = None

    @property
    def can_return(self) -> bool:
        """Whether it is worth waiting for the port after it has gone.

        A closed pseudo-terminal's number goes to the next terminal that is opened, which is not ours to read.
        """
        return not _PSEUDO_TERMINAL.fullmatch(self.name)


class AttachedPort(Struct, frozen=True):
    """A serial port that the system knows."""

    port: str
    description: str
    usb_id: str
    accessible: bool


def parse_port(text: str) -> DevicePort:
    """Returns the port that `text` names, whether or not it is there now. Raises BadInput."""
    # esptool hands its port to pyserial's URL handlers, which open sockets and overwrite files.
    if not text or "://" in text or text.startswith("-") or not text.isprintable() or len(text) > limits.NAME:
        raise BadInput(f"{text[: limits.NAME]!r} is not a port. Give a path such as /dev/ttyUSB0, or udp:HOST:PORT.")
    if re.fullmatch(r"COM\d+", text, re.IGNORECASE):
        raise BadInput(f"{text} is a Windows name. Under WSL, attach the board with usbipd; {_SEE_LIST}")
    if text.lower().partition(":")[0] != "udp":
        return DevicePort(os.path.abspath(text))
    if udp := _UDP.fullmatch(text):
        host = "127.0.0.1" if udp[1] in (None, "localhost") else udp[1]
        number = int(udp[2] or _UDP_PORT)
        with suppress(ValueError):
            if 0 < number < 2**16:
                return DevicePort(f"udp:{ipaddress.IPv4Address(host)}:{number}", (host, number))
    raise BadInput(f"{text} is not a UDP port. Write udp:PORT, or udp:HOST:PORT with an IPv4 address of this machine.")


def check_serial(port: DevicePort) -> None:
    """Refuses anything but a serial port before it is opened, since opening some devices sets them off."""
    try:
        status = os.stat(port.name)
    except OSError as error:
        raise BadInput(f"{port.name}: {error.strerror}. Plug the board in; {_SEE_LIST}") from None
    kind = Path(f"/sys/dev/char/{os.major(status.st_rdev)}:{os.minor(status.st_rdev)}/subsystem")
    if not stat.S_ISCHR(status.st_mode) or (kind.exists() and kind.resolve().name != "tty"):
        raise BadInput(f"{port.name} is not a serial port. {_SEE_LIST}")
    own = {os.fstat(descriptor).st_rdev for descriptor in (0, 1, 2) if os.isatty(descriptor)}
    if status.st_rdev in own or re.fullmatch(r"/dev/(?:tty\d*|console|(?:pts/)?ptmx)", os.path.realpath(port.name)):
        raise BadInput(f"{port.name} is a terminal of this machine, not a board. {_SEE_LIST}")
    if not os.access(port.name, os.R_OK | os.W_OK):
        raise Failure(f"{port.name}: permission denied. Join the group that owns it (often dialout) and log in again.")


def check_baud(baud: int) -> None:
    """Raises BadInput for a rate that no serial port has."""
    if not 50 <= baud <= limits.BAUD:
        raise BadInput(f"{baud} is not a baud rate. Give one from 50 to {limits.BAUD}, such as 115200.")


def attached() -> list[AttachedPort]:
    """Lists the system's serial ports. USB ports come first: the others are mostly the machine's own."""
    return [
        AttachedPort(
            port=found.device,
            description="" if found.description == "n/a" else found.description,
            usb_id="" if found.vid is None else f"{found.vid:04x}:{found.pid:04x}",
            accessible=os.access(found.device, os.R_OK | os.W_OK),
        )
        for found in sorted(comports(), key=lambda found: (found.vid is None, found))
    ]


@contextmanager
def reserved(port: DevicePort, folder: Path) -> Iterator[None]:
    """Keeps other hookledger processes off a port during the block.

    Raises Failure if one has it already. The lock is a file's in `folder`, since it must also hold while esptool has
    the port itself.
    """
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    target = port.name if port.udp else os.path.realpath(port.name)
    with open(folder / sha256(os.fsencode(target)).hexdigest()[:16], "a+") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            lock.seek(0)
            raise Failure(
                f"{port.name} is in use by hookledger (process {lock.read()}). Let that finish, or stop it."
            ) from None
        lock.truncate(0)
        lock.write(str(os.getpid()))
        lock.flush()
        yield
