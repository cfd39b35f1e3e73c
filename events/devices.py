"""Device events: what a serial or UDP device did, on the device's own stream."""

import struct
from typing import Literal

from hookledger.events.base import Event, Value

DEVICE_HOST = "device"  # The host of every device's stream. Its session id is the port.

Purpose = Literal["monitor", "calibrate", "flash"]


class Frame(Value, frozen=True, array_like=True, gc=False):
    """One measurement of a Wi-Fi channel (CSI). It is stored as an array, since there are thousands a second.

    `iq` holds an (imaginary, real) pair for each subcarrier, as little-endian signed integers of `width` bytes.
    `clock` is the device's own: microseconds in a serial row, the sequence number in a UDP packet.
    """

    sender: str
    rssi: int
    iq: bytes
    clock: int = 0
    width: int = 1

    @property
    def subcarriers(self) -> int:
        return len(self.iq) // (2 * self.width)

    def numbers(self) -> tuple[int, ...]:
        """Returns the integers in `iq`."""
        return struct.unpack(f"<{2 * self.subcarriers}{'b' if self.width == 1 else 'h'}", self.iq)


class Sample(Value, frozen=True):
    """The numbers of one generic line or packet. `text` is the line, if it held more than those."""

    values: dict[str, float]
    text: str = ""


class Baseline(Value, frozen=True):
    """How one sender's frames look in the empty room. `means` and `deviations` follow `kept`."""

    sender: str
    subcarriers: int
    frames: int
    window: int
    threshold: float
    kept: tuple[int, ...]
    means: tuple[float, ...]
    deviations: tuple[float, ...]


class Window(Value, frozen=True, array_like=True):
    """The mean and the standard deviation of the scores of some frames in a row."""

    score: float
    spread: float


class RoomModel(Value, frozen=True):
    """Where each label's windows lie, and the scale of each axis. See `devices/room_model.py`."""

    centres: dict[str, tuple[float, ...]]
    scales: tuple[float, ...]


class ReadingLimit(Value, frozen=True):
    """A number above or below which a rule wants to hear of a value. `name` is casefolded."""

    name: str
    above: bool
    number: float

    def __str__(self) -> str:
        return f"{self.name} {'above' if self.above else 'below'} {self.number:.12g}"

    def excess(self, value: float) -> float:
        """Returns how far a value is past the limit. It is 0 or less for a value within it."""
        return value - self.number if self.above else self.number - value


class Image(Value, frozen=True):
    """A file and the place in flash where it goes."""

    offset: int
    path: str
    size: int
    sha256: str


class DeviceEvent(Event, frozen=True, kw_only=True):
    """An event in a device's stream. `unexpected` marks one for which its lifecycle had no transition."""

    unexpected: bool = False


class DeviceConnected(DeviceEvent, frozen=True, kw_only=True, tag="device.connected"):
    """The port was opened. `baud` is 0 for UDP."""

    project: str
    purpose: Purpose = "monitor"
    baud: int = 0


class DeviceRead(DeviceEvent, frozen=True, kw_only=True, tag="device.read"):
    """Up to a second of readings. The fields before `csi` summarise them, so that a plot reads no blob."""

    BULKY = ("csi", "rows")

    frames: int = 0
    samples: int = 0
    rejected: int = 0  # Cut, garbled or overlong lines and packets.
    rssi: float | None = None  # The frames' mean.
    score: float | None = None  # The highest deviation score of the windows that ended here.
    windows: int = 0
    flagged: int = 0  # Those of the windows that were over the calibration's threshold.
    values: dict[str, float] = {}  # The mean of each generic value.
    csi: tuple[Frame, ...] = ()
    rows: tuple[Sample, ...] = ()
    lowest: dict[str, float] = {}  # Of each of `values`.
    highest: dict[str, float] = {}
    started: int = 0  # When the first reading arrived, in Unix microseconds. Release 0.1 kept no such times.
    frame_offsets: tuple[int, ...] = ()  # For each of `csi`: the microseconds from `started` to its arrival.
    sample_offsets: tuple[int, ...] = ()  # The same for `rows`.


class DeviceLogged(DeviceEvent, frozen=True, kw_only=True, tag="device.logged"):
    """A line of text. An ESP-IDF log line also has a level (E, W, I, D or V), a tag and milliseconds since boot."""

    text: str
    level: str = ""
    tag: str = ""
    uptime: int | None = None


class DeviceReset(DeviceEvent, frozen=True, kw_only=True, tag="device.reset"):
    """The chip started. `cause` and `boot` are its ROM's names, such as POWERON and SPI_FAST_FLASH_BOOT."""

    cause: str
    boot: str = ""


class DevicePanicked(DeviceEvent, frozen=True, kw_only=True, tag="device.panicked"):
    """The firmware crashed. For a chip that prints no backtrace, two registers stand in its place."""

    BULKY = ("report",)

    reason: str
    backtrace: str = ""
    report: str = ""


class DeviceDisconnected(DeviceEvent, frozen=True, kw_only=True, tag="device.disconnected"):
    """The port was closed by us, or went away."""

    unplugged: bool = False


class DeviceCalibrated(DeviceEvent, frozen=True, kw_only=True, tag="device.calibrated"):
    """A baseline was computed from the `reads` device.read events that come last before this one."""

    BULKY = ("baseline",)

    reads: int
    frames: int
    threshold: float
    baseline: Baseline | None = None


class DeviceEnrolled(DeviceEvent, frozen=True, kw_only=True, tag="device.enrolled"):
    """The `reads` device.read events before this one are a take of the room, scored by the latest calibration."""

    BULKY = ("windows",)

    label: str
    reads: int
    windows: tuple[Window, ...] = ()


class DeviceTrained(DeviceEvent, frozen=True, kw_only=True, tag="device.trained"):
    """A model was fitted to the takes since the latest calibration. `accuracy` is that on the parts `held_out`."""

    takes: int
    held_out: str
    accuracy: float
    baseline_accuracy: float  # Of always answering the commonest label.
    model: RoomModel


class DevicePresence(DeviceEvent, frozen=True, kw_only=True, tag="device.presence"):
    """By the room's model, somebody has `entered` or everybody has `left`. `label` is that of the latest window."""

    change: str
    label: str


class DeviceFlashed(DeviceEvent, frozen=True, kw_only=True, tag="device.flashed"):
    """esptool was run. `ok` says that it wrote and verified every image; `output` is the end of what it printed."""

    BULKY = ("output",)

    ok: bool
    chip: str
    images: tuple[Image, ...]
    problem: str = ""
    output: str = ""
